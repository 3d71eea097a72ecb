"""`/events`: a text frame for each event."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Set
from typing import NamedTuple, get_args

from websockets.asyncio.server import ServerConnection, broadcast

from ...errors import SettingError
from ...events import ON_REQUEST, Event, Level

MAX_BACKLOG_BYTES = 2**20
_SWITCH = {"1": True, "true": True, "": True, "0": False, "false": False}

log = logging.getLogger(__name__)


class Filter(NamedTuple):
    streams: frozenset[str]
    levels: frozenset[str]
    requests: frozenset[str]

    def passes(self, event: Event) -> bool:
        event_type, level = event["event_type"], event.get("level")
        return (
            (not self.streams or event["stream"] in self.streams)
            and (not self.levels or level is None or level in self.levels)
            and (event_type not in ON_REQUEST or event_type in self.requests)
        )


class Subscribers:
    def __init__(self, defaults: Set[str], on_requests: Callable[[], None]) -> None:
        self._defaults, self._on_requests = defaults, on_requests
        self._groups: dict[Filter, set[ServerConnection]] = {}
        self.requests: Set[str] = set()

    def __len__(self) -> int:
        return sum(map(len, self._groups.values()))

    def read_filter(self, query: Mapping[str, list[str]]) -> Filter:
        levels = frozenset(level.lower() for level in query.get("level", ()))
        if not levels.issubset(get_args(Level)):
            raise SettingError(f"level is {' or '.join(get_args(Level))}")
        requests = set(self._defaults)
        for event_type, option in ON_REQUEST.items():
            for value in query.get(option, ()):
                if value.lower() not in _SWITCH:
                    raise SettingError(f"{option} is 1 or 0")
                if _SWITCH[value.lower()]:
                    requests.add(event_type)
                else:
                    requests.discard(event_type)
        return Filter(frozenset(query.get("stream", ())), levels, frozenset(requests))

    async def serve(self, wanted: Filter, connection: ServerConnection) -> None:
        self._groups.setdefault(wanted, set()).add(connection)
        self._update_requests()
        try:
            async for _ in connection:  # unread frames would stop its pongs getting through
                await asyncio.sleep(0)
        finally:
            self._groups[wanted].remove(connection)
            if not self._groups[wanted]:
                del self._groups[wanted]
                self._update_requests()

    def publish(self, event: Event, json: bytes) -> None:
        for wanted, connections in self._groups.items():
            if wanted.passes(event):
                broadcast((c for c in connections if keeps_up(c)), json.decode())

    def _update_requests(self) -> None:
        requests = {event_type for wanted in self._groups for event_type in wanted.requests}
        if requests != self.requests:
            self.requests = requests
            self._on_requests()


def keeps_up(connection: ServerConnection) -> bool:
    transport = connection.transport
    if not transport.is_closing() and transport.get_write_buffer_size() > MAX_BACKLOG_BYTES:
        log.warning("Dropped a subscriber that had stopped reading.")
        transport.abort()
    return not transport.is_closing()
