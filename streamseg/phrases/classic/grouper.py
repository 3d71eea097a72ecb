"""Grouper (Temperley 2001): phrases of about ten notes, between large gaps, parallel in the metre.

The search advances a note at a time. `settle` reads off the best phrasing so far and commits to its
older part, which later notes are unlikely to change.
"""

import math
from collections import deque
from typing import NamedTuple

from ...music.notes import MelodyNote

UNIT_BARS = 2
"""Phrases are parallel when they start at the same place in a unit this long."""
MEAN_GAP_NOTES = 100
"""The mean gap is that of the whole melody up to this length; then it starts to forget."""


class _Start(NamedTuple):
    """A note as the start of a phrase."""

    attack: int
    half_gap_score: float
    position: int
    best_score: float
    previous_notes: int
    """The length of the phrase before it, on the best path."""


class Grouper:
    def __init__(self, *, phrase_notes: int = 10) -> None:
        self._lengths = [
            (notes, math.sqrt(notes), 600 * abs(math.log2(notes / phrase_notes)))
            for notes in range(1, 2 * phrase_notes)
        ]
        self._starts: deque[_Start] = deque()
        self._notes = 0
        self._mean_gap = 0.0
        self._settled = 1
        self._unit_ticks = 0
        self._end = 0, 1

    def update(self, note: MelodyNote) -> None:
        self.add(note.attack, note.gap, note.rest, note.position, UNIT_BARS * note.bar_ticks)

    def add(self, attack: int, gap: float, rest: float, position: int, unit_ticks: int) -> None:
        half_gap_score = 0.0
        if self._notes:
            self._mean_gap += (gap - self._mean_gap) / min(self._notes, MEAN_GAP_NOTES)
            half_gap_score = 250 * (gap + rest) / self._mean_gap
        self._notes += 1
        if unit_ticks != self._unit_ticks:
            self._change_unit(unit_ticks)
        self._append(attack, half_gap_score, position)

    def end(self, position: int = 0, unit_ticks: int = 1) -> None:
        """No note will follow. The position is that of the last release, where it is known."""
        self._end = position, unit_ticks

    def settle(self, before_attack: int) -> list[int]:
        """The attacks that start phrases, of those before `before_attack` not yet reported."""
        starts, found = self._starts, []
        place = len(starts) - self._best_phrase(0.0, *self._end)[1]
        while 0 <= place < len(starts) and starts[place].attack >= self._settled:
            start = starts[place]
            if not start.previous_notes:
                break
            if start.attack < before_attack:
                found.append(start.attack)
            place -= start.previous_notes
        self._settled = max(self._settled, before_attack)
        longest = len(self._lengths)  # a phrase that is searched again may start this far back
        while len(starts) > longest and starts[longest].attack < self._settled:
            starts.popleft()
        return found[::-1]

    def _change_unit(self, unit_ticks: int) -> None:
        """The metre is better known now, so the notes that are not settled are searched again."""
        self._unit_ticks = unit_ticks
        unsettled = []
        while self._starts and self._starts[-1].attack >= self._settled:
            unsettled.append(self._starts.pop())
        for start in reversed(unsettled):
            self._append(start.attack, start.half_gap_score, start.position)

    def _append(self, attack: int, half_gap_score: float, position: int) -> None:
        best = self._best_phrase(half_gap_score, position, self._unit_ticks)
        self._starts.append(_Start(attack, half_gap_score, position, *best))

    def _best_phrase(self, half_gap_score: float, position: int, unit: int) -> tuple[float, int]:
        """The best total for a phrase that ends here, and that phrase's length."""
        best, best_notes = 0.0, 0
        starts = reversed(self._starts)
        for start, (notes, weight, penalty) in zip(starts, self._lengths, strict=False):
            if apart := (position - start.position) % unit:
                penalty += 150 if apart == unit // 2 else 300
            score = start.best_score + weight * (start.half_gap_score + half_gap_score - penalty)
            if score >= best or notes == 1:
                best, best_notes = score, notes
        return best, best_notes
