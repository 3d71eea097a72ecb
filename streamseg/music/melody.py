"""The tune: the top line, less the accompaniment heard while it holds or rests."""

import math

from .metre.pulse import Pulse
from .notes import TICKS_PER_BEAT, Attack, MelodyNote, Note

FORGOTTEN_SECONDS = 4.0
"""After this long a held top note is a drone, and a resting tune has moved to another register."""
STEP, OCTAVE = 2, 12
REGISTER_BELOW = 8
"""Semitones under the tune's recent notes at which the accompaniment begins."""
ARTICULATION_SHARE, ARTICULATION_SECONDS = 0.4, 0.25
"""A silence longer than either of these is a rest, however detached the playing."""
SHORTEST_REST_SECONDS, LIFTS = 0.07, 3.0
"""So is one longer than this time and this many of the player's usual lifts together."""


class Melody:
    def __init__(self) -> None:
        self.note: Note | None = None
        self.register = 0.0
        self.pace = 0.5
        """The usual seconds from one note of the tune to the next."""
        self._position = 0
        self._lift, self._lifts = ARTICULATION_SECONDS, 0

    def update(self, attack: Attack, pulse: Pulse, two_hands: bool) -> MelodyNote | None:
        """Take a complete attack; give its note of the tune, if it has one."""
        top, last = attack.top, self.note
        gap = rest = gap_beats = rest_beats = 0.0
        if last is None:
            self.register = top.pitch
        else:
            gap = attack.onset - last.onset
            if gap < FORGOTTEN_SECONDS and self._is_accompaniment(top, last, two_hands):
                return None
            rest = max(attack.onset - last.release, 0.0)
            gap_beats = max(attack.position - self._position, 1) / TICKS_PER_BEAT
            if self._is_rest(rest, gap):
                rest_beats = max(round(4 * rest / pulse.beat_seconds), 1) / 4
            self.pace *= math.pow(gap / self.pace, 0.12)
            self.register += 0.3 * (top.pitch - self.register)
        self.note, self._position = top, attack.position
        return MelodyNote(
            attack.index, top.pitch, gap, rest, gap_beats, rest_beats, attack.position,
            pulse.bar_ticks,
        )  # fmt: skip

    def _is_rest(self, silence: float, gap: float) -> bool:
        """A silence that is like this player's usual lift between notes is only articulation."""
        longest_lift = min(ARTICULATION_SHARE * gap, ARTICULATION_SECONDS)
        is_rest = silence > min(SHORTEST_REST_SECONDS + LIFTS * self._lift, longest_lift)
        if silence <= longest_lift:
            self._lifts += 1
            self._lift += max(1 / self._lifts, 0.1) * (silence - self._lift)
        return is_rest

    def _is_accompaniment(self, top: Note, last: Note, two_hands: bool) -> bool:
        below = last.pitch - top.pitch
        if last.release == math.inf:  # one hand's legato overlaps too
            return below > (STEP if two_hands else OCTAVE)
        return two_hands and min(below, self.register - top.pitch) > REGISTER_BELOW
