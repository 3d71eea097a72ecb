"""The metre network. `study.training.metre` has the same shape in PyTorch.

It steps once for each attack. The first LSTM layer guesses the tempo. The bank of features is then
read at simple ratios of that tempo, so the second layer hears the rhythm in beats. Its state
answers two questions: how long is the beat, and, given a length, where in the bar is this attack?
"""

import numpy as np

from ...compiled import Matrix, Vector, helper, kernel
from ...network import layers
from ...network.layers import (
    Layer,
    Weights,
    add_to,
    added,
    apply,
    dot,
    joined,
    relu,
    softmax,
    zeros,
)
from ..notes import TICKS_PER_BEAT
from .features import BANK_ROWS, BANK_START, PERIODS, PERIODS_PER_OCTAVE

SHIPPED = layers.DATA / "metre.npz"

TEMPI_PER_OCTAVE = 24
BEAT_SECONDS = 0.25 * 2 ** (np.arange(64) / TEMPI_PER_OCTAVE)
"""The tempi that it chooses from."""
METRES = (2, 3, 4)
PLACES = [(beats, tick) for beats in METRES for tick in range(beats * TICKS_PER_BEAT)]
"""The places that it chooses from: the beats to the bar, and the ticks since the bar line."""
RATIOS = (1 / 4, 1 / 3, 1 / 2, 2 / 3, 1, 3 / 2, 2, 3, 4, 6, 8)

_APART = np.log2(np.multiply.outer(BEAT_SECONDS, RATIOS)[..., None] / PERIODS) * PERIODS_PER_OCTAVE
READERS = np.maximum(1 - abs(_APART), 0).reshape(len(BEAT_SECONDS), -1).astype(np.float32)
"""For each tempo, the weights that read the bank at each ratio of it."""
NEGLIGIBLE_CHANCE = 1e-4

_TEMPI, _ROWS, _COLUMNS = len(BEAT_SECONDS), len(BANK_ROWS), len(PERIODS)
_Layers = tuple[Layer, Layer, Layer, Layer, Layer, Layer]


class MetreNetwork:
    def __init__(self, weights: Weights | None = None) -> None:
        weights = weights or layers.load(SHIPPED)
        names = ("embed", "lower", "guess", "join", "upper", "read")
        embed, lower, guess, join, upper, read = map(weights.layer, names)
        self._layers = embed, lower, guess, join, upper, read
        self._lower, self._upper = layers.lstm_memory(lower), layers.lstm_memory(upper)
        self._place, self._tempi = weights.layer("place"), weights["tempi"]
        self._placing = zeros(self._tempi.shape[1])

    def step(self, features: Vector) -> tuple[Vector, float]:
        """The probability of each tempo, and the log-odds that there is a pulse at all."""
        tempi, has_pulse, self._placing = _step(self._layers, self._lower, self._upper, features)
        return tempi, has_pulse

    def places(self, tempo: int) -> Vector:
        """The probability of each of the `PLACES` for the newest attack, at that tempo."""
        return _places(self._place, self._placing, self._tempi[tempo])


@kernel
def _step(
    network: _Layers, below: Matrix, above: Matrix, features: Vector
) -> tuple[Vector, float, Vector]:
    embed, lower, guess, join, upper, read = network
    first = layers.step_lstm(lower, below, relu(apply(embed, features)))
    in_beats = _in_beats(features[BANK_START:], softmax(apply(guess, first)))
    told = relu(apply(join, joined(joined(first, features[:BANK_START]), in_beats)))
    heard = apply(read, added(layers.step_lstm(upper, above, told), first))
    return softmax(heard[:_TEMPI]), float(heard[_TEMPI]), heard[_TEMPI + 1 :]


@helper
def _in_beats(bank: Vector, tempi: Vector) -> Vector:
    readers = zeros(READERS.shape[1])
    for tempo in range(_TEMPI):
        if tempi[tempo] > NEGLIGIBLE_CHANCE:
            add_to(readers, READERS[tempo], tempi[tempo])
    read = zeros(_ROWS * len(RATIOS))
    for row in range(_ROWS):
        for ratio in range(len(RATIOS)):
            columns = bank[row * _COLUMNS : (row + 1) * _COLUMNS]
            read[row * len(RATIOS) + ratio] = dot(columns, readers[ratio * _COLUMNS :])
    return read


@kernel
def _places(place: Layer, placing: Vector, tempo: Vector) -> Vector:
    return softmax(apply(place, relu(added(placing, tempo))))
