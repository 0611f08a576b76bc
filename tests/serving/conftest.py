import shutil

import pytest

from tests.serving import toy


@pytest.fixture(scope="session")
def toys(tmp_path_factory):
    """Version 1 says nothing of its data, 2 is of radar and 10 of pictures. Each is its gain."""
    folder = tmp_path_factory.mktemp("served") / "rain é"
    for version, data in ((1, None), (2, toy.RADAR), (10, toy.PICTURES)):
        toy.save(folder / str(version), version, data)
    return folder


@pytest.fixture(scope="session")
def client(toys):
    with toy.serving(toys) as client:
        yield client


@pytest.fixture
def lone(toys, tmp_path):
    """A folder with version 10 alone."""
    return shutil.copytree(toys / "10", tmp_path / "toy" / "10").parent
