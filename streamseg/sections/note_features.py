"""Six features of a roll of notes, for novelty. Each is a spread over bins, so cosines suit it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..music.key import key_strengths
from ..music.roll import BANDS, CLASSES, LOWEST_PITCH, PITCHES, ROWS, Array

WINDOW_SECONDS = 3
"""This is the longer of the two frames that the paper uses for sound."""
BINS = 12
CHORD_SIZES = (1, 6)
"""The bins of texture run from a single note to a chord of six."""
STRENGTHS = (0, 0.9)
"""The bins of loudness cover the rise of a note in the roll, which is a little under 1 at most."""

_PLACES = np.arange(WINDOW_SECONDS * ROWS) / ROWS
_MIDDLE_SECOND = slice(ROWS, 2 * ROWS)
_MIDDLE_C = 60 - LOWEST_PITCH
_HANDS = np.eye(2, dtype=np.float32)[(np.arange(PITCHES) >= _MIDDLE_C).astype(int)]


def _binned(values: Array, low: float, high: float) -> Array:
    places = np.clip((values - low) / (high - low), 0, 1)[..., None] * (BINS - 1)
    return np.asarray(np.exp(-0.5 * (places - np.arange(BINS)) ** 2), np.float32)


class NoteFeatures:
    def __init__(self) -> None:
        self._rows = np.zeros((WINDOW_SECONDS * ROWS, PITCHES), np.float32)

    def update(self, rows: Array) -> dict[str, Array]:
        """Take a second of the roll; give a frame of each feature for each row."""
        rows = np.concatenate([self._rows, rows])
        self._rows = rows[ROWS:]
        onsets, rows = np.maximum(np.diff(rows, axis=0), 0), rows[1:]
        struck = onsets.sum(1, keepdims=True)

        def windows(values: Array) -> Array:
            return sliding_window_view(values, len(_PLACES), axis=0)

        chroma, hands = windows(rows @ CLASSES), windows(onsets @ _HANDS)
        # A squared sum over a sum of squares counts the notes that were struck together.
        chord = struck[:, 0] ** 2 / ((onsets**2).sum(1) + 1e-9)
        sizes = windows(_binned(chord, *CHORD_SIZES) * struck).sum(2)
        levels = windows(_binned(onsets.max(1), *STRENGTHS) * struck).sum(2)
        rhythm = abs(np.fft.rfft(hands * np.hanning(len(_PLACES)))).reshape(ROWS, -1)
        return {
            "rhythm": rhythm.astype(np.float32),
            "harmony": chroma[..., _MIDDLE_SECOND].sum(2),
            "key": key_strengths(chroma.sum(2)),
            "register": windows(rows @ BANDS).sum(2),
            "texture": sizes,
            "loudness": levels,
        }
