"""Blocks of any size, type and number of channels, as even slices of one channel."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from ..errors import SettingError
from ..music.roll import ROWS, Array
from .mixer import Mixer

RATES = (1000, 768_000)
MOST_CHANNELS = 256
LOUDEST = 2.0**31
"""Full scale is 1, but some programs put whole numbers into floats."""
PATCH_FADE = 0.9


class Slices:
    """There are `ROWS` slices to the second."""

    def __init__(self, rate: float) -> None:
        if not RATES[0] <= rate <= RATES[1]:
            raise SettingError(f"the sample rate must be from {RATES[0]} to {RATES[1]}, not {rate}")
        self.rate = round(rate)
        self.count = 0
        self._parts: list[Array] = []
        self._waiting = 0
        self._mixer = Mixer(1)
        self._last = np.zeros(1, np.float32)

    @property
    def seconds(self) -> float:
        """Give the length of the sound, up to the end of the newest slice."""
        return self.count / ROWS

    def read(self, block: ArrayLike) -> Iterator[Array]:
        """A block has a row for each instant, and a column for each channel if it has several."""
        channels = _channels(np.asarray(block))
        if not self._parts or len(channels) != len(self._parts[0]):
            self._mixer = Mixer(len(channels))
            self._parts = [np.tile(part.mean(0), (len(channels), 1)) for part in self._parts]
        self._parts.append(channels)
        self._waiting += channels.shape[1]
        while self._waiting >= (size := self._edge(self.count + 1) - self._edge(self.count)):
            samples = np.hstack(self._parts) if len(self._parts) > 1 else self._parts[0]
            self._parts, self._waiting = [samples[:, size:]], self._waiting - size
            self.count += 1
            self._last = self._patched(self._mixer.mix(samples[:, :size]))
            yield self._last

    def _edge(self, count: int) -> int:
        return count * self.rate // ROWS

    def _patched(self, samples: Array) -> Array:
        """Samples that are not numbers repeat the slice before, since a hole would be a breath."""
        if (sound := np.isfinite(samples)).all():
            return samples
        return np.where(sound, samples, PATCH_FADE * np.resize(self._last, len(samples)))


def _channels(block: np.ndarray) -> Array:
    """A row for each channel, with full scale at 1, and NaN for what cannot be sound."""
    if block.dtype.kind not in "fiu" or block.ndim not in (1, 2):
        raise TypeError("samples are an array of numbers, with a column for each channel")
    if block.ndim == 2 and not 1 <= block.shape[1] <= MOST_CHANNELS:
        raise ValueError("samples need a row for each instant; transpose them")
    with np.errstate(all="ignore"):
        channels: Array = np.atleast_2d(block.T).astype(np.float32, order="C")
    if block.dtype.kind != "f":
        scaled = channels / np.float32(2 ** (8 * block.itemsize - 1))
        return scaled - 1 if block.dtype.kind == "u" else scaled
    return np.where(abs(channels) <= LOUDEST, channels, np.float32(np.nan))
