import pytest

from tests.samples import snapshot
from vp_keras import UserError
from vp_keras.description import Description
from vp_keras.runs.claim import Claim
from vp_keras.runs.folder import RunFolder


def test_of_two_that_start_together_only_the_first_to_write_goes_on(tmp_path):
    folder = RunFolder(tmp_path / "run")
    with Claim(folder) as late:
        with Claim(folder) as early:
            assert not folder.path.exists()
            early.take()
            folder.create({}, Description.of_frames((1, 1, 1), context=1, horizon=1), {})
            with pytest.raises(UserError, match="is training"):
                late.take()
        with pytest.raises(UserError, match="has just trained"):
            late.take()


@pytest.mark.parametrize("name", ["recipe.yaml", "manifest.json", "sources.json"])
def test_a_users_own_file_is_not_taken_for_a_half_made_run(tmp_path, name):
    (tmp_path / name).write_text("{}")
    before, folder = snapshot(tmp_path), RunFolder(tmp_path)
    with pytest.raises(UserError), Claim(folder):
        folder.check_vacant()
    assert snapshot(tmp_path) == before
