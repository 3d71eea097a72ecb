"""How an attack differs from those at the same place in earlier bars, whatever the chord.

In a band, a new section is often no more than another pattern or another touch.
"""

import math

import numpy as np

from ..compiled import DoubleMatrix, Doubles, Vector, helper, kernel
from ..music.notes import Attack
from ..network.layers import clipped

LAGS_BARS = (1, 2, 4)
MEMORY_TICKS = 256
QUICK, SLOW = 0.35, 0.05
"""The share that each attack has in what is heard lately, and in what is usual."""

_POSITION, _TICKS, _NOTES, _TOP, _BASS, _VELOCITY, _CHORD = range(7)
"""The parts of a stroke. Its ticks are those since the attack before."""
_LOUDER_LATELY, _BROKEN_LATELY, _USUAL_UNEVENNESS, _USUALLY_BROKEN = range(4)
_EACH = 10


class Groove:
    FEATURES = _EACH * len(LAGS_BARS)

    def __init__(self) -> None:
        self._strokes = np.full((MEMORY_TICKS, _CHORD + 1), -math.inf)
        self._habits = np.tile([0.0, 0.0, 0.5, 0.5], (len(LAGS_BARS), 1))
        self._position = 0

    def update(self, attack: Attack, bar_ticks: int, features: Vector) -> None:
        ticks, self._position = attack.position - self._position, attack.position
        outer = attack.top.pitch, attack.bass.pitch
        chord = sum([pitch**3 for pitch in attack.pitches])  # chords seldom share this
        stroke = (attack.position, ticks, len(attack.notes), *outer, attack.velocity, chord)
        _hear(self._strokes, self._habits, np.array(stroke), bar_ticks, features)


@kernel
def _hear(
    strokes: DoubleMatrix, habits: DoubleMatrix, stroke: Doubles, bar_ticks: int, features: Vector
) -> None:
    position = int(stroke[_POSITION])
    for n, bars in enumerate(LAGS_BARS):
        earlier = stroke[:0]
        for off in (1, -1, 0):
            then = position - bars * bar_ticks + off
            if strokes[then % MEMORY_TICKS, _POSITION] == then:
                earlier = strokes[then % MEMORY_TICKS]
        _compare(stroke, earlier, habits[n], features[n * _EACH :])
    if strokes[position % MEMORY_TICKS, _POSITION] != position:
        for part in range(len(stroke)):
            strokes[position % MEMORY_TICKS, part] = stroke[part]


@helper
def _compare(stroke: Doubles, earlier: Doubles, habit: Doubles, features: Vector) -> None:
    """`earlier` is empty if nothing was struck then."""
    louder = thicker = higher = lower = same = 0.0
    broken = 1.0
    if len(earlier):
        louder = clipped((stroke[_VELOCITY] - earlier[_VELOCITY]) / 10)
        thicker = math.log(stroke[_NOTES] / earlier[_NOTES])
        higher = clipped((stroke[_TOP] - earlier[_TOP]) / 8)
        lower = clipped((earlier[_BASS] - stroke[_BASS]) / 8)
        same = 1.0 if stroke[_CHORD] == earlier[_CHORD] else 0.0
        broken = 0.6 * (abs(stroke[_TICKS] - earlier[_TICKS]) > 1)
        broken += 0.4 * (stroke[_NOTES] != earlier[_NOTES])
    habit[_LOUDER_LATELY] += QUICK * (louder - habit[_LOUDER_LATELY])
    habit[_BROKEN_LATELY] += QUICK * (broken - habit[_BROKEN_LATELY])
    told = (
        louder, thicker, higher, lower, same, broken,
        habit[_LOUDER_LATELY],
        min(abs(habit[_LOUDER_LATELY]) / (habit[_USUAL_UNEVENNESS] + 0.1), 4.0) / 1.5,
        habit[_USUALLY_BROKEN],
        2 * (habit[_BROKEN_LATELY] - habit[_USUALLY_BROKEN]),
    )  # fmt: skip
    for n in range(_EACH):
        features[n] = told[n]
    habit[_USUAL_UNEVENNESS] += SLOW * (abs(louder) - habit[_USUAL_UNEVENNESS])
    habit[_USUALLY_BROKEN] += SLOW * (broken - habit[_USUALLY_BROKEN])
