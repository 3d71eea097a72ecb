"""Made-up players: one piece played many ways, so that the listener learns music, not a touch.

A piece's `timing` says what is left to the player. A `score` gets everything. `steady` music keeps
its tempo, as in a band, and `free` music has no pulse to keep. Anything else is a performance
already, and gets only another key, tempo and loudness.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise
from random import Random

import numpy as np
from msgspec.structs import replace

from ...files.piece import Piece
from .variations import ornament, vary

LONGEST_GAP_SECONDS = 7.0
DRUM_CHANNEL = 10
CONCERT_SHARE = 0.4
"""Of the playings of two-handed scores, those with a concert pianist's speed and rubato."""

NEW_TEMPO_SHARE = 0.08

Warp = Callable[[float], float]
"""From a time in the piece to a time in the playing."""


def log_uniform(rng: Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def perform(piece: Piece, rng: Random) -> Piece:
    """The piece in another key, tempo and touch, with its marks and beats moved to match."""
    is_score, is_written = piece.timing == "score", piece.timing in ("score", "steady", "free")
    in_concert = is_score and piece.texture == "poly" and rng.random() < CONCERT_SHARE
    if is_score:
        piece = vary(piece, rng)
    onsets = sorted({note[0] for note in piece.notes})
    felt = _felt_ends(piece, onsets, rng)
    warp = _timing(onsets, felt, rng, in_concert=in_concert) if is_score else _steady(piece, rng)
    jitter = log_uniform(rng, 0.004, 0.022) if is_written else rng.uniform(0, 0.012)
    spread = log_uniform(rng, 0.003, 0.016) if is_written else 0.0
    if piece.timing == "steady" and rng.random() < 0.15:  # a sequencer
        jitter = spread = 0.0
    played, last = {}, -1.0
    for onset in onsets:
        if is_written or warp(onset) > last + 0.03:  # a played chord moves as one
            error = rng.gauss(0, jitter)
        last = played[onset] = max(warp(onset) + error, last + (0.02 if is_score else 0))

    shift = 0 if piece.channel == DRUM_CHANNEL else rng.randint(-7, 8)
    touches = [_touch(rng) if is_written or rng.random() < 0.15 else lambda length: length]
    changes = [time for time in felt if in_concert and rng.random() < 0.3]
    touches += [_touch(rng) for _ in changes]
    loudness = _dynamics(piece, list(felt), rng, in_concert=in_concert)
    slips = 0.03 if is_score and rng.random() < 0.15 else 0.0
    notes, struck = [], set()
    for onset, length, pitch, velocity in rng.sample(piece.notes, len(piece.notes)):
        start = played[onset] + (abs(rng.gauss(0, spread)) if onset in struck else 0.0)
        struck.add(onset)
        touch = touches[bisect_left(changes, onset + 0.002)]
        held = touch(warp(onset + length) - warp(onset))
        level = min(max(round(loudness(onset, pitch, velocity)), 1), 127)
        wrong = rng.choice((-2, -1, 1, 2)) if rng.random() < slips else 0
        notes.append((start, held, min(max(pitch + shift + wrong, 0), 127), level))

    def moved(marks: list[float]) -> list[float]:
        places = (bisect_left(onsets, mark - 0.002) for mark in marks)
        return [played[onsets[place]] for place in places if place < len(onsets)]

    pedal = _concert_pedalling(piece, rng) if in_concert else _pedalling(piece, rng)
    played_piece = replace(
        piece,
        timing="free" if piece.timing == "free" else "performed",
        recorded=[],
        notes=sorted(notes),
        phrases=moved(piece.phrases),
        optional=moved(piece.optional),
        sections=piece.sections and moved(piece.sections),
        alt={name: moved(marks) for name, marks in piece.alt.items()},
        beats=[warp(time) for time in piece.beats],
        downbeats=[warp(time) for time in piece.downbeats],
        pedal=[(warp(time), value) for time, value in pedal],
    )
    return ornament(played_piece, rng) if is_score else played_piece


def excerpt(piece: Piece, start: float, end: float) -> Piece:
    """The notes struck between two times, which need not be where phrases start."""
    notes = [note for note in piece.notes if start <= note[0] < end]

    def within(marks: list[float]) -> list[float]:
        return [time for time in marks if notes and notes[0][0] + 0.05 < time <= notes[-1][0]]

    return replace(
        piece,
        notes=notes,
        phrases=within(piece.phrases),
        optional=within(piece.optional),
        sections=piece.sections and within(piece.sections),
        alt={name: within(marks) for name, marks in piece.alt.items()},
        beats=[time for time in piece.beats if start - 8 <= time < end + 8],
        downbeats=[time for time in piece.downbeats if start - 8 <= time < end + 8],
        pedal=[(time, value) for time, value in piece.pedal if start <= time < end],
    )


def run_together(first: Piece, second: Piece, pause: float) -> Piece:
    """One piece straight after another, which starts a phrase and a section."""
    end = max(onset + length for onset, length, _, _ in first.notes[-12:])
    start = max(end + pause, first.notes[-1][0] + 0.3)
    offset = start - second.notes[0][0]

    def joined(before: list[float], after: list[float]) -> list[float]:
        later = (time + offset for time in after)
        return [t for t in before if t < start - 0.2] + [t for t in later if t >= start - 0.2]

    sections = None
    if first.sections is not None and second.sections is not None:
        sections = sorted([start, *joined(first.sections, second.sections)])
    return replace(
        first,
        notes=first.notes + [(onset + offset, *rest) for onset, *rest in second.notes],
        phrases=sorted([start, *joined(first.phrases, second.phrases)]),
        optional=joined(first.optional, second.optional),
        sections=sections,
        alt={},
        beats=joined(first.beats, second.beats),
        downbeats=joined(first.downbeats, second.downbeats),
        pedal=first.pedal + [(time + offset, value) for time, value in second.pedal],
    )


def _steady(piece: Piece, rng: Random) -> Warp:
    """Another tempo, which for most players sways a little, and for a few changes at once."""
    stretch = log_uniform(rng, 0.78, 1.2) if piece.timing == "performed" else 1.0
    jump_at, jump = math.inf, log_uniform(rng, 0.68, 1.45) - 1
    if piece.downbeats and rng.random() < NEW_TEMPO_SHARE:
        jump_at = rng.choice(piece.sections or piece.phrases or piece.downbeats)
    depth = rng.choice((0, 0.01, 0.02, 0.05))
    waves = [(depth * rng.random(), log_uniform(rng, 0.05, 1), rng.uniform(0, 7)) for _ in range(2)]

    def warp(time: float) -> float:
        sway = sum(size / rate * math.sin(rate * time + phase) for size, rate, phase in waves)
        return 3 + stretch * (time + sway + jump * max(time - jump_at, 0))

    return warp


def _felt_ends(piece: Piece, onsets: list[float], rng: Random) -> dict[float, float]:
    """Where the player shapes an end, and how strongly.

    A real player runs through some phrase ends, and lingers in other places too.
    """
    ends = piece.phrases or piece.downbeats[4::4]
    others = [time for time in piece.downbeats if rng.random() < 0.12]
    others += [(a + b) / 2 for a, b in pairwise([onsets[0], *ends]) if rng.random() < 0.4]
    others += rng.sample(onsets, len(ends) // 2) if len(ends) < len(onsets) else []
    felt = {}
    if piece.texture == "poly":
        places = (min(bisect_left(onsets, time - 0.002), len(onsets) - 1) for time in others)
        felt = {onsets[place]: rng.uniform(0.2, 1) for place in places}
    felt |= {time: rng.uniform(0.4, 1.4) for time in ends if rng.random() < 0.8}
    return dict(sorted(felt.items()))


def _timing(
    onsets: list[float], felt: dict[float, float], rng: Random, *, in_concert: bool
) -> Warp:
    """Tempo that wanders; some players slow down or breathe at phrase ends, some hesitate."""
    stretch = log_uniform(rng, 0.5, 1.4) if in_concert else log_uniform(rng, 0.62, 1.75)
    wander = rng.uniform(0.04, 0.14) if in_concert else log_uniform(rng, 0.01, 0.07)
    slowing = rng.uniform(0.05, 0.45) if rng.random() < (0.9 if in_concert else 0.2) else 0.0
    breath = rng.uniform(0.05, 0.4) if rng.random() < (0.4 if in_concert else 0.12) else 0.0
    is_beginner = not in_concert and rng.random() < 0.08
    unevenness = 0.12 if is_beginner else rng.uniform(0.02, 0.1) if in_concert else 0.0
    lingering = rng.uniform(0, 0.5) if in_concert else 0.0
    ends = list(felt)
    times = [*onsets, onsets[-1] + 60]
    warped, drift = [1.0], 0.0
    for start, end in pairwise(times):
        keep = math.exp((start - end) / 3)
        drift = keep * drift + math.sqrt(1 - keep**2) * rng.gauss(0, wander)
        seconds = (end - start) * stretch * math.exp(drift + rng.gauss(0, unevenness))
        if is_beginner and rng.random() < 0.04:
            seconds *= rng.uniform(1.3, 2.2)
        coming = bisect_left(ends, end - 0.002)
        if coming < len(ends):
            to_go, strength = ends[coming] - end, felt[ends[coming]]
            seconds *= 1 + strength * slowing * math.exp(-to_go / 0.7)
            if to_go < 0.002:
                seconds *= 1 + strength * lingering * min(seconds, 1)
                seconds += strength * breath * rng.uniform(0.3, 1.3)
        if end < times[-1]:
            seconds = min(seconds, LONGEST_GAP_SECONDS)
        warped.append(warped[-1] + seconds)
    written = np.array([times[0] - 60, *times])
    played = np.array([warped[0] - 60 * stretch, *warped])
    return lambda time: float(np.interp(time, written, played))


def _touch(rng: Random) -> Callable[[float], float]:
    kind = rng.random()
    if kind < 0.04:  # drum pads, or one finger stabbing
        return lambda length: min(length, rng.uniform(0.06, 0.14)) if length < 4 else length
    share = rng.uniform(0.45, 0.7) if kind < 0.14 else rng.uniform(0.68, 1.1)
    felt, unevenness = rng.uniform(0.35, 1.0), rng.uniform(0.03, 0.11)
    return lambda length: max(length - min(length, felt) * (1 - rng.gauss(share, unevenness)), 0.03)


def _dynamics(
    piece: Piece, ends: list[float], rng: Random, *, in_concert: bool
) -> Callable[[float, int, int], float]:
    level, noise = rng.uniform(45, 100), rng.uniform(2, 10)
    if rng.random() < 0.08:  # an organ
        return lambda onset, pitch, velocity: level
    velocities = [note[3] for note in piece.notes]
    usual, kept = float(np.mean(velocities)), rng.uniform(0.6, 1.4)
    if piece.timing == "performed" and len(set(velocities)) > 1:
        return lambda onset, pitch, velocity: level + kept * (velocity - usual + rng.gauss(0, 3))
    if not in_concert and rng.random() < (0.85 if piece.timing == "score" else 0.3):
        kept = 0.0
    expressive = 0.8 if in_concert else 0.2
    arch = rng.uniform(4, 20) if rng.random() < expressive else 0.0
    accent = rng.uniform(2, 9) if rng.random() < expressive else 0.0
    high, swell, period = rng.uniform(0, 0.4), rng.uniform(0, 8), rng.uniform(1, 6)
    edges = [-0.01, *ends, max([piece.notes[-1][0], *ends]) + 1]
    terrace = rng.uniform(3, 16) if in_concert else 0.0
    terraces = [0.0]
    for _ in edges:
        terraces.append(rng.gauss(0, terrace) if rng.random() < 0.5 else terraces[-1])
    beats, downbeats = ({round(t, 2) for t in times} for times in (piece.beats, piece.downbeats))

    def loudness(onset: float, pitch: int, velocity: int) -> float:
        place = bisect_left(edges, onset + 0.002)
        through = (onset - edges[place - 1]) / (edges[place] - edges[place - 1])
        shape = arch * math.sin(0.4 + 2.7 * through) + swell * math.sin(onset / period)
        shape += terraces[place]
        shape += accent * sum(round(onset, 2) in times for times in (beats, downbeats)) / 2
        return rng.gauss(level + kept * (velocity - usual) + high * (pitch - 64) + shape, noise)

    return loudness


def _concert_pedalling(piece: Piece, rng: Random) -> list[tuple[float, int]]:
    """Short touches of the pedal, mostly under long notes."""
    share, late = rng.choice((0, 0.3, 0.6, 0.9)), rng.uniform(0.05, 0.15)
    pedal: list[tuple[float, int]] = []
    for onset, length, _, _ in piece.notes:
        is_up = not pedal or pedal[-1][0] < onset + late
        if is_up and rng.random() < share * min(2 * length, 1):
            pedal += [(onset + late, 127), (onset + late + length * rng.uniform(0.6, 1), 0)]
    return pedal


def _pedalling(piece: Piece, rng: Random) -> list[tuple[float, int]]:
    pedal = piece.pedal if rng.random() < (0.4 if piece.timing == "score" else 0.7) else []
    if not piece.pedal and rng.random() < (0.08 if piece.texture == "mono" else 0.2):
        changes = piece.downbeats
        if rng.random() < 0.5:
            changes = sorted({note[0] for note in piece.notes if note[1] > 0.4})
        late = rng.uniform(-0.08, 0.05)
        pedal = [step for t in changes for step in ((t + late, 0), (t + late + 0.15, 127))]
    return [(time, 127 - value) for time, value in pedal] if rng.random() < 0.03 else pedal
