"""Prediction by partial matching, interpolated, as in IDyOM and the R package `ppm`.

Symbols are 0 to `alphabet_size` - 1. Predict first, then learn.
"""

from collections import deque
from typing import Literal

import numpy as np

from ....compiled import DoubleMatrix, Doubles, IntegerMatrix, Integers, helper, kernel
from . import counts
from .counts import COUNT, EXCLUDED, FIRST_CHILD, NEXT_SIBLING, NONE, ROOT, SYMBOL, Tree, child

Escape = Literal["a", "b", "c", "d", "ax"]

_ESCAPES: dict[Escape, tuple[float, float, float]] = {
    # What is added to each count; the escape's weight for each distinct symbol, and each single.
    "a": (0, 0, 0), "b": (-1, 1, 0), "c": (0, 1, 0), "d": (-0.5, 0.5, 0), "ax": (0, 0, 1),
}  # fmt: skip
SPARE_ROOM = 4
"""A model that forgets has this many times the room that `memory_symbols` could need."""
_NOTHING_KNOWN = counts.new_tree()

_Memory = tuple[Tree, Tree, IntegerMatrix]
"""What it has learnt, what it started with, and each order's present context in both."""


class PPM:
    def __init__(
        self,
        alphabet_size: int,
        *,
        order_bound: int = 10,
        escape: Escape = "c",
        exclusion: bool = True,
        update_exclusion: bool = True,
        shortest_deterministic: bool = True,
        known: Tree | None = None,
        memory_symbols: int | None = None,
    ) -> None:
        """`known` is what it starts with, which is shared and never changed.

        With `memory_symbols`, it forgets all but that many of the last whenever it is full.
        """
        self._size, self._orders = alphabet_size, order_bound + 1
        bonus, weight, single_weight = map(float, _ESCAPES[escape])
        self._method = bonus, weight, single_weight, exclusion, shortest_deterministic
        self._update_exclusion = update_exclusion
        known = _NOTHING_KNOWN if known is None else known
        self._memory = counts.new_tree(), known, np.zeros((self._orders, 2), np.int64)
        self.nodes = ROOT + 1
        self._recent = deque[int](maxlen=memory_symbols or 0)
        self._most_nodes = memory_symbols and SPARE_ROOM * memory_symbols * self._orders
        self.new_sequence()

    def new_sequence(self) -> None:
        contexts = self._memory[2]
        contexts[0], contexts[1:] = ROOT, NONE

    def learnt(self) -> dict[int, dict[int, int]]:
        """As a table, without what it started with."""
        return counts.as_table(self._memory[0][: self.nodes], self._size)

    def predict(self) -> Doubles:
        """The probability of each symbol coming next."""
        chances = np.zeros(self._size)
        _predict(self._memory, self._method, chances)
        return chances

    def learn(self, symbol: int) -> None:
        self._make_room()
        self.nodes = _move_on(self._memory, self.nodes, symbol, True, self._update_exclusion)
        self._recent.append(symbol)

    def follow(self, symbol: int) -> None:
        """Move on past a symbol without learning it."""
        self._make_room()
        self.nodes = _move_on(self._memory, self.nodes, symbol, False, False)

    def _make_room(self) -> None:
        needed = self.nodes + self._orders
        if needed <= len(self._memory[0]):
            return
        learnt, known, contexts = self._memory
        if self._most_nodes and needed > self._most_nodes:
            learnt.fill(0)
            self.new_sequence()
            recent = np.array(self._recent, np.int64)
            self.nodes = _learn_again(self._memory, recent, self._update_exclusion)
        else:
            larger = counts.new_tree(min(2 * needed, self._most_nodes or 2 * needed))
            larger[: len(learnt)] = learnt
            self._memory = larger, known, contexts


