"""The key of a melody so far, by correlation with Gómez's (2006) profiles."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAJOR = (1.561, 0.840, 1.193, 0.759, 1.416, 1.030, 0.876, 1.536, 0.841, 1.214, 0.724, 1.133)
MINOR = (1.622, 0.803, 1.159, 1.381, 0.979, 1.049, 0.859, 1.547, 1.052, 1.018, 1.128, 0.986)
MEMORY_SECONDS = 30.0

_KEYS = np.array([np.roll(profile, tonic) for profile in (MAJOR, MINOR) for tonic in range(12)])
KEYS = (_KEYS - _KEYS.mean(1, keepdims=True)) / _KEYS.std(1, keepdims=True)
"""The major keys from C, then the minor ones, each with mean 0 and variance 1."""
_TONICS = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
KEY_NAMES = [f"{tonic} {mode}" for mode in ("major", "minor") for tonic in _TONICS]


def best_key(weights: ArrayLike) -> int:
    """The place among `KEYS` of the one that best fits these weights of the pitch classes."""
    return int(KEYS.dot(weights).argmax())


class Key:
    def __init__(self) -> None:
        self._heard = np.zeros(12)

    def update(self, pitch: int, gap: float) -> int:
        """Take a note; give the pitch class of the tonic."""
        self._heard *= math.exp(-gap / MEMORY_SECONDS)
        self._heard[pitch % 12] += 1
        return best_key(self._heard) % 12


def key_strengths(chroma: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each row, its correlation with each of the `KEYS`; 0 for a silent one."""
    spread = 12 * chroma.std(1, keepdims=True) + 1e-9
    return np.asarray((chroma - chroma.mean(1, keepdims=True)) @ KEYS.T / spread, np.float32)
