"""The model of Hartmann et al. (2015), live: peaks in a percentile of novelty curves.

The paper scales each curve by the whole piece's range. Here it is the range so far, which starts
as a usual piece's, so that steady sound is not blown up into changes.
"""

import math
from collections import deque
from collections.abc import Iterator, Mapping

import numpy as np

from ..music.roll import Array
from ..network.layers import sigmoid
from ..phrases.classic.parameters import Parameters
from . import subsets
from .novelty import Curves
from .subsets import FAMILIES, Medium

USUAL_K = 0.0
"""Unless `k` is given, a peak need only be above the mean so far."""
BEFORE_SECONDS, AFTER_SECONDS = 4, 1
"""A peak is the highest point from this long before it to this long after."""
LEAST_SHARE = 0.25
"""No peak is lower than the value would be with each curve at this share of its usual highest."""
MEMORY_SECONDS = 300.0
"""The range and the mean forget over about the length of a piece, so a long show can change."""


class PaperModel:
    def __init__(
        self, medium: Medium, parameters: Parameters, fitted: Mapping[Medium, list[str]]
    ) -> None:
        family = self._family = FAMILIES[medium]
        self._parameters = parameters
        self._curves = Curves(family.features, family.per_second, parameters.kernel_seconds)
        self._columns = subsets.chosen(medium, parameters.subset, fitted)
        self._usual = np.array([feature.usual for feature in family.features.values()], "f").T
        self._range = self._usual
        self._values = deque[float](maxlen=(BEFORE_SECONDS + AFTER_SECONDS) * family.per_second)
        self._mean = self._square = 0.0
        self._points = self._counted = 0

    @property
    def newest(self) -> tuple[float, float] | None:
        """Give the newest point's time, counted from the first frame, and its value."""
        return (self._points / self._family.per_second, self._values[-1]) if self._values else None

    def update(self, second: Mapping[str, Array]) -> Iterator[tuple[float, float]]:
        """Take a second of the features; give the time and confidence of each new peak."""
        per_second, curves = self._family.per_second, self._curves.update(second)
        blank = max(round(self._parameters.kernel_seconds / 2 * per_second) - self._points, 0)
        self._points += len(curves[:blank])
        if not len(curves := curves[blank:]):
            return
        low, high = self._range + (self._usual - self._range) / MEMORY_SECONDS
        low, high = np.minimum(low, curves.min(0)), np.maximum(high, curves.max(0))
        self._range = np.stack([low, high])
        scaled = (np.concatenate([LEAST_SHARE * self._usual[1:], curves]) - low) / (high - low)
        least, *values = subsets.combined(
            self._family.with_products(scaled), self._columns, self._parameters.percentile
        ).tolist()
        after, k = AFTER_SECONDS * per_second, self._parameters.k
        for value in values:
            self._add(value)
            recent = self._values
            if len(recent) > after + 1 and (peak := recent[-after - 1]) > least:
                spread = math.sqrt(max(self._square - self._mean**2, 1e-12))
                excess = (peak - self._mean) / spread - (USUAL_K if k is None else k)
                if excess > 0 and recent.index(max(recent)) == len(recent) - after - 1:
                    yield (self._points - after - 1) / per_second, sigmoid(excess)

    def _add(self, value: float) -> None:
        self._values.append(value)
        self._points += 1
        self._counted += 1
        rate = 1 / min(self._counted, MEMORY_SECONDS * self._family.per_second)
        self._mean += rate * (value - self._mean)
        self._square += rate * (value**2 - self._square)
