"""Changes that leave a piece's phrases where they are: other rhythms, rests and ornaments."""

from bisect import bisect_left
from itertools import groupby, pairwise
from random import Random

import numpy as np
from msgspec.structs import replace

from ...files.piece import Piece, PieceNote

PSALM_SHARE = 0.06
STUCK_KEY_SHARE = 0.03


def vary(score: Piece, rng: Random) -> Piece:
    if score.texture == "mono" and rng.random() < 0.3:
        score = _other_rhythms(score, rng)
    if score.texture != "poly" and score.phrases and rng.random() < PSALM_SHARE:
        score = as_psalm(score, rng)
    kind = rng.random()
    if kind < 0.12:
        return _without_rests(score)
    return _with_rests(score, rng) if kind < 0.25 and score.texture != "poly" else score


def thinned(piece: Piece, rng: Random) -> Piece:
    """A plainer arrangement for two hands: one hand of it, or fewer notes, or a lower bass."""
    kind, notes = rng.random(), piece.notes
    split = sorted(note[2] for note in notes)[int(rng.uniform(0.3, 0.7) * len(notes))]
    if kind < 0.2:
        notes = [note for note in notes if note[2] <= split]
    elif kind < 0.3:
        notes = [note for note in notes if note[2] >= split - 5]
    elif kind < 0.55:
        kept = rng.uniform(0.7, 0.95)
        notes = [note for note in notes if rng.random() < kept]
    elif kind < 0.8 and len(piece.beats) > 1:
        onsets = [note[0] for note in notes]
        steps = rng.choice((1, 2)) * np.interp(onsets, piece.beats, range(len(piece.beats)))
        on_step = abs(steps - steps.round()) < 0.15
        notes = [note for note, is_on in zip(notes, on_step, strict=True) if is_on]
    else:
        notes = [(t, held, pitch - 12 * (pitch < split), loud) for t, held, pitch, loud in notes]
    return replace(piece, notes=notes) if len(notes) > len(piece.notes) / 4 else piece


def ornament(played: Piece, rng: Random) -> Piece:
    kind = rng.random()
    if kind < 0.06:
        return _rolled(played, rng)
    if kind < 0.12:
        return _graced(played, rng)
    return with_stuck_key(played, rng) if kind > 1 - STUCK_KEY_SHARE else played


def as_psalm(score: Piece, rng: Random) -> Piece:
    """Each line gathers on a long first note, and may broaden to its last. Bars are lost."""
    onsets = np.unique([note[0] for note in score.notes])
    gaps = np.diff(onsets, append=onsets[-1] + 60)
    starts = np.searchsorted(onsets, np.array([onsets[0], *score.phrases]) - 0.002)
    usual, longer = np.median(gaps), gaps.copy()
    # A line's last note is one place before the next line's first.
    for place, beats in [(0, 2), (-1, rng.choice((2, 4))), (-2, 2), (-3, 2)][: rng.randint(1, 4)]:
        places = (starts + place) % len(gaps)
        longer[places] = np.maximum(gaps[places], beats * usual)
    written, played = (onsets[0] + np.cumsum([0, *lengths]) for lengths in (gaps, longer))

    def moved(time: float) -> float:
        return round(float(np.interp(time, written, played)), 3)

    return replace(
        score,
        notes=[(moved(t), moved(t + held) - moved(t), *rest) for t, held, *rest in score.notes],
        phrases=list(map(moved, score.phrases)),
        optional=list(map(moved, score.optional)),
        sections=score.sections and list(map(moved, score.sections)),
        alt={},
        beats=[],
        downbeats=[],
        pedal=[(moved(time), value) for time, value in score.pedal],
    )


def with_stuck_key(played: Piece, rng: Random) -> Piece:
    """A key above or below the music goes down with an early note, and stays down."""
    pitches = [note[2] for note in played.notes]
    pitch = rng.choice((max(pitches) + rng.randint(1, 30), min(pitches) - rng.randint(1, 24)))
    onset = rng.choice((played.notes[0], rng.choice(played.notes[:30])))[0]
    stuck = (onset, played.notes[-1][0] + 1 - onset, min(max(pitch, 0), 127), rng.randint(40, 100))
    return replace(played, notes=sorted([*played.notes, stuck]))


