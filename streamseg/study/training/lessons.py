"""The music that the networks learn from: the corpora and our own, played many times over."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from ...errors import SettingError
from ...files.piece import Piece
from ...work import Progress, spread
from ..synthesis.arranging import accompanied, exercise
from ..synthesis.band import band_piece, slow_pads
from ..synthesis.charts import some_of
from ..synthesis.covers import chart_of, has_chart
from ..synthesis.medleys import medley
from ..synthesis.players import excerpt, perform, run_together
from ..synthesis.recomposing import recomposed
from ..synthesis.variations import thinned
from ..synthesis.visitors import banging, hunting
from .metre_examples import with_beats

Corpora = dict[str, list[Piece]]

GENERATORS: dict[str, Callable[[Random], Piece]] = {
    "band": band_piece,
    "pads": slow_pads,
    "banging": banging,
    "exercises": exercise,
}
COVERS = "covers"
"""The source of playings in which our own band plays the chart of a song in the corpora."""
COVER_BARS = (28, 64)
NOTES_TO_A_PLAYING = 2000
THINNED_SHARE = 0.3
"""Of the playings for two hands, those in a plainer arrangement."""
RECOMPOSED_SHARE = 0.7
"""Of the playings of tunes and hymns, those with lines or pitches from others."""
MID_PHRASE_SHARE = 0.35
"""Of the playings that leave out the opening, those that start on any note."""
LEFT_HAND_SHARE, HUNTING_SHARE = 0.2, 0.08
"""Of the playings of hymns, those with a made-up left hand; and of tunes, those by one finger."""


class Syllabus(NamedTuple):
    """What one network is taught from."""

    is_useful: Callable[[Piece], bool]
    weight: Callable[[list[Piece]], float]
    """Of a corpus, given its useful pieces."""
    generated: dict[str, float]
    """The share of the playings that `COVERS` and each of the `GENERATORS` give."""
    longest_attacks: int
    later_start_share: float
    """Of the playings, those that leave out the opening."""
    run_together_share: float
    emphasis: dict[str, float]
    """The corpora of these names count for this many times their weight."""
    medley_share: float = 0.0
    """Of the playings of scores, those that are made-up forms with a section at each join."""


def _metre_weight(pieces: list[Piece]) -> float:
    weight = math.sqrt(len(pieces))
    if not pieces[0].beats:
        return 0.4 * weight
    if pieces[0].timing == "score" or pieces[0].texture == "mono":
        return weight
    return 2 * weight


def _listener_weight(pieces: list[Piece]) -> float:
    """A long piece counts as several, since each playing is only a part of it."""
    weight = math.sqrt(sum(max(len(piece.notes) / NOTES_TO_A_PLAYING, 1) for piece in pieces))
    if pieces[0].texture != "poly":
        return 1.15 * weight
    return weight * (0.8 if pieces[0].timing == "score" else 1.7)


METRE = Syllabus(
    is_useful=lambda piece: bool(piece.downbeats),
    weight=_metre_weight,
    generated={"band": 0.2, COVERS: 0.1, "pads": 0.005, "banging": 0.015},
    longest_attacks=384,
    later_start_share=0.6,
    run_together_share=0.08,
    emphasis={"tavern": 3.0, "band": 1.3},
)
LISTENER = Syllabus(
    is_useful=lambda piece: bool(piece.phrases or piece.sections),
    weight=_listener_weight,
    generated={"band": 0.15, COVERS: 0.16, "pads": 0.007, "banging": 0.007, "exercises": 0.02},
    longest_attacks=1280,
    later_start_share=0.25,
    run_together_share=0.12,
    # Only `tavern` has analysts' phrases, and many of those in `quartets` are wrong.
    emphasis={"tavern": 2.5, "band": 1.3, "lieder": 2.0, "quartets": 0.5},
    medley_share=0.05,
)
TUNES = Syllabus(
    is_useful=lambda piece: bool(piece.phrases) and piece.texture != "poly",
    weight=lambda pieces: math.sqrt(len(pieces)) * (1 if pieces[0].timing == "score" else 0.15),
    generated={},
    longest_attacks=384,
    later_start_share=0.08,
    run_together_share=0.04,
    emphasis={"hymns": 1.6, "gospel": 1.4, "folk_parts": 1.4},
)
"""Tunes and hymns are short, so the listener hears many more playings of them as well."""
TUNES_SHARE = 1.0
"""Those playings, as a share of the listener's others."""


class Lesson(NamedTuple):
    seed: int
    source: str
    """The name of a corpus or of a generator."""
    turn: int
    """A corpus's pieces take turns, so that none is left out."""


