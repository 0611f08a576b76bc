"""Listening on a port."""

import ipaddress
import logging
import socket
import urllib.parse
from pathlib import Path

from vp_keras.errors import UserError
from vp_keras.extras import import_extra
from vp_keras.serving.limits import Limits
from vp_keras.serving.versions import Versions


class Server:
    """Takes the port and loads every version. Clients that connect wait until `run`.

    Attributes:
        url: The model's, with the port that was chosen if 0 was given.
    """

    def __init__(self, folder: Path, host: str, port: int, limits: Limits) -> None:
        uvicorn, *_ = (import_extra(name, "serve") for name in ("uvicorn", "fastapi", "orjson"))
        self.versions = Versions(folder)
        self.socket = _listening(host, port)
        self.versions.refresh()
        if not self.versions.available:
            self.socket.close()
            raise UserError(f"No version in {folder} could be loaded.")
        from vp_keras.serving.app import create_app  # Late, because it imports TensorFlow.

        address, port, *_ = self.socket.getsockname()
        local = ipaddress.ip_address(address).is_loopback
        if not local:
            logging.getLogger(__name__).warning(
                "Anyone who can reach this port can use the model: there is no authentication."
            )
        shown = f"[{address}]" if ":" in address else address
        self.url = f"http://{shown}:{port}/v1/models/{urllib.parse.quote(self.versions.name)}"
        config = uvicorn.Config(
            create_app(self.versions, limits, {"localhost", host.lower()} if local else None),
            http="h11",  # Unlike httptools, it limits the size of headers.
            ws="none",
            proxy_headers=False,
            log_level="warning",
            access_log=False,
            timeout_keep_alive=75,  # The default of 5 s would cut off a feed between its frames.
            timeout_graceful_shutdown=limits.shutdown_seconds,
        )
        self.uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        """Serves until SIGINT or SIGTERM, and then raises that signal again."""
        self.uvicorn.run([self.socket])


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Give another --host or --port."
        ) from None
    # Otherwise a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
