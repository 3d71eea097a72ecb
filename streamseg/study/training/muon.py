"""Muon (Jordan et al. 2024), which evens out the singular values of each matrix's update.

PyTorch's own always works in 16 bits, which is over twenty times slower on a processor that has no
instructions for them.
"""

import math

import torch
from torch import Tensor

MOMENTUM = 0.95
ROUNDS, POLYNOMIAL = 5, (3.4445, -4.775, 2.0315)
"""Of the Newton-Schulz iteration."""
ADAM_SIZE = 0.2
"""Adam's usual update has this root mean square. Ours is made to match, so they share a rate."""


class Muon:
    """For one matrix, so that threads can share the work."""

    def __init__(self, weights: Tensor, weight_decay: float, precision: torch.dtype) -> None:
        self._weights, self._weight_decay, self._precision = weights, weight_decay, precision
        self._momentum = torch.zeros_like(weights)

    def step(self, rate: float) -> None:
        weights, gradient = self._weights.detach(), self._weights.grad
        assert gradient is not None
        self._momentum.lerp_(gradient, 1 - MOMENTUM)
        update = _evened(gradient.lerp(self._momentum, MOMENTUM).to(self._precision))
        weights.mul_(1 - rate * self._weight_decay)
        weights.sub_(update, alpha=rate * ADAM_SIZE * math.sqrt(max(weights.shape)))


def _evened(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _evened(matrix.T).T
    first, third, fifth = POLYNOMIAL
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(ROUNDS):
        square = matrix @ matrix.T
        factor = torch.addmm(square, square, square, beta=third, alpha=fifth)
        matrix = torch.addmm(matrix, factor, matrix, beta=first)
    return matrix
