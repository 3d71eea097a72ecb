"""Fitting the section listener: `sections.network` in PyTorch, and its loss."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...sections.evidence import LATE_WIDTH, WIDTH
from ...sections.network import AGES, DILATIONS, HINDSIGHT_SHIFT, LIVE_SHIFT, MEMO_DELAYS
from ...sections.repeats import POINTERS
from ...work import Progress
from .descent import Loss, descend, stack
from .section_examples import SectionExample
from .torch_layers import TorchRecurrent, drop_units, noise

STATE, LOOKING, MEMO_PART = 64, 32, 2
DROPOUT, CUE_DROPOUT = 0.25, 0.12
BATCH, SORTED_TOGETHER = 6, 240
SHARES = {"notes": 1.0, "sound": 1.0, "medleys": 0.7}
AGE_WEIGHTS = (0.3, 0.6, 0.6, 0.6, 0.3, 0.2, 0.2, 0.2, 0.2)


class TorchSectionNetwork(TorchRecurrent):
    def __init__(self) -> None:
        super().__init__(
            features=WIDTH,
            state=STATE,
            pointers=POINTERS,
            memo_part=MEMO_PART,
            delays=MEMO_DELAYS,
            read=len(AGES) + LOOKING,
            dropout=DROPOUT,
        )
        self.late = nn.Linear(LATE_WIDTH, LOOKING)
        self.add_looks(LOOKING, DILATIONS)
        self.look_out = nn.Linear(LOOKING, 3)
        self.extra = nn.Linear(STATE, len(AGES))

    def forward(self, cues: Tensor, pointers: Tensor, late: Tensor) -> tuple[Tensor, ...]:
        """Log-odds: of sections and of phrases at each age, in hindsight, and in the memos."""
        state, memos = self.run_upper(self.run_lower(self._lose(cues)), pointers.long())
        live, looking = self.read(state).split([len(AGES), LOOKING], -1)
        looked = self.convolve(looking + self.late(self._lose(late)), (cues != 0).any(-1))
        hindsight = self.look_out(self.drop(looked.relu())) + HINDSIGHT_SHIFT
        return live + LIVE_SHIFT, self.extra(state) + LIVE_SHIFT, hindsight, memos[..., 0]

    def drop(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        return values * (noise(values, *values.shape) > DROPOUT) / (1 - DROPOUT)

    def _lose(self, cues: Tensor) -> Tensor:
        return drop_units(cues, CUE_DROPOUT, self.training)


def loss(network: TorchSectionNetwork, examples: Sequence[SectionExample]) -> Tensor:
    cues, pointers, late, targets, playing = map(stack, zip(*examples, strict=True))

    def cost(odds: Tensor, target: Tensor, weights: Sequence[float]) -> Tensor:
        weight = playing[..., None] * odds.new_tensor(weights)
        return functional.binary_cross_entropy_with_logits(odds, target, weight, reduction="sum")

    def aged(column: int, ages: Sequence[int]) -> Tensor:
        return torch.stack([functional.pad(targets[..., column], (a, -a)) for a in ages], -1)

    sections, phrases, hindsight, memos = network(cues, pointers, late)
    total = (
        cost(sections, aged(1, AGES), AGE_WEIGHTS)
        + 0.3 * cost(phrases, aged(2, AGES), AGE_WEIGHTS)
        + cost(hindsight, targets, (1.0, 0.7, 0.4))
        + cost(memos, aged(1, MEMO_DELAYS), (0.15,))
    )
    return total / playing.sum()


def train(
    groups: dict[str, list[SectionExample]], out: Path, steps: int, seed: int, progress: Progress
) -> TorchSectionNetwork:
    def losses(network: TorchSectionNetwork, rng: Random) -> Iterator[Loss]:
        while True:
            kinds = rng.choices(list(groups), [SHARES[kind] for kind in groups], k=SORTED_TOGETHER)
            drawn = sorted((rng.choice(groups[kind]) for kind in kinds), key=lambda e: len(e.cues))
            starts = range(0, SORTED_TOGETHER, BATCH)
            for start in rng.sample(starts, len(starts)):
                yield partial(loss, network, drawn[start : start + BATCH])

    return descend(TorchSectionNetwork, losses, out, steps, seed, progress)
