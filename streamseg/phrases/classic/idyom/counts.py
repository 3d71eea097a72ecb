"""How often each symbol followed each context: as a table for storing, and as a tree for PPM.

In a table, a context's key is its symbols, each plus one, as the digits of a number in base
`alphabet_size` + 1, newest last; 0 is no context. In a tree, each node is a context, and its
children are the symbols that followed it.
"""

from collections.abc import Mapping

import numpy as np

from ....compiled import IntegerMatrix, helper

Counts = Mapping[int, dict[int, int]]
"""For each context's key, how often each symbol followed."""

Tree = IntegerMatrix
SYMBOL, COUNT, FIRST_CHILD, NEXT_SIBLING, EXCLUDED = range(5)
"""The columns of a node. The last counts the updates to its children that were excluded."""
NONE, ROOT = 0, 1
"""The first node is all zeros, and stands for no node."""


def shorter(key: int, alphabet_size: int) -> tuple[int, int]:
    """A context's order, and its key without the oldest symbol."""
    order, place = 1, 1
    while place * (alphabet_size + 1) <= key:
        order, place = order + 1, place * (alphabet_size + 1)
    return (order, key % place) if key else (0, 0)


def new_tree(room: int = ROOT + 1) -> Tree:
    return np.zeros((room, EXCLUDED + 1), np.int64)


@helper
def child(tree: Tree, node: int, symbol: int) -> int:
    found: int = tree[node, FIRST_CHILD]
    while found != NONE and tree[found, SYMBOL] != symbol:
        found = tree[found, NEXT_SIBLING]
    return found


def as_tree(counts: Counts, alphabet_size: int, exclusion_order: int = 0) -> Tree:
    """Up to `exclusion_order`, the counts become those that update exclusion would have left: an
    update is excluded whenever the next longer context knew the symbol.
    """
    base, nodes, numbers = alphabet_size + 1, new_tree().tolist(), {0: ROOT}

    def node(key: int) -> list[int]:
        missing, prefix = [], key
        while prefix not in numbers:
            missing.append(prefix)
            prefix //= base
        for prefix in reversed(missing):
            parent = nodes[numbers[prefix // base]]
            nodes.append([prefix % base - 1, 0, NONE, parent[FIRST_CHILD], 0])
            parent[FIRST_CHILD] = numbers[prefix] = len(nodes) - 1
        found: list[int] = nodes[numbers[key]]
        return found

    for key, row in counts.items():
        order, suffix = shorter(key, alphabet_size) if exclusion_order else (0, 0)
        for symbol, count in row.items():
            node(key * base + symbol + 1)[COUNT] += count
            if 0 < order <= exclusion_order:
                node(suffix * base + symbol + 1)[COUNT] -= count - 1
                node(suffix)[EXCLUDED] += count - 1
    return np.array(nodes, np.int64)


def as_table(tree: Tree, alphabet_size: int) -> dict[int, dict[int, int]]:
    nodes, waiting = tree.tolist(), [(0, ROOT)]
    table: dict[int, dict[int, int]] = {}
    while waiting:
        key, parent = waiting.pop()
        node, row = nodes[parent][FIRST_CHILD], []
        while node != NONE:
            symbol, count, _, next_sibling, _ = nodes[node]
            waiting.append((key * (alphabet_size + 1) + symbol + 1, node))
            if count:
                row.append((symbol, count))
            node = next_sibling
        if row:
            table[key] = dict(reversed(row))
    return dict(sorted(table.items()))
