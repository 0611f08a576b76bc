import pytest

import vp_keras
from tests.restoration import toy
from tests.testing.installing import installed


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("site"), "toy-smoother", toy.ENTRY_POINTS):
        yield


@pytest.fixture(scope="module")
def run(restorer_folders, plugin):
    return vp_keras.load(restorer_folders / "1")


@pytest.fixture(scope="module")
def colour_run(restorer_folders, plugin):
    return vp_keras.load(restorer_folders / "3")
