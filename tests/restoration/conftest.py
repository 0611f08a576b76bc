import pytest

import vp_keras
from tests.restoration import toy
from tests.testing.installing import installed


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """A run for luma, and one for colour."""
    folder = tmp_path_factory.mktemp("smoother")
    with installed(tmp_path_factory.mktemp("site"), "toy-smoother", toy.ENTRY_POINTS):
        for channels in (1, 3):
            vp_keras.train(toy.RECIPE, f"data.channels={channels}", output=folder / str(channels))
    return folder


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("site"), "toy-smoother", toy.ENTRY_POINTS):
        yield


@pytest.fixture(scope="module")
def run(folders, plugin):
    return vp_keras.load(folders / "1")


@pytest.fixture(scope="module")
def colour_run(folders, plugin):
    return vp_keras.load(folders / "3")
