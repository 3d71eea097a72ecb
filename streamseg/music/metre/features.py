"""What the metre network is told about each attack. Changing a feature means training again.

Most of it is a bank with a column for each of `PERIODS`, twelve to the octave. The same music at
another tempo gives the same bank, moved sideways.
"""

import math
from collections.abc import Iterable
from math import log

import numpy as np

from ...compiled import Doubles, Matrix, Vector, helper, kernel
from ...network.layers import add_to, clipped, dot, joined, zeros
from ..notes import Attack, Note

PERIODS_PER_OCTAVE = 12
PERIODS = 0.25 * 2 ** (np.arange(-15, 57) / PERIODS_PER_OCTAVE)
"""Seconds, from a fast semiquaver to a slow bar."""
BANK_ROWS = (
    *(
        f"{accent} {part}"
        for part in ("in phase", "across", "strength")
        for accent in ("onsets", "weight", "harmony")
    ),
    "attacks that long ago", "changes that long ago", "the start that long ago",
    "usual gaps", "usual repeats of pitch", "usual repeats of manner",
)  # fmt: skip
GAP_BINS = np.linspace(log(0.05), log(8), 23, dtype=np.float32)
RATIO_BINS = np.linspace(-log(4), log(4), 13, dtype=np.float32)
WIDTHS = {
    "timing": 8,
    "weight": 9,
    "drums": 4,
    "harmonic change": 5,
    "chord above the bass": 11,
    "key above the bass": 12,
    "gap": len(GAP_BINS),
    "ratio of gaps": len(RATIO_BINS),
    "bank": len(BANK_ROWS) * len(PERIODS),
}
FEATURES = sum(WIDTHS.values())
BANK_START = FEATURES - WIDTHS["bank"]

RINGING_CYCLES = 4.0
USUAL_SECONDS = 8.0
HARMONY_SECONDS = (0.4, 1.5, 12.0)
MEMORY_ATTACKS = 96
LONGEST_GAP_SECONDS = 24.0
KICKS, SNARES, CRASHES = {35, 36}, {37, 38, 39, 40}, {49, 52, 55, 57}

_CHANGES = WIDTHS["timing"] + WIDTHS["weight"] + WIDTHS["drums"]
_CHORD = _CHANGES + WIDTHS["harmonic change"]
_GAPS = BANK_START - len(GAP_BINS) - len(RATIO_BINS)
_COLUMNS = len(PERIODS)
_SOUND, _MANNER = 12 + 24, 7
_RATES = (1 / PERIODS).astype(np.float32)


