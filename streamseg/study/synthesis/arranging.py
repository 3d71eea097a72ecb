"""Music that we generate: left hands for tunes, and exercises that have no phrases at all."""

import statistics
from bisect import bisect_right
from itertools import groupby, pairwise
from operator import itemgetter
from random import Random

from msgspec.structs import replace

from ...files.piece import Piece, PieceNote

FIGURES = (
    [[0], [2], [1], [2]],  # Alberti
    [[0], [1], [2], [3]],
    [[0], [2], [3], [2]],
    [[0], [1], [2], [3], [2], [1]],
    [[0], [1, 2, 3]],  # oom-pah
    [[0], [1, 2], [1, 2], [1, 2]],
    [[0, 1, 2]],
    [[0], [3]],
)
"""Which notes of the chord, from the bass up, each step strikes."""
EXERCISE = "exercise"
"""The id of a piece that is known to have no phrases."""
SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 11), tuple(range(12)), (0, 2, 4, 7, 9))
CHORDS = ((0, 4, 7), (0, 3, 7), (0, 4, 7, 10), (0, 3, 7, 10), (0, 7))


def accompanied(piece: Piece, rng: Random) -> Piece:
    """A hymn's top part over a left hand from its harmony: a figure, long chords or a drone."""
    chords = [list(notes) for _, notes in groupby(sorted(piece.notes), key=itemgetter(0))]
    tune: list[PieceNote] = []
    for chord in chords:
        top = max(chord, key=itemgetter(2))
        if not tune or tune[-1][0] + tune[-1][1] < top[0] + 0.01 or top[2] > tune[-1][2]:
            tune.append(top)
    full = [chord for chord in chords if len(chord) > 2]
    if not full or len(piece.downbeats) < 4:
        return piece
    onsets, end = [chord[0][0] for chord in full], tune[-1][0]
    floor = min(note[2] for note in tune) - rng.randint(14, 22)

    def voicing(time: float) -> list[int]:
        pitches = sorted(note[2] for note in full[max(bisect_right(onsets, time + 0.01) - 1, 0)])
        bass = floor + (pitches[0] - floor) % 12
        upper = sorted({bass + (pitch - bass) % 12 for pitch in pitches})
        return [*upper, bass + 12, bass + 19, bass + 24]

    kind, left = rng.random(), []
    if kind < 0.1:
        drone = voicing(end)[0] + rng.choice((0, 0, 48))
        left = [(tune[0][0], end + tune[-1][1] - tune[0][0], drone, 64)]
    elif kind < 0.3:
        size = rng.randint(1, 3)
        for start, stop in pairwise(piece.downbeats):
            left += [(start, stop - start, pitch, 64) for pitch in voicing(start)[:size]]
    else:
        figure = rng.choice(FIGURES)
        step = statistics.median(b[0] - a[0] for a, b in pairwise(tune))
        step /= rng.choice((1, 2, 2)) if step > 0.3 else 1
        for start, stop in pairwise(piece.downbeats):
            for place in range(round((stop - start) / step)):
                time = start + place * step
                chord_notes = voicing(time)
                left += [(time, step, chord_notes[n], 64) for n in figure[place % len(figure)]]
    # Score times are rounded, so a step lands beside the tune's onset rather than on it.
    near = {round(note[0] * 100) + off: note[0] for note in tune for off in (-1, 0, 1)}
    left = [(near.get(round(n[0] * 100), n[0]), n[1], n[2], n[3]) for n in left if n[0] <= end]
    return replace(piece, notes=sorted(tune + left), texture="poly")


def exercise(rng: Random) -> Piece:
    """An unbroken scale, arpeggio, trill, or repeated note or chord."""
    root, step = rng.randint(40, 66), rng.choice((0.11, 0.14, 0.18, 0.25, 0.33, 0.5))
    kind = rng.random()
    if kind < 0.8:
        degrees = rng.choice(SCALES if kind < 0.4 else CHORDS)
        ladder = [root + 12 * octave + degree for octave in range(4) for degree in degrees]
        ladder = ladder[: len(degrees) * rng.randint(1, 3) + rng.randint(0, 1)]
        ladder += ladder[-2:0:-1] if rng.random() < 0.7 else []
        hands = (0, -12) if rng.random() < 0.25 else (0,)
        cycle = [[pitch + hand for hand in hands] for pitch in ladder]
    elif kind < 0.9:
        lift = rng.choice((0, 12))
        cycle = [[root + degree + lift * (degree > 0) for degree in rng.choice(CHORDS)]]
        step *= rng.choice((1, 2))
    else:
        cycle = [[root + 12], [root + 12 + rng.randint(0, 2)]]
    steps = range(rng.randint(30, 260))
    notes = [(n * step, step, pitch, 64) for n in steps for pitch in cycle[n % len(cycle)]]
    return Piece(id=EXERCISE, notes=notes, sections=[], timing="score")
