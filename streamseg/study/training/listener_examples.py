"""What the listener is shown during a piece, with the right answers.

The piece goes through the real engine, with a notebook in the place of the network.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine.deciders import Hearing
from ...engine.deciders.listening import Listening
from ...engine.segmenter import Segmenter
from ...files.piece import Piece
from ...music.metre import network as metre
from ...music.notes import TICKS_PER_BEAT, Attack
from ...network.layers import Weights, load
from ...phrases.bars import Told
from ...phrases.features import MOMENT_FEATURES
from ...phrases.network import FORECAST_BEATS, JUST_SECONDS, LATELY_SECONDS, Heard, Starts
from ..synthesis.arranging import EXERCISE

SOON_SECONDS = 1.5
"""A phrase end is coming when its last attack is this near."""
SECOND_OPINION = 0.35
"""The weight of another annotator's marks."""
NEVER = -99.0
LOST_SHARES = (0.0, 0.1, 0.2)
"""Of the units of the metre network's inputs."""
DULLED_METRES = 60

Columns = dict[str, NDArray[Any]]
Floats = NDArray[np.float64]


class Example(NamedTuple):
    """Three tables. In each, `right` has a column for each answer, and -1 where none is known.

    The first two answers are that a phrase starts and that a section does. An attack has all those
    of `Heard`, and a question's are those of the attack that follows it. A line's third answer is
    that it is truly a bar line.
    """

    attacks: Columns
    bars: Columns
    questions: Columns


class _Notebook:
    def __init__(self) -> None:
        self.attacks: list[Attack] = []
        self.told: list[Told] = []
        self.bars: list[Told] = []
        self.reached_by: list[int] = []
        self.bar_of: list[int] = []
        self.moments: list[list[float]] = []
        self.asked_after: list[int] = []
        self.grouped: list[int] = []

    def ask(self, moment: list[float]) -> Starts:
        self.moments.append(moment)
        self.asked_after.append(len(self.told) - 1)
        return Starts(NEVER, NEVER)

    def step(self, attack: Told, lines: Sequence[Told]) -> Heard:
        self.bars += lines
        self.reached_by += [len(self.told)] * len(lines)
        self.told.append(attack)
        self.bar_of.append(len(self.bars) - 1)
        return Heard(NEVER, NEVER, NEVER, NEVER, NEVER, np.zeros(FORECAST_BEATS + 1, np.float32))

    def look_back(
        self, first: int, before: int, grouped: Collection[int], *, ended: bool
    ) -> list[Starts]:
        self.grouped += grouped
        return [Starts(NEVER, NEVER)] * (before - first)


def observe(piece: Piece, seed: int | None = None) -> list[Example]:
    """One example for each spell of playing. With a seed, the metre network may be dulled."""
    notebooks: list[_Notebook] = []

    class Noting(Listening):
        def __init__(self, hearing: Hearing) -> None:
            notebooks.append(_Notebook())
            super().__init__(hearing, notebooks[-1])
            if seed is not None:
                self.performance.pulse.network = metre.MetreNetwork(_dulled(seed % DULLED_METRES))
            self._sections.due = math.inf  # labelling sections takes time, and teaches nothing

        def attack(self, attack: Attack, now: float) -> None:
            notebooks[-1].attacks.append(attack)
            super().attack(attack, now)

    list(Segmenter(decider=Noting).play(piece.messages()))
    return [_example(notebook, piece) for notebook in notebooks if len(notebook.attacks) > 4]


@cache
def _dulled(seed: int) -> Weights:
    """The metre network knows its own music too well, so it is made to err as on new music."""
    rng = np.random.default_rng(seed)
    weights, share = Weights(load(metre.SHIPPED)), LOST_SHARES[seed % len(LOST_SHARES)]
    for name in ("embed", "join"):
        kept = (rng.random(len(weights[name])) >= share) / np.float32(1 - share)
        weights[name] = weights[name] * kept[:, None].astype(np.float32)
        weights[f"{name}_bias"] = weights[f"{name}_bias"] * kept.astype(np.float32)
    return weights


def steps(example: Example) -> Iterator[tuple[Told, list[Told]]]:
    """What the network was told at each step, to tell it again."""

    def told(table: Columns) -> list[Told]:
        features, pointers = table["features"], table["pointers"]
        return list(zip(features.astype(np.float32), pointers.astype(np.int64), strict=True))

    lines, ends = told(example.bars), (example.attacks["bar"] + 1).tolist()
    for attack, first, end in zip(told(example.attacks), [0, *ends], ends, strict=False):
        yield attack, lines[first:end]


def marked_attacks(attacks: list[Attack], marks: list[float]) -> NDArray[np.bool_]:
    """Which attacks hold the first note at or after a mark. The very first never counts."""
    last_onsets = np.array([attack.notes[-1].onset for attack in attacks])
    marked = np.zeros(len(attacks) + 1, bool)
    marked[np.searchsorted(last_onsets, np.array(marks) - 0.002)] = True
    marked[0] = False
    return marked[:-1]


