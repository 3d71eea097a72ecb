"""Fitting the metre network: `music.metre.network` in PyTorch, and its loss."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...music.metre.features import BANK_ROWS, BANK_START, FEATURES
from ...music.metre.network import BEAT_SECONDS, PLACES, RATIOS, READERS
from ...music.notes import TICKS_PER_BEAT
from ...work import Progress
from .descent import Loss, Span, answer, descend, in_batches, rows_of
from .metre_examples import MetreExample
from .torch_layers import at_working_precision, drop_units

STATE, PLACING = 128, 96
TEMPI = len(BEAT_SECONDS)
LEARNING_RATE, DROPOUT = 5e-3, 0.05
TEMPO_BLUR = 0.7
"""The spread of the right answer over neighbouring tempi."""
LONGEST_ATTACKS = 384
BATCHES_SORTED_TOGETHER = 12


class MetreAnswers(NamedTuple):
    """Scores for each attack. `guess` is the first layer's idea of the tempo."""

    guess: Tensor
    tempo: Tensor
    has_pulse: Tensor
    place: Tensor


class TorchMetreNetwork(nn.Module):
    readers: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(FEATURES, STATE)
        self.lower = nn.LSTM(STATE, STATE, batch_first=True)
        self.guess = nn.Linear(STATE, TEMPI)
        self.join = nn.Linear(STATE + BANK_START + len(BANK_ROWS) * len(RATIOS), STATE)
        self.upper = nn.LSTM(STATE, STATE, batch_first=True)
        self.read = nn.Linear(STATE, TEMPI + 1 + PLACING)
        self.tempi = nn.Parameter(torch.zeros(TEMPI, PLACING))
        self.place = nn.Linear(PLACING, len(PLACES))
        self.register_buffer("readers", torch.from_numpy(READERS))

    def forward(self, features: Tensor, asked: Tensor) -> MetreAnswers:
        features = at_working_precision(features)
        lower, _ = self.lower(drop_units(self.embed(features).relu(), DROPOUT, self.training))
        guess = self.guess(lower)
        readers = torch.unflatten(guess.detach().softmax(-1) @ self.readers, -1, (len(RATIOS), -1))
        bank = torch.unflatten(features[..., BANK_START:], -1, (len(BANK_ROWS), -1))
        in_beats = (bank @ readers.mT).flatten(2)
        joined = self.join(torch.cat([lower, features[..., :BANK_START], in_beats], -1)).relu()
        upper, _ = self.upper(drop_units(joined, DROPOUT, self.training))
        tempo, has_pulse, placing = self.read(upper + lower).split([TEMPI, 1, PLACING], -1)
        place = self.place((placing + functional.embedding(asked, self.tempi)).relu())
        return MetreAnswers(guess, tempo, has_pulse[..., 0], place)


def loss(answers: MetreAnswers, rows: dict[str, Tensor]) -> Tensor:
    tempi = torch.arange(TEMPI, device=answers.tempo.device)
    right = (-0.5 * ((rows["tempo"][..., None] - tempi) / TEMPO_BLUR) ** 2).softmax(-1)
    scores = 0.5 * answers.guess.log_softmax(-1) + answers.tempo.log_softmax(-1)
    tempo = -(right * scores).sum(-1) * (rows["tempo"] >= 0)

    def cost(log_chances: Tensor, answer: Tensor) -> Tensor:
        return -log_chances.gather(-1, answer.clamp(0)[..., None])[..., 0] * (answer >= 0)

    places = answers.place.log_softmax(-1)
    ticks = torch.unflatten(places, -1, (-1, TICKS_PER_BEAT)).logsumexp(-2)
    has_pulse = functional.binary_cross_entropy_with_logits(
        answers.has_pulse, rows["has_pulse"].float(), reduction="none"
    )
    total = 0.5 * tempo + cost(places, rows["place"]) + 0.5 * cost(ticks, rows["tick"]) + has_pulse
    weight = rows["weight"] * rows["present"]
    return (total * weight).sum() / weight.sum()


def train(
    examples: Sequence[MetreExample],
    out: Path,
    steps: int,
    batch: int,
    seed: int,
    progress: Progress,
) -> None:
    tables = [example._asdict() for example in examples]
    lengths = [len(example.features) for example in examples]
    spans = [
        (number, start, min(start + LONGEST_ATTACKS, length))
        for number, length in enumerate(lengths)
        for start in range(0, max(length - LONGEST_ATTACKS // 2, 1), LONGEST_ATTACKS)
    ]
    drawn = 1 + BATCHES_SORTED_TOGETHER * batch * len(spans) // sum(lengths)

    def batch_loss(network: TorchMetreNetwork, together: list[Span]) -> Tensor:
        rows = rows_of(tables, together)
        return loss(MetreAnswers(*answer(network, rows["features"], rows["asked"])), rows)

    def losses(network: TorchMetreNetwork, rng: Random) -> Iterator[Loss]:
        while True:
            for together in in_batches(rng.choices(spans, k=drawn), batch, rng):
                yield partial(batch_loss, network, together)

    descend(TorchMetreNetwork, losses, out, steps, seed, progress, learning_rate=LEARNING_RATE)
