"""Repetition: the earlier place most like the last few attacks, and what happened there."""

import math

import numpy as np

from ..compiled import Doubles, Matrix, Vector, helper, kernel
from ..network.layers import add_to, dot, zeros

SHORTEST_LAG = 3
MEMORY, SLIP = 0.72, 0.85
"""A match fades by the first at each attack, and by the second if a note is added or lost."""
STEP_EDGES = (-7.5, -4.5, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 4.5, 7.5)
"""The steps of a tune are sorted into the `STEPS` kinds that lie between these semitones."""
STEPS = len(STEP_EDGES) + 1
_WIDTH = 12 + 24 + STEPS + 4
NO_CHORD = zeros(12)


class Echo:
    FEATURES = 8

    def __init__(self, length: int) -> None:
        self.lag = 0
        """How many attacks back the best match is; 0 for none."""
        self.likeness = zeros(length)
        """Of the newest attack to each before it, nearest first."""
        self.strength = 0.0
        self.log_gap_after = 0.0
        """Of the seconds that followed the best match."""
        # Newest first, each column twice over, so that the last `length` are always one slice.
        self._columns = np.zeros((_WIDTH, 2 * length), np.float32)
        self._runs, self._onsets = zeros(length + 2), np.zeros(length)
        self._count = 0

    def update(
        self, sound: tuple[int, int, float, Vector], onset: float, pace: float, features: Vector
    ) -> None:
        """`sound` is a pitch, the kind of step to it, the gap before it, and a chord."""
        count, last = self._count, (self.lag, self.strength)
        self._count += 1
        lag, strength = _match(self._columns, self._runs, self.likeness, count, sound)
        self._onsets[count % len(self._onsets)] = onset
        if lag:
            match = self.lag, self.strength = lag, strength
            self.log_gap_after = _describe(self._onsets, count, match, last, pace, features)
            features[-1] = self.likeness[lag - 1]


@helper
def _column(pitch: int, step: int, gap: float, chroma: Vector) -> Vector:
    """Alike attacks have a product near 1."""
    column, scale = zeros(_WIDTH), 1.0 if dot(chroma, chroma) else 1.2
    add_to(column, chroma, 0.55)
    column[12 + pitch % 24], column[36 + step] = 0.55 * scale, 0.45 * scale
    angle = 1.5 * math.log(gap) if gap else 0.0
    for turns in (1, 2):
        column[-2 * turns] = 0.31 * scale * math.cos(turns * angle)
        column[1 - 2 * turns] = 0.31 * scale * math.sin(turns * angle)
    return column


@kernel
def _match(
    columns: Matrix,
    runs: Vector,
    likeness: Vector,
    count: int,
    sound: tuple[int, int, float, Vector],
) -> tuple[int, float]:
    """Give the best lag and its strength, and remember the attack."""
    column, length, f = _column(*sound), len(likeness), np.float32
    newest, known = -count % length, min(count, length)
    likeness.fill(0)
    for row in range(_WIDTH):
        if column[row]:
            add_to(likeness, columns[row][newest : newest + known], column[row])
        columns[row, (newest - 1) % length] = column[row]
        columns[row, (newest - 1) % length + length] = column[row]
    before = runs.copy()
    for back in range(length):
        slipped = f(SLIP) * max(before[back], before[back + 2])
        runs[back + 1] = f(MEMORY) * max(before[back + 1], slipped) + likeness[back]
    if count < SHORTEST_LAG:
        return 0, 0.0
    lag, best = SHORTEST_LAG, runs[SHORTEST_LAG]
    for other in range(SHORTEST_LAG, min(count + 1, length - 1)):
        if runs[np.uint32(other)] > best:
            lag, best = other, runs[other]
    return lag, best * (1 - MEMORY)


@kernel
def _describe(
    onsets: Doubles,
    count: int,
    match: tuple[int, float],
    last_match: tuple[int, float],
    pace: float,
    features: Vector,
) -> float:
    """Give the log of the gap that followed the match."""
    lag, strength = match
    at = (count - lag) % len(onsets)
    before, then, after = onsets[at - 1], onsets[at], onsets[(at + 1) % len(onsets)]
    features[0] = 2 * strength - 1
    features[1] = 4 * (strength - last_match[1])
    features[2] = lag == last_match[0]
    features[3] = math.log(onsets[count % len(onsets)] - then) / 2 - 1
    features[4] = strength * math.log((after - then) / pace)
    features[5] = strength * (1.5 if lag == count else math.log((then - before) / pace))
    features[6] = strength * math.exp((lag - count) / 2)
    return math.log(after - then)
