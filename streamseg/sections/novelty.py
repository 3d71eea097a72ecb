"""Novelty curves (Foote 2000), a second at a time, as in Hartmann, Lartillot & Toiviainen (2015).

A Gaussian checkerboard slides along the diagonal of a feature's self-similarity. The paper first
rescales the similarities by the whole piece's range; that only shifts and scales the curve, which
is rescaled afterwards anyway, so it is left out. A curve is 0 where nothing changes.
"""

from collections.abc import Mapping
from functools import lru_cache
from math import e
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..music.roll import Array

SILENT = 1e-12
"""Silent frames are alike, and unlike any other."""


class Feature(NamedTuple):
    late_seconds: float
    """This is the time from the middle of a frame to its end."""
    usual: tuple[float, float]
    """These are the lowest and highest novelty in a usual piece, with the paper's kernel."""


@lru_cache(8)
def _kernel(points: int, step: int) -> Array:
    """Give a row for each of `step` frames and each lag, longest first, and a column a point."""
    width, half = points * step, points * step // 2
    later = np.arange(step)[:, None, None] - np.arange(points) * step + half - step + 0.5
    earlier = later - np.arange(half, 0, -1)[:, None]
    # The Gaussian falls to e to the power -4, about 2%, at the middle of each edge.
    weights = np.exp(-4 * (later**2 + earlier**2) / ((width + 1) / 2) ** 2) * (earlier > -half)
    signed = -2 * np.sign(later * earlier) * weights / width**2
    return np.asarray(signed.reshape(-1, points), np.float32)


class NoveltyCurve:
    def __init__(self, points: int, step: int = 1) -> None:
        """The kernel is an even number of `points` wide, with `step` frames to each."""
        self._kernel, self._half = _kernel(points, step), points * step // 2
        self._frames: Array | None = None
        self._sums = np.zeros(points - 1, np.float32)

    def update(self, frames: Array) -> Array:
        """Give a point for each `step` frames: the one whose kernel ends with them."""
        frames = np.concatenate([frames, np.full((len(frames), 1), SILENT, np.float32)], axis=1)
        frames /= np.sqrt(np.einsum("ij,ij->i", frames, frames))[:, None]
        past = frames[:1].repeat(self._half, 0) if self._frames is None else self._frames
        past = np.concatenate([past, frames])
        self._frames = past[-self._half :]
        cosines = frames @ past.T
        down, across = cosines.strides
        band = as_strided(cosines, (len(frames), self._half), (down + across, across))
        unlike = (e - np.exp(band)) / (e - 1)  # 0 for a cosine of 1, and 1 for a cosine of 0
        shares = unlike.reshape(-1, len(self._kernel)) @ self._kernel
        sums = np.concatenate([self._sums, np.zeros(len(shares), np.float32)])
        for place, share in enumerate(shares):
            sums[place : place + len(share)] += share
        self._sums = sums[len(shares) :]
        return sums[: len(shares)]


class Curves:
    """It keeps several features' novelty in step: point n is about the time n / `per_second`."""

    def __init__(
        self, features: Mapping[str, Feature], per_second: int, kernel_seconds: float
    ) -> None:
        self._per_second = per_second
        self._points = 2 * round(kernel_seconds * per_second / 2)
        self._novelties: dict[str, NoveltyCurve] = {}
        self._early = {
            name: self._points // 2 - 1 + round(feature.late_seconds * per_second)
            for name, feature in features.items()
        }
        self._waiting = {name: np.zeros(0, np.float32) for name in features}

    def update(self, second: Mapping[str, Array]) -> Array:
        """Take a second of each feature; give the newly known points, a column to a feature."""
        for name, frames in second.items():
            if name not in self._novelties:
                self._novelties[name] = NoveltyCurve(self._points, len(frames) // self._per_second)
            points, early = self._novelties[name].update(frames), self._early[name]
            self._early[name] = max(early - len(points), 0)
            self._waiting[name] = np.concatenate([self._waiting[name], points[early:]])
        known = min(map(len, self._waiting.values()))
        ready = np.stack([points[:known] for points in self._waiting.values()], axis=1)
        self._waiting = {name: points[known:] for name, points in self._waiting.items()}
        return ready
