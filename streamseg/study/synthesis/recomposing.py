"""New tunes and hymns from the lines of old ones, so that none can be learnt by heart.

A piece keeps its form: its lines keep their lengths, and lines that began alike are changed alike.
"""

from collections.abc import Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from random import Random
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...files.piece import Piece, PieceNote
from ...music.key import best_key

DONORS = 24
"""How many other pieces are looked through for lines that fit."""
OTHER_LINE_SHARE, OTHER_PITCHES_SHARE = 0.5, 0.7
REVOICED_SHARE = 0.2
"""Of the hymns, those with an inner part on top."""
SCALE = (0, 2, 4, 5, 7, 9, 11)


class Line(NamedTuple):
    """Times are bars from its start. Pitches are as in C major or A minor."""

    chords: list[list[PieceNote]]
    """The notes that are struck together, from the bass up."""
    shape: tuple[int, int, bool]
    """Where in the bar it starts and how long it is, in 48ths, and whether it answers another."""
    voices: int

    @property
    def full_chords(self) -> list[list[int]]:
        return [[n[2] for n in chord] for chord in self.chords if len(chord) >= self.voices]

    @property
    def opening(self) -> tuple[object, ...]:
        return self.shape[:2], *(chord[-1][2] for chord in self.chords[:4])


def recomposed(piece: Piece, others: Sequence[Piece], rng: Random) -> Piece:
    """All are scores of one texture. A piece with no bar lines comes back as it is."""
    if len(piece.downbeats) < 4:
        return piece
    is_minor = _key(piece) >= 12
    drawn = [other for other in rng.choices(others, k=DONORS) if len(other.downbeats) >= 4]
    donors = [line for one in drawn if (_key(one) >= 12) == is_minor for line in _lines(one)]
    bar, is_revoiced = _bar_seconds(piece), rng.random() < REVOICED_SHARE
    seeds: dict[object, int] = {}
    notes: list[PieceNote] = []
    for start, line in zip(_edges(piece), _lines(piece), strict=False):
        choices = Random(seeds.setdefault(line.opening, rng.getrandbits(32)))
        alike = [donor for donor in donors if donor.shape == line.shape]
        if alike and choices.random() < OTHER_LINE_SHARE:
            line = choices.choice(alike)
        if donors and choices.random() < OTHER_PITCHES_SHARE:
            line = _with_other_pitches(line, choices.sample(donors, len(donors)))
        for chord in line.chords:
            if is_revoiced and len(chord) > 3:
                chord = [*chord[:-1], _moved(chord[-1], -12)]
            for onset, length, pitch, velocity in chord:
                notes.append((round(start + onset * bar, 3), length * bar, pitch, velocity))
    return replace(piece, notes=sorted(notes))


def _key(piece: Piece) -> int:
    return best_key(np.bincount([note[2] % 12 for note in piece.notes], minlength=12))


def _bar_seconds(piece: Piece) -> float:
    return float(np.median(np.diff(piece.downbeats)))


def _edges(piece: Piece) -> list[float]:
    onset, length, _, _ = piece.notes[-1]
    return [piece.notes[0][0], *piece.phrases, onset + length]


def _moved(note: PieceNote, semitones: int) -> PieceNote:
    return note[0], note[1], note[2] + semitones, note[3]


def _lines(piece: Piece) -> list[Line]:
    key, bar = _key(piece), _bar_seconds(piece)
    top = np.percentile([note[2] for note in piece.notes], 90)
    shift = -(key + 3 * (key >= 12))
    shift += 12 * round((73 - top - shift) / 12)
    lines = []
    for number, (start, end) in enumerate(pairwise(_edges(piece))):
        notes = [
            ((onset - start) / bar, length / bar, pitch + shift, velocity)
            for onset, length, pitch, velocity in piece.notes
            if start - 0.002 <= onset < end - 0.002
        ]
        chords = [sorted(group, key=itemgetter(2)) for _, group in groupby(notes, itemgetter(0))]
        bar_line = min(piece.downbeats, key=lambda time: abs(time - start))
        place, length = round(48 * (start - bar_line) / bar) % 48, round(48 * (end - start) / bar)
        voices = 1 if piece.texture == "mono" else 3
        lines.append(Line(chords, (place, length, number % 2 == 1), voices))
    return lines


def _with_other_pitches(line: Line, donors: Sequence[Line]) -> Line:
    """Its own rhythm, with the chords of the first donor that has just enough of them."""
    count = len(line.full_chords)
    fitting = (d.full_chords for d in donors if d.shape[2] == line.shape[2])
    given = next((chords for chords in fitting if 0 < count <= len(chords) <= count + 1), None)
    if given is None:
        return line
    coming, chords = iter(given[-count:]), []
    moves = {0: 0}
    for chord in line.chords:
        if len(chord) >= line.voices:
            pitches = next(coming)
            places = np.linspace(len(pitches) - 1, 0, len(chord)).round().astype(int)[::-1]
            moves = {n[2]: pitches[place] - n[2] for n, place in zip(chord, places, strict=True)}
            chords.append([_moved(note, moves[note[2]]) for note in chord])
        else:
            chords.append([_passing(note, moves) for note in chord])
    return line._replace(chords=chords)


def _passing(note: PieceNote, moves: dict[int, int]) -> PieceNote:
    """A note between chords moves as the nearest part did, and stays in the key."""
    move = moves[min(moves, key=lambda pitch: abs(pitch - note[2]))]
    return _moved(note, move - ((note[2] + move) % 12 not in SCALE))
