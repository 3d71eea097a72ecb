"""Fitting the listener's network: its batches and its loss."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...phrases.network import BAR_MEMO_DELAYS, MEMO_DELAYS
from ...work import Progress
from .descent import Loss, Span, answer, descend, in_batches, rows_of
from .listener_examples import Example
from .torch_listener import Answers, Batch, Rows, TorchNetwork

LONGEST_ATTACKS = 1280
BATCHES_SORTED_TOGETHER = 12
SHORT_FAVOUR, SHORT_ATTACKS = 0.35, 100
"""A tune has few attacks, so short examples are drawn more often, by this power of the length."""
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.2
CUT_SHORT_SHARE = 0.5
"""Hindsight must also work while the music goes on past its view."""
LEVEL_WEIGHTS = (1.0, 1.6)
"""Of phrases and of sections."""
LINE_WEIGHTS = (*LEVEL_WEIGHTS, 0.25)
"""The third is of whether a line is truly a bar line."""
HEARD_WEIGHTS = (*LEVEL_WEIGHTS, 0.4, 0.3, 0.1)


class Examples:
    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        self._attacks, self._bars, self._questions = zip(*examples, strict=True)

    def batch(self, spans: Sequence[Span]) -> Batch:
        """Each span is of an example's attacks, from its first."""
        bars, questions, ends = [], [], []
        for number, _, stop in spans:
            example = self._examples[number]
            bars.append((number, 0, int(example.attacks["bar"][stop - 1]) + 1))
            questions.append(
                (number, 0, int(np.searchsorted(example.questions["after"], stop - 1)))
            )
            ends.append(stop - 1 if stop == len(example.attacks["bar"]) else -1)
        attacks = rows_of(self._attacks, spans)
        present = attacks["present"]
        steps = torch.arange(present.shape[1], device=present.device)
        ended = steps == torch.tensor(ends).to(present.device, non_blocking=True)[:, None]
        return Batch(attacks, rows_of(self._bars, bars), rows_of(self._questions, questions), ended)


def _cost(log_odds: Tensor, rows: Rows, weights: Sequence[float], delay: int = 0) -> Tensor:
    """Against as many of the right answers as there are weights, from `delay` steps earlier."""
    right = functional.pad(rows["right"][..., : len(weights)], (0, 0, delay, -delay), value=-1)
    known = (right >= 0) * rows["present"][..., None]
    costs = functional.binary_cross_entropy_with_logits(
        log_odds[..., : len(weights)], right.clamp(0), known, reduction="none"
    ).sum((0, 1))
    return (costs * torch.tensor(weights).to(costs.device, non_blocking=True)).sum()


def _choice_cost(scores: Tensor, rows: Rows, name: str) -> Tensor:
    costs = functional.cross_entropy(scores.mT, rows[name], ignore_index=-1, reduction="none")
    return (costs * rows["present"]).sum()


def loss(answers: Answers, batch: Batch) -> Tensor:
    attacks, bars = batch.attacks, batch.bars
    total = (
        _cost(answers.heard, attacks, HEARD_WEIGHTS)
        + _cost(answers.hindsight, attacks, LEVEL_WEIGHTS)
        + 0.6 * _cost(answers.asked, batch.questions, LEVEL_WEIGHTS)
        + 0.4 * _cost(answers.bar_heard, bars, LINE_WEIGHTS)
        + 0.4 * _cost(answers.bar_hindsight, bars, LINE_WEIGHTS)
        + 0.07 * _choice_cost(answers.forecast, attacks, "forecast")
        + 0.03 * _choice_cost(answers.next_step, attacks, "next_step")
    )
    for part, (delay, bar_delay) in enumerate(zip(MEMO_DELAYS, BAR_MEMO_DELAYS, strict=True)):
        total = total + 0.15 * _cost(answers.memos[:, :, part], attacks, (1.0,), delay)
        total = total + 0.15 * _cost(answers.bar_memos[:, :, part], bars, LEVEL_WEIGHTS, bar_delay)
    return total / attacks["present"].sum()


def train(
    examples: Sequence[Example], out: Path, steps: int, batch: int, seed: int, progress: Progress
) -> TorchNetwork:
    table = Examples(examples)
    lengths = [min(len(example.attacks["bar"]), LONGEST_ATTACKS) for example in examples]
    weights = [max(length, SHORT_ATTACKS) ** -SHORT_FAVOUR for length in lengths]
    drawn = 1 + int(BATCHES_SORTED_TOGETHER * batch / np.average(lengths, weights=weights))

    def span(number: int, rng: Random) -> Span:
        length = lengths[number]
        if rng.random() < CUT_SHORT_SHARE:
            length -= rng.randint(0, min(length // 3, 48))
        return number, 0, length

    def batch_loss(network: TorchNetwork, spans: list[Span]) -> Tensor:
        rows = table.batch(spans)
        return loss(Answers(*answer(network, rows)), rows)

    def losses(network: TorchNetwork, rng: Random) -> Iterator[Loss]:
        while True:
            spans = [
                span(number, rng) for number in rng.choices(range(len(lengths)), weights, k=drawn)
            ]
            for together in in_batches(spans, batch, rng):
                yield partial(batch_loss, network, together)

    return descend(
        TorchNetwork,
        losses,
        out,
        steps,
        seed,
        progress,
        learning_rate=LEARNING_RATE,
        weight_decay=WEIGHT_DECAY,
    )