def prepare[Example](
    observe: Callable[[Piece, int], list[Example]],
    syllabus: Syllabus,
    corpora: Corpora,
    playings: int,
    seed: int,
    progress: Progress,
) -> list[Example]:
    useful = {name: list(filter(syllabus.is_useful, pieces)) for name, pieces in corpora.items()}
    weights = {
        name: syllabus.weight(pieces) * syllabus.emphasis.get(Path(name).name.split(".")[0], 1)
        for name, pieces in useful.items()
        if pieces
    }
    if not weights:
        raise SettingError("none of the music has the marks that this network learns from")
    scale = (1 - sum(syllabus.generated.values())) / sum(weights.values())
    shares = [scale * weight for weight in weights.values()] + list(syllabus.generated.values())
    rng = Random(seed)
    sources = rng.choices([*weights, *syllabus.generated], shares, k=playings)
    turns = {source: count() for source in sources}
    lessons = [Lesson(rng.getrandbits(32), source, next(turns[source])) for source in sources]
    useful[COVERS] = [piece for pieces in corpora.values() for piece in pieces if has_chart(piece)]
    for pieces in useful.values():
        rng.shuffle(pieces)
    task = partial(_observed, observe, syllabus, useful)
    observed: Iterator[list[Example]] = spread(task, lessons, "Playing the pieces", progress)
    return [*examples for examples in observed]


def _observed[Example](
    observe: Callable[[Piece, int], list[Example]],
    syllabus: Syllabus,
    corpora: Corpora,
    lesson: Lesson,
) -> list[Example]:
    rng, pieces = Random(lesson.seed), corpora.get(lesson.source, [])
    if lesson.source == "exercises" or rng.random() >= syllabus.run_together_share:
        return observe(_played(lesson, pieces, syllabus, rng), lesson.seed)
    halves = syllabus._replace(longest_attacks=syllabus.longest_attacks // 2)
    played = _played(lesson, pieces, halves, rng)
    second = _played(lesson._replace(turn=rng.getrandbits(32)), pieces, halves, rng)
    is_alike = (played.timing, played.channel) == (second.timing, second.channel)
    if is_alike and bool(played.phrases) == bool(second.phrases):
        joined = run_together(played, second, rng.choice((0, 1, 1)) * rng.uniform(0, 4))
        played = joined if played.phrases else replace(joined, phrases=[])
    return observe(played, lesson.seed)


def _played(lesson: Lesson, pieces: Sequence[Piece], syllabus: Syllabus, rng: Random) -> Piece:
    if not pieces:
        piece = GENERATORS.get(lesson.source, band_piece)(rng)
    elif lesson.source == COVERS:
        chart = chart_of(pieces[lesson.turn % len(pieces)])
        piece = band_piece(rng, some_of(chart, rng, rng.randint(*COVER_BARS)))
    else:
        piece = pieces[lesson.turn % len(pieces)]
        if piece.texture == "poly" and rng.random() < THINNED_SHARE:
            piece = thinned(piece, rng)
        has_lines = piece.texture != "poly" and piece.timing == "score" and piece.phrases
        if has_lines and rng.random() < RECOMPOSED_SHARE:
            piece = recomposed(piece, pieces, rng)
    if piece.timing == "score":
        if piece.phrases and rng.random() < syllabus.medley_share:
            piece = medley([other for other in pieces if other.phrases], rng)
        piece = replace(piece, beats=with_beats(piece))
        if piece.texture == "chords" and rng.random() < LEFT_HAND_SHARE:
            piece = accompanied(piece, rng)
        elif piece.texture == "mono" and piece.phrases and rng.random() < HUNTING_SHARE:
            piece = hunting(piece, rng)
    return perform(_cut(piece, syllabus, rng), rng)


def _cut(piece: Piece, syllabus: Syllabus, rng: Random) -> Piece:
    onsets = [piece.notes[0][0]]
    for onset, *_ in piece.notes:
        if onset > onsets[-1] + 0.05:
            onsets.append(onset)
    first = 0
    if rng.random() < syllabus.later_start_share:
        first = rng.randint(0, max(len(onsets) - syllabus.longest_attacks // 2, len(onsets) // 4))
    start = onsets[first]
    if first and rng.random() >= MID_PHRASE_SHARE:
        starts = (time - 0.05 for time in piece.phrases or piece.downbeats if time <= start)
        start = max(starts, default=onsets[0])
    later = [onset for onset in onsets if onset >= start]
    end = later[syllabus.longest_attacks] if len(later) > syllabus.longest_attacks else math.inf
    return excerpt(piece, start, end)
