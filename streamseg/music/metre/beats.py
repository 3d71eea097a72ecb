"""The beats to publish: each goes out at its own instant, whether or not a note falls on it."""

import math
from collections import deque
from typing import NamedTuple

from ..notes import TICKS_PER_BEAT as TICKS
from ..notes import Attack
from .pulse import NEW_TEMPO, Pulse

FOUND, LOST = 0.25, 0.1
"""The certainty at which beats start, and at which they stop."""
CERTAINTY_SECONDS = 2.0
CLOSEST_BEATS = 0.35
"""A beat that the count would put nearer than this to the last one is that same beat."""
LATEST_SECONDS = 0.09
"""A beat whose note came early still goes out if it is no later than this."""
PATIENCE, UNSTEADY_SECONDS, LONGEST_WAIT_BEATS = 11.0, 0.015, 0.5
"""For a player who is less steady than this, a beat waits a little for its note."""
STRUCK_SHARE, STRUCK_BEATS = 0.5, 12
"""It waits only if at least this share of about this many recent beats had a note."""
NEAR_BEATS, ROLLED_SECONDS = 0.1, 0.05
"""A beat does not wait for longer than this for the end of a chord that began this near to it."""
ON_TIME_SECONDS = 0.03
"""Nor does it wait at all, once a note has come this near."""
COASTING_SECONDS, COASTING_BEATS = 6.0, 8
"""After the last note, the beats go on for the longer of these."""
HELD_BEATS = 32
"""Under a held chord they go on for up to this many."""


class Count(NamedTuple):
    number: int
    """Counted through the performance, as the pulse's position is."""
    in_bar: int
    """From 1."""


class Beats:
    def __init__(self, pulse: Pulse) -> None:
        self.due = math.inf
        self.certainty = 0.0
        self.is_running = False
        """Until the beats are needed, it only notes whether there is a pulse."""
        self._pulse = pulse
        self._has_pulse = False
        self._next = self._held_until = 0
        self._next_time = self._until = 0.0
        self._sent_at = -math.inf
        self._struck_share, self._struck_beat = 1.0, 0
        self._struck = deque[int](maxlen=STRUCK_BEATS)
        self._beat_seconds = pulse.beat_seconds

    def place(self, attack: Attack, now: float) -> None:
        """The pulse has just placed this attack."""
        pulse = self._pulse
        keep = math.exp(-attack.gap / CERTAINTY_SECONDS) if attack.index else 1.0
        self.certainty = pulse.certainty + keep * (self.certainty - pulse.certainty)
        if pulse.on_clock:
            self.certainty = pulse.certainty
        self._has_pulse = self.certainty > (LOST if self._has_pulse else FOUND)
        self._until = attack.onset + max(COASTING_SECONDS, COASTING_BEATS * pulse.beat_seconds)
        if abs(math.log(pulse.beat_seconds / self._beat_seconds)) > NEW_TEMPO:
            self._struck.clear()
        self._beat_seconds = pulse.beat_seconds
        beat, tick = divmod(pulse.position, TICKS)
        if beat > self._struck_beat:
            keep = 1 - 1 / STRUCK_BEATS
            self._struck_share *= keep ** (beat - self._struck_beat)
            self._struck_share += (1 - keep) * (tick <= 1)
            self._struck_beat = beat
            if tick <= 1:
                self._struck.append(beat)
        if self.is_running:
            self.follow(now)

    def strike(self, onset: float) -> None:
        """An attack has opened."""
        late = onset - self._next_time
        if self.due < math.inf and late > -NEAR_BEATS * self._pulse.beat_seconds:
            wait = 0.0 if abs(late) < ON_TIME_SECONDS else ROLLED_SECONDS
            self.due = min(self.due, max(onset + wait, self._next_time))

    def has_pulse(self, time: float) -> bool:
        return self._has_pulse and time <= self._until

    def follow(self, now: float) -> None:
        """Take up the pulse's count as it now stands."""
        pulse = self._pulse
        self._next = pulse.position // TICKS
        self._next_time, self._held_until = pulse.beat_time, self._next + HELD_BEATS
        soonest = max(now - LATEST_SECONDS, self._sent_at + CLOSEST_BEATS * pulse.beat_seconds)
        while self._next_time < soonest:
            self._move_on()
        self._schedule(now)

    def take(self, now: float, *, is_held: bool) -> Count:
        """The beat that is due."""
        pulse = self._pulse
        if is_held and self._next < self._held_until:
            self._until = max(self._until, now + 2.5 * pulse.beat_seconds)
        beat = Count(self._next, (self._next - pulse.bar_start // TICKS) % pulse.beats_per_bar + 1)
        self._sent_at = self._next_time
        self._move_on()
        self._schedule(now)
        return beat

    def _move_on(self) -> None:
        self._next += 1
        self._next_time += self._pulse.beat_seconds

    def _expects_note(self) -> bool:
        """A pattern that left this beat empty in the last two bars will do so again."""
        metre = self._pulse.beats_per_bar
        was_struck = any(self._next - bars * metre in self._struck for bars in (1, 2))
        return was_struck and self._struck_share > STRUCK_SHARE

    def _schedule(self, now: float) -> None:
        self.due = math.inf
        if self.has_pulse(self._next_time):
            wait = 0.0
            if self._next_time > now and self._expects_note() and not self._pulse.on_clock:
                wait = PATIENCE * max(self._pulse.unsteadiness - UNSTEADY_SECONDS, 0.0)
            wait = min(wait, LONGEST_WAIT_BEATS * self._pulse.beat_seconds)
            self.due = max(self._next_time + wait, now)
