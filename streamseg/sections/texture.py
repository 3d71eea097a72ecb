"""How far the rhythm and the steps of the top line change at an instant.

The listener compares bar with bar, so it hears little of this where rubato hides the bars.
"""

import math
from bisect import bisect, bisect_left
from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from ..music.notes import Attack
from ..phrases.echo import STEP_EDGES, STEPS

SIDE_SECONDS = 6.0
"""This much before the instant is compared with as much after it."""
LOG_GAPS, GAP_WIDTH = np.linspace(math.log(0.05), math.log(3), 12), 0.3
"""A gap counts towards each of these that it is near to."""
SMOOTHING = 0.05
"""This is added to every count, so that a side with no notes can be compared."""


def change(attacks: Sequence[Attack], time: float) -> float:
    """From 0 for the same texture to 1 for nothing in common."""
    first, middle, last = (
        bisect_left(attacks, time + side, key=attrgetter("onset"))
        for side in (-SIDE_SECONDS, 0, SIDE_SECONDS)
    )
    before, after = attacks[first:middle], attacks[middle:last]
    rhythm = _distance(_gap_counts(before), _gap_counts(after))
    steps = _distance(_step_counts(before), _step_counts(after))
    return (rhythm + steps) / 2


def _gap_counts(attacks: Sequence[Attack]) -> NDArray[np.float64]:
    log_gaps = np.log([attack.gap for attack in attacks[1:] if attack.gap])
    widths_apart = (log_gaps[:, None] - LOG_GAPS) / GAP_WIDTH
    counts: NDArray[np.float64] = np.exp(-(widths_apart**2)).sum(0)
    return counts


def _step_counts(attacks: Sequence[Attack]) -> NDArray[np.float64]:
    counts = np.zeros(STEPS)
    for last, attack in pairwise(attacks):
        counts[bisect(STEP_EDGES, attack.top.pitch - last.top.pitch)] += 1
    return counts


def _distance(one: NDArray[np.float64], other: NDArray[np.float64]) -> float:
    """Hellinger's, between two sets of counts."""
    one, other = one + SMOOTHING, other + SMOOTHING
    shared = np.sqrt(one * other).sum() / math.sqrt(one.sum() * other.sum())
    return math.sqrt(max(1 - shared, 0))
