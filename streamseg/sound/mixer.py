"""Several channels as one."""

import numpy as np

from ..music.roll import ROWS, Array

MEMORY_SECONDS = 10.0
OPPOSED, NO_LONGER_OPPOSED = -0.7, -0.3
"""Correlations with the loudest channel. There are two, so that a channel does not flutter."""


class Mixer:
    """The channels' mean, with any that is wired backwards turned over so as not to cancel."""

    def __init__(self, channels: int) -> None:
        self._covariance = np.zeros((channels, channels))
        self._signs = np.ones(channels, np.float32)

    def mix(self, samples: Array) -> Array:
        """Take the next slice, with a row for each channel."""
        if len(samples) == 1:
            return samples.ravel()
        self._choose_signs(samples)
        mono: Array = (self._signs[:, None] * samples).mean(0)
        return mono

    def _choose_signs(self, samples: Array) -> None:
        centred = samples - samples.mean(1, np.float64, keepdims=True)
        covariance = centred @ centred.T
        if not np.isfinite(covariance).all():
            return
        self._covariance = self._covariance * (1 - 1 / (MEMORY_SECONDS * ROWS)) + covariance
        levels = np.sqrt(self._covariance.diagonal())
        loudest = levels.argmax()
        correlations = self._covariance[loudest] / (levels * levels[loudest] + 1e-30)
        sign = self._signs[loudest]
        self._signs[correlations < OPPOSED] = -sign
        self._signs[correlations > NO_LONGER_OPPOSED] = sign
