"""Timed messages, played in real time.

They reach the engine with their own times, however late the loop is, so the events are those that
`segment` gives.
"""

import asyncio
import math
from collections.abc import Iterable
from itertools import chain

from ...engine import replay
from ...engine.journal import Entry, Opening
from ..streams.hub import Hub
from ..streams.stream import Stream

LEAD_IN_SECONDS = 1.0
"""This wait lets a subscriber that waited for `/health` hear the first note."""


async def play(
    hub: Hub, name: str, messages: Iterable[tuple[float, bytes]], lead_in: float = LEAD_IN_SECONDS
) -> None:
    await asyncio.sleep(lead_in)
    stream = hub.stream(name)
    steps = replay.steps(messages, stream.segmenter.options)
    at, step = next(steps, (0.0, b""))
    if isinstance(step, Opening):  # its lead-in comes before time 0
        stream.follow(step, at)
    else:
        steps = chain([(at, step)], steps)
    stream.connect(at=0.0)
    at, step = 0.0, b""
    try:
        for next_at, next_step in steps:
            stream.horizon = next_at
            _do(stream, step, at)
            at, step = next_at, next_step
            await asyncio.sleep(at - stream.time())
        stream.horizon = math.inf
        _do(stream, step, at)
        await stream.idle.wait()
    finally:
        stream.horizon = math.inf
        stream.disconnect()


def _do(stream: Stream, step: Entry | bytes, at: float) -> None:
    if isinstance(step, bytes):
        stream.receive(step, at)
    else:
        stream.follow(step, at)