class MetreFeatures:
    def __init__(self, first: Note) -> None:
        self._began = first.onset
        self._gap = self._pace = 0.5
        self._velocity, self._size = float(first.velocity), 1.0
        self._bass = self._top = float(first.pitch)
        self._last = Attack(0, first.onset, 0.0, [first], first, first)
        self._sounding: list[Note] = []
        self._harmony = np.zeros((len(HARMONY_SECONDS), 12), np.float32)
        self._resonators = np.zeros((7, _COLUMNS), np.float32)
        self._usual = np.zeros((3, _COLUMNS), np.float32)
        self._usual_count = 0.0
        self._onsets = np.full(MEMORY_ATTACKS, -1e12)
        self._earlier = np.zeros((3 + _MANNER + _SOUND, MEMORY_ATTACKS), np.float32)

    def update(self, attack: Attack, now: float) -> Vector:
        """Take a complete attack."""
        gap = min(attack.gap, LONGEST_GAP_SECONDS) or self._gap
        lifted = [note for note in self._sounding if note.release <= now]
        self._sounding = [note for note in self._sounding[-12:] if note.release > now]
        timing, weights = self._timing(attack, gap, lifted, now), self._weight(attack)
        top, bass = attack.top.pitch, attack.bass.pitch
        is_lowest = all(bass < note.pitch for note in self._sounding)
        is_same_bass = (bass - self._last.bass.pitch) % 12 == 0
        features = zeros(FEATURES)
        features[:_CHANGES] = timing + weights + _drums(attack.notes)
        features[_CHORD - 2], features[_CHORD - 1] = is_lowest, is_same_bass
        change = _harmonic_change(features, self._harmony, attack.pitches, bass, gap)
        _bin_gaps(features, log(gap), log(gap / self._gap))

        size, notes, low, _, louder, _, rise, *_ = weights
        is_first = attack.index == 0
        weight = 0.7 * size + max(-low, -0.5) + 0.5 * louder + 2 * is_first
        _resonate(features, self._resonators, gap, timing[1], weight, 2 * change - 0.6)
        amounts = (max(1 + weight, 0.3), 4 * change**2, 4 * is_first)
        manner = (4 * log(gap), 3 * log(self._gap), 1.5 * notes, low, louder, 0.6 * rise, timing[2])
        stroke = _stroke(np.array(amounts + manner, np.float32), attack.pitches, top, bass)
        spread = _compare(self._earlier, self._onsets, attack.index, attack.onset, stroke)
        keep = math.exp(-gap / USUAL_SECONDS)
        self._usual_count = keep * self._usual_count + 1
        _tell_comparison(features, spread, self._usual, keep, self._usual_count)
        self._remember(attack, gap)
        return features

    def _timing(self, attack: Attack, gap: float, lifted: list[Note], now: float) -> list[float]:
        last = self._last
        longest = max([note.release - note.onset for note in lifted], default=0.0)
        return [
            log(gap) + 1,
            clipped(log(gap / self._pace)),
            min(max(now - last.top.release, 0) / gap, 1.5),
            min(max(now - last.bass.release, 0) / gap, 1.5),
            clipped(math.log1p(longest / gap)),
            min(len(self._sounding), 6) / 3,
            float(attack.index == 0),
            math.exp((self._began - attack.onset) / 8),
        ]

    def _weight(self, attack: Attack) -> list[float]:
        top, bass = attack.top.pitch, attack.bass.pitch
        velocity = attack.loudest
        return [
            clipped(log(len(attack.notes) / self._size)),
            log(min(len(attack.notes), 10)),
            clipped((bass - self._bass) / 12),
            clipped((top - self._top) / 12),
            clipped((velocity - self._velocity) / 15),
            clipped((bass - 55) / 18),
            clipped((top - self._last.top.pitch) / 6),
            clipped((bass - self._last.bass.pitch) / 9),
            10 * (attack.notes[-1].onset - attack.onset),
        ]

    def _remember(self, attack: Attack, gap: float) -> None:
        rate = max(1 / (attack.index + 1), 0.08)
        self._size += rate * (len(attack.notes) - self._size)
        self._bass += rate * (attack.bass.pitch - self._bass)
        self._top += rate * (attack.top.pitch - self._top)
        self._velocity += rate * (attack.loudest - self._velocity)
        self._pace *= math.pow(gap / self._pace, max(1 / max(attack.index, 1), 0.1))
        self._sounding += attack.notes
        self._gap, self._last = gap, attack


def _drums(notes: Iterable[Note]) -> list[float]:
    struck = {note.pitch for note in notes if note.drum}
    if not struck:
        return [0.0] * WIDTHS["drums"]
    return [1.0, *(float(bool(struck & drums)) for drums in (KICKS, SNARES, CRASHES))]


@helper
def _chroma(pitches: bytes) -> Vector:
    """The pitch classes, at unit length."""
    chroma = zeros(12)
    for pitch in pitches:
        chroma[pitch % 12] = 1
    length = math.sqrt(dot(chroma, chroma))
    for n in range(12):
        chroma[n] /= length
    return chroma


@kernel
def _harmonic_change(
    features: Vector, harmony: Matrix, pitches: bytes, bass: int, gap: float
) -> float:
    """Tell the chord, the key, and how new the chord is against three spans. Give the second."""
    chroma = _chroma(pitches)
    for span in range(len(HARMONY_SECONDS)):
        past = harmony[span]
        length = math.sqrt(dot(past, past)) + 1e-6
        features[_CHANGES + span] = 1 - dot(past, chroma) / length
        keep = math.exp(-gap / HARMONY_SECONDS[span])
        for up in range(12):  # the longest span, which comes last, gives the key
            features[_CHORD + 11 + up] = 2 * past[(bass + up) % 12] / length
        for n in range(12):
            past[n] = keep * past[n] + chroma[n]
    for up in range(1, 12):
        features[_CHORD + up - 1] = 2 * chroma[(bass + up) % 12]
    return float(features[_CHANGES + 1])


