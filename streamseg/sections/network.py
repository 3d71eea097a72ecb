"""The section listener's network. `study.training.sections` has the same shape.

It steps once a second, and says how likely it is that a section starts in each of the seconds
around the present. Hindsight comes from convolutions over its states and the late features.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np

from ..music.roll import Array
from ..network.layers import DATA, Recurrent, Weights, apply_to_rows, convolve, load, sigmoid
from .repeats import MEMORY_SECONDS

SHIPPED = DATA / "sections.npz"
AGES = range(-1, 8)
"""It answers for the seconds of these ages: 0 has just passed, and -1 is about to."""
MEMO_DELAYS = (0, 2, 6)
"""At each place that is like the present, it reads what it noted this many seconds later."""
DILATIONS = (1, 2, 4, 7)
"""Each convolution looks this many seconds each way, so hindsight reaches as far as their sum."""
REACH = sum(DILATIONS)
LIVE_SHIFT, HINDSIGHT_SHIFT = -3.0, -2.0
"""These are added to the log-odds, so that training starts near the right rate."""


class SectionNetwork:
    def __init__(self, remembered: int, weights: Weights | None = None) -> None:
        self._weights = weights or load(SHIPPED)
        self._recurrent = Recurrent(self._weights, "", MEMORY_SECONDS + 2, MEMO_DELAYS)
        self._states = deque[Array](maxlen=remembered)

    def step(self, features: Array, pointers: list[int]) -> list[float]:
        """Give a probability for each of the `AGES`."""
        heard = self._recurrent.step(features, np.array(pointers, np.int64))
        self._states.append(heard[len(AGES) :])
        return _probabilities(heard[: len(AGES)] + LIVE_SHIFT)

    def look_back(self, late: Sequence[Array]) -> list[float]:
        """Give each remembered second the probability that a section starts in or by it."""
        weights, states = self._weights, np.array(self._states)
        states += apply_to_rows(weights.layer("late"), np.array(late), False)
        convolve(weights, "", DILATIONS, states, range(len(states)))
        log_odds = apply_to_rows(weights.layer("look_out"), states, True)[:, 0]
        return _probabilities(log_odds + HINDSIGHT_SHIFT)


def _probabilities(log_odds: Array) -> list[float]:
    return list(map(sigmoid, log_odds.tolist()))
