"""What the listener is told. Training and playing both get their numbers from here.

Nearly every feature is relative to this player's pace, register, loudness or recent harmony, and is
about -2 to 2. Changing one means training again.
"""

import math
from bisect import bisect
from collections import deque
from itertools import accumulate
from math import log, log1p

from ..compiled import Integers, Vector
from ..music.notes import TICKS_PER_BEAT, Attack, Note
from ..music.performance import Performance
from ..network.layers import clipped, zeros
from .echo import NO_CHORD, STEP_EDGES, STEPS, Echo
from .groove import Groove
from .harmony import Harmony
from .lags import LAGS_BEATS, Lags

MOMENT_FEATURES = (
    "gap", "gap_vs_pace", "gap_vs_last", "gap_vs_beat", "gap_vs_longest", "gap_vs_recent",
    "gap_vs_echo", "silence", "silence_vs_pace", "top_rest", "bass_rest", "rest_vs_usual",
    "top_length", "tune_gap", "tune_gap_vs_longest", "tune_rest", "tune_held", "pedal_down",
    "pedal_lifted", "keys_down",
    "near_beat", "near_bar_line", "past_bar_line", "bar_cosine", "bar_sine",
    "is_note", "rise", "leap", "above_tune", "above_bass", "same_pitch", "loud", "louder",
    "in_key", "as_first_note",
)  # fmt: skip
POINTERS = len(LAGS_BEATS) + 2
"""Earlier attacks worth comparing with: one for each lag, and the two echoes."""
MEMORY_ATTACKS, MEMORY_TUNE_NOTES = 768, 384
LONGEST_GAP_SECONDS = 24.0

_NO_NOTE = [0.0] * (len(MOMENT_FEATURES) - MOMENT_FEATURES.index("is_note"))
_BASS_MOVES = ((0,), (5,), (7,), (1, 2), (10, 11))
_BASS_MOVE_FEATURES = [[float(move in moves) for moves in _BASS_MOVES] for move in range(12)]
_TOP_REST = MOMENT_FEATURES.index("top_rest")
WIDTHS = {
    "moment": len(MOMENT_FEATURES),
    "texture": 15 + len(_BASS_MOVES),
    "metre": 17,
    "harmony": Harmony.FEATURES,
    "echo": Echo.FEATURES,
    "tune": STEPS + 2,
    "echo of the tune": Echo.FEATURES,
    "lags": Lags.FEATURES,
    "groove": Groove.FEATURES,
}
ATTACK_FEATURES = sum(WIDTHS.values())
_ENDS = dict(zip(WIDTHS, accumulate(WIDTHS.values()), strict=True))


def _octaves(semitones: float) -> float:
    return clipped(semitones / 12)


