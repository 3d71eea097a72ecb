"""The parts of a small neural network.

Reading the weights is most of the work, so they are rounded to eight bits when they are loaded.
"""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..compiled import ByteMatrix, Integers, Matrix, Vector, helper, kernel

DATA = Path(__file__).parent.parent / "data"
LANES = 16
"""A processor works on up to this many numbers at once."""

Array = NDArray[np.float32]
Layer = tuple[ByteMatrix, Matrix]
"""The weights, with a row for each input; and a row of scales and a row of biases."""


class Weights(dict[str, Array]):
    def __init__(self, arrays: dict[str, Array]) -> None:
        super().__init__(arrays)
        self._layers: dict[str, Layer] = {}

    def layer(self, name: str) -> Layer:
        if name not in self._layers:
            weights, biases = self[name], self.get(f"{name}_bias")
            if biases is None:  # an LSTM's are its last column
                weights, biases = weights[:, :-1], weights[:, -1]
            scales = abs(weights).max(1) / np.float32(127) + np.float32(1e-20)
            rounded = np.zeros((weights.shape[1], -(-len(weights) // LANES) * LANES), np.int8)
            rounded[:, : len(weights)] = np.rint(weights.T / scales)
            self._layers[name] = rounded, np.array([scales, biases])
        return self._layers[name]


@cache
def load(path: Path) -> Weights:
    with np.load(path, allow_pickle=False) as stored:
        return Weights({name: array.astype(np.float32) for name, array in stored.items()})


def sigmoid(log_odds: float) -> float:
    """From log-odds to a probability."""
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


@helper
def clipped(value: float) -> float:
    """Keep a feature within the range that the networks were trained on."""
    if value > 2.5:
        return 2.5
    return value if value > -2.5 else -2.5


@helper
def zeros(length: int) -> Vector:
    return np.zeros(length, np.float32)


@helper
def add_to(total: Vector, values: Vector, weight: float) -> None:
    factor = np.float32(weight)
    for place in range(len(values)):
        total[place] += factor * values[place]


@helper
def dot(one: Vector, other: Vector) -> float:
    total = np.float32(0)
    for place in range(len(one)):
        total += one[place] * other[place]
    return float(total)


@helper
def joined(first: Vector, second: Vector) -> Vector:
    both = zeros(len(first) + len(second))
    add_to(both, first, 1.0)
    add_to(both[len(first) :], second, 1.0)
    return both


@helper
def added(one: Vector, other: Vector) -> Vector:
    total = one.copy()
    add_to(total, other, 1.0)
    return total


@helper
def relu(values: Vector) -> Vector:
    active = zeros(len(values))
    for place in range(len(values)):
        active[place] = max(values[place], np.float32(0))
    return active


@helper
def tanh(values: Vector) -> Vector:
    """By Lambert's continued fraction, which is within 0.0001 and needs no call for each value."""
    result, f = zeros(len(values)), np.float32
    for place in range(len(values)):
        x = min(max(values[place], f(-4.97)), f(4.97))
        square = x * x
        above = f(135135) + square * (f(17325) + square * (f(378) + square))
        below = f(135135) + square * (f(62370) + square * (f(3150) + square * f(28)))
        result[place] = x * above / below
    return result


@helper
def softmax(scores: Vector) -> Vector:
    most = scores[0]
    for score in scores:
        most = max(most, score)
    chances, total = zeros(len(scores)), np.float32(0)
    for place in range(len(scores)):
        chances[place] = np.exp(scores[place] - most)
        total += chances[place]
    for place in range(len(scores)):
        chances[place] /= total
    return chances


@helper
def apply(layer: Layer, inputs: Vector) -> Vector:
    """Inputs that are zero, as many are, cost nothing. The rest are taken four at a time."""
    weights, table = layer
    rows, values, count = np.zeros(len(inputs) + 4, np.uint32), zeros(len(inputs) + 4), 0
    for row in range(len(inputs)):
        rows[np.uint32(count)], values[np.uint32(count)] = row, inputs[row]
        count += inputs[row] != 0
    sums, f = zeros(weights.shape[1]), np.float32
    for first in range(0, count, 4):
        a, b, c, d = rows[first], rows[first + 1], rows[first + 2], rows[first + 3]
        p, q, r, s = values[first], values[first + 1], values[first + 2], values[first + 3]
        for n in range(len(sums)):
            near = p * f(weights[a, n]) + q * f(weights[b, n])
            sums[n] += near + r * f(weights[c, n]) + s * f(weights[d, n])
    for n in range(table.shape[1]):
        sums[n] = sums[n] * table[0, n] + table[1, n]
    return sums[: table.shape[1]]


def lstm_memory(layer: Layer) -> Matrix:
    """A row for the state and a row for the cell."""
    return np.zeros((2, layer[1].shape[1] // 4), np.float32)


@helper
def step_lstm(layer: Layer, memory: Matrix, inputs: Vector) -> Vector:
    """Gates are stored as input, forget, output (all halved, so tanh serves), then cell."""
    state: Vector = memory[0]
    cell, size = memory[1], memory.shape[1]
    gates = tanh(apply(layer, joined(inputs, state)))
    input_gate, forget_gate = gates[:size], gates[size : 2 * size]
    output_gate, candidate = gates[2 * size : 3 * size], gates[3 * size :]
    one, half = np.float32(1), np.float32(0.5)
    for n in range(size):
        cell[n] = half * ((one + forget_gate[n]) * cell[n] + (one + input_gate[n]) * candidate[n])
    squashed = tanh(cell)
    for n in range(size):
        state[n] = half * (one + output_gate[n]) * squashed[n]
    return state


@kernel
def apply_to_rows(layer: Layer, rows: Matrix, is_rectified: bool) -> Matrix:
    """If `is_rectified`, negative inputs count as zero."""
    results = np.zeros((len(rows), layer[1].shape[1]), np.float32)
    for n in range(len(rows)):
        add_to(results[n], apply(layer, relu(rows[n]) if is_rectified else rows[n]), 1.0)
    return results


def convolve(
    weights: Weights, prefix: str, dilations: Sequence[int], states: Matrix, wanted: range
) -> None:
    """In place: each row adds what it makes of itself and of the rows that far on either side.

    Only the `wanted` rows are right afterwards.
    """
    for place, apart in enumerate(dilations):
        reach = sum(dilations[place + 1 :])
        first, stop = max(wanted.start - reach, 0), min(wanted.stop + reach, len(states))
        _convolve_once(weights.layer(f"{prefix}look{place}"), states, apart, first, stop)


@kernel
def _convolve_once(layer: Layer, states: Matrix, apart: int, first: int, stop: int) -> None:
    width = states.shape[1]
    active = relu(states.reshape(states.size))
    for row in range(first, stop):
        taps = zeros(3 * width)
        for tap in range(3):
            other = row + (tap - 1) * apart
            if 0 <= other < len(states):
                add_to(taps[tap * width :], active[other * width : (other + 1) * width], 1.0)
        add_to(states[row], apply(layer, taps), 1.0)


class Recurrent:
    """Two LSTM layers. The first leaves a short memo on each step, and the second reads the memos
    of the earlier steps that it is pointed to.
    """

    def __init__(
        self, weights: Weights, prefix: str, memory: int, delays: Sequence[int], strands: int = 1
    ) -> None:
        """The parts of a step's memo are written `delays` steps later, as more becomes known.

        The `strands` take the steps in turn. Each has its own state, but they share the memos.
        """
        self.steps = 0
        embed, lower, memo, upper, read = (
            weights.layer(prefix + name) for name in ("embed", "lower", "memo", "upper", "read")
        )
        self._layers = embed, lower, memo, upper, read
        self._strands = [(lstm_memory(lower), lstm_memory(upper)) for _ in range(strands)]
        self._memos = np.zeros((memory, memo[1].shape[1]), np.float32)
        self._delays = np.array(delays, np.int64)

    def step(self, features: Vector, pointers: Integers) -> Vector:
        """Each pointer is a number of steps back, or 0 for none."""
        self.step_lower(features)
        return self.step_upper(pointers, zeros(0))

    def step_lower(self, features: Vector) -> Vector:
        """Give the first layer's state, which the next step overwrites."""
        embed, lower, memo, _, _ = self._layers
        memory = self._strands[self.steps % len(self._strands)][0]
        _step_lower(embed, lower, memo, memory, self._memos, self._delays, self.steps, features)
        state: Vector = memory[0]
        return state

    def step_upper(self, pointers: Integers, context: Vector) -> Vector:
        """`context` is anything more that the second layer is told."""
        _, _, _, upper, read = self._layers
        below, memory = self._strands[self.steps % len(self._strands)]
        heard = _step_upper(upper, read, below, memory, self._memos, self.steps, pointers, context)
        self.steps += 1
        return heard


@kernel
def _step_lower(
    embed: Layer,
    lower: Layer,
    noting: Layer,
    memory: Matrix,
    memos: Matrix,
    delays: Integers,
    step: int,
    features: Vector,
) -> None:
    memo = tanh(apply(noting, step_lstm(lower, memory, relu(apply(embed, features)))))
    for n in range(len(memo)):
        delay = delays[n * len(delays) // len(memo)]
        memos[step % len(memos), n] = 0
        memos[(step - delay) % len(memos), n] = memo[n]


@kernel
def _step_upper(
    upper: Layer,
    read: Layer,
    below: Matrix,
    memory: Matrix,
    memos: Matrix,
    step: int,
    pointers: Integers,
    context: Vector,
) -> Vector:
    width = memos.shape[1]
    recalled = zeros(len(pointers) * width)
    for n in range(len(pointers)):
        if 0 < pointers[n] <= step:
            add_to(recalled[n * width :], memos[(step - pointers[n]) % len(memos)], 1.0)
    state = step_lstm(upper, memory, joined(joined(below[0], recalled), context))
    return apply(read, added(state, below[0]))
