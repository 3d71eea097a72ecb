"""A real song's chart, read from its notes, so that our own band can play it in any style."""

from bisect import bisect
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...files.piece import Piece
from ...music.key import best_key
from .charts import MAJOR, MINOR, Bar, Chart, Chord

SHAPES = {
    (0, 4, 7): 1.0,
    (0, 3, 7): 1.0,
    (0, 5, 7): 0.9,
    (0, 3, 6): 0.85,
    (0, 4, 7, 10): 0.93,
    (0, 3, 7, 10): 0.93,
    (0, 4, 7, 11): 0.9,
}
"""The chords that it can hear, and how readily."""
CHORDS = [tuple(root + step for step in shape) for shape in SHAPES for root in range(12)]
BASS_WEIGHT = 0.3
SPLIT_GAIN = 0.12
"""A bar has two chords only if they fit this much better than one."""
SAME_SECTION_SHARE = 0.7
"""Two sections are one letter if this share of their bars start on the same root."""

Floats = NDArray[np.float64]

_TEMPLATES = np.array(
    [
        [SHAPES[shape] * ((pitch - root) % 12 in shape) / len(shape) ** 0.5 for pitch in range(12)]
        for shape in SHAPES
        for root in range(12)
    ]
)
_ROOTS = [chord[0] for chord in CHORDS]


def has_chart(piece: Piece) -> bool:
    """Whether two hands play it, with its bars, phrases and sections all marked."""
    is_marked = bool(piece.sections and piece.phrases) and len(piece.downbeats) > 16
    return is_marked and piece.texture == "poly" and piece.timing == "performed"


def chart_of(song: Piece) -> Chart:
    lines = np.array(song.downbeats)
    onsets, lengths, pitches, _ = np.array(song.notes).T
    key = best_key(np.bincount(pitches.astype(int) % 12, minlength=12))
    chords = _chords(lines, onsets, lengths, pitches.astype(int) - key)

    def bars_of(marks: list[float]) -> set[int]:
        return {int(abs(lines - time).argmin()) for time in marks}

    first, last = min(bars_of([onsets[0]])), len(chords)
    sections = sorted({first, *(n for n in bars_of(song.sections or []) if first < n < last)})
    phrases = sorted({*sections, *(n for n in bars_of(song.phrases) if first < n < last)})
    letters = _letters([chords[start:stop] for start, stop in pairwise([*sections, last])])
    is_short = np.diff(lines) < 0.6 * np.median(np.diff(lines))
    bars = [
        Bar(
            chords[number],
            letters[bisect(sections, number) - 1],
            place=number - start,
            left=stop - 1 - number,
            opens_section=number in sections[1:],
            opens_half=stop - start > 6 and (number - start) % 4 == 0 and start < number < stop - 2,
            is_short=bool(is_short[number]),
        )
        for start, stop in pairwise([*phrases, last])
        for number in range(start, stop)
    ]
    return Chart(MAJOR if key < 12 else MINOR, bars)


def _chords(
    lines: Floats, onsets: Floats, lengths: Floats, pitches: NDArray[np.int64]
) -> list[tuple[Chord, ...]]:
    """For each bar, its chord or its two chords."""
    bars = np.interp(onsets + 0.08, lines, np.arange(len(lines)))
    halves = np.minimum((2 * bars).astype(int), 2 * len(lines) - 3)
    heard = np.zeros((2 * len(lines) - 2, 12))
    np.add.at(heard, (halves, pitches % 12), np.sqrt(lengths))
    lowest = np.full(len(heard), 999)
    np.minimum.at(lowest, halves, pitches)

    def fits(weights: Floats, bass: int) -> Floats:
        fit: Floats = _TEMPLATES @ weights / (np.linalg.norm(weights) + 1e-9)
        return fit + BASS_WEIGHT * np.equal(_ROOTS, bass % 12)

    chords: list[tuple[Chord, ...]] = []
    for half in range(0, len(heard), 2):
        one, two = (fits(heard[n], lowest[n]) for n in (half, half + 1))
        whole = int(fits(heard[half] + heard[half + 1], lowest[half : half + 2].min()).argmax())
        gain = one.max() + two.max() - one[whole] - two[whole]
        if chords and not heard[half : half + 2].any():
            chords.append(chords[-1][-1:])
        elif gain > 2 * SPLIT_GAIN and heard[half].any() and heard[half + 1].any():
            chords.append((CHORDS[one.argmax()], CHORDS[two.argmax()]))
        else:
            chords.append((CHORDS[whole],))
    return chords


def _letters(sections: list[list[tuple[Chord, ...]]]) -> list[str]:
    """A section takes the letter of an earlier one with like chords, unless that is just before."""
    letters: list[str] = []
    for section in sections:
        letter = chr(ord("A") + len(letters))
        for earlier, earlier_letter in zip(sections, letters, strict=False):
            same = [a[0][0] == b[0][0] for a, b in zip(section, earlier, strict=False)]
            if np.mean(same) >= SAME_SECTION_SHARE and earlier_letter != letters[-1]:
                letter = earlier_letter
                break
        letters.append(letter)
    return letters