class Features:
    def __init__(self, performance: Performance) -> None:
        self._performance = performance
        first = self._last = performance.attack
        self._first_pitch = self._tune_pitch = first.top.pitch
        self._velocity = self._slow_velocity = float(first.top.velocity)
        self._bass = float(first.bass.pitch)
        self._longest = self._tune_longest = self._slow_pace = 0.5
        self._recent_gaps = deque([0.5], maxlen=4)
        self._usual_rest = 0.1
        self._harmony, self._groove, self._lags = Harmony(), Groove(), Lags()
        self._echo, self._tune_echo = Echo(MEMORY_ATTACKS), Echo(MEMORY_TUNE_NOTES)
        self._tune_attacks = deque[int](maxlen=MEMORY_TUNE_NOTES)
        self._row = zeros(ATTACK_FEATURES)
        self._parts = {name: self._row[end - WIDTHS[name] : end] for name, end in _ENDS.items()}

    def opening(self) -> list[float]:
        """Stands for the moment of the very first note."""
        return [0.0] * len(MOMENT_FEATURES)

    def moment(self, now: float, note: Note | None) -> list[float]:
        """`MOMENT_FEATURES`: the gap since the last complete attack, and the note that ends it."""
        performance, last = self._performance, self._last
        keyboard, melody, pace = performance.keyboard, performance.melody, performance.pace
        tune = melody.note or last.top
        elapsed = now - last.onset
        gap = log(min(elapsed, LONGEST_GAP_SECONDS))
        silence = min(keyboard.silence(now), LONGEST_GAP_SECONDS)
        top_rest = max(now - last.top.release, 0.0)
        tune_gap = min(now - tune.onset, LONGEST_GAP_SECONDS)
        features = [
            gap + 0.7,
            gap - log(pace),
            gap - log(self._recent_gaps[-1]),
            gap - log(performance.pulse.beat_seconds),
            gap - log(self._longest),
            gap - log(max(self._recent_gaps)),
            self._echo.strength * (gap - self._echo.log_gap_after),
            log1p(silence / 0.05) / 2,
            log1p(2 * silence / pace),
            top_rest / elapsed,
            max(now - last.bass.release, 0.0) / elapsed,
            2 * (top_rest / elapsed - self._usual_rest),
            log(min(elapsed - top_rest, LONGEST_GAP_SECONDS) / pace + 0.1),
            log(tune_gap / melody.pace),
            log(tune_gap / self._tune_longest),
            log1p(2 * min(max(now - tune.release, 0.0), LONGEST_GAP_SECONDS) / melody.pace),
            float(tune.release == math.inf),
            float(keyboard.pedal_is_down(now)),
            float(keyboard.pedal_lifted_at > last.onset),
            min(len(keyboard.down), 6) / 3,
            *self._on_the_grid(elapsed),
        ]
        if note is None:
            return features + _NO_NOTE
        rise = _octaves(note.pitch - last.top.pitch)
        return [
            *features,
            1.0,
            rise,
            abs(rise),
            _octaves(note.pitch - melody.register),
            _octaves(note.pitch - last.bass.pitch),
            float(rise == 0),
            (note.velocity - self._velocity) / 25,
            (note.velocity - last.top.velocity) / 25,
            2 * self._harmony.key.item(note.pitch % 12),
            float((note.pitch - self._first_pitch) % 12 == 0),
        ]

    def _on_the_grid(self, elapsed: float) -> list[float]:
        """Where the count has run on to since the last attack."""
        pulse = self._performance.pulse
        beats = pulse.bar_phase * pulse.beats_per_bar + elapsed / pulse.beat_seconds
        bars = beats / pulse.beats_per_bar
        off_bar_line = (bars - max(round(bars), 1)) * pulse.beats_per_bar
        return [
            math.exp(-((math.remainder(beats, 1) / 0.15) ** 2)),
            2 * math.exp(-((off_bar_line / 0.25) ** 2)),
            float(bars > 1.05),
            math.cos(2 * math.pi * bars),
            math.sin(2 * math.pi * bars),
        ]

    def attack(self, attack: Attack, opening: list[float]) -> tuple[Vector, Integers]:
        """A complete attack's features, and how many attacks back each of `POINTERS` is."""
        performance, parts, echo = self._performance, self._parts, self._echo
        self._row.fill(0)
        self._row[: _ENDS["metre"]] = opening + self._texture(attack) + self._metre()
        self._harmony.update(attack, performance.keyboard.down, parts["harmony"])
        step = bisect(STEP_EDGES, attack.top.pitch - self._last.top.pitch)
        sound = (attack.top.pitch, step, attack.gap, self._harmony.chroma)
        echo.update(sound, attack.onset, performance.pace, parts["echo"])
        pointers = self._lags.update(attack, echo.likeness, parts["lags"])
        pointers[-2], pointers[-1] = echo.lag, self._tune(attack)
        self._groove.update(attack, performance.pulse.bar_ticks, parts["groove"])
        self._remember(attack, opening)
        return self._row.copy(), pointers

    def _texture(self, attack: Attack) -> list[float]:
        performance, top, bass = self._performance, attack.top, attack.bass
        bass_move = (bass.pitch - self._last.bass.pitch) % 12
        return [
            log(min(len(attack.notes), 10)),
            performance.polyphony,
            float(attack.melody is not None),
            _octaves(top.pitch - bass.pitch),
            _octaves((top.pitch - 66) / 2),
            _octaves(top.pitch - performance.melody.register),
            _octaves(bass.pitch - self._bass),
            (attack.velocity - self._velocity) / 25,
            (self._velocity - self._slow_velocity) / 12,
            log(performance.pace) + 1,
            log(performance.melody.pace / performance.pace),
            2 * log(performance.pace / self._slow_pace),
            math.exp(-attack.index / 8),
            math.exp((performance.began - attack.onset) / 20),
            *_BASS_MOVE_FEATURES[bass_move],
            float(top.drum),
        ]

    def _metre(self) -> list[float]:
        pulse = self._performance.pulse
        tick, turn = pulse.position % TICKS_PER_BEAT, 2 * math.pi * pulse.bar_phase
        beat = (pulse.position - pulse.bar_start) // TICKS_PER_BEAT
        return [
            float(tick == 0),
            float(tick == 6),
            float(tick > 6),
            float(tick in (4, 8)),
            float(turn == 0),
            math.cos(turn),
            math.sin(turn),
            float(beat == 0),
            float(beat == pulse.beats_per_bar - 1),
            float(pulse.beats_per_bar == 2),
            float(pulse.beats_per_bar == 3),
            pulse.certainty,
            pulse.bar_certainty,
            2 * pulse.downbeat_chance,
            min(max(10 * pulse.surprise, -2), 2),
            log(pulse.beat_seconds) + 0.5,
            math.log1p(self._performance.attack.gap / pulse.beat_seconds),
        ]

    def _tune(self, attack: Attack) -> int:
        """Tell of its note of the tune, and give how many attacks back that note's echo is."""
        note, features = attack.melody, self._parts["tune"]
        if note is None:
            return 0
        step, key = bisect(STEP_EDGES, note.pitch - self._tune_pitch), self._harmony.key
        features[step] = 1.0
        features[-2] = 2 * key.item(note.pitch % 12)
        features[-1] = 2 * key.item((note.pitch + 7) % 12)
        sound, pace = (note.pitch, step, note.gap, NO_CHORD), self._performance.melody.pace
        self._tune_echo.update(sound, attack.onset, pace, self._parts["echo of the tune"])
        self._tune_pitch = note.pitch
        self._tune_longest = min(max(note.gap, 0.96 * self._tune_longest), LONGEST_GAP_SECONDS)
        self._tune_attacks.append(attack.index)
        back = attack.index - self._tune_attacks[-1 - self._tune_echo.lag]
        return back if back < MEMORY_ATTACKS else 0

    def _remember(self, attack: Attack, opening: list[float]) -> None:
        rate = 1 / (attack.index + 1)
        self._velocity += max(rate, 0.15) * (attack.top.velocity - self._velocity)
        self._slow_velocity += max(rate, 0.02) * (attack.top.velocity - self._slow_velocity)
        self._bass += max(rate, 0.1) * (attack.bass.pitch - self._bass)
        if attack.index:
            gap = min(attack.gap, LONGEST_GAP_SECONDS)
            self._recent_gaps.append(gap)
            self._longest = max(gap, 0.97 * self._longest) if attack.index > 1 else gap
            self._slow_pace *= math.pow(gap / self._slow_pace, max(1 / attack.index, 0.02))
            rest = opening[_TOP_REST]
            self._usual_rest += max(rate, 0.1) * (rest - self._usual_rest)
        self._last = attack