@kernel
def _bin_gaps(features: Vector, log_gap: float, log_ratio: float) -> None:
    for n in range(len(GAP_BINS)):
        features[_GAPS + n] = max(1 - 4 * abs(GAP_BINS[n] - log_gap), 0)
    for n in range(len(RATIO_BINS)):
        features[_GAPS + len(GAP_BINS) + n] = max(1 - 4 * abs(RATIO_BINS[n] - log_ratio), 0)


@kernel
def _resonate(
    features: Vector, resonators: Matrix, gap: float, length: float, weight: float, change: float
) -> None:
    """Each resonator rings at its period. It is in phase when its accents fall due now.

    The rows are three real parts, three imaginary ones, and the energy. `length` is that of the
    last attack, which is known only now.
    """
    bank, f = features[BANK_START:], np.float32
    for column in range(_COLUMNS):
        cycles = f(gap) * _RATES[column]
        fade, angle = np.exp(-cycles / f(RINGING_CYCLES)), f(2 * math.pi) * cycles
        cosine, sine = fade * np.cos(angle), fade * np.sin(angle)
        resonators[1, column] += length
        resonators[6, column] = fade * resonators[6, column] + 1
        scale = f(1.5) * (resonators[6, column] + f(1)) ** f(-0.7)
        for row, accent in enumerate((1.0, weight, change)):
            real = resonators[row, column] * cosine - resonators[3 + row, column] * sine
            across = resonators[row, column] * sine + resonators[3 + row, column] * cosine
            bank[row * _COLUMNS + column] = scale * real
            bank[(3 + row) * _COLUMNS + column] = scale * across
            bank[(6 + row) * _COLUMNS + column] = scale * np.sqrt(real * real + across * across)
            resonators[row, column], resonators[3 + row, column] = real + accent, across


@kernel
def _stroke(told: Vector, pitches: bytes, top: int, bass: int) -> Vector:
    """An attack's three amounts and its manner, and then its pitch classes and outer notes."""
    outer = zeros(24)
    outer[top % 24] = outer[bass % 24] = 0.8
    return joined(told, joined(_chroma(pitches), outer))


@kernel
def _compare(earlier: Matrix, onsets: Doubles, index: int, onset: float, stroke: Vector) -> Matrix:
    """Spread the earlier attacks over the periods, by how long ago they were; then add this one."""
    unlike, alike = zeros(MEMORY_ATTACKS), zeros(MEMORY_ATTACKS)
    for row in range(3, 3 + _MANNER):
        for slot in range(MEMORY_ATTACKS):
            unlike[slot] += (earlier[row, slot] - stroke[row]) ** 2
    for row in range(3 + _MANNER, len(stroke)):
        if stroke[row]:
            add_to(alike, earlier[row], stroke[row] / 2.2)
    spread = np.zeros((6, _COLUMNS), np.float32)
    for slot in range(MEMORY_ATTACKS):
        periods = (onset - onsets[slot]) / PERIODS[0]
        if not 0.5 < periods < 2 * PERIODS[-1] / PERIODS[0]:
            continue
        place = math.log2(periods) * PERIODS_PER_OCTAVE
        weight, same_manner = earlier[0, slot], np.float32(2) * np.exp(-unlike[slot])
        same_sound = alike[slot] * alike[slot]
        amounts = (weight, earlier[1, slot], earlier[2, slot], weight, same_sound, same_manner)
        for column in range(max(math.floor(place), 0), min(math.floor(place) + 2, _COLUMNS)):
            for row in range(len(amounts)):
                spread[row, column] += amounts[row] * (1 - abs(place - column))
    onsets[index % MEMORY_ATTACKS] = onset
    for row in range(len(stroke)):
        earlier[row, index % MEMORY_ATTACKS] = stroke[row]
    return spread


@kernel
def _tell_comparison(
    features: Vector, spread: Matrix, usual: Matrix, keep: float, count: float
) -> None:
    f = np.float32
    for row in range(3):
        ago = features[BANK_START + (9 + row) * _COLUMNS :]
        usually = features[BANK_START + (12 + row) * _COLUMNS :]
        for column in range(_COLUMNS):
            usual[row, column] = f(keep) * usual[row, column] + spread[3 + row, column]
            ago[column] = min(spread[row, column], f(4)) / f(2)
            usually[column] = np.sqrt(usual[row, column] * f(2 / (count + 1)))