@helper
def _step(memory: _Memory, nodes: int, symbol: int, is_learnt: bool, excludes: bool) -> int:
    """Give how many nodes are then in use. There must be room for one for each order."""
    learnt, known, contexts = memory
    is_counted = is_learnt
    for order in range(len(contexts) - 1, -1, -1):
        context = contexts[order, 0]
        if context == NONE:
            continue
        own, old = child(learnt, context, symbol), child(known, contexts[order, 1], symbol)
        if own == NONE:
            own, nodes = nodes, nodes + 1
            learnt[own, SYMBOL], learnt[own, NEXT_SIBLING] = symbol, learnt[context, FIRST_CHILD]
            learnt[context, FIRST_CHILD] = own
        if is_counted:
            learnt[own, COUNT] += 1
            is_counted = not excludes or learnt[own, COUNT] + known[old, COUNT] == 1
        elif is_learnt:
            learnt[context, EXCLUDED] += 1
        if order + 1 < len(contexts):
            contexts[order + 1, 0], contexts[order + 1, 1] = own, old
    return nodes


@kernel
def _move_on(memory: _Memory, nodes: int, symbol: int, is_learnt: bool, excludes: bool) -> int:
    return _step(memory, nodes, symbol, is_learnt, excludes)


@kernel
def _learn_again(memory: _Memory, symbols: Integers, excludes: bool) -> int:
    nodes = ROOT + 1
    for symbol in symbols:
        nodes = _step(memory, nodes, symbol, True, excludes)
    return nodes


@helper
def _rows(memory: _Memory, size: int, shortest_deterministic: bool) -> DoubleMatrix:
    """The counts after each context, from order 0 up to the one that prediction starts from.

    The shortest context with one successor starts from its full count, unless it is the longest.
    """
    learnt, known, contexts = memory
    rows, distinct = np.zeros((len(contexts), size)), 0
    for order in range(len(contexts)):
        for tree, context in ((learnt, contexts[order, 0]), (known, contexts[order, 1])):
            node = tree[context, FIRST_CHILD]
            while node != NONE:
                if 0 <= tree[node, SYMBOL] < size:
                    rows[order, tree[node, SYMBOL]] += tree[node, COUNT]
                node = tree[node, NEXT_SIBLING]
        was_deterministic, distinct = distinct == 1, _distinct(rows[order])
        if not distinct:
            return rows[:order]
        if was_deterministic and shortest_deterministic:
            own, old = contexts[order - 1, 0], contexts[order - 1, 1]
            only = rows[order - 1].argmax()
            rows[order - 1, only] += learnt[own, EXCLUDED] + known[old, EXCLUDED]
            return rows[:order]
    return rows


@helper
def _distinct(row: Doubles) -> int:
    distinct = 0
    for symbol in range(len(row)):
        distinct += row[symbol] > 0
    return distinct


@kernel
def _predict(
    memory: _Memory, method: tuple[float, float, float, bool, bool], chances: Doubles
) -> None:
    bonus, weight, single_weight, exclusion, shortest_deterministic = method
    rows = _rows(memory, len(chances), shortest_deterministic)
    mass, distinct = 1.0, 0
    for order in range(len(rows) - 1, -1, -1):
        # Whatever followed a longer context followed this one too.
        excludes = exclusion and order + 1 < len(rows)
        row, longer = rows[order], rows[min(order + 1, len(rows) - 1)]
        total, singles, distinct = 0.0, 0, _distinct(row)
        for symbol in range(len(row)):
            singles += row[symbol] == 1
            if row[symbol] > 0 and not (excludes and longer[symbol] > 0):
                total += row[symbol] + bonus
        if total > 0:
            escape = (weight * distinct if weight else 1.0) + single_weight * singles
            unit = mass / (total + escape)
            for symbol in range(len(row)):
                if row[symbol] > 0:
                    chances[symbol] += unit * (row[symbol] + bonus)
            mass = unit * escape
    floor = mass / (len(chances) + 1 - distinct)
    whole = chances.sum() + floor * len(chances)
    for symbol in range(len(chances)):
        chances[symbol] = (chances[symbol] + floor) / whole
