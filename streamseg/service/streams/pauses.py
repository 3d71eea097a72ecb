"""Whether the process has just been held up. What is read then may have waited for any time."""

import asyncio
import math
from time import perf_counter

from ...events import STALE_SECONDS

BEAT_SECONDS = 0.1
CATCHING_UP_SECONDS = 0.25


class Pauses:
    def __init__(self) -> None:
        self._ran_at = math.inf
        self._caught_up_at = -math.inf

    async def run(self) -> None:
        try:
            while True:
                self._notice()
                await asyncio.sleep(BEAT_SECONDS)
        finally:
            self._ran_at = math.inf

    def just_woke(self) -> bool:
        if self._ran_at < math.inf:
            self._notice()
        return perf_counter() < self._caught_up_at

    def _notice(self) -> None:
        now = perf_counter()
        if now - self._ran_at > STALE_SECONDS:
            self._caught_up_at = now + CATCHING_UP_SECONDS
        self._ran_at = now
