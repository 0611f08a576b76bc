import gc
import os
from pathlib import Path

import keras
import pytest
from hypothesis import settings

import vp_keras
from tests import samples
from tests.ensembles import toy as robot_toy
from tests.restoration import toy as restorer_toy
from tests.testing.installing import installed
from vp_keras.layers import forced_algorithm

settings.register_profile("quick", max_examples=50, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VPK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def pytest_collection_finish():
    gc.freeze()  # Otherwise each collection walks all of TensorFlow again.


@pytest.fixture(scope="module")
def direct_convolution():
    """For tests of other things: compiling the fast paths takes longer than they do."""
    with forced_algorithm("direct"), pytest.MonkeyPatch.context() as patch:
        patch.setattr("vp_keras.backend.on_tensorflow.WORTH_FUSING", 2**20)
        yield


@pytest.fixture
def shapes_only():
    """A scope in which layers are built with no values for their weights."""
    yield keras.StatelessScope(initialize_variables=False)
    # Keras lists such weights, and would fill them when any later scope ends, even in a trace.
    keras.utils.clear_session(free_memory=False)


@pytest.fixture(scope="session")
def real_data():
    """Third-party data, which cannot be part of this repository."""
    folder = Path(os.environ.get("VPK_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("VPK_REQUIRE_TEST_DATA") else pytest.skip
        stop(f"needs the KTH, MNIST and video samples in {folder} (or set VPK_TEST_DATA)")
    return folder


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with `clips/`, `recipe.yaml` and its `run/`. Tests must leave it as it is."""
    folder = tmp_path_factory.mktemp("trained")
    for index in range(5):
        samples.write_video(folder / "clips" / f"{index}.mkv", samples.sliding_bar(12, index))
    (folder / "recipe.yaml").write_text(samples.RECIPE)
    with forced_algorithm("direct"):
        vp_keras.train(folder / "recipe.yaml", output=folder / "run")
    return folder


@pytest.fixture(scope="session")
def robot_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("robot")
    with installed(tmp_path_factory.mktemp("site"), "toy-robot", robot_toy.ENTRY_POINTS):
        vp_keras.train(robot_toy.RECIPE, output=folder / "run")
    return folder / "run"


@pytest.fixture(scope="session")
def restorer_folders(tmp_path_factory):
    """A run for luma, and one for colour."""
    folder = tmp_path_factory.mktemp("smoother")
    with installed(tmp_path_factory.mktemp("site"), "toy-smoother", restorer_toy.ENTRY_POINTS):
        for channels in (1, 3):
            vp_keras.train(
                restorer_toy.RECIPE, f"data.channels={channels}", output=folder / str(channels)
            )
    return folder
