"""MIDI clock for one port. It follows the first stream to have a pulse, until that one loses it."""

import asyncio
from collections.abc import Callable

from ...events import Event
from ...music.wire import Message
from ..cues.ticks import Ticks


class ClockOut:
    def __init__(self, stream: str | None, send: Callable[[Message], None]) -> None:
        """With a `stream`, it follows only that one."""
        self._stream, self._send = stream, send
        self._loop = asyncio.get_running_loop()
        self._ticks: Ticks | None = None
        self._timer: asyncio.TimerHandle | None = None

    def publish(self, event: Event) -> None:
        leader = self._ticks.wheel.stream if self._ticks else self._stream
        if leader not in (None, event["stream"]):
            return
        if event["event_type"] == "beat":
            if self._ticks:
                self._ticks.wheel.follow(event, self._loop.time())
            else:
                self._ticks = Ticks(event, self._loop.time())
                self._tick(self._ticks)
        elif event.get("state") == "idle":
            self.stop()

    def start_again(self) -> None:
        if self._ticks:
            self._ticks.start_again()

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._ticks:
            self._send_all(self._ticks.stop())
        self._ticks = self._timer = None

    def _tick(self, ticks: Ticks) -> None:
        self._send_all(ticks.take(self._loop.time()))
        if ticks.is_over:
            self._ticks = self._timer = None
        else:
            self._timer = self._loop.call_at(ticks.due, self._tick, ticks)

    def _send_all(self, statuses: list[int]) -> None:
        for status in statuses:
            self._send((status, 0, 0))
