"""Harmony with no key named: the recent pitch classes, as seen from the top note and the bass."""

import math
from collections.abc import Collection

import numpy as np

from ..compiled import Matrix, Vector, helper, kernel
from ..music.notes import Attack
from ..network.layers import dot, zeros

KEY_SECONDS, CHORD_SECONDS = 12.0, 1.2


class Harmony:
    FEATURES = 38

    def __init__(self) -> None:
        self.key = zeros(12)
        """How long each pitch class has sounded lately, at unit length."""
        self.chroma = zeros(12)
        """The newest attack's pitch classes, at unit length."""
        self._memory = np.zeros((2, 12), np.float32)

    def update(self, attack: Attack, held: Collection[int], features: Vector) -> None:
        chord = (attack.pitches, bytes(held), attack.top.pitch, min(attack.bass.pitch, *held, 127))
        _hear(self._memory, self.key, self.chroma, chord, attack.gap, features)


@helper
def _put_unit(weights: Vector, unit: Vector) -> None:
    length = math.sqrt(dot(weights, weights)) + 1e-9
    for n in range(12):
        unit[n] = weights[n] / length


@kernel
def _hear(
    memory: Matrix,
    key: Vector,
    chroma: Vector,
    chord: tuple[bytes, bytes, int, int],
    gap: float,
    features: Vector,
) -> None:
    struck, held, top, bass = chord
    for span, seconds in enumerate((KEY_SECONDS, CHORD_SECONDS)):
        keep = math.exp(-gap / seconds)
        for n in range(12):
            memory[span, n] = chroma[n] + keep * (memory[span, n] - chroma[n])
    recent, sounding = zeros(12), zeros(12)
    for pitch in held:
        sounding[pitch % 12] = 0.5
    for pitch in struck:
        sounding[pitch % 12] = 1.0
    _put_unit(memory[0], key)
    _put_unit(memory[1], recent)
    _put_unit(sounding, chroma)
    for up in range(1, 12):
        features[up - 1] = sounding[(bass + up) % 12]
    for up in range(12):
        features[11 + up], features[23 + up] = key[(top + up) % 12], key[(bass + up) % 12]
    features[35], features[36] = dot(chroma, recent), dot(chroma, key)
    features[37] = dot(recent, key)
