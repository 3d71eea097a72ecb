"""Who gets in at the web port, and what they may do."""

import hmac
from collections.abc import Mapping
from enum import IntEnum

from websockets.datastructures import Headers

from .origins import Origins
from .tokens import read_only


class Rights(IntEnum):
    FOREIGN = 0
    """A web page that has not been allowed."""
    NONE = 1
    LISTEN = 2
    ALL = 3


class Access:
    def __init__(self, origins: Origins, token: str | None) -> None:
        self._origins = origins
        self._tokens = {token: Rights.ALL, read_only(token): Rights.LISTEN} if token else {}

    def rights(self, headers: Headers, query: Mapping[str, list[str]]) -> Rights:
        origin, host = (",".join(headers.get_all(name)) for name in ("Origin", "Host"))
        is_program = not origin and "Sec-WebSocket-Key" in headers
        # A page that has rebound a host name has no token, so with tokens any name will do.
        if not is_program and not self._origins.admit(origin or None, host, bool(self._tokens)):
            return Rights.FOREIGN
        if not self._tokens:
            return Rights.ALL
        bearers = [value.partition(" ")[2] for value in headers.get_all("Authorization")]
        offered = next(iter(bearers + query.get("token", [])), "").strip().encode(errors="replace")
        found = (r for t, r in self._tokens.items() if hmac.compare_digest(offered, t.encode()))
        return next(found, Rights.NONE)
