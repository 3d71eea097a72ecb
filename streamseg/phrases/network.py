"""The listener's network. `study.training.torch_listener` has the same shape.

It listens at two levels, each with two LSTM layers. The first layer leaves a short memo at each
step, and the second reads the memos of the earlier steps that it is pointed to. One level steps
for each attack, and the other for each line of `bars`. The bar level hears the attack level's first
layer, and the attack level's second layer hears both strands of the bar level. Answers are
log-odds.
"""

from collections import deque
from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from ..compiled import Vector, kernel
from ..network import layers
from ..network.layers import Layer, Recurrent, Weights, added, apply, convolve, relu, zeros
from .bars import MEMORY_LINES, STRANDS, Told
from .features import MEMORY_ATTACKS

SHIPPED = layers.DATA / "listener.npz"
DILATIONS, BAR_DILATIONS = (8, 8, 4, 2, 1), (8, 4, 2, 2, 1)
REACH_ATTACKS, REACH_LINES = sum(DILATIONS), sum(BAR_DILATIONS)
"""How far hindsight sees on each side."""
RIVAL_ATTACKS = 8
"""Hindsight also answers for this many attacks after those that are judged."""
MEMO_DELAYS, BAR_MEMO_DELAYS = (0, 3, 8), (0, 2, 6)
JUST_SECONDS, LATELY_SECONDS = 0.42, 2.4
FORECAST_BEATS = 33


class Starts(NamedTuple):
    """The log-odds that a phrase starts at one place, and that a section does."""

    phrase: float
    section: float


class Heard(NamedTuple):
    """What it makes of a complete attack."""

    phrase: float
    section: float
    phrase_just: float
    """That a phrase started with it, or within `JUST_SECONDS` before it."""
    section_lately: float
    """That a section did, within `LATELY_SECONDS`."""
    ending: float
    """That the phrase is about to end."""
    forecast: Vector
    """Scores for the next phrase starting 0, 1, 2... beats after this one. The last means later."""


ANSWERS = len(Heard._fields) - 1


class Listener(Protocol):
    def ask(self, moment: list[float]) -> Starts:
        """About the next attack, given the gap so far and perhaps that attack's first note."""

    def step(self, attack: Told, lines: Sequence[Told]) -> Heard:
        """Take a complete attack, and the lines that it is the first to reach."""

    def look_back(
        self, first: int, before: int, grouped: Collection[int], *, ended: bool
    ) -> list[Starts]:
        """For the attacks from index `first` to just past `before`, where the next call will start.

        `grouped` is where Grouper starts phrases before that; `ended`, whether the player stopped.
        """


class Network:
    def __init__(self, weights: Weights | None = None) -> None:
        self._weights = weights = weights or layers.load(SHIPPED)
        self._attacks = Recurrent(weights, "", MEMORY_ATTACKS, MEMO_DELAYS)
        self._bars = Recurrent(weights, "bars_", MEMORY_LINES, BAR_MEMO_DELAYS, STRANDS)
        moment, hidden, out = map(weights.layer, ("moment", "ask_hidden", "ask_out"))
        self._asking_layers = moment, hidden, out
        self._asking = zeros(len(weights["moment"]))
        self._told = len(weights["bars_read"]) - len(weights["bars_look0"])
        self._context = zeros(STRANDS * self._told)
        """What each strand last told the attack level, the newest first."""
        self._states, self._line_states = deque[Vector](), deque[Vector]()
        self._line_numbers = deque[int]()

    def ask(self, moment: list[float]) -> Starts:
        return Starts(*_ask(self._asking_layers, self._asking, np.array(moment, np.float32)))

    def step(self, attack: Told, lines: Sequence[Told]) -> Heard:
        lower, told = self._attacks.step_lower(attack[0]), self._told
        for features, pointers in lines:
            heard = self._bars.step(np.concatenate([features, lower]), pointers)
            self._context = np.concatenate([np.tanh(heard[:told]), self._context[:-told]])
            self._line_states.append(heard[told:])
        heard = self._attacks.step_upper(attack[1], self._context)
        asking = ANSWERS + FORECAST_BEATS + 1
        looking = asking + len(self._asking)
        self._asking = heard[asking:looking]
        self._states.append(heard[looking:])
        self._line_numbers.append(self._bars.steps - 1)
        phrase, section, phrase_just, section_lately, ending = heard[:ANSWERS].tolist()
        return Heard(phrase, section, phrase_just, section_lately, ending, heard[ANSWERS:asking])

    def look_back(
        self, first: int, before: int, grouped: Collection[int], *, ended: bool
    ) -> list[Starts]:
        weights = self._weights
        oldest = self._attacks.steps - len(self._states)
        oldest_line = self._bars.steps - len(self._line_states)
        wanted = range(first - oldest, before + RIVAL_ATTACKS - oldest)
        rows = wanted.stop + REACH_ATTACKS
        numbers = np.array(list(islice(self._line_numbers, rows))) - oldest_line
        lines = np.array(self._line_states)
        convolve(weights, "bars_", BAR_DILATIONS, lines, range(numbers[0], numbers[-1] + 1))
        states = np.array(list(islice(self._states, rows))) + lines[numbers]
        if ended and len(states) == len(self._states):
            states[-1] += weights["ended"]
        convolve(weights, "", DILATIONS, states, wanted)
        for index in grouped:
            states[index - oldest] += weights["grouped"]
        answers = layers.apply_to_rows(
            weights.layer("look_out"), states[wanted.start : wanted.stop], True
        )
        for _ in range(before - REACH_ATTACKS - oldest):
            self._states.popleft()
            self._line_numbers.popleft()
        for _ in range(self._line_numbers[0] - REACH_LINES - oldest_line):
            self._line_states.popleft()
        return list(map(Starts._make, answers.tolist()))


@kernel
def _ask(network: tuple[Layer, Layer, Layer], heard: Vector, moment: Vector) -> tuple[float, float]:
    first, hidden, out = network
    answers = apply(out, relu(apply(hidden, relu(added(heard, apply(first, moment))))))
    return float(answers[0]), float(answers[1])
