"""Sound as a roll, from a quarter of a second at a time, at the sound's own rate."""

from functools import lru_cache

import numpy as np

from ..music.roll import LOWEST_PITCH, PITCHES, Array

WINDOW_SECONDS = 0.25
AROUND_SEMITONES = 3.0

_SEMITONES = np.arange(PITCHES)
_AROUND = np.exp(-0.5 * ((_SEMITONES - _SEMITONES[:, None]) / AROUND_SEMITONES) ** 2)
_AROUND = (_AROUND / _AROUND.sum(0)).astype(np.float32)


@lru_cache(8)
def _analysis(rate: int) -> tuple[Array, Array]:
    size = 2 * round(WINDOW_SECONDS * rate / 2)
    hertz = np.arange(1, min(size // 2, 1100)) * rate / size
    pitches = 69 + 12 * np.log2(hertz / 440) - LOWEST_PITCH
    bands = np.maximum(1 - abs(pitches[:, None] - _SEMITONES), 0)
    return (np.hanning(size) / size).astype(np.float32), bands.astype(np.float32)


class Spectrum:
    def __init__(self, rate: int) -> None:
        self._window, self._bands = _analysis(rate)
        self._samples = np.zeros(len(self._window), np.float32)

    def update(self, samples: Array) -> Array:
        """Take the next row's samples; give the amplitude of each semitone."""
        self._samples = np.concatenate([self._samples[len(samples) :], samples])
        bins = np.fft.rfft(self._samples * self._window)[1 : len(self._bands) + 1]
        amplitudes: Array = np.sqrt((bins.real**2 + bins.imag**2) @ self._bands)
        return amplitudes


def tones(amplitudes: Array, times: float = 1.0) -> Array:
    """What stands out from the semitones around it, as notes do and noise does not."""
    above: Array = amplitudes - times * (amplitudes @ _AROUND)
    return above.clip(0)
