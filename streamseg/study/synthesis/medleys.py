"""Made-up forms: passages of pieces, some of which return, with a section at each join."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from random import Random

import numpy as np

from ...files.piece import Piece, PieceNote
from ...music.key import best_key

PASSAGE_SECONDS = (12.0, 70.0)
MEDLEY_SECONDS = 180.0
SPEEDS = (0.9, 1.6)
BREATH_SECONDS = (0.0, 0.0, 0.2, 0.5, 1.0)
RETURN_SHARE = 0.35
KEY_MOVES = (0, 0, 0, 0, 7, 7, 5, 3, 9)


def medley(pieces: Sequence[Piece], rng: Random) -> Piece:
    """Of scores. The passages are in related keys, so that the joins are not too plain."""
    whole = Piece(id="medley", notes=[], texture=pieces[0].texture, timing="score")
    whole.sections = []
    passages: list[Piece] = []
    start, last, speed = 0.0, None, rng.uniform(*SPEEDS)
    while start < MEDLEY_SECONDS:
        earlier = [passage for passage in passages if passage is not last]
        if earlier and rng.random() < RETURN_SHARE:
            last = rng.choice(earlier)
        else:
            passages.append(last := _passage(rng.choice(pieces), speed, rng))
        whole.notes += [(start + note[0], *note[1:]) for note in last.notes]
        whole.optional += [start + time for time in last.optional]
        whole.phrases += [start + time for time in last.phrases]
        start = whole.phrases[-1] = whole.phrases[-1] + rng.choice(BREATH_SECONDS)
        whole.sections.append(start)
    del whole.phrases[-1], whole.sections[-1]
    return whole


def _passage(piece: Piece, speed: float, rng: Random) -> Piece:
    """Whole phrases, from time 0. The last of its `phrases` is where the next passage begins."""
    edges = [piece.notes[0][0], *piece.phrases, piece.notes[-1][0] + piece.notes[-1][1] + 0.3]
    edges = [edges[0], *(after for before, after in pairwise(edges) if after > before + 0.5)]
    length = speed * rng.uniform(*PASSAGE_SECONDS)
    latest = max(min(bisect_left(edges, edges[-1] - length), len(edges) - 2), 0)
    first = rng.choice((0, latest, rng.randint(0, latest)))  # many open or close as a piece does
    edges = edges[first : max(bisect_left(edges, edges[first] + length) + 1, first + 2)]
    start, end = edges[0] - 0.002, edges[-1] - 0.002
    notes = [note for note in piece.notes if start <= note[0] < end]
    shift = (rng.choice(KEY_MOVES) - _tonic(notes) + 6) % 12 - 6
    return Piece(
        id=piece.id,
        notes=[
            ((onset - edges[0]) / speed, min(length, end - onset) / speed, pitch + shift, velocity)
            for onset, length, pitch, velocity in notes
        ],
        phrases=[(time - edges[0]) / speed for time in edges[1:]],
        optional=[(time - edges[0]) / speed for time in piece.optional if start < time < end],
    )


def _tonic(notes: list[PieceNote]) -> int:
    return best_key(np.bincount([note[2] % 12 for note in notes], minlength=12)) % 12
