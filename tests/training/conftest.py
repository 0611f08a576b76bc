import pytest

import vp_keras
from tests.training import tiny


@pytest.fixture(scope="session")
def recipe(tmp_path_factory):
    return tiny.write_recipe(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def unbroken(recipe):
    """The tiny recipe's run on one device. Tests must leave it as it is."""
    return vp_keras.train(recipe, output=recipe.parent / "unbroken").folder.path
