"""Gradient descent, on a graphics card if there is one.

On one processor, the same examples and seed give the same weights.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...work import Progress
from .muon import Muon
from .torch_layers import export, seed_noise

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
HAS_BFLOAT16 = DEVICE.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
WARM_UP_STEPS = 100
CHECKPOINT_STEPS = 500
BATCHES_TO_A_STEP = 2
"""Each has its own thread, and there are as many however many cores there are."""

Span = tuple[int, int, int]
"""The number of an example, and the first of its rows and the one after the last."""
Loss = Callable[[], Tensor]
"""It works out the loss of one batch."""


def stack(parts: Sequence[NDArray[Any]]) -> Tensor:
    """One row for each part, padded at the end with zeros."""
    padded = np.zeros((len(parts), max(1, *map(len, parts)), *parts[0].shape[1:]), parts[0].dtype)
    for row, part in zip(padded, parts, strict=True):
        row[: len(part)] = part
    rows = torch.from_numpy(padded).to(DEVICE)
    return rows.float() if rows.is_floating_point() else rows.long()


def rows_of(
    tables: Sequence[Mapping[str, NDArray[Any]]], spans: Sequence[Span]
) -> dict[str, Tensor]:
    """Each column, with a padded row for each span, and `present` as the mask."""
    rows = {
        name: stack([tables[number][name][start:stop] for number, start, stop in spans])
        for name in tables[0]
    }
    return rows | {
        "present": stack([np.ones(stop - start, np.float32) for _, start, stop in spans])
    }


def in_batches(spans: list[Span], size: int, rng: Random) -> list[list[Span]]:
    """Spans of like length go together, about `size` rows to a batch."""
    batches: list[list[Span]] = [[]]
    for example, start, stop in sorted(spans, key=lambda span: span[2] - span[1]):
        if len(batches[-1]) * (stop - start) >= size:
            batches.append([])
        batches[-1].append((example, start, stop))
    return rng.sample(batches, len(batches))


def answer(network: nn.Module, *inputs: object) -> list[Tensor]:
    """The network's answers, worked out in 16 bits where that is faster."""
    with torch.autocast(DEVICE.type, torch.bfloat16, enabled=HAS_BFLOAT16):
        return [values.float() for values in network(*inputs)]


def descend[Net: nn.Module](
    build: Callable[[], Net],
    losses: Callable[[Net, Random], Iterator[Loss]],
    out: Path,
    steps: int,
    seed: int,
    progress: Progress,
    *,
    learning_rate: float = 4e-3,
    weight_decay: float = 0.1,
) -> Net:
    """Usable weights are written to `out` as it goes."""
    _start_thread()
    torch.set_float32_matmul_precision("high")
    torch.manual_seed(seed)
    network = build().to(DEVICE)
    muons, adam = _optimisers(network, weight_decay)
    rng = Random(seed)
    batches, parameters = losses(network, rng), list(network.parameters())
    with ThreadPoolExecutor(BATCHES_TO_A_STEP, initializer=_start_thread) as pool:
        for step in range(1, steps + 1):
            jobs = [(next(batches), rng.getrandbits(32)) for _ in range(BATCHES_TO_A_STEP)]
            gradients = pool.map(partial(_gradients, parameters), jobs)
            for weights, *parts in zip(parameters, *gradients, strict=True):
                weights.grad = torch.stack(parts).mean(0)
            nn.utils.clip_grad_norm_(parameters, 0.5)
            rate = learning_rate * min(step / WARM_UP_STEPS, 1, 1.5 * (1 - step / (steps + 1)))
            list(pool.map(partial(Muon.step, rate=rate), muons))
            adam.param_groups[0]["lr"] = rate
            adam.step()
            if step % CHECKPOINT_STEPS == 0 or step == steps:
                exported: dict[str, Any] = export(network)
                with out.open("wb") as file:
                    np.savez_compressed(file, **exported)
            progress("Training", step, steps)
    return network.eval()


def _start_thread() -> None:
    torch.set_num_threads(1)  # so that the weights do not depend on the number of cores
    torch.set_flush_denormal(True)


def _gradients(parameters: list[nn.Parameter], job: tuple[Loss, int]) -> tuple[Tensor, ...]:
    loss, seed = job
    seed_noise(seed)
    return torch.autograd.grad(loss(), parameters)


def _optimisers(network: nn.Module, weight_decay: float) -> tuple[list[Muon], torch.optim.AdamW]:
    """Muon learns in far fewer steps than Adam, but it is only for large matrices."""
    matrices, rest = [], []
    for weights in sorted(network.parameters(), key=Tensor.numel, reverse=True):
        if weights.ndim == 2 and min(weights.shape) >= 48:
            matrices.append(weights)
        else:
            rest.append(weights)
    precision = torch.bfloat16 if HAS_BFLOAT16 else torch.float32
    muons = [Muon(weights, weight_decay, precision) for weights in matrices]
    return muons, torch.optim.AdamW(rest, weight_decay=weight_decay, fused=True)
