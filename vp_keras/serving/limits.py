"""What the server takes on, and how it says no."""

import dataclasses
import reprlib

MIB = 2**20


@dataclasses.dataclass(frozen=True)
class Limits:
    """Each bounds the memory or the time that clients can take.

    Args:
        body: Bytes of a request, both as sent and at four bytes a value.
        reply: Bytes of a reply.
        horizon: Frames that a request may ask for.
        queue: Valid requests that are waiting for the model or running in it.
        batch: Clips in one call of the model.
        clips: Clips in one request.
        pixels: Height × width of a frame, unless the model was trained on more. It also bounds
            their sum over a batch, since a model's own memory grows with that.
        transfer_seconds: For a body to arrive, and again for its reply to be read.
        shutdown_seconds: For accepted requests to finish once the server is told to stop.
    """

    body: int = 64 * MIB
    reply: int = 128 * MIB
    horizon: int = 1000
    queue: int = 64
    batch: int = 16
    clips: int = 256
    pixels: int = 2**20
    transfer_seconds: float = 60
    shutdown_seconds: int = 10

    @property
    def memory(self) -> int:
        """Bytes of bodies, inputs and replies that all requests may hold together."""
        return 4 * (self.body + self.reply)

    def check_body(self, size: int) -> None:
        if size > self.body:
            raise Refusal(
                413,
                f"A request may hold {self.body / MIB:g} MiB, as sent and as float32. Send fewer "
                "clips or frames, or raise --max-body.",
            )

    def check_reply(self, size: int) -> None:
        if size > self.reply:
            raise Refusal(
                413,
                f"The reply would be about {size / MIB:,.1f} MiB, and the limit is "
                f"{self.reply / MIB:g}. Ask for fewer clips or frames, or raise --max-reply.",
            )


class Refusal(Exception):
    """Becomes the reply `{"error": message}`. A `UserError` does too, with status 400."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def quoted(given: object) -> str:
    """A client's text, escaped and cut short, for use in a message."""
    short = reprlib.Repr()
    short.maxstring = 80
    return short.repr(given)
