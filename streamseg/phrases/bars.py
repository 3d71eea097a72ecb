"""What the listener is told at each line. Changing a feature means training again.

A bar has two lines: its own, and one in its middle, or before its last beat if it has three. The
listener takes each for a bar line, in two strands that have the lines in turn. So when the count is
half a bar out, or a short bar moves it, one strand is still counting the right bars.
"""

import math
from bisect import bisect

import numpy as np

from ..compiled import Integers, Matrix, Vector, helper, kernel
from ..music.key import best_key
from ..music.notes import TICKS_PER_BEAT, Attack
from ..music.performance import Performance
from ..network.layers import add_to, clipped, joined, zeros
from . import likeness
from .echo import STEP_EDGES
from .likeness import LIKENESSES, MANNER, MANNER_ROW, MATCHES, MEMORY_BARS, MEMORY_BEATS, past

STRANDS = 2
MEMORY_LINES = STRANDS * MEMORY_BARS
NEAR_BARS = 16
FIXED_LAGS = (2, 4, 8, 16)
POINTERS = len(FIXED_LAGS) + MATCHES + 1
"""Earlier lines worth recalling: at the fixed lags, at the best matches, and the last."""
WIDTHS = {
    "near lags": NEAR_BARS * LIKENESSES,
    "best of each": LIKENESSES,
    "matches": MATCHES * (LIKENESSES + 6),
    "chords in the key": 4 * 12 + 1,
    "manner": 5 * len(MANNER),
    "count": 19,
}
FEATURES = sum(WIDTHS.values())

Told = tuple[Vector, Integers]
"""Features, and how many steps back each pointer reaches (0 for none)."""


