"""The network of `phrases.network` in PyTorch."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...phrases import bars
from ...phrases.features import ATTACK_FEATURES, MOMENT_FEATURES, POINTERS
from ...phrases.network import (
    ANSWERS,
    BAR_DILATIONS,
    BAR_MEMO_DELAYS,
    DILATIONS,
    FORECAST_BEATS,
    MEMO_DELAYS,
)
from .torch_layers import TorchRecurrent, at_working_precision, drop_units, noise

STATE, BAR_STATE, CONTEXT, ASKING, LOOKING = 128, 128, 32, 48, 80
MEMO_PART = 3
NEXT_STEPS = 25
DROPOUT, BAR_DROPOUT, FEATURE_DROPOUT = 0.2, 0.25, 0.12
FEATURE_NOISE = 0.2
"""Without this noise in training, it learns each playing by heart."""

Rows = dict[str, Tensor]
"""The columns of an example's table, with a padded row for each example in the batch."""


class Batch(NamedTuple):
    attacks: Rows
    bars: Rows
    questions: Rows
    ended: Tensor
    """True at an example's last attack, unless the example was cut short."""


class Answers(NamedTuple):
    """Log-odds. Those from `memos` on do not ship: they give the layers more to learn from."""

    asked: Tensor
    heard: Tensor
    forecast: Tensor
    hindsight: Tensor
    memos: Tensor
    bar_memos: Tensor
    bar_heard: Tensor
    bar_hindsight: Tensor
    next_step: Tensor


def pick(rows: Tensor, places: Tensor) -> Tensor:
    """From each sequence, its rows at those places."""
    places = places.clamp(0, rows.shape[1] - 1)
    return rows.gather(1, places[..., None].expand(-1, -1, rows.shape[2]))


class TorchNetwork(TorchRecurrent):
    def __init__(self) -> None:
        super().__init__(
            features=ATTACK_FEATURES,
            state=STATE,
            pointers=POINTERS,
            memo_part=MEMO_PART,
            delays=MEMO_DELAYS,
            read=ANSWERS + FORECAST_BEATS + 1 + ASKING + LOOKING,
            dropout=DROPOUT,
            context=bars.STRANDS * CONTEXT,
        )
        self.bars = TorchRecurrent(
            features=bars.FEATURES + STATE,
            state=BAR_STATE,
            pointers=bars.POINTERS,
            memo_part=MEMO_PART,
            delays=BAR_MEMO_DELAYS,
            read=CONTEXT + LOOKING,
            dropout=BAR_DROPOUT,
            strands=bars.STRANDS,
        )
        self.bars.add_looks(LOOKING, BAR_DILATIONS)
        self.moment = nn.Linear(len(MOMENT_FEATURES), ASKING)
        self.ask_hidden, self.ask_out = nn.Linear(ASKING, 32), nn.Linear(32, 2)
        self.add_looks(LOOKING, DILATIONS)
        self.ended = nn.Parameter(torch.zeros(LOOKING))
        self.grouped = nn.Parameter(torch.zeros(LOOKING))
        self.look_out = nn.Linear(LOOKING, 2)
        self.extra_step = nn.Linear(STATE, NEXT_STEPS)
        self.extra_bar, self.extra_look = nn.Linear(BAR_STATE, 3), nn.Linear(LOOKING, 3)

    def forward(self, batch: Batch) -> Answers:
        attacks, questions = batch.attacks, batch.questions
        lower = self.run_lower(self._lose(attacks["features"]))
        at_lines = self.bars.drop(pick(lower, batch.bars["attack"]))
        bar_lower = self.bars.run_lower(
            torch.cat([self._lose(batch.bars["features"]), at_lines], -1)
        )
        bar_state, bar_memos = self.bars.run_upper(bar_lower, batch.bars["pointers"])
        context, bar_looking = self.bars.read(bar_state).split([CONTEXT, LOOKING], -1)
        context = functional.pad(context.tanh(), (0, 0, 1, 0))
        newest, other = pick(context, attacks["bar"] + 1), pick(context, attacks["bar"])
        state, memos = self.run_upper(lower, attacks["pointers"], newest, other)
        widths = [ANSWERS, FORECAST_BEATS + 1, ASKING, LOOKING]
        heard, forecast, asking, looking = self.read(state).split(widths, -1)

        asking = pick(asking, questions["after"]) + self.moment(questions["moment"])
        bar_looked = self.bars.convolve(bar_looking, batch.bars["present"])
        ended = batch.ended[..., None] * self.ended.to(looking.dtype)
        looking = looking + pick(bar_looked, attacks["bar"]) + ended
        looked = self.convolve(looking, attacks["present"])
        return Answers(
            asked=self.ask_out(self.ask_hidden(asking.relu()).relu()),
            heard=heard,
            forecast=forecast,
            hindsight=self.look_out((looked + attacks["grouped"][..., None] * self.grouped).relu()),
            memos=memos,
            bar_memos=bar_memos,
            bar_heard=self.extra_bar(bar_state),
            bar_hindsight=self.extra_look(bar_looked.relu()),
            next_step=self.extra_step(state),
        )

    def _lose(self, features: Tensor) -> Tensor:
        if self.training:
            features = at_working_precision(features)
            features = features.add(noise(features, *features.shape) - 0.5, alpha=2 * FEATURE_NOISE)
        return drop_units(features, FEATURE_DROPOUT, self.training)
