"""Geometric means of distributions, in which a surer distribution weighs more."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from ....compiled import DoubleMatrix, Doubles, Integers, kernel


class Combiner:
    """A row holds a distribution for each of several alphabets, end to end."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.starts = list(accumulate(sizes[:-1], initial=0))
        self._edges = np.array([*self.starts, sum(sizes)], np.int64)

    def entropies_bits(self, row: Doubles) -> Doubles:
        return _entropies_bits(row, self._edges)

    def combine(self, rows: DoubleMatrix, bias: float) -> Doubles:
        return _combine(rows, self._edges, bias)


@kernel
def _entropies_bits(row: Doubles, edges: Integers) -> Doubles:
    entropies = np.zeros(len(edges) - 1)
    for alphabet in range(len(entropies)):
        for chance in row[edges[alphabet] : edges[alphabet + 1]]:
            entropies[alphabet] -= chance * math.log2(chance)
    return entropies


@kernel
def _combine(rows: DoubleMatrix, edges: Integers, bias: float) -> Doubles:
    mean, logs = np.zeros(rows.shape[1]), np.zeros(rows.shape[1])
    for alphabet in range(len(edges) - 1):
        symbols, all_weight = range(edges[alphabet], edges[alphabet + 1]), 0.0
        for row in rows:
            entropy = 1e-12
            for symbol in symbols:
                logs[symbol] = math.log2(row[symbol])
                entropy -= row[symbol] * logs[symbol]
            weight = entropy**-bias
            all_weight += weight
            for symbol in symbols:
                mean[symbol] += weight * logs[symbol]
        whole = 0.0
        for symbol in symbols:
            mean[symbol] = 2.0 ** (mean[symbol] / all_weight)
            whole += mean[symbol]
        for symbol in symbols:
            mean[symbol] /= whole
    return mean
