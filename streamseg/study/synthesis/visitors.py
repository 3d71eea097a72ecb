"""Made-up visitors, who play with no pulse: one hunts for a tune's notes, and one just bangs."""

from itertools import pairwise
from random import Random

from ...files.piece import Piece, PieceNote


def hunting(tune: Piece, rng: Random) -> Piece:
    """One finger, which is slower over leaps, and sometimes tries a wrong key first."""
    slowness, unevenness = rng.uniform(1.1, 2.0), rng.uniform(0.12, 0.35)
    wrong_share, rest = rng.uniform(0, 0.1), rng.uniform(0, 0.8)
    starts = {round(time, 2) for time in tune.phrases}
    notes: list[PieceNote] = []
    phrases, time = [], 1.0
    for (onset, _, pitch, _), (next_onset, _, next_pitch, _) in pairwise(tune.notes[:80]):
        if round(onset, 2) in starts:
            time = round(time + rest * rng.uniform(0.3, 1.5), 3)
            phrases.append(time)
        if rng.random() < wrong_share:
            notes.append((time, 0.2, pitch + rng.choice((-2, -1, 1, 2)), rng.randint(40, 80)))
            time = round(time + rng.uniform(0.3, 0.9), 3)
        gap = min(next_onset - onset, 2.5) * slowness * rng.lognormvariate(0, unevenness)
        gap = max(gap, 0.2) + 0.04 * min(abs(next_pitch - pitch), 12) * rng.expovariate(1)
        notes.append((time, gap * rng.uniform(0.4, 0.9), pitch, rng.randint(45, 95)))
        time = round(time + gap, 3)
    return Piece(id="hunting", notes=notes, phrases=phrases, texture="mono", timing="free")


def banging(rng: Random) -> Piece:
    """Bursts of clusters or stray notes. Each burst is a phrase."""
    usual_gap, most_keys = rng.uniform(0.12, 0.6), rng.choice((1, 1, 3, 6))
    notes: list[PieceNote] = []
    starts, time = [], 1.0
    for _ in range(rng.randint(3, 9)):
        starts.append(time)
        centre = rng.randint(45, 85)
        for _ in range(rng.randint(5, 40)):
            lowest = min(max(round(rng.gauss(centre, 8)), 21), 100)
            gap = 0.06 + usual_gap * rng.gammavariate(3, 1 / 3)
            keys = rng.sample(range(lowest, lowest + 8), rng.randint(1, most_keys))
            notes += [
                (time, gap * rng.uniform(0.3, 1.2), key, rng.randint(40, 120)) for key in keys
            ]
            time = round(time + gap, 3)
        time = round(time + 3 * usual_gap + rng.uniform(0.6, 3), 3)
    return Piece(id="banging", notes=sorted(notes), phrases=starts[1:], sections=[], timing="free")
