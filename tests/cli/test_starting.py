"""The hook on TensorFlow's import, with a stand-in that loads at once."""

import subprocess
import sys

NOTICE = "I0000 00:00:17.8 27351 port.cc:153] oneDNN custom operations are on. You may see"
USER = """
import gc, sys
from vp_keras.cli.starting import ImportHook
with ImportHook():
    import tensorflow
import scipy.signal
print(gc.isenabled(), scipy.signal.FOUND)
print("afterwards", file=sys.stderr)
"""


def started(folder, ending=""):
    (folder / "scipy").mkdir()
    (folder / "scipy" / "__init__.py").touch()
    (folder / "scipy" / "signal.py").write_text("FOUND = 'found'")
    (folder / "tensorflow.py").write_text(
        f"import os; os.write(2, b'{NOTICE}\\nF0000 no AVX\\n')\n"
        f"try: from scipy import signal\nexcept ImportError: print('hidden')\n{ending}"
    )
    return subprocess.run([sys.executable, "-c", USER], cwd=folder, capture_output=True, text=True)


def test_only_the_notices_are_dropped_and_all_is_put_back(tmp_path):
    done = started(tmp_path)
    assert (done.stdout, done.stderr) == ("hidden\nTrue found\n", "F0000 no AVX\nafterwards\n")


def test_the_last_words_of_a_crash_get_through(tmp_path):
    done = started(tmp_path, "os._exit(9)")
    assert (done.returncode, done.stderr) == (9, "F0000 no AVX\n")
