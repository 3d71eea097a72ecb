"""An Ableton Link session's grid, given to the streams as MIDI clock, so that takes hold it too."""

import asyncio
import math
from time import perf_counter
from weakref import WeakSet

from ...music.metre.clock import PULSES_PER_BEAT
from ...music.wire import CLOCK, CONTINUE, SONG_POSITION, STOP
from ..devices import link
from ..streams.hub import Hub
from ..streams.lead_in import PULSES_PER_STEP, WRAP_STEPS
from ..streams.stream import Stream

QUANTUM = 12
"""Counted in this many beats, the session's bar lines hold for bars of three and of four."""
LOOK_SECONDS = 0.1


class LinkFollower:
    def __init__(self, hub: Hub) -> None:
        self._hub, self._session = hub, link.session()
        self._part = hub.part("input", link.NAME)
        self._placed = WeakSet[Stream]()
        """These streams have been told the song position, and now count the pulses."""
        self._next_pulse = 0

    async def run(self) -> None:
        session = self._session
        session.quantum, session.enabled = QUANTUM, True
        try:
            while True:
                if session.num_peers:
                    self._part.works()
                    await asyncio.sleep(self._send_pulses())
                else:
                    self._part.fails(link.ALONE)
                    self._let_go()
                    await asyncio.sleep(LOOK_SECONDS)
        finally:
            session.enabled = False

    def _send_pulses(self) -> float:
        """Give the seconds until the next is due. Each pulse carries its own time, however late."""
        pulses, now = float(self._session.beat) * PULSES_PER_BEAT, perf_counter()
        pulse_seconds = 60 / float(self._session.tempo) / PULSES_PER_BEAT
        if not -2 < pulses - self._next_pulse < PULSES_PER_STEP:  # the session has been moved
            self._let_go()
            self._next_pulse = math.ceil(pulses)
        while self._next_pulse <= pulses:
            for stream in list(self._hub.streams.values()):
                self._pulse(stream, now - (pulses - self._next_pulse) * pulse_seconds)
            self._next_pulse += 1
        return (self._next_pulse - pulses) * pulse_seconds

    def _pulse(self, stream: Stream, stamp: float) -> None:
        step, since_step = divmod(self._next_pulse, PULSES_PER_STEP)
        if stream not in self._placed and not since_step:
            self._placed.add(stream)
            stream.is_on_shared_clock = True
            high, low = divmod(step % WRAP_STEPS, 128)
            stream.keep_time([(SONG_POSITION, low, high), (CONTINUE, 0, 0)], stamp)
        if stream in self._placed:
            stream.keep_time([(CLOCK, 0, 0)], stamp)

    def _let_go(self) -> None:
        for stream in self._placed:
            stream.keep_time([(STOP, 0, 0)], perf_counter())
            stream.is_on_shared_clock = False
        self._placed.clear()
