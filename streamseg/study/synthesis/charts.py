"""Made-up chord charts: vamps, blues and songs, with their phrases and sections counted in bars."""

import math
from random import Random
from typing import NamedTuple

MAJOR, MINOR = (0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10)
DORIAN, MIXOLYDIAN = (0, 2, 3, 5, 7, 9, 10), (0, 2, 4, 5, 7, 9, 10)
DEGREE_WEIGHTS = {MAJOR: (4, 2, 1, 4, 4, 3, 0.2), MINOR: (4, 0.5, 2, 3, 2, 3, 3)}
BLUES = (
    (0, 0, 0, 0, 5, 5, 0, 0, 7, 5, 0, 0),
    (0, 0, 0, 0, 5, 5, 0, 0, 7, 5, 0, 7),
    (0, 5, 0, 0, 5, 5, 0, 0, 7, 5, 0, 7),
    (0, 0, 0, 0, 5, 5, 0, 0, 7, 7, 0, 0),
    (0, 5, 0, 0, 5, 5, 0, 9, 2, 7, 0, 7),
)
FORMS = ("AB", "AB", "AAB", "AABA", "ABC", "ABABC", "ABAC", "ABCB")
PHRASE_BARS = {4: 30, 8: 8, 2: 0.5, 3: 0.5, 5: 0.7, 6: 0.7}
"""The weight of each length of a phrase in a song."""

Chord = tuple[int, ...]
"""Semitones above the key note, rising from the root."""


class Bar(NamedTuple):
    chords: tuple[Chord, ...]
    """One for the whole bar, or one for each half."""
    part: str
    """The letter of its section."""
    place: int
    """Bars since its phrase began."""
    left: int
    """Bars to come in its phrase."""
    opens_section: bool = False
    opens_half: bool = False
    is_short: bool = False
    """It has only half of its beats."""


class Chart(NamedTuple):
    scale: tuple[int, ...]
    bars: list[Bar]


def any_chart(rng: Random, length: int) -> Chart:
    """A chart of at least `length` bars."""
    scale = rng.choices((MAJOR, MINOR, DORIAN, MIXOLYDIAN), (6, 3, 1, 1))[0]
    (write,) = rng.choices((_vamp, _vamps, _blues, _song), (3.5, 2, 1.3, 3.5))
    return Chart(scale, write(rng, scale, length))


def some_of(chart: Chart, rng: Random, length: int) -> Chart:
    """About `length` bars, from the top or from the start of a section."""
    starts = [n for n, bar in enumerate(chart.bars[: -length // 2]) if bar.opens_section]
    first = rng.choice(starts) if starts and rng.random() < 0.3 else 0
    return chart._replace(bars=chart.bars[first : first + length])


def _chord(scale: tuple[int, ...], degree: int, size: int) -> Chord:
    steps = range(degree, degree + 2 * size, 2)
    return tuple(scale[step % 7] + 12 * (step // 7) for step in steps)


def _loop(rng: Random, scale: tuple[int, ...], bars: int) -> list[tuple[Chord, ...]]:
    """The chords of each bar of a progression that can go round."""
    weights = DEGREE_WEIGHTS[MAJOR if scale[2] == 4 else MINOR]
    size = rng.choice((3, 3, 4))
    held_share, split_share = rng.choice((0, 0, 0.2, 1)), rng.choice((0, 0, 0, 0.2, 0.8))
    degree = 0 if rng.random() < 0.6 else rng.choices(range(7), weights)[0]
    loop: list[tuple[Chord, ...]] = []
    for bar in range(bars):
        if bar % 2 and bars > 2 and rng.random() < held_share:
            loop.append(loop[-1][-1:])
            continue
        chords = []
        for _ in range(2 if rng.random() < split_share else 1):
            chords.append(_chord(scale, degree, size))
            degree = rng.choices(range(7), [w * (d != degree) for d, w in enumerate(weights)])[0]
        loop.append(tuple(chords))
    if bars > 2 and rng.random() < 0.3:
        loop[-1] = (_chord(scale, rng.choice((4, 4, 0)), size),)
    return loop


def _phrase(loop: list[tuple[Chord, ...]], length: int, part: str) -> list[Bar]:
    is_halved = length == 8 or (length == 4 and len(loop) <= 2)
    return [
        Bar(loop[n % len(loop)], part, n, length - 1 - n, opens_half=is_halved and 2 * n == length)
        for n in range(length)
    ]


def _vamp(rng: Random, scale: tuple[int, ...], length: int, part: str = "A") -> list[Bar]:
    loop = _loop(rng, scale, rng.choice((1, 2, 2, 4, 4, 4, 8)))
    turn = _phrase(loop[:4], 4, part) + _phrase(loop[-4:], 4, part)
    return turn * math.ceil(length / len(turn))


def _vamps(rng: Random, scale: tuple[int, ...], length: int) -> list[Bar]:
    """Two or three vamps, each kept up for as long as the band likes."""
    vamps = {part: _vamp(rng, scale, 16, part) for part in rng.choice(("AB", "ABC"))}
    bars: list[Bar] = []
    while len(bars) < length:
        part = rng.choice([part for part in vamps if not bars or part != bars[-1].part])
        first, *rest = vamps[part][: rng.choice((8, 8, 8, 16, 16, 12))]
        bars += [first._replace(opens_section=bool(bars)), *rest]
    return bars


def _blues(rng: Random, scale: tuple[int, ...], length: int) -> list[Bar]:
    shape = (0, scale[2], 7, 10)[: rng.choice((3, 4, 4))]
    chords: list[tuple[Chord, ...]]
    chords = [(tuple(root + step for step in shape),) for root in rng.choice(BLUES)]
    chorus = [bar for start in (0, 4, 8) for bar in _phrase(chords[start : start + 4], 4, "A")]
    return chorus * (length // len(chorus) + 1)


def _section(rng: Random, scale: tuple[int, ...], part: str) -> list[Bar]:
    bars: list[Bar] = []
    loop: list[tuple[Chord, ...]] = []
    least, repeats = rng.choice((8, 8, 8, 16, 16, 12, 4)), rng.choice((0.3, 1, 1))
    while len(bars) < least:
        (length,) = rng.choices(list(PHRASE_BARS), list(PHRASE_BARS.values()))
        if len(loop) != length or rng.random() > repeats:
            loop = _loop(rng, scale, length)
        bars += _phrase(loop, length, part)
    return bars


def _song(rng: Random, scale: tuple[int, ...], length: int) -> list[Bar]:
    form = rng.choice(FORMS)
    sections = {part: _section(rng, scale, part) for part in sorted(set(form))}
    bars: list[Bar] = []
    while len(bars) < length:
        for part in form:
            first, *rest = sections[part]
            bars += [first._replace(opens_section=bool(bars) and bars[-1].part != part), *rest]
    return bars
