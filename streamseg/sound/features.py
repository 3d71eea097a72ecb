"""The eight features of Hartmann et al. (2015), a second at a time, at the sound's own volume.

The definitions are MIRtoolbox's, with two short cuts that the tests hold to the long way: the flux
bands weigh one spectrum by each filter's response, and modulation is sampled every 0.25 Hz.
"""

from functools import cache
from itertools import pairwise

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft
lazy from scipy.signal import ellip, sosfreqz

from ..music.key import key_strengths
from ..music.roll import Array

RATE, HOP = 32_000, 400
FLUX_FRAME, POWER_FRAME = 800, 736
FLUX_EDGES = 50 * 2 ** np.arange(9)
BARK_EDGES = (
    100, 200, 300, 400, 510, 630, 770, 920, 1080, 1270, 1480, 1720, 2000, 2320, 2700, 3150, 3700,
    4400, 5300, 6400, 7700, 9500, 12000, 15500,
)  # fmt: skip
MODULATIONS = np.arange(1, 41) / 4
RANGE_DB = 80
TONAL_RATE, TONAL_HOP = 14_400, 1440
LOWEST_PITCH, PITCHES = 44, 72
"""The six octaves from 100 to 6400 Hz."""
HEADROOM = 1e5
"""Samples are multiplied by this, so that float32 holds the square of a very quiet sound."""

