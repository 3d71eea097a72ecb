"""Peaks in a profile of strengths. A peak is known one note late.

A note starts a phrase if its strength is above the one before, no lower than the one after, and
more than `k` deviations above the mean of all before it. The nth strength has weight n, as in the
paper, which then halves every `half_life_notes`.
"""

import math
from typing import Literal

WARM_WEIGHT = 20.0
"""As much as the first six notes."""


class PeakPicker:
    def __init__(
        self,
        *,
        k: float,
        half_life_notes: float = 64,
        warm_start: tuple[float, float] | None = None,
        deviation: Literal["weighted", "sample"] = "weighted",
    ) -> None:
        """`warm_start` is the mean and deviation to assume at first.

        The paper's deviation is weighted like its mean; IDyOM 1.7 takes the plain sample's.
        """
        self._k = k
        self._keep = math.pow(0.5, 1 / half_life_notes)
        self._sample = deviation == "sample"
        self._weighted, self._plain = _Moments(), _Moments()
        if warm_start:
            mean, spread = warm_start
            self._weighted = _Moments(WARM_WEIGHT, mean, WARM_WEIGHT * spread**2)
        self._seen = 0
        self._before = self._candidate = 0.0
        self.excess = 0.0
        """How many deviations above the threshold the previous note was."""
        self.threshold = math.nan
        """The one that the previous note had to pass."""

    def update(self, strength: float) -> bool:
        """Take the next note's strength; say whether the previous note was a peak."""
        peak = False
        if self._seen >= 3:
            if self._sample:
                spread = math.sqrt(self._plain.squares / (self._plain.weight - 1))
            else:
                spread = math.sqrt(self._weighted.squares / self._weighted.weight)
            self.threshold = self._weighted.mean + self._k * spread
            above = self._candidate - self.threshold
            self.excess = above / (spread + 1e-9)
            peak = self._before < self._candidate >= strength and above > 0
        if self._seen:
            self._weighted.add(self._candidate, self._seen, self._keep)
            if self._sample:
                self._plain.add(self._candidate, 1, self._keep)
        self._seen += 1
        self._before, self._candidate = self._candidate, strength
        return peak


class _Moments:
    def __init__(self, weight: float = 0, mean: float = 0, squares: float = 0) -> None:
        self.weight, self.mean, self.squares = weight, mean, squares

    def add(self, value: float, weight: float, keep: float) -> None:
        self.weight = keep * self.weight + weight
        off = value - self.mean
        self.mean += weight / self.weight * off
        self.squares = max(keep * self.squares + weight * off * (value - self.mean), 0.0)
