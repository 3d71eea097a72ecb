"""When listeners disagree: their agreement, their clusters and each cluster's consensus.

Marks are a matrix of 0 and 1, with a row for each listener and a column for each attack.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import needs_extra
from ...files.piece import Piece
from ...music.performance import CHORD_SECONDS

AGREEMENT, CUT, FEWEST, MOST_CLUSTERS = 0.6, 0.5, 3, 5

Marks = NDArray[np.bool_]


class Cluster(NamedTuple):
    listeners: list[str]
    kappa: float
    phrases: list[float]


class Agreement(NamedTuple):
    piece: str
    listeners: int
    kappa: float
    clusters: list[Cluster]


def kappa(marks: Marks) -> float:
    """Give Fleiss's kappa, which is 1 if the listeners agree and 0 if they do so only by chance."""
    with needs_extra("study", "Comparing several listeners"):
        from statsmodels.stats.inter_rater import fleiss_kappa
    if marks.all() or not marks.any():
        return 1.0
    votes = marks.sum(0)
    return float(fleiss_kappa(np.stack([votes, len(marks) - votes], 1)))


def kulczynski(one: Marks, other: Marks) -> float:
    """One less the mean share of each listener's marks that the other also made."""
    if not one.any() or not other.any():
        return float(one.any() or other.any())
    return float(1 - (one & other).sum() * (1 / one.sum() + 1 / other.sum()) / 2)


def clusters(marks: Marks) -> list[list[int]]:
    """The rows of each large enough cluster that agrees, largest first.

    Those who mark phrases and those who also mark their halves are always within the cut of each
    other, so a cluster that does not agree is cut again, lower.
    """
    with needs_extra("study", "Comparing several listeners"):
        from scipy.cluster.hierarchy import linkage, to_tree
    pairs = zip(*np.triu_indices(len(marks), 1), strict=True)
    distances = [max(kulczynski(marks[one], marks[other]), 0.0) for one, other in pairs]
    branches, kept = [to_tree(linkage(distances, "complete"))], []
    while branches:
        branch = branches.pop()
        rows = sorted(branch.pre_order())
        if len(rows) >= FEWEST and branch.dist < CUT and kappa(marks[rows]) > AGREEMENT:
            kept.append(rows)
        elif len(rows) > FEWEST:
            branches += [branch.left, branch.right]
    return sorted(kept, key=lambda rows: (-len(rows), rows))[:MOST_CLUSTERS]


def consensus(marks: Marks) -> Marks:
    """The notes in the upper of two clusters of vote counts. In one dimension, 2-means is exact."""
    votes = marks.sum(0)

    def spread(least: int) -> float:
        return float(
            sum(part.var() * len(part) for part in (votes[votes < least], votes[votes >= least]))
        )

    return np.asarray(votes >= min(np.unique(votes)[1:], key=spread, default=1))


def agreement(piece: Piece) -> Agreement:
    times = np.unique([note[0] for note in piece.notes])
    onsets = times[np.diff(times, prepend=-np.inf) > CHORD_SECONDS]
    marks = np.zeros((len(piece.listeners), len(onsets)), bool)
    for row, marked in zip(marks, piece.listeners.values(), strict=True):
        row[np.searchsorted(onsets, np.array(marked) + 0.002) - 1] = True
    marks, onsets, names = marks[:, 1:], onsets[1:], list(piece.listeners)
    if len(names) < FEWEST:  # too few to cluster: each stands alone
        found = [Cluster([name], 1.0, piece.listeners[name]) for name in names]
    else:
        found = [
            Cluster(
                [names[n] for n in rows],
                kappa(marks[rows]),
                onsets[consensus(marks[rows])].tolist(),
            )
            for rows in clusters(marks)
        ]
    return Agreement(piece.id, len(names), kappa(marks), found)


def segmentations(piece: Piece) -> list[list[float]]:
    """The ways in which it is heard, fewest boundaries first; none without marks or a cluster."""
    ways = [c.phrases for c in agreement(piece).clusters] if piece.listeners else [piece.phrases]
    return sorted(filter(None, ways), key=len)