class Bars:
    def __init__(self, performance: Performance) -> None:
        self.lines = 0
        """How many it has told of."""
        self._performance = performance
        self._beats = likeness.new_table()
        self._line_of_beat = np.zeros(MEMORY_BEATS, np.int64)
        self._heard, self._chord = zeros(likeness.BEAT_ROWS), zeros(12)
        self._beat = self._first_beat = self._line = 0
        self._tune_pitch = performance.attack.top.pitch

    def update(self, attack: Attack) -> list[Told]:
        """Take a complete attack, and tell of the line that it is the first to reach, if any.

        If that is the wrong strand's turn, the line before it is told of first.
        """
        pulse = self._performance.pulse
        metre, middle = pulse.beats_per_bar, (pulse.beats_per_bar + 1) // 2
        beat, bar_line = attack.position // TICKS_PER_BEAT, pulse.bar_start // TICKS_PER_BEAT
        line, before = bar_line, bar_line + middle - metre
        if beat >= bar_line + middle:
            line, before = bar_line + middle, bar_line
        if not self.lines:
            self._beat = self._first_beat = beat
            self._line = before
        self._add(attack, beat)
        if line <= self._line:
            return []
        likeness.store(self._beats, beat, self._heard)
        told = []
        if round(STRANDS * (line - self._line) / metre) % STRANDS == 0 and before > self._line:
            told.append(self._tell(attack, before, is_struck=False))
        return [*told, self._tell(attack, line, is_struck=True)]

    def _add(self, attack: Attack, beat: int) -> None:
        if beat > self._beat:
            likeness.store(self._beats, self._beat, self._heard)
            for passed in range(max(self._beat, beat - MEMORY_BEATS) + 1, beat + 1):
                if passed < beat:  # the harmony lasts through a beat with no attack
                    likeness.store(self._beats, passed, self._chord)
                self._line_of_beat[passed % MEMORY_BEATS] = self.lines
            self._beat = beat
            self._heard.fill(0)
        top, step = attack.top.pitch, -1
        if attack.melody:
            step, self._tune_pitch = bisect(STEP_EDGES, top - self._tune_pitch), top
        pitches = (attack.pitches, bytes(self._performance.keyboard.down), top, attack.bass.pitch)
        tick = attack.position % TICKS_PER_BEAT
        likeness.add_attack(self._heard, self._chord, pitches, tick, step, attack.velocity)

    def _tell(self, attack: Attack, line: int, *, is_struck: bool) -> Told:
        metre = self._performance.pulse.beats_per_bar
        self.lines += 1
        for beat in range(line, self._beat + 1):
            self._line_of_beat[beat % MEMORY_BEATS] = self.lines
        key = best_key(likeness.key_weights(self._beats, self._beat))
        count = np.array(self._count(attack, line, is_struck), np.float32)
        place, self._line = (self._first_beat, line, self._beat, metre), line
        return _describe(self._beats, self._line_of_beat, place, key, attack.bass.pitch, count)

    def _count(self, attack: Attack, line: int, is_struck: bool) -> list[float]:
        """The bars so far, both as counted and by the clock, which mends an early miscount."""
        pulse = self._performance.pulse
        metre, since_line = pulse.beats_per_bar, attack.position / TICKS_PER_BEAT - line
        counted = (line - self._first_beat) / metre
        timed = ((attack.onset - self._performance.began) / pulse.beat_seconds - since_line) / metre
        turns = []
        for bars, fading, periods in ((counted, 32, (2, 4, 8)), (timed, 12, (1, 4))):
            size = math.exp(-max(bars, 0) / fading)
            for period in periods:
                angle = 2 * math.pi * bars / period
                turns += [size * math.cos(angle), size * math.sin(angle)]
        is_bar_line = (line - pulse.bar_start // TICKS_PER_BEAT) % metre == 0
        return [
            *turns,
            math.exp(-max(counted, 0) / 4),
            min(math.log(STRANDS * (line - self._line) / metre), 2),
            float(is_struck),
            since_line / 2,
            math.log(metre * pulse.beat_seconds / 2),
            pulse.certainty,
            1.0 if is_bar_line else -1.0,
            2 * (1 - pulse.bar_certainty) * (-1 if is_bar_line else 1),
            2 * pulse.downbeat_chance,
        ]


@kernel
def _describe(
    beats: Matrix,
    line_of_beat: Integers,
    place: tuple[int, int, int, int],
    key: int,
    bass: int,
    count: Vector,
) -> Told:
    first_beat, line, beat, metre = place
    alike = likeness.likenesses(beats, beat, line, metre)
    matches = likeness.best_matches(alike, metre)
    pointers = np.ones(POINTERS, np.int64)
    for n in range(POINTERS - 1):
        lag = metre * FIXED_LAGS[n] if n < len(FIXED_LAGS) else matches[n - len(FIXED_LAGS)]
        earlier = line_of_beat[(line - lag) % MEMORY_BEATS]
        back = line_of_beat[line % MEMORY_BEATS] - earlier
        pointers[n] = back if earlier and back < MEMORY_LINES else 0
    features = _whole_bars(alike, metre)
    for lag in matches:
        was_line = (
            line_of_beat[(line - lag) % MEMORY_BEATS]
            != line_of_beat[(line - lag - 1) % MEMORY_BEATS]
        )
        features = joined(features, _match(alike, lag, metre, line - first_beat, was_line))
    features = joined(features, _in_key(beats, beat, line, metre, key, bass))
    return joined(features, joined(_manner_changes(beats, line, metre), count)), pointers


@helper
def _whole_bars(alike: Matrix, metre: int) -> Vector:
    """Each likeness at the near lags, and its best from four bars back."""
    features = zeros(LIKENESSES * (NEAR_BARS + 1))
    for row in range(LIKENESSES):
        best = np.float32(0)
        for bars in range(1, MEMORY_BARS + 1):
            if bars <= NEAR_BARS:
                features[row * (NEAR_BARS + 1) + bars] = alike[row, bars * metre - 1]
            if bars >= 4:
                best = max(best, alike[row, bars * metre - 1])
        features[row * (NEAR_BARS + 1)] = best
    return features


@helper
def _match(alike: Matrix, lag: int, metre: int, beats_heard: int, was_line: bool) -> Vector:
    features = zeros(LIKENESSES + 6)
    features[0] = math.log(lag / metre) - 2
    features[1] = lag % metre > 0
    features[2] = lag % (2 * metre) == 0
    features[3] = lag % (4 * metre) == 0
    features[4] = was_line
    features[5] = math.exp(-abs(beats_heard - lag) / metre)
    for row in range(LIKENESSES):
        features[6 + row] = alike[row, lag - 1]
    return features


@helper
def _in_key(beats: Matrix, beat: int, line: int, metre: int, key: int, bass: int) -> Vector:
    """The halves of the last bar, the new chord and its bass, from the relative major's tonic."""
    features, half = zeros(4 * 12 + 1), metre // 2
    tonic = key + 3 if key >= 12 else key
    for n, (last, length) in enumerate(
        ((line - 1 - half, metre - half), (line - 1, half), (beat, 1))
    ):
        chord = zeros(12)
        for degree in range(12):
            chord[degree] = past(beats, (tonic + degree) % 12, last, length).sum()
        add_to(features[12 * n :], chord, 1 / (float(chord.max()) + 1e-6))
    features[36 + (bass - tonic) % 12], features[48] = 1, key >= 12
    return features


@helper
def _manner(beats: Matrix, last: int, length: int, bars: int, metre: int) -> Vector:
    """Of the `length` beats that end with `last`, and the same beats in earlier bars."""
    manner, played = zeros(len(MANNER)), 0
    for bar in range(bars):
        for n in range(len(MANNER)):
            manner[n] += past(beats, MANNER_ROW + n, last - bar * metre, length).sum()
        if past(beats, MANNER_ROW, last - bar * metre, metre).sum() > 0:
            played += 1
    attacks = manner[0]
    for n in range(len(MANNER)):
        manner[n] = math.log1p(manner[n] / max(played, 1)) if n < 3 else manner[n] / max(attacks, 1)
    return manner


@helper
def _manner_changes(beats: Matrix, line: int, metre: int) -> Vector:
    """The last bar against the one before, and against the last four; those against sixteen; and
    the last half bar against the same half of the bar before, and of the four before.
    """
    last, half = line - 1, metre // 2
    newest, lately = _manner(beats, last, metre, 1, metre), _manner(beats, last, metre, 4, metre)
    newest_half = _manner(beats, last, half, 1, metre)
    pairs = (
        (newest, _manner(beats, last - metre, metre, 1, metre)),
        (newest, lately),
        (lately, _manner(beats, last, metre, 16, metre)),
        (newest_half, _manner(beats, last - metre, half, 1, metre)),
        (newest_half, _manner(beats, last - metre, half, 4, metre)),
    )
    changes = zeros(len(pairs) * len(MANNER))
    for pair, (new, old) in enumerate(pairs):
        for n in range(len(MANNER)):
            if n < 3 or (new[0] and old[0]):  # silence has no mean
                changes[pair * len(MANNER) + n] = clipped(float(new[n] - old[n]))
    return changes