def _starts(attacks: list[Attack], piece: Piece, level: str, marks: list[float] | None) -> Floats:
    if marks is None:
        return np.full(len(attacks), -1.0)
    starts = marked_attacks(attacks, marks).astype(float)
    for name, other in piece.alt.items():
        if name.startswith(level):
            starts += SECOND_OPINION * (marked_attacks(attacks, other) - starts)
    return starts


def _most_within(answers: Floats, times: Floats, spans: Floats, ends: Floats) -> Floats:
    """For each span of time, the surest start within it; failing that, -1 if any is unknown."""
    most = np.zeros(len(spans))
    marked = np.flatnonzero(answers)
    for place in marked[np.argsort(answers[marked])]:
        first, last = (
            np.searchsorted(ends, times[place]),
            np.searchsorted(spans, times[place], "right"),
        )
        most[first:last] = answers[place]
    return most


def _forecasts(attacks: list[Attack], expected: NDArray[np.bool_]) -> NDArray[np.int8]:
    beats = np.array([attack.position for attack in attacks]) / TICKS_PER_BEAT
    starts = np.flatnonzero(expected)
    coming = np.searchsorted(starts, np.arange(len(attacks)), "right")
    ahead = np.append(np.floor(beats[starts] + 0.5), np.inf)[coming] - np.floor(beats)
    is_known = (coming < len(starts)) | (beats[-1] - beats > FORECAST_BEATS)
    return np.where(is_known, np.minimum(ahead, FORECAST_BEATS), -1).astype(np.int8)


def _line_answers(
    notebook: _Notebook, onsets: Floats, starts: list[Floats], downbeats: list[float]
) -> NDArray[np.float16]:
    """A mark belongs to the nearest line that has an attack."""
    firsts = np.flatnonzero(np.diff(notebook.bar_of, prepend=-1))
    times = onsets[firsts]
    between = np.concatenate([[-np.inf], (times[1:] + times[:-1]) / 2, [np.inf]])
    near = [_most_within(marks, onsets, between[:-1], between[1:]) for marks in starts]
    is_bar_line = np.diff(np.searchsorted(downbeats, between)) > 0
    answers = np.full((len(notebook.bars), len(starts) + 1), -1, np.float16)
    answers[np.take(notebook.bar_of, firsts)] = np.stack([*near, is_bar_line], 1)
    if not downbeats:
        answers[:, -1] = -1
    return answers


def _example(notebook: _Notebook, piece: Piece) -> Example:
    attacks = notebook.attacks
    onsets = np.array([attack.onset for attack in attacks])
    is_phrased = bool(piece.phrases) or piece.id == EXERCISE
    phrases = _starts(attacks, piece, "phrases", piece.phrases if is_phrased else None)
    sections = _starts(attacks, piece, "sections", piece.sections)
    expected = marked_attacks(attacks, sorted(piece.phrases + piece.optional))
    phrases[expected & (phrases < 0.5)] = -1
    last_attacks = np.append(phrases[1:], float(bool(piece.phrases)) if is_phrased else -1)
    right = [
        phrases,
        sections,
        _most_within(phrases, onsets, onsets - JUST_SECONDS, onsets),
        _most_within(sections, onsets, onsets - LATELY_SECONDS, onsets),
        _most_within(last_attacks, onsets, onsets, onsets + SOON_SECONDS),
    ]
    tops = [attack.top.pitch for attack in attacks]
    # The gap after the last attack is left out: a piece's end is not a phrase's.
    after = np.array([index for index in notebook.asked_after if index < len(attacks) - 1], int)
    moments = np.array(notebook.moments[: len(after)], np.float16)
    return Example(
        attacks={
            **_told(notebook.told),
            "bar": np.array(notebook.bar_of, np.int32),
            "grouped": np.isin(np.arange(len(attacks)), notebook.grouped).astype(np.float16),
            "right": np.stack(right, 1).astype(np.float16),
            "forecast": _forecasts(attacks, expected)
            if is_phrased
            else np.full(len(tops), -1, "b"),
            "next_step": (np.diff(tops, append=tops[-1]).clip(-12, 12) + 12).astype(np.int8),
        },
        bars={
            **_told(notebook.bars),
            "attack": np.array(notebook.reached_by, np.int32),
            "right": _line_answers(notebook, onsets, [phrases, sections], piece.downbeats),
        },
        questions={
            "moment": moments.reshape(-1, len(MOMENT_FEATURES)),
            "after": after.astype(np.int32),
            "right": np.stack([phrases[after + 1], sections[after + 1]], 1).astype(np.float16),
        },
    )


def _told(steps: list[Told]) -> Columns:
    return {
        "features": np.array([features for features, _ in steps], np.float16),
        "pointers": np.array([pointers for _, pointers in steps], np.int16),
    }