def _other_rhythms(score: Piece, rng: Random) -> Piece:
    """As another verse would have it: notes divided for extra syllables, or run together."""
    notes: list[PieceNote] = []
    starts, share = {round(time, 2) for time in score.phrases}, rng.uniform(0.05, 0.25)
    for (onset, length, pitch, velocity), after in pairwise(score.notes):
        draw, ends = rng.random(), round(after[0], 2) in starts
        if draw < share / (1 + 2 * ends) and length > 0.3:
            first = length * rng.choice((0.5, 0.5, 0.75))
            second = rng.choice((pitch, pitch + 2, pitch - 2, (pitch + after[2]) // 2))
            notes += [
                (onset, first, pitch, velocity),
                (onset + first, length - first, second, velocity),
            ]
        elif draw > 1 - share / 4 and notes and round(onset, 2) not in starts:
            notes[-1] = (notes[-1][0], onset + length - notes[-1][0], *notes[-1][2:])
        else:
            notes.append((onset, length, pitch, velocity))
    return replace(score, notes=notes + score.notes[-1:])


def _without_rests(score: Piece) -> Piece:
    """Pianists need not breathe: hold each note through the rest after it."""
    onsets = sorted({note[0] for note in score.notes})
    notes: list[PieceNote] = []
    for onset, length, pitch, velocity in score.notes:
        place = bisect_left(onsets, onset + length - 0.002)
        held = onsets[place] - onset if place < len(onsets) else length
        notes.append((onset, held, pitch, velocity))
    return replace(score, notes=notes)


def _with_rests(score: Piece, rng: Random) -> Piece:
    """Singers must: cut short the long note at the end of some phrases."""
    breaths = {round(time, 2) for time in score.phrases if rng.random() < 0.6}
    share = rng.choice((0.5, 2 / 3))
    notes = [
        (
            onset,
            length * share if length > 0.6 and round(onset + length, 2) in breaths else length,
            *rest,
        )
        for onset, length, *rest in score.notes
    ]
    return replace(score, notes=notes)


def _rolled(played: Piece, rng: Random) -> Piece:
    """Long chords are spread upwards."""
    step, notes, chord_at = rng.uniform(0.02, 0.1), [], -1.0

    def chord(note: PieceNote) -> float:
        nonlocal chord_at
        chord_at = note[0] if note[0] - chord_at > 0.04 else chord_at
        return chord_at

    for start, group in groupby(played.notes, chord):
        struck = sorted(group, key=lambda note: note[2])
        if min(note[1] for note in struck) > 2 * step * len(struck) and rng.random() < 0.6:
            struck = [
                (start + n * step, d - n * step, p, v) for n, (_, d, p, v) in enumerate(struck)
            ]
        notes += struck
    return replace(played, notes=sorted(notes))


def _graced(played: Piece, rng: Random) -> Piece:
    """Grace notes before some notes, which then start the phrase, and trills on some long ones."""
    step, added, phrases = rng.uniform(0.05, 0.12), [], set(played.phrases)
    for before, (onset, length, pitch, velocity) in pairwise(played.notes):
        graces, draw = rng.randint(1, 3), rng.random()
        if not 12 <= pitch <= 120 or onset - before[0] < step * (graces + 2):
            continue
        if draw < 0.12:
            apart, held = rng.choice((-4, -2, -1, 1, 2)), step * rng.uniform(0.9, 3)
            added += [
                (onset - n * step, held, pitch + n * apart, velocity) for n in range(1, graces + 1)
            ]
            if onset in phrases:
                phrases ^= {onset, onset - graces * step}
        elif draw > 0.7 and length > 0.7 and played.texture == "mono":
            turns = range(1, int(rng.uniform(0.5, 0.9) * length / step))
            added += [(onset + n * step, step, pitch + 2 * (n % 2), velocity) for n in turns]
    return replace(played, notes=sorted(played.notes + added), phrases=sorted(phrases))
