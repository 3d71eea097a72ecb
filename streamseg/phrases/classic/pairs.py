"""Transition probability (TP) and pointwise mutual information (PMI) of pitch pairs.

The paper's formula marks peaks of a statistic while its argument is about dips in probability, so
both are turned into surprise first. A strength is that surprise over the mean of its neighbours'
where it exceeds both, else 0, and so is known one note late.
"""

import math
from collections import deque
from functools import lru_cache

import numpy as np

from ...music.notes import MelodyNote
from .base import Model
from .fitted import Fitted
from .idyom import long_term
from .idyom.viewpoints import PITCHES, pitch_symbol

SMOOTHING = 0.5
"""Added to the count of every pair."""


@lru_cache(8)
def _surprise_tables(fitted: Fitted | None) -> dict[str, list[list[float]]]:
    counts = np.full((PITCHES, PITCHES), SMOOTHING)
    for first in range(PITCHES):
        for second, count in long_term.table(fitted, "pitch").get(first + 1, {}).items():
            counts[first, second] += count
    joint = counts / counts.sum()
    transition = joint / joint.sum(1, keepdims=True)
    association = np.log2(transition / joint.sum(0))
    # Measured down from the strongest pair, so that the ratio to the neighbours is of positives.
    return {
        "tp": (-np.log2(transition)).tolist(),
        "pmi": (association.max() - association).tolist(),
    }


class PitchPairs(Model):
    def __init__(self, statistic: str, fitted: Fitted | None = None) -> None:
        self._table = _surprise_tables(fitted)[statistic]
        self._pitch: int | None = None
        self._recent = deque([math.inf] * 3, maxlen=3)

    def update(self, note: MelodyNote) -> list[float]:
        previous, self._pitch = self._pitch, pitch_symbol(note.pitch)
        if previous is None:
            return []
        self._recent.append(self._table[previous][self._pitch])
        before, middle, after = self._recent
        return [2 * middle / (before + after + 1e-6) if before < middle > after else 0.0]
