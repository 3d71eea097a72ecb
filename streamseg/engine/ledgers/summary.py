"""Describing a settled phrase: its summary, and the outline by which it is known again."""

import math
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import pairwise

from ...events import TIME_DIGITS, Header, Phrase
from ...music.notes import Attack, Note

OUTLINE_NOTES = 48
"""Phrases are compared by this many notes of their tune."""
ALIKE = 0.72
"""Outlines with a likeness above this are the same tune."""
SHORTEST_SECONDS = 0.25
"""A phrase's density is measured over at least this long, so that one short chord is not dense."""


class Summary:
    """A phrase so far, in constant space however long it runs."""

    def __init__(self, start: float) -> None:
        self.start = start
        self.tune: list[int] = []
        self._notes = self._pitches = self._velocities = 0
        self._released = start
        self._held: list[Note] = []

    def add(self, attack: Attack) -> None:
        for note in attack.notes:
            self._notes += 1
            self._pitches += note.pitch
            self._velocities += note.velocity
        notes, self._held = self._held + attack.notes, []
        for note in notes:
            if note.release == math.inf:
                self._held.append(note)
            elif note.release > self._released:
                self._released = note.release
        if attack.melody and len(self.tune) < OUTLINE_NOTES:
            self.tune.append(attack.melody.pitch)

    def outline(self) -> list[int]:
        """The intervals of the tune, so that it is known again in any key."""
        return [after - before for before, after in pairwise(self.tune)]

    def event(
        self, header: Header, closing_id: int, label: str, next_start: float | None, now: float
    ) -> Phrase:
        end = max([self._released] + [min(note.release, now) for note in self._held])
        seconds = min(end, next_start or end) - self.start
        return Phrase(
            event_type="phrase",
            **header,
            id=closing_id,
            start=self.start,
            end=round(end, TIME_DIGITS),
            loop_length=None if next_start is None else round(next_start - self.start, TIME_DIGITS),
            note_count=self._notes,
            register=round(self._pitches / self._notes, 1),
            loudness=round(self._velocities / self._notes, 1),
            density=round(self._notes / max(seconds, SHORTEST_SECONDS), 2),
            label=label,
        )


def compare(outline: list[int], others: Iterable[list[int]]) -> Iterator[float]:
    """Give the likeness to each. That is slow, so one that cannot be the best is given 0."""
    matcher, best = SequenceMatcher(None, [], outline, autojunk=False), ALIKE
    for other in others:
        matcher.set_seq1(other)
        could_be_best = matcher.real_quick_ratio() > best and matcher.quick_ratio() > best
        likeness = matcher.ratio() if could_be_best else 0.0
        best = max(best, likeness)
        yield likeness
