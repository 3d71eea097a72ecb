"""`network.layers` in PyTorch, over whole batches, and its export to numpy."""

import math
import threading
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

_thread = threading.local()


class TorchRecurrent(nn.Module):
    """`Recurrent`, with the convolutions that look back over its states."""

    def __init__(
        self,
        *,
        features: int,
        state: int,
        pointers: int,
        memo_part: int,
        delays: Sequence[int],
        read: int,
        dropout: float,
        context: int = 0,
        strands: int = 1,
    ) -> None:
        super().__init__()
        self.delays, self._dropout, self._strands = delays, dropout, strands
        memo = memo_part * len(delays)
        self.embed = nn.Linear(features, state)
        self.lower = nn.LSTM(state, state, batch_first=True)
        self.memo = nn.Linear(state, memo)
        self.upper = nn.LSTM(state + pointers * memo + context, state, batch_first=True)
        self.read = nn.Linear(state, read)

    def drop(self, values: Tensor) -> Tensor:
        return drop_units(values, self._dropout, self.training)

    def run_lower(self, features: Tensor) -> Tensor:
        return self._in_strands(self.lower, self.drop(self.embed(features).relu()))

    def run_upper(self, lower: Tensor, pointers: Tensor, *context: Tensor) -> tuple[Tensor, Tensor]:
        """The states, and the memos as log-odds, with a row for each of their parts."""
        memo = self.memo(lower)
        recalled = self._recall(memo.tanh(), pointers)
        upper = self._in_strands(self.upper, torch.cat([self.drop(lower), recalled, *context], -1))
        return self.drop(upper + lower), 2 * memo.unflatten(-1, (len(self.delays), -1)) - 2

    def _in_strands(self, lstm: nn.LSTM, inputs: Tensor) -> Tensor:
        """Each strand takes every so many steps, as a sequence of its own."""
        sequences, steps, width = inputs.shape
        if self._strands > 1:
            inputs = functional.pad(inputs, (0, 0, 0, -steps % self._strands))
            inputs = inputs.view(sequences, -1, self._strands, width).transpose(1, 2).flatten(0, 1)
        states: Tensor = lstm(inputs)[0]
        if self._strands > 1:
            states = (
                torch.unflatten(states, 0, (sequences, -1)).transpose(1, 2).flatten(1, 2)[:, :steps]
            )
        return states

    def _recall(self, memos: Tensor, pointers: Tensor) -> Tensor:
        sequences, steps, _ = memos.shape
        here = torch.arange(steps, device=memos.device)[:, None]
        first_rows = 1 + steps * torch.arange(sequences, device=memos.device)[:, None, None]
        recalled = []
        for part, delay in zip(memos.chunk(len(self.delays), -1), self.delays, strict=True):
            known = (pointers >= max(delay, 1)) & (pointers <= here)
            rows = (first_rows + here - pointers + delay) * known
            table = functional.pad(part.flatten(0, 1), (0, 0, 1, 0))
            recalled.append(table.index_select(0, rows.flatten()).view(*rows.shape, -1))
        return torch.cat(recalled, -1).flatten(2)

    def add_looks(self, width: int, dilations: Sequence[int]) -> None:
        self.dilations = dilations
        for place in range(len(dilations)):
            self.add_module(f"look{place}", nn.Linear(3 * width, width))

    def convolve(self, states: Tensor, present: Tensor) -> Tensor:
        for place, apart in enumerate(self.dilations):
            active = states.relu() * present[..., None].to(states.dtype)
            padded = functional.pad(active, (0, 0, apart, apart))
            taps = [padded[:, : -2 * apart], active, padded[:, 2 * apart :]]
            states = states + self.get_submodule(f"look{place}")(torch.cat(taps, -1))
        return states


def export(network: nn.Module) -> dict[str, NDArray[np.float16]]:
    """The weights as `network.layers` takes them. Layers named `extra` serve only in training."""
    weights: dict[str, Tensor] = {}
    for name, module in network.named_modules():
        key = name.replace(".", "_")
        if "extra" in name:
            continue
        if isinstance(module, nn.LSTM):
            fed, looped, bias, other_bias = module.parameters()
            whole = torch.cat([fed, looped, (bias + other_bias)[:, None]], 1)
            input_gate, forget_gate, candidate, output_gate = whole.chunk(4)
            weights[key] = torch.cat([input_gate / 2, forget_gate / 2, output_gate / 2, candidate])
            continue
        for part, values in module.named_parameters(recurse=False):
            weights[key if part == "weight" else f"{key}_{part}".lstrip("_")] = values
    return {name: array.detach().half().cpu().numpy() for name, array in weights.items()}


def at_working_precision(features: Tensor) -> Tensor:
    """If the layers work in 16 bits, the features are converted once, and not by each of them."""
    return features.bfloat16() if torch.is_autocast_enabled(features.device.type) else features


def seed_noise(seed: int) -> None:
    """Each thread draws its own noise, so that the order in which they run changes nothing."""
    _thread.rng = np.random.default_rng(seed)


def noise(like: Tensor, *shape: int) -> Tensor:
    """Values that are spread evenly from 0 to 1, in 256 steps."""
    drawn = np.frombuffer(bytearray(_thread.rng.bytes(math.prod(shape))), np.uint8)
    return torch.from_numpy(drawn).view(shape).to(like) / 255


def drop_units(values: Tensor, share: float, training: bool) -> Tensor:
    """Dropout of the same units for a whole sequence, which is cheaper than for each value."""
    if not training:
        return values
    is_kept = noise(values, len(values), 1, values.shape[2]) > share
    return values * (is_kept.to(values.dtype) / (1 - share))
