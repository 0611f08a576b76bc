import pytest

import vp_keras
from tests.ensembles import toy
from tests.testing.installing import installed


@pytest.fixture(scope="module")
def robot(robot_folder, tmp_path_factory):
    """The toy's run, with its plugin installed. Tests must leave it as it is."""
    with installed(tmp_path_factory.mktemp("site"), "toy-robot", toy.ENTRY_POINTS):
        yield vp_keras.load(robot_folder)
