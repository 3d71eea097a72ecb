"""The music by the beat, and how alike its last bars are to earlier ones.

It is compared at every lag in beats, so a repeat is still found after a short bar or a miscount.
The table of beats has a column for each, newest first and twice over, so that the past of any
recent beat is one slice.
"""

import math

import numpy as np

from ..compiled import Integers, Matrix, Vector, helper, kernel
from ..music.notes import TICKS_PER_BEAT
from ..network.layers import add_to, dot, zeros
from .echo import STEPS

MEMORY_BARS, RECENT_BARS = 96, 4
MEMORY_BEATS = 4 * (MEMORY_BARS + RECENT_BARS + 2)
PARTS = {"harmony": 12, "pitches": 48, "tune": 12, "steps": STEPS, "rhythm": TICKS_PER_BEAT}
"""The ways in which beats are compared, and the rows of each."""
MANNER = ("attacks", "notes", "notes of the tune", "velocity", "top", "bass")
"""Sums over a beat's attacks. The last three are used as means."""
LIKENESSES = 3 * len(PARTS) + 2
"""For each lag: each part in the last bar, the one before and two more; and the new chord twice."""
MATCHES = 5
OFF_THE_BAR = (0.25, 0.25, 0.25, 0.2, 9.0)
"""For each match, how much closer it must be if it is not a whole number of bars back."""
KEY_BEATS = 48
"""The key is that of about this many recent beats."""

_EDGES = tuple(np.cumsum([0, *PARTS.values()]).tolist())
_HARMONY, _PITCHES, _TUNE, _STEPS, _RHYTHM, MANNER_ROW = _EDGES
_PARTS = len(PARTS)
BEAT_ROWS = MANNER_ROW + len(MANNER)
"""Below these, the table has each part's sum of squares."""
_FADING = np.exp(-np.arange(MEMORY_BEATS, dtype=np.float32) / KEY_BEATS)


def new_table() -> Matrix:
    return np.zeros((BEAT_ROWS + _PARTS, 2 * MEMORY_BEATS), np.float32)


@helper
def past(beats: Matrix, row: int, beat: int, length: int) -> Vector:
    """A row, from that beat backwards."""
    column = -beat % MEMORY_BEATS
    values: Vector = beats[row][column : column + length]
    return values


@kernel
def add_attack(
    heard: Vector,
    chord: Vector,
    pitches: tuple[bytes, bytes, int, int],
    tick: int,
    step: int,
    velocity: float,
) -> None:
    """Add to what is `heard` in a beat, and put the sounding pitch classes in `chord`.

    The pitches are those struck, those held, the top and the bass. `step` is -1 if it has no tune.
    """
    struck, held, top, bass = pitches
    chord.fill(0)
    for pitch in held:
        chord[pitch % 12] = 1
    for pitch in struck:
        chord[pitch % 12] = 1
        heard[_PITCHES + pitch % 48] += 1
    add_to(heard, chord, 1.0)
    if step >= 0:
        heard[_TUNE + top % 12] += 1
        heard[_STEPS + step] += 1
    heard[_RHYTHM + tick] += math.sqrt(len(struck))
    tune = 1.0 if step >= 0 else 0.0
    for n, amount in enumerate((1.0, float(len(struck)), tune, velocity / 12, top / 6, bass / 6)):
        heard[MANNER_ROW + n] += amount


@kernel
def store(beats: Matrix, beat: int, heard: Vector) -> None:
    """Rows that `heard` is too short for are zero."""
    whole = zeros(len(beats))
    add_to(whole, heard, 1.0)
    for part in range(_PARTS):
        values = whole[_EDGES[part] : _EDGES[part + 1]]
        whole[BEAT_ROWS + part] = dot(values, values)
    column = -beat % MEMORY_BEATS
    for row in range(len(beats)):
        beats[row, column] = beats[row, column + MEMORY_BEATS] = whole[row]


@kernel
def key_weights(beats: Matrix, beat: int) -> Vector:
    weights = zeros(12)
    for row in range(12):
        weights[row] = dot(past(beats, row, beat, MEMORY_BEATS), _FADING)
    return weights


@helper
def _add_squared_cosines(
    total: Vector, beats: Matrix, part: int, last: int, length: int, weight: float
) -> None:
    """Between the `length` beats that end with `last`, and those 1, 2, 3... beats before them."""
    shared, sizes = zeros(len(total) + 1), zeros(len(total) + 1)
    for beat in range(last - length + 1, last + 1):
        add_to(sizes, past(beats, BEAT_ROWS + part, beat, len(sizes)), 1.0)
        for row in range(_EDGES[part], _EDGES[part + 1]):
            value = beats[row, -beat % MEMORY_BEATS]
            if value:
                add_to(shared, past(beats, row, beat, len(shared)), value)
    size, share = sizes[0], np.float32(weight)
    for lag in range(len(total)):
        product = shared[lag + 1]
        total[lag] += share * product * product / (size * sizes[lag + 1] + np.float32(1e-9))


@helper
def likenesses(beats: Matrix, beat: int, line: int, metre: int) -> Matrix:
    """The `LIKENESSES` of the bars before `line` and of the newest beat, for each lag in beats."""
    likeness = np.zeros((LIKENESSES, MEMORY_BARS * metre), np.float32)
    for part in range(_PARTS):
        for bar in range(RECENT_BARS):
            row, weight = likeness[3 * part + min(bar, 2)], 1.0 if bar < 2 else 0.5
            _add_squared_cosines(row, beats, part, line - 1 - bar * metre, metre, weight)
    for part in range(2):
        row = likeness[3 * _PARTS + part]
        _add_squared_cosines(row, beats, part, beat, 1, 1.0)
        for lag in range(len(row)):
            row[lag] = np.sqrt(row[lag])
    return likeness


@helper
def best_matches(likeness: Matrix, metre: int) -> Integers:
    """The lags in beats of five repeats: the longest, the longest that is far back, the closest at
    present, one that has just begun, and one that may be beginning. Of equals, the nearest is best.
    """
    means = np.zeros((4, likeness.shape[1]), np.float32)
    for row in range(3 * _PARTS):
        add_to(means[row % 3], likeness[row], 1 / _PARTS)
    for row in range(3 * _PARTS, LIKENESSES):
        add_to(means[3], likeness[row], 0.5)
    lags, best = np.full(MATCHES, 3 * metre, np.int64), np.full(MATCHES, -math.inf)
    for bars in range(3, MEMORY_BARS):
        for more in range(metre):
            lag = bars * metre + more
            last, before = means[0, lag - 1], means[1, lag - 1]
            older, opening = means[2, lag - 1], means[3, lag - 1]
            lasting = last + before + 2.0 * older
            far = lasting if lag > 16 * metre else -99.0
            scores = (
                lasting,
                far,
                2.0 * last + before + opening,
                last - 0.5 * before,
                1.0 * opening,
            )
            for match in range(MATCHES):
                score = scores[match] - 0.0005 * bars - (OFF_THE_BAR[match] if more else 0.0)
                if score > best[match]:
                    lags[match], best[match] = lag, score
    return lags
