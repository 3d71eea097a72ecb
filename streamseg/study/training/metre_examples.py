"""What the metre network is shown during a piece, with the right answers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine.deciders import Decider, Hearing
from ...engine.segmenter import Segmenter
from ...files.piece import Piece
from ...music.metre.clock import MidiClock
from ...music.metre.network import BEAT_SECONDS, METRES, PLACES, TEMPI_PER_OCTAVE
from ...music.metre.pulse import Pulse
from ...music.notes import TICKS_PER_BEAT as TICKS
from ...music.notes import Attack

TICK_WEIGHTS = np.array([50, 0.1, 1, 6, 4, 0.1, 25, 0.1, 6, 8, 1, 0.1, 50])
"""How common each tick is, through to the next beat. A loose note is put on a common one."""
LOOSE_SECONDS = 0.022
USUAL_BEAT_SECONDS = (0.28, 1.25)
"""A piece with slower or faster beats is counted in halves or pairs of them."""
OTHER_LEVEL_SHARE = 0.3
"""Of attacks, those asked about at half or twice the tempo, which the pulse may have settled on."""

Floats = NDArray[np.float64]


class MetreExample(NamedTuple):
    """A row for each attack. An answer is -1 where it is not known."""

    features: NDArray[np.float16]
    weight: NDArray[np.float16]
    """An attack that the count must run on from for longer matters more."""
    has_pulse: NDArray[np.int8]
    tempo: NDArray[np.float32]
    """A place among `BEAT_SECONDS`, and so is `asked`, for which `tick` and `place` hold."""
    asked: NDArray[np.int8]
    tick: NDArray[np.int8]
    place: NDArray[np.int8]


class _Count(NamedTuple):
    """For each attack: the beats since its bar line, the beats to that bar, and their length."""

    beats: Floats
    metre: Floats
    seconds: Floats

    def in_halves(self) -> _Count:
        is_even = np.isin(self.metre, (2, 4))
        return _Count(2 * self.beats % 4, np.where(is_even, 4.0, 0.0), self.seconds / 2)

    def in_pairs(self) -> _Count:
        seconds = np.where(np.isin(self.metre, (4, 6, 8)), 2 * self.seconds, np.nan)
        return _Count(self.beats / 2, self.metre / 2, seconds)


def observe(piece: Piece, seed: int) -> list[MetreExample]:
    """One example for each spell of playing."""
    spells: list[tuple[list[float], list[Any]]] = []

    class Noting(Pulse):
        def update(self, attack: Attack, now: float) -> None:
            spells[-1][0].append(attack.onset)
            spells[-1][1].append(self._features.update(attack, now))

    def decider(hearing: Hearing) -> Decider:
        spells.append(([], []))
        hearing.performance.pulse = Noting(hearing.performance.attack.top, MidiClock())
        return Decider(hearing)

    list(Segmenter(decider=decider).play(piece.messages()))
    rng = np.random.default_rng(seed)
    return [_example(np.array(times), rows, piece, rng) for times, rows in spells if len(rows) > 4]


def with_beats(piece: Piece) -> list[float]:
    """A score's beats. Where it has only bar lines, its notes show how the bars divide."""
    if piece.beats or len(piece.downbeats) < 4:
        return piece.beats
    lines = np.array(piece.downbeats)
    bar = float(np.median(np.diff(lines)))
    onsets, lengths = np.array([note[:2] for note in piece.notes]).T
    twelfths = np.rint(12 * np.interp(onsets, lines, np.arange(len(lines)))).astype(int) % 12
    held = np.bincount(twelfths, lengths, 12)
    if held[4] + held[8] > 1.5 * held[6]:
        metre = 3
    elif bar > 1.6 and held[3] + held[9] > held[4] + held[10]:
        metre = 4
    else:
        metre = 2
    beats = []
    for start, length in zip(lines, np.diff(lines), strict=False):
        count = max(round(metre * length / bar), 1)
        beats += [start + length * beat / count for beat in range(count)]
    return [lines[0] - bar * beat / metre for beat in range(metre, 0, -1)] + beats + [lines[-1]]


