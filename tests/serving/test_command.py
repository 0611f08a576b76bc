import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import vp_keras
from tests.samples import sliding_bar, vpk
from tests.serving.toy import Client

pytestmark = pytest.mark.usefixtures("direct_convolution")


def test_a_real_export_answers_as_the_run_does_until_sigterm(trained, tmp_path):
    run = vp_keras.load(trained / "run")
    run.export(tmp_path / "bars")
    stored = np.stack([sliding_bar(4, start) for start in range(16)])
    command = [Path(sys.executable).with_name("vpk"), "serve", ".", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--max-horizon=6"], cwd=tmp_path / "bars", **pipes) as server:
        try:
            expected = run.predict(stored, 6)
            client = Client(server.stdout.readline().strip())
            assert (client.url.hostname, client.url.path) == ("127.0.0.1", "/v1/models/bars")
            with ThreadPoolExecutor(16) as pool:
                replies = pool.map(lambda clip: client.post(clip, ":predict?horizon=6"), stored)
                np.testing.assert_allclose([each.value for each in replies], expected, atol=1e-4)
            as_json = client.post({"instances": stored / 255}).value["predictions"]
            np.testing.assert_allclose(as_json, expected[:, :3], atol=1e-4)
            assert "from 1 to 6" in client.post(stored, ":predict?horizon=7").error(400)
        finally:
            server.send_signal(signal.SIGTERM)
        assert "Traceback" not in server.communicate(timeout=30)[1]
    assert server.returncode == 0


@pytest.mark.parametrize(
    ("folder", "words"),
    [
        ("nowhere", "is not a folder"),
        (".", "holds no numbered version"),
        ("toy/10", "is one version"),
        ("broken", "could be loaded"),
    ],
)
def test_a_wrong_folder_exits_2(lone, folder, words):
    (lone.parent / "broken" / "1").mkdir(parents=True)
    result = vpk("serve", lone.parent / folder, "--port", 0)
    assert (result.exit_code, words in result.stderr) == (2, True)


def test_a_port_in_use_exits_2(lone):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = vpk("serve", lone, "--port", taken.getsockname()[1])
    assert (result.exit_code, "already in use" in result.stderr) == (2, True)


def test_a_missing_extra_gives_the_install_command(lone, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert "pip install 'vp-keras[serve]'" in vpk("serve", lone, "--port", 0).stderr


def started_with(prelude, *arguments):
    command = [sys.executable, "-c", f"{prelude}\nfrom vp_keras.cli import main; main()"]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=60)


def test_without_tensorflow_it_says_so(lone):
    hidden = "import sys; sys.modules['tensorflow'] = None"
    done = started_with(hidden, "serve", lone, "--port", "0")
    assert (done.returncode, done.stderr.split(".")[0]) == (2, "error: TensorFlow is not installed")


def test_stopping_does_not_wait_for_work_in_the_background():
    endless = (
        "import threading, unittest.mock, vp_keras.serving.server as module\n"
        "module.Server = unittest.mock.Mock()\n"
        "module.Server().run.side_effect = KeyboardInterrupt\n"
        "threading.Thread(target=threading.Event().wait).start()"
    )
    assert started_with(endless, "serve", ".").returncode == 0
