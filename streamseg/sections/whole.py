"""Novelty curves of a whole piece, scaled by its own range as in the paper. For study and plots."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import SettingError
from ..music.notes import Note
from ..music.roll import Array, NoteRoll
from ..sound.slices import Slices
from ..work import one_thread
from .note_features import NoteFeatures
from .novelty import Curves
from .subsets import FAMILIES, Medium
lazy from ..sound.features import SoundFeatures

Second = Mapping[str, Array]
DENSITY_SECONDS = 1.5
"""As in the paper, each mark is spread into a Gaussian with this standard deviation."""
REACH_DEVIATIONS = 6
"""Beyond this, the Gaussian is too small to show in a float32 beside its peak."""
LONGEST_HOURS = 48


class Whole(NamedTuple):
    medium: Medium
    times: NDArray[np.float64]
    curves: Array
    """Each of the family's `names` has a column, which is 0 within half a kernel of either end."""
    chroma: Array
    """Each second has a row, for a picture of self-similarity."""


def of_sound(blocks: Iterable[tuple[Array, int]], kernel_seconds: float) -> Whole:
    def seconds() -> Iterator[Second]:
        slices = None
        for block, rate in blocks:
            if not slices:
                slices, features = Slices(rate), SoundFeatures(rate)
            yield from filter(None, map(features.update, slices.read(block)))

    return _whole("sound", seconds(), kernel_seconds)


def of_notes(notes: Iterable[Note], kernel_seconds: float) -> Whole:
    return _whole("notes", map(NoteFeatures().update, rolled(notes, 1)), kernel_seconds)


def rolled(notes: Iterable[Note], silence_seconds: int) -> Iterator[Array]:
    """Give each second of the roll from time 0. The notes must be in order."""
    roll, second = NoteRoll(), 0
    for note in notes:
        if note.onset > LONGEST_HOURS * 3600:
            raise SettingError(
                f"novelty curves are for up to {LONGEST_HOURS} hours; split the music"
            )
        while second + 1 <= note.onset:
            yield roll.second(second)
            second += 1
        roll.add(note)
    yield from map(roll.second, range(second, second + silence_seconds))


def density(times: NDArray[np.float64], marks: Iterable[tuple[float, float]]) -> Array:
    """Give the density of listeners' marks, each of which is a time and a strength."""
    total = np.zeros(len(times), np.float32)
    reach = REACH_DEVIATIONS * DENSITY_SECONDS
    for time, strength in marks:
        near = slice(*np.searchsorted(times, [time - reach, time + reach]))
        total[near] += strength * np.exp(-0.5 * ((times[near] - time) / DENSITY_SECONDS) ** 2)
    return total


@one_thread()
def _whole(medium: Medium, seconds: Iterable[Second], kernel_seconds: float) -> Whole:
    family = FAMILIES[medium]
    curves = Curves(family.features, family.per_second, kernel_seconds)
    parts, chroma = [np.zeros((0, len(family.features)), np.float32)], []
    for second in seconds:
        parts.append(curves.update(second))
        chroma.append(second["chroma1" if medium == "sound" else "harmony"].mean(0))
    blank = round(kernel_seconds / 2 * family.per_second)
    scaled = np.zeros((len(chroma) * family.per_second, len(family.features)), np.float32)
    if len(known := np.concatenate(parts)[blank:]):
        scaled[blank : blank + len(known)] = (known - known.min(0)) / (np.ptp(known, 0) + 1e-9)
    times = np.arange(len(scaled)) / family.per_second
    return Whole(medium, times, family.with_products(scaled), np.reshape(chroma, (-1, 12)))
