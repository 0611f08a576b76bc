from pathlib import Path

from tests.samples import vpk
from vp_keras.errors import Mismatch
from vp_keras.export import writing

RUN = Path(__file__).parents[1] / "runs" / "stored" / "1-mim"


def test_an_export_that_fails_its_check_gives_a_message_and_no_version(tmp_path, monkeypatch):
    def write(model, inference, folder):
        folder.mkdir()
        raise Mismatch("It differs.")

    monkeypatch.setitem(writing.FORMATS, "savedmodel", write)
    result = vpk("export", RUN, "-o", tmp_path)
    assert (result.exit_code, result.stderr) == (1, "error: It differs.\n")
    assert not any(tmp_path.iterdir())
