"""One keyboard seen through two ports is heard through one of them.

A port that starts to play is held back for a moment. If another port has just had the same note, it
is a copy, and is dropped. A port that is already playing is never delayed.
"""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from time import perf_counter

from ...music.wire import is_note_on

SAME_SECONDS = 0.02
TRUSTED_SECONDS = 10.0


class Gate:
    def __init__(
        self, deliver: Callable[[bytes, float], None], heard: dict[bytes, float], *, chosen: bool
    ) -> None:
        """All gates share `heard`. A port that the user has `chosen` is never taken for a copy."""
        self._deliver, self._heard = deliver, heard
        self._waiting = deque[tuple[bytes, float]]()
        self._trusted_until = math.inf if chosen else -math.inf

    def receive(self, data: bytes, stamp: float) -> None:
        self._waiting.append((data, stamp))
        if len(self._waiting) == 1:
            self._release()

    def _release(self) -> None:
        while self._waiting:
            data, stamp = self._waiting[0]
            is_note = len(data) == 3 and is_note_on(data)
            in_doubt = is_note and stamp > self._trusted_until
            if in_doubt and (wait := stamp + SAME_SECONDS - perf_counter()) > 0:
                asyncio.get_running_loop().call_later(wait, self._release)
                return
            self._waiting.popleft()
            if in_doubt and self._heard.get(data[1:], -math.inf) > stamp - SAME_SECONDS:
                continue
            self._deliver(data, stamp)
            if is_note:
                self._heard[data[1:]] = stamp
                self._trusted_until = max(self._trusted_until, stamp + TRUSTED_SECONDS)
