"""Logistic regression, by Newton's method."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = NDArray[np.float64]


def _cost(log_odds: Vector, truth: NDArray[Any]) -> float:
    return float((np.logaddexp(0, log_odds) - truth * log_odds).sum())


def fit(
    rows: Vector, truth: NDArray[Any], prior: ArrayLike = 0.0, stiffness: ArrayLike = 0.01
) -> Vector:
    """The weights. Each is pulled towards its `prior`, which keeps them finite on little data."""
    centre, pull = (np.broadcast_to(x, rows.shape[1]).astype(float) for x in (prior, stiffness))

    def cost(weights: Vector) -> float:
        return _cost(rows @ weights, truth) + float(pull @ (weights - centre) ** 2) / 2

    weights = centre
    for _ in range(100):
        p = 0.5 + 0.5 * np.tanh(rows @ weights / 2)
        slope = rows.T @ (p - truth) + pull * (weights - centre)
        step = np.linalg.solve(rows.T * (p * (1 - p)) @ rows + np.diag(pull), slope)
        while cost(weights - step) > cost(weights):
            step /= 2
        weights = weights - step
        if np.abs(step).max() < 1e-7:
            break
    return weights


def eliminate(predictors: Mapping[str, Vector], truth: NDArray[Any]) -> dict[str, float]:
    """The intercept and the weights that survive backward elimination on BIC."""
    columns = {"intercept": np.ones(len(truth)), **predictors}

    def trial(names: list[str]) -> tuple[float, dict[str, float]]:
        rows = np.stack([columns[name] for name in names], 1)
        weights = fit(rows, truth)
        bic = 2 * _cost(rows @ weights, truth) + len(names) * math.log(len(truth))
        return bic, dict(zip(names, weights.tolist(), strict=True))

    bic, kept = trial(list(columns))
    while trials := [trial([n for n in kept if n != dropped]) for dropped in list(kept)[1:]]:
        best = min(trials, key=lambda one: one[0])
        if best[0] >= bic:
            break
        bic, kept = best
    return kept