def _count(onsets: Floats, piece: Piece) -> _Count:
    beats = np.array(piece.beats)
    if len(beats) < 4 or not piece.downbeats:
        return _Count(np.zeros_like(onsets), np.zeros_like(onsets), np.full_like(onsets, np.nan))
    numbers = np.arange(len(beats))
    position = np.interp(onsets, beats, numbers)
    seconds = (
        np.interp(position + 1.5, numbers, beats) - np.interp(position - 0.5, numbers, beats)
    ) / 2
    seconds[(position < 0.5) & (onsets > beats[0] - 0.1)] = beats[1] - beats[0]
    seconds[(onsets <= beats[0] - 0.1) | (position > len(beats) - 2.5)] = np.nan
    lines = np.unique(np.rint(np.interp(piece.downbeats, beats, numbers)))
    bar = np.searchsorted(lines, position + 0.1, "right")
    lengths = np.array([0, *np.diff(lines), 0])
    lengths[0] = lengths[1]
    starts = np.array([lines[0] - lengths[0], *lines])
    return _Count(position - starts[bar], lengths[bar], seconds)


def _ticks(count: _Count) -> NDArray[np.int64]:
    """Since the bar line."""
    whole, part = np.divmod(count.beats, 1)
    misses = (part[:, None] - np.arange(TICKS + 1) / TICKS) * np.nan_to_num(count.seconds)[:, None]
    tick = (np.log(TICK_WEIGHTS) - 0.5 * (misses / LOOSE_SECONDS) ** 2).argmax(1)
    return np.asarray(whole * TICKS + tick, np.int64)


def _tempo(seconds: Floats) -> Floats:
    tempo = np.log2(np.maximum(seconds, 0.01) / BEAT_SECONDS[0]) * TEMPI_PER_OCTAVE
    return np.where((tempo >= 0) & (tempo <= len(BEAT_SECONDS) - 1), tempo, -1.0)


def _example(
    onsets: Floats, rows: list[Any], piece: Piece, rng: np.random.Generator
) -> MetreExample:
    count = _count(onsets, piece)
    ticks = np.bincount(_ticks(count) % TICKS, minlength=TICKS)
    is_duple = ticks[6] >= ticks[8]
    known = count.seconds[np.isfinite(count.seconds)]
    usual = np.median(known) if len(known) else 0.5
    if usual > USUAL_BEAT_SECONDS[1] and is_duple and 3 not in count.metre:
        count = count.in_halves()
    elif usual < USUAL_BEAT_SECONDS[0] and np.median(count.metre) in (4, 6, 8):
        count = count.in_pairs()

    asked = count
    draw = rng.random(len(onsets)) / OTHER_LEVEL_SHARE
    for other, chosen in (
        (count.in_halves(), (draw < 0.5) & is_duple),
        (count.in_pairs(), draw < 1),
    ):
        chosen &= (_tempo(other.seconds) >= 0) & (asked.seconds == count.seconds)
        asked = _Count(*np.where(chosen, other, asked))
    tempo, since_line = _tempo(asked.seconds), _ticks(asked)
    place = np.full(len(onsets), -1)
    for metre in METRES:
        here = (asked.metre == metre) & (tempo >= 0)
        place[here] = PLACES.index((metre, 0)) + since_line[here] % (metre * TICKS)
    blurred = np.rint(tempo + rng.normal(0, 0.8, len(onsets))).clip(0, len(BEAT_SECONDS) - 1)
    return MetreExample(
        features=np.array(rows, np.float16),
        weight=np.sqrt(np.diff(onsets, append=onsets[-1] + 0.3).clip(0, 2) / 0.3).astype("e"),
        has_pulse=np.full(len(onsets), piece.timing != "free", np.int8),
        tempo=_tempo(count.seconds).astype(np.float32),
        asked=blurred.astype(np.int8),
        tick=np.where(tempo >= 0, since_line % TICKS, -1).astype(np.int8),
        place=place.astype(np.int8),
    )