_HERTZ = np.arange(FLUX_FRAME // 2 + 1) * RATE / FLUX_FRAME
_ANGLES = np.pi * np.arange(12)[:, None] * np.array([7 / 6, 3 / 2, 2 / 3])
_CENTROID = (np.hstack([np.sin(_ANGLES), np.cos(_ANGLES)]) * np.tile([1, 1, 0.5], 2)).astype("f")


def flux_filters() -> list[Array]:
    bands = pairwise(FLUX_EDGES)
    kinds = [(50, "lowpass"), *((band, "bandpass") for band in bands), (12800, "highpass")]
    return [ellip(2, 3, 40, edges, kind, output="sos", fs=RATE) for edges, kind in kinds]


@cache
def _flux_bands() -> Array:
    within = (_HERTZ[:, None] + np.linspace(-0.4, 0.4, 5) * _HERTZ[1]).ravel()
    gains = [abs(sosfreqz(one, within, fs=RATE)[1]) ** 2 for one in flux_filters()]
    return np.asarray(np.reshape(gains, (10, -1, 5)).mean(2).T, np.float32)


@cache
def _bark_bands() -> Array:
    """Give the matrix from a power spectrum to Bark bands, through the outer ear and masking."""
    k = _HERTZ[1:] / 1000
    ear = 10 ** ((-3.64 * k**-0.8 + 6.5 * np.exp(-0.6 * (k - 3.3) ** 2) - 0.001 * k**4) / 10)
    bands = np.arange(len(BARK_EDGES) + 1)
    u = bands - bands[:, None] + 0.474
    masking = 10 ** ((15.81 + 7.5 * u - 17.5 * np.sqrt(1 + u**2)) / 10)
    weights = np.append(0, ear)[:, None] * masking[np.searchsorted(BARK_EDGES, _HERTZ)]
    return np.asarray(weights * (weights > 1e-20), np.float32)


@cache
def _modulation() -> Array:
    """The real parts of a second's weighted transform, then the imaginary ones."""
    turns = 2 * np.pi * np.arange(RATE // HOP)[:, None] * MODULATIONS * HOP / RATE
    weights = np.minimum(MODULATIONS / 4, 1 - 0.05 * (MODULATIONS - 4)) * HOP / RATE
    return np.hstack([np.cos(turns) * weights, np.sin(turns) * weights]).astype(np.float32)


@cache
def _semitones(seconds: int) -> tuple[NDArray[np.int64], Array]:
    """Give the bins at the semitones' edges, and the matrix from semitones to pitch classes."""
    pitches = LOWEST_PITCH + np.arange(PITCHES + 1)
    edges = np.ceil(np.clip(440 * 2 ** ((pitches - 69.5) / 12), 100, 6400) * seconds).astype(int)
    means = 1 / np.diff(edges)
    means[[0, -1]] /= 2
    return edges, (np.eye(12)[pitches[:-1] % 12] * means[:, None]).astype(np.float32)


@cache
def _hamming(size: int) -> Array:
    return (np.hamming(size) * HEADROOM / size).astype(np.float32)


def prepare() -> None:
    """Design the filters, which takes a moment, before any sound has to wait for it."""
    _flux_bands()


def _spectra(samples: Array, size: int, hop: int, count: int, padded: int | None = None) -> Array:
    """Give the spectra of the last `count` frames."""
    frames = sliding_window_view(samples[-size - (count - 1) * hop :], size)[::hop]
    spectra: Array = np.abs(fft.rfft(frames * _hamming(size), padded, overwrite_x=True))
    return spectra


class _Resampled:
    def __init__(self, rate: int, to: int, seconds: int) -> None:
        self._stream = soxr.ResampleStream(rate, to, 1, "float32", "MQ")
        self._parts = [np.zeros(seconds * to, np.float32)]
        self._rate, self._needed = to, (seconds + 1) * to

    def add(self, samples: Array) -> bool:
        """Say whether there is a new second."""
        self._parts.append(self._stream.resample_chunk(np.ascontiguousarray(samples)))
        return sum(map(len, self._parts)) >= self._needed

    def take(self) -> Array:
        """The new second, after those that its frames reach back into."""
        samples = np.concatenate(self._parts)
        self._parts = [samples[self._rate :]]
        return samples[: self._needed]


class SoundFeatures:
    def __init__(self, rate: int) -> None:
        self._wide, self._tonal = _Resampled(rate, RATE, 1), _Resampled(rate, TONAL_RATE, 3)
        self._levels = np.zeros((RATE // HOP, len(BARK_EDGES) + 1), np.float32)
        self._loudest = 1e-20

    def update(self, samples: Array) -> dict[str, Array] | None:
        """Take a slice; give each feature's frames whenever a second is complete."""
        if not all([self._wide.add(samples), self._tonal.add(samples)]):
            return None
        wide, tonal = self._wide.take(), self._tonal.take()
        second = {"flux": self._flux(wide), "fluctuation": self._fluctuation(wide)}
        for seconds in (1, 3):
            chroma = second[f"chroma{seconds}"] = self._chroma(tonal, seconds)
            second[f"key{seconds}"] = key_strengths(chroma)
            second[f"centroid{seconds}"] = chroma @ _CENTROID
        return second

    def _flux(self, samples: Array) -> Array:
        change = np.diff(_spectra(samples, FLUX_FRAME, HOP, RATE // HOP + 1), axis=0)
        return np.sqrt((change * change) @ _flux_bands())

    def _fluctuation(self, samples: Array) -> Array:
        power = _spectra(samples, POWER_FRAME, HOP, RATE // HOP, FLUX_FRAME) ** 2 @ _bark_bands()
        self._loudest = max(0.99 * self._loudest, float(power.max()), 1e-20)
        levels = np.concatenate([self._levels, power])
        self._levels = power
        decibels = 10 * np.log10(levels / self._loudest + 10 ** (-RANGE_DB / 10))
        frames = sliding_window_view(decibels, len(power), axis=0)[8::8]
        frames = (frames - frames.mean(2, keepdims=True)).reshape(-1, len(power))
        real, imaginary = np.hsplit((frames @ _modulation()) ** 2, 2)
        patterns: Array = np.sqrt(real + imaginary).reshape(10, -1)
        return patterns + 1e-3

    def _chroma(self, samples: Array, seconds: int) -> Array:
        edges, classes = _semitones(seconds)
        spectra = _spectra(samples, seconds * TONAL_RATE, TONAL_HOP, 10)
        chroma: Array = np.add.reduceat(spectra, edges, axis=1)[:, :-1] @ classes
        chroma /= chroma.max(1, keepdims=True) + 1e-6
        return chroma
