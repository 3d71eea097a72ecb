"""MIDI clock from `beat` events, with no clock of its own.

Ticks begin with the pulse, so that a receiver has the tempo before it plays. Start comes just
before the tick of a bar line, which a receiver takes for its first beat.
"""

import math

from ...events import Beat
from ...music.metre.clock import PULSES_PER_BEAT
from ...music.wire import CLOCK, START, STOP
from .flywheel import Flywheel

STALLED_SECONDS = 0.25
"""Ticks that are later than this would come as a burst, so the clock stops and starts again."""


class Ticks:
    def __init__(self, beat: Beat, now: float) -> None:
        self.wheel = Flywheel(beat, now)
        self.is_over = False
        self._next = round(self.wheel.position(now)) * PULSES_PER_BEAT
        self._started_on: tuple[int, int] | None = None
        """The wheel's bar line and metre at the last Start, while the receiver is playing."""

    @property
    def due(self) -> float:
        return self.wheel.time(self._next / PULSES_PER_BEAT)

    def take(self, now: float) -> list[int]:
        """Give the status bytes of the tick that is due."""
        wheel = self.wheel
        if now > min(wheel.stops_at, self.due + STALLED_SECONDS):
            return self.stop()
        self._next += 1
        count = (wheel.bar_line, wheel.beats_per_bar)
        in_bar = math.fmod(self._next / PULSES_PER_BEAT - wheel.bar_line, wheel.beats_per_bar)
        if in_bar or count == self._started_on:
            return [CLOCK]
        was_playing, self._started_on = bool(self._started_on), count
        return [CLOCK, STOP, START] if was_playing else [CLOCK, START]

    def stop(self) -> list[int]:
        self.is_over = True
        return [STOP] if self._started_on else []

    def start_again(self) -> None:
        """A receiver that has only just been connected needs a Start, at the next bar line."""
        self._started_on = None
