"""`snap`: a trigger waits for the next beat or bar line. With no pulse, nothing waits."""

import math
from collections import deque
from collections.abc import Callable

from ..config.options import Options
from ..music.performance import Performance

EARLY_SECONDS, LATE_SECONDS = 0.035, 0.065
"""An instant that is this near before a line, or after it, is on the line."""
DOWNBEAT_CHANCE = 0.02
"""A phrase that starts on a beat with this chance of being the first is trusted over the count."""

Action = Callable[[float], object]
"""It is given the time at which it is done."""


class Snap:
    def __init__(self, performance: Performance, options: Options) -> None:
        self.due = math.inf
        self._performance, self._options = performance, options
        self._waiting = deque[Action]()

    def lines_around(self, time: float) -> tuple[float, float] | None:
        """Give the line at or before that time and the one after it, if there is a grid."""
        snap, performance = self._options.controls.snap, self._performance
        if snap is None or not performance.beats.has_pulse(time):
            return None
        pulse = performance.pulse
        line, apart = pulse.beat_time, pulse.beat_seconds
        if snap == "bar":
            line, apart = pulse.bar_time, pulse.bar_seconds
            is_on_beat = abs(time - pulse.beat_time) <= LATE_SECONDS
            if is_on_beat and pulse.downbeat_chance > DOWNBEAT_CHANCE and not pulse.is_told:
                line = pulse.beat_time
        line += apart * math.floor((time + EARLY_SECONDS - line) / apart)
        return line, line + apart

    def on_the_grid(self, action: Action, now: float) -> None:
        self._waiting.append(action)
        self.reconsider(now)

    def in_turn(self, action: Action, now: float) -> None:
        """Do it at once, unless that would put it ahead of something that is waiting."""
        if self._waiting:
            self._waiting.append(action)
        else:
            action(now)

    def reconsider(self, now: float) -> None:
        """The line has come, or the pulse has moved it."""
        if self._waiting:
            lines = self.lines_around(now)
            if lines is None or now - lines[0] <= LATE_SECONDS:
                self.release(now)
            else:
                self.due = lines[1]

    def release(self, now: float) -> None:
        self.due = math.inf
        while self._waiting:
            self._waiting.popleft()(now)
