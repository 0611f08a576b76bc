"""What stands between every request and the API: who may ask, and what a request may hold."""

import asyncio
import contextlib
import ipaddress
import json
import logging
import traceback
from typing import Any

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vp_keras.errors import UserError
from vp_keras.serving.limits import Limits, Refusal, quoted

PIECE = 2**18


class Guard:
    """ASGI middleware. It gives each request an `Exchange`, as `scope["exchange"]`.

    Args:
        local_names: Names for this machine, on a server that only this machine can reach.
            None lets clients use any name.
    """

    def __init__(self, app: ASGIApp, limits: Limits, local_names: set[str] | None) -> None:
        self.app = app
        self.limits = limits
        self.local_names = local_names
        self.held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        exchange = scope["exchange"] = Exchange(self, Headers(scope=scope), receive, send)
        try:
            if error := await self._answer(scope, exchange):
                exchange.hold(0)
                await exchange.refuse(*error)
        finally:
            exchange.hold(0)

    async def _answer(self, scope: Scope, exchange: "Exchange") -> tuple[int, str] | None:
        """Returns a refusal's text alone, since its traceback would keep the body alive."""
        try:
            self._check_sender(exchange.headers)
            await self.app(scope, exchange.receive, exchange.send)
        except (Refusal, UserError) as error:
            traceback.clear_frames(error.__traceback__)
            return error.status if isinstance(error, Refusal) else 400, str(error)
        except asyncio.CancelledError:
            exchange.unread = False
            return 503, "The server is stopping."
        except Exception:
            logging.getLogger(__name__).exception("A request failed.")
            return 500, "The server failed on this request. Its log says why."
        return None

    def _check_sender(self, headers: Headers) -> None:
        # Any page can make a browser post to loopback, but the browser says that a page did.
        if "origin" in headers or headers.get("sec-fetch-site", "none") != "none":
            raise Refusal(403, "Requests from web pages are refused.")
        # A page can also point its own name at loopback, and then read replies as its own.
        host = headers.get("host", "localhost").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if self.local_names is not None and name not in self.local_names:
            try:
                ipaddress.ip_address(name)
            except ValueError:
                raise Refusal(
                    403, f"Ask for this server as localhost, not {quoted(name)}."
                ) from None


class Exchange:
    """One request and its reply, within the limits on time and memory."""

    def __init__(self, guard: Guard, headers: Headers, receive: Receive, send: Send) -> None:
        self.guard = guard
        self.limits = guard.limits
        self.headers = headers
        self._receive = receive
        self._send = send
        self.held = 0
        self.unread = True
        self.replying = False

    def hold(self, size: int) -> None:
        """Sets this request's share of the server's memory."""
        if size > self.held and self.guard.held + size - self.held > self.limits.memory:
            raise Refusal(503, "The server holds as much data as it may. Try again.")
        self.guard.held += size - self.held
        self.held = size

    async def body(self) -> bytes:
        """Memory is counted as bytes arrive, so an upload that stalls keeps no one else out."""
        if self.headers.get("content-encoding", "identity") != "identity":
            raise Refusal(415, "Send the body without Content-Encoding.")
        self.limits.check_body(int(self.headers.get("content-length", 0)))
        body = bytearray()
        try:
            async with asyncio.timeout(self.limits.transfer_seconds):
                while self.unread:
                    message = await self.receive()
                    if message["type"] == "http.disconnect":
                        raise Refusal(499, "The client has gone.")
                    body += message["body"]
                    self.limits.check_body(len(body))
                    self.hold(len(body))
        except TimeoutError:
            seconds = self.limits.transfer_seconds
            self.unread = False
            raise Refusal(408, f"The body took over {seconds:g} s to arrive.") from None
        return bytes(body)

    async def receive(self) -> Message:
        message = await self._receive()
        self.unread = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.replying = True
            headers = [*message["headers"], (b"x-content-type-options", b"nosniff")]
            return await self._send({**message, "headers": headers})
        body = message["body"]
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self.limits.transfer_seconds):
                # In pieces, so that a reply counts as held until the client has taken it.
                for at in range(0, len(body), PIECE):
                    await self._send({**message, "body": body[at : at + PIECE], "more_body": True})
                # Closing on a client that is still sending would lose it the reply.
                while self.unread:
                    await self.receive()
                await self._send({**message, "body": b""})

    async def refuse(self, status: int, message: str) -> None:
        if self.replying:
            return
        body = json.dumps({"error": message}).encode()
        headers: list[Any] = [(b"content-type", b"application/json")]
        headers.append((b"content-length", b"%d" % len(body)))
        if status == 503:
            headers.append((b"retry-after", b"1"))
        if status == 408:
            headers.append((b"connection", b"close"))
        await self.send({"type": "http.response.start", "status": status, "headers": headers})
        await self.send({"type": "http.response.body", "body": body})
