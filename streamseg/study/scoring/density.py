"""The method of Hartmann et al. (2015): novelty curves against the density of listeners' marks.

Pearson's r is taken over all the pieces, end to end. The paper fitted a subset and scored it on
the same music; each piece is also scored here by a subset that was fitted without it.
"""

import math
from collections.abc import Sequence
from functools import partial
from random import Random
from typing import Any, NamedTuple

import numpy as np

from ...engine import batch
from ...errors import SettingError
from ...files import sound
from ...files.piece import Piece
from ...music.roll import Array
from ...phrases.classic.parameters import Parameters
from ...sections import subsets, whole
from ...sections.subsets import FAMILIES, PRESETS, Medium
from ...work import Progress, spread

POPULATION, GENERATIONS, ELITE, MOST_SEARCH_POINTS = 40, 30, 4, 20_000
FOLDS, SIMULATIONS = 5, 999


class Marked(NamedTuple):
    curves: Array
    density: Array


def measure(
    pieces: Sequence[Piece], parameters: Parameters, progress: Progress
) -> dict[Medium, list[Marked]]:
    found: dict[Medium, list[Marked]] = {}
    for piece in pieces:
        if any(math.isnan(mark.strength) for way in piece.section_marks() for mark in way):
            raise SettingError(f"{piece.id}: a mark's strength is not a number; rate from 1 to 10")
    task, pieces = partial(_marked, parameters), [p for p in pieces if p.section_marks()]
    for medium, marked in spread(task, pieces, "Novelty", progress, worth_it=len(pieces) > 8):
        if marked.curves.any() and marked.density.any():
            found.setdefault(medium, []).append(marked)
    if not found:
        raise SettingError("none of the music has section marks and is longer than the kernel")
    return found


def _marked(parameters: Parameters, piece: Piece) -> tuple[Medium, Marked]:
    if piece.sound:
        found = whole.of_sound(sound.read(piece.sound), parameters.kernel_seconds)
    else:
        found = whole.of_notes(batch.notes(piece.messages()), parameters.kernel_seconds)
    ways = piece.section_marks()
    density = whole.density(found.times, (mark for way in ways for mark in way))
    return found.medium, Marked(found.curves, density / (density.max(initial=0) + 1e-9))


def pearson(one: Array, other: Array) -> float:
    one, other = one - one.mean(), other - other.mean()
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-12))


def p_value(curves: Sequence[Array], densities: Sequence[Array], seed: int = 0) -> float:
    """How often r is as high when each piece's marks are turned round it by a random time.

    That keeps the smoothness of both, which makes the usual test far too generous.
    """
    rng = np.random.default_rng(seed)
    products = np.zeros(SIMULATIONS + 1)
    for curve, density in zip(curves, densities, strict=True):
        turned = np.fft.irfft(np.fft.rfft(curve) * np.fft.rfft(density).conj(), len(curve))
        products += turned[np.append(0, rng.integers(len(curve), size=SIMULATIONS))]
    return float((products >= products[0]).mean())


def search(pieces: Sequence[Marked], percentile: float, seed: int = 0) -> list[int]:
    """The columns whose percentile has the highest r, by a genetic algorithm."""
    rng, (curves, density) = Random(seed), _joined(pieces)
    step = 1 + len(density) // MOST_SEARCH_POINTS
    curves, density = np.asfortranarray(curves[::step]), density[::step]
    columns, fitness = range(curves.shape[1]), dict[frozenset[int], float]()

    def fit(subset: frozenset[int]) -> float:
        if subset and subset not in fitness:
            fitness[subset] = pearson(subsets.combined(curves, list(subset), percentile), density)
        return fitness.get(subset, -1.0)

    def child() -> frozenset[int]:
        parents = [max(rng.sample(population, 3), key=fit) for _ in range(2)]
        flips = 1 / len(columns)
        return frozenset(c for c in columns if (c in rng.choice(parents)) != (rng.random() < flips))

    population = [frozenset([column]) for column in columns]
    population += [frozenset(rng.sample(columns, 6)) for _ in range(POPULATION)]
    for _ in range(GENERATIONS):
        population = sorted(population, key=fit)[-ELITE:] + [child() for _ in range(POPULATION)]
    return sorted(max(population, key=fit))


def report(
    medium: Medium, pieces: Sequence[Marked], parameters: Parameters, in_use: list[int]
) -> dict[str, Any]:
    """Give the correlations and their p-values, ready for JSON."""
    family, percentile = FAMILIES[medium], parameters.percentile

    def model(columns: Sequence[int], some: Sequence[Marked] = pieces) -> list[Array]:
        return [subsets.combined(piece.curves, columns, percentile) for piece in some]

    def scored(curves: list[Array], some: Sequence[Marked] = pieces) -> dict[str, float]:
        densities = [piece.density for piece in some]
        r = pearson(np.concatenate(curves), np.concatenate(densities))
        return {"r": round(r, 3), "p": p_value(curves, densities)}

    best, folds = search(pieces, percentile), _folds(pieces)
    held_out = [
        curve
        for fold in folds
        for curve in model(
            search([p for other in folds if other is not fold for p in other], percentile), fold
        )
    ]
    presets = {name: family.columns(subset) for name, subset in PRESETS.items()}
    return {
        "pieces": len(pieces),
        "curves": {name: scored(model([place])) for place, name in enumerate(family.names)},
        "subsets": {
            "in use": scored(model(in_use)),
            **{name: scored(model(columns)) for name, columns in presets.items() if columns},
            # Its p would not allow for the search.
            "searched, on the same music": {"r": scored(model(best))["r"], "p": None},
            "searched, held out": scored(held_out, [piece for fold in folds for piece in fold]),
        },
        "searched": [family.names[column] for column in best],
    }


def _joined(pieces: Sequence[Marked]) -> Marked:
    return Marked(*(np.concatenate(parts) for parts in zip(*pieces, strict=True)))


def _folds(pieces: Sequence[Marked]) -> list[Sequence[Marked]]:
    """Each fold is of whole pieces, but a single piece is cut into stretches."""
    if len(pieces) == 1:
        parts = (np.array_split(part, FOLDS) for part in pieces[0])
        pieces = [Marked(*part) for part in zip(*parts, strict=True)]
    return [pieces[fold::FOLDS] for fold in range(min(FOLDS, len(pieces)))]
