"""One connection to the web port, and the reply to one that is not a WebSocket."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import cached_property
from http import HTTPStatus
from typing import NamedTuple

from websockets.asyncio.server import ServerConnection
from websockets.http11 import Response

READ_BYTES = 4096
METHODS = ("GET", "HEAD")
HEADERS = {
    "Allow": ", ".join(METHODS),
    "Cache-Control": "no-cache",
    "Content-Security-Policy": (
        "default-src 'self'; connect-src 'self' ws: wss:; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
}

Handler = Callable[[ServerConnection], Awaitable[None]]


class Connection(ServerConnection, asyncio.BufferedProtocol):
    """It reads a little at a time, since everyone waits while the frames of one read are parsed."""

    handler_for_path: Handler

    @cached_property
    def _read_buffer(self) -> memoryview:
        return memoryview(bytearray(READ_BYTES))

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._read_buffer

    def buffer_updated(self, nbytes: int) -> None:
        self.data_received(bytes(self._read_buffer[:nbytes]))


class Reply(NamedTuple):
    status: HTTPStatus
    text: str
    content_type: str = "text/plain; charset=utf-8"

    def response(self, connection: ServerConnection, *, has_body: bool) -> Response:
        response = connection.respond(self.status, self.text)
        del response.headers["Content-Type"]
        response.headers.update({"Content-Type": self.content_type, **HEADERS})
        if not has_body:
            response.body = b""
        return response
