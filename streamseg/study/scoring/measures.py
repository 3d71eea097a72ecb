"""Precision, recall and F1 of boundaries against marks, for one piece.

A boundary points at the first note at or after its time; those that point at the first note or
past the last do not count. Each mark can be hit once. Live, a hit must also be decided in time.
A boundary on an optional mark, such as a half phrase, is neither right nor wrong.
"""

import math
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ...engine.batch import settled
from ...events import Event, Level
from ...files.piece import Piece

FIRST_CHORD_SECONDS = 0.035
RULES = {"mono": (0.002, 0.05), "chords": (0.05, 0.05), "poly": (0.5, 0.5), "section": (3.0, 3.0)}
"""By texture or level: the seconds that a hit may be off, and by which it must be decided."""

Guess = tuple[float, float]
"""The onset pointed at, and when that was decided."""


class Tally(NamedTuple):
    hits: int
    guesses: int
    marks: int

    @property
    def precision(self) -> float:
        return self.hits / self.guesses if self.guesses else 0.0

    @property
    def recall(self) -> float:
        return self.hits / self.marks

    @property
    def f1(self) -> float:
        return 2 * self.hits / (self.guesses + self.marks)

    def with_last_note(self) -> Tally:
        """As the paper counts: the end of the melody is a boundary that every model finds."""
        return Tally(self.hits + 1, self.guesses + 1, self.marks + 1)


def pointed_at(piece: Piece, decisions: Iterable[tuple[float, float]]) -> list[Guess]:
    if piece.sound:
        return sorted(decisions)
    onsets = sorted({note[0] for note in piece.notes})
    places = ((bisect_left(onsets, time - 0.0005), decided) for time, decided in decisions)
    return sorted(
        (onsets[place], decided)
        for place, decided in places
        if place < len(onsets) and onsets[place] - onsets[0] > FIRST_CHORD_SECONDS
    )


def guesses(piece: Piece, events: Collection[Event], level: Level) -> dict[str, list[Guess]]:
    triggers = (event for event in events if event["event_type"] == "boundary")
    fired = ((e["time"], e["decided_at"]) for e in triggers if e["level"] == level)
    return {"live": pointed_at(piece, fired), "settled": timeless(piece, settled(events, level))}


def timeless(piece: Piece, times: Iterable[float]) -> list[Guess]:
    return pointed_at(piece, ((time, -math.inf) for time in times))


def tally(
    rule: str, marks: Sequence[float], guessed: Sequence[Guess], optional: Sequence[float] = ()
) -> Tally:
    hits = _hits(rule, marks, guessed)
    others = [guess for place, guess in enumerate(guessed) if place not in hits]
    return Tally(len(hits), len(guessed) - len(_hits(rule, optional, others)), len(marks))


def _hits(rule: str, marks: Sequence[float], guessed: Sequence[Guess]) -> set[int]:
    """The places of the guesses that hit a mark."""
    off, late = RULES[rule]
    used: set[int] = set()
    for mark in marks:
        for place in range(bisect_left(guessed, (mark - off - 1e-6,)), len(guessed)):
            onset, decided = guessed[place]
            if onset - mark > off:
                break
            if place not in used and mark - onset <= off and decided - mark <= late + 1e-6:
                used.add(place)
                break
    return used


def best_tally(
    rule: str, ways: Sequence[Sequence[float]], guessed: Sequence[Guess], optional: Sequence[float]
) -> Tally:
    """Score the guesses against the segmentation that suits them best."""
    return max((tally(rule, marks, guessed, optional) for marks in ways), key=lambda one: one.f1)


def sign_test(ours: Sequence[float], theirs: Sequence[float]) -> tuple[int, int, float]:
    """Wins, losses and the two-tailed p-value. Ties are left out."""
    wins = sum(a > b for a, b in zip(ours, theirs, strict=True))
    losses = sum(a < b for a, b in zip(ours, theirs, strict=True))
    tail = term = 1
    for fewer in range(min(wins, losses)):
        term = term * (wins + losses - fewer) // (fewer + 1)
        tail += term
    return wins, losses, min(2 * tail / 2 ** (wins + losses), 1.0)
