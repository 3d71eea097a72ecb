"""The work that engines do between notes, a piece at a time, so that a note waits for only one."""

import asyncio
from collections import deque
from collections.abc import Callable

REST_ROUNDS = 3
"""A note takes this many rounds of the event loop to get from its socket to the outputs."""


class Scheduler:
    def __init__(self) -> None:
        self._waiting = deque[Callable[[], None]]()
        self._resting = False

    def submit(self, work: Callable[[], None]) -> None:
        self._waiting.append(work)
        if not self._resting:
            self._next(0)

    def _next(self, rounds: int) -> None:
        self._resting = bool(rounds or self._waiting)
        if self._resting:
            asyncio.get_running_loop().call_soon(self._next, (rounds - 1) % REST_ROUNDS)
            if not rounds:
                self._waiting.popleft()()
