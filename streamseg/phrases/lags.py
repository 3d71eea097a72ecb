"""For some whole numbers of beats back: is there an attack, is it alike, and have they been."""

import numpy as np

from ..compiled import Integers, Vector, kernel
from ..music.notes import TICKS_PER_BEAT, Attack
from ..network.layers import zeros

LAGS_BEATS = (3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_MEMORY_TICKS = LAGS_BEATS[-1] * TICKS_PER_BEAT + 1


class Lags:
    FEATURES = 3 * len(LAGS_BEATS)

    def __init__(self) -> None:
        self._positions = np.full(_MEMORY_TICKS, np.iinfo(np.int64).min)
        self._indices = np.zeros(_MEMORY_TICKS, np.int64)
        self._lately = zeros(len(LAGS_BEATS))

    def update(self, attack: Attack, likeness: Vector, features: Vector) -> Integers:
        """Give how many attacks back each lag is, and two spare places."""
        memory = self._positions, self._indices, self._lately
        return _compare(memory, attack.index, attack.position, likeness, features)


@kernel
def _compare(
    memory: tuple[Integers, Integers, Vector],
    index: int,
    position: int,
    likeness: Vector,
    features: Vector,
) -> Integers:
    positions, indices, lately = memory
    pointers = np.zeros(len(LAGS_BEATS) + 2, np.int64)
    for n, beats in enumerate(LAGS_BEATS):
        then, alike = position - beats * TICKS_PER_BEAT, 0.0
        back = index - indices[then % _MEMORY_TICKS]
        if positions[then % _MEMORY_TICKS] == then and back < len(likeness):
            pointers[n], alike = back, likeness[back - 1]
        lately[n] += 0.15 * (alike - lately[n])
        features[3 * n], features[3 * n + 1] = pointers[n] > 0, alike
        features[3 * n + 2] = lately[n]
    if positions[position % _MEMORY_TICKS] != position:
        positions[position % _MEMORY_TICKS], indices[position % _MEMORY_TICKS] = position, index
    return pointers
