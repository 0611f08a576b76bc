import contextlib
import logging
import os
import signal
from pathlib import Path
from typing import Any

import click

from vp_keras.cli import arguments
from vp_keras.serving.limits import MIB, Limits
from vp_keras.typing import MAX_FRAMES


def _limit(name: str, default: int, help: str, most: int | None = None) -> Any:
    return click.option(f"--max-{name}", type=click.IntRange(1, most), default=default, help=help)


@click.command("serve", context_settings={"show_default": True})
@click.argument("folder", metavar="DIR", type=arguments.PATH)
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8501, help="0 takes a free one.")
@_limit("batch", Limits.batch, "Clips in one call of the model.")
@_limit("queue", Limits.queue, "Requests waiting or running.")
@_limit("horizon", Limits.horizon, "Frames that a request may ask for.", MAX_FRAMES)
@_limit("body", Limits.body // MIB, "MiB in a request.")
@_limit("reply", Limits.reply // MIB, "MiB in a reply.")
def command(
    folder: Path,
    host: str,
    port: int,
    max_batch: int,
    max_queue: int,
    max_horizon: int,
    max_body: int,
    max_reply: int,
) -> None:
    """Serve the exports in DIR by TensorFlow Serving's REST API, as JSON or .npy.

    The model's name is DIR's name. Its URL is printed once every version has loaded.
    """
    from vp_keras.serving.server import Server

    log = logging.getLogger("vp_keras.serving")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    log.propagate = False
    limits = Limits(max_body * MIB, max_reply * MIB, max_horizon, max_queue, max_batch)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        server = Server(folder, host, port, limits)
        click.echo(server.url)
        server.run()
    os._exit(0)  # Every request has had its answer. Python would wait for XLA to finish compiling.
