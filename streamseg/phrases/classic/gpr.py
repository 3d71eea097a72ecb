"""Lerdahl and Jackendoff's grouping preference rules, in Frankland and Cohen's quantities.

Each looks at the boundary between the second and third of four notes. A note's length runs to the
next onset, in beats; lengths within `tolerance` of each other are equal. A semibreve is four beats.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from ...music.notes import MelodyNote
from .base import Model

Notes = Mapping[int, MelodyNote]
"""By place: 1 to 4, with 0 before them and 5 after. One that does not exist fails the rule."""


def _length(notes: Notes, place: int) -> float:
    if place not in notes:
        raise KeyError(place)
    return notes[place + 1].gap_beats


def _stands_out(length: float, one: float, other: float, tolerance: float) -> float:
    return 1 - (one + other) / (2 * length) if length > (1 + tolerance) * max(one, other) else 0.0


def rest(notes: Notes, tolerance: float) -> float:
    return notes[3].rest_beats / 4


def attack_point(notes: Notes, tolerance: float) -> float:
    return _stands_out(_length(notes, 2), _length(notes, 1), _length(notes, 3), tolerance)


def attack_point_revised(notes: Notes, tolerance: float) -> float:
    return _stands_out(_length(notes, 2), _length(notes, 0), _length(notes, 1), tolerance)


def register(notes: Notes, tolerance: float) -> float:
    before, leap, after = (abs(notes[n + 1].pitch - notes[n].pitch) for n in (1, 2, 3))
    return _stands_out(leap, before, after, 0)


def length_change(notes: Notes, tolerance: float) -> float:
    def unlike(one: int, other: int) -> float:
        short, long = sorted((_length(notes, one), _length(notes, other)))
        return 1 - short / long if long > (1 + tolerance) * short else 0.0

    return 0.0 if unlike(1, 2) or unlike(3, 4) else unlike(1, 3)


RULES: dict[str, tuple[Callable[[Notes, float], float], int]] = {
    # With the number of notes that each needs after the boundary's own.
    "2a": (rest, 0),
    "2b": (attack_point, 1),
    "2b-revised": (attack_point_revised, 0),
    "3a": (register, 1),
    "3d": (length_change, 2),
}
SUMMED = ("2a", "2b-revised", "3a", "3d")


class GroupingRules(Model):
    def __init__(self, names: Sequence[str], *, tolerance: float = 0.1) -> None:
        self._rules = [RULES[name][0] for name in names]
        self._lag = max(RULES[name][1] for name in names)
        self._tolerance = tolerance
        self._notes = deque[MelodyNote](maxlen=6)

    def update(self, note: MelodyNote) -> list[float]:
        self._notes.append(note)
        return [self._strength(self._lag)] if len(self._notes) > self._lag else []

    def finish(self) -> list[float]:
        return [self._strength(back) for back in reversed(range(min(self._lag, len(self._notes))))]

    def _strength(self, back: int) -> float:
        notes = dict(enumerate(self._notes, 4 + back - len(self._notes)))
        total = 0.0
        for rule in self._rules:
            with suppress(KeyError):
                total += rule(notes, self._tolerance)
        return total
