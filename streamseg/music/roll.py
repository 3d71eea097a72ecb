"""A roll: how strongly each semitone sounds, eight times a second. Notes and audio both give one.

A row is `PITCHES` amplitudes, from C1 upwards, at any scale.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..compiled import Matrix, kernel
from .notes import Note

ROWS = 8
"""To the second."""
LOWEST_PITCH, OCTAVES = 24, 7
PITCHES = 12 * OCTAVES
HELD_SECONDS, RELEASED_SECONDS = 1.0, 0.1
"""A note fades as a piano's does, so a key struck again shows and a stuck one goes."""
GONE = 6.0

Array = NDArray[np.float32]

CLASSES = np.eye(12, dtype=np.float32)[np.arange(PITCHES) % 12]
BANDS = np.maximum(1 - abs(np.arange(PITCHES)[:, None] - np.arange(3, PITCHES, 6)) / 6, 0).astype(
    np.float32
)
"""From a row to its pitch classes, and to its half octaves."""


class NoteRoll:
    def __init__(self) -> None:
        self._notes: list[Note] = []

    def add(self, note: Note) -> None:
        self._notes.append(note)

    def second(self, start: float) -> Array:
        """The rows of the second from `start`, which has just passed."""
        notes = self._notes = [
            note
            for note in self._notes
            if start < min(note.onset + GONE * HELD_SECONDS, note.release + GONE * RELEASED_SECONDS)
        ]
        spans = [(n.onset - start, n.release - start, n.velocity, n.pitch) for n in notes]
        return _sounded(np.array(spans, np.float32).reshape(-1, 4))


@kernel
def _sounded(spans: Matrix) -> Matrix:
    """Each span is an onset, a release, a velocity and a pitch."""
    rows = np.zeros((ROWS, PITCHES), np.float32)
    for span in spans:
        onset, release, velocity, pitch = span[0], span[1], span[2], int(span[3])
        place = min(max(pitch // 12 - 2, 0), OCTAVES - 1) * 12 + pitch % 12
        for row in range(ROWS):
            time = (row + 1) / ROWS
            age = max(time - onset, 0)
            faded = age / HELD_SECONDS + max(time - release, 0) / RELEASED_SECONDS
            rows[row, place] += min(age * ROWS, 1) * math.exp(-faded) * velocity / 127
    return rows
