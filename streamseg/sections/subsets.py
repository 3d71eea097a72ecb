"""The paper's model: a percentile, at each instant, of some of the curves and their products.

A curve is named for its feature, and a product is two names joined by `*`.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from ..errors import SettingError, suggestion
from ..music.roll import ROWS, Array
from .novelty import Feature

Medium = Literal["sound", "notes"]


class Family(NamedTuple):
    features: Mapping[str, Feature]
    per_second: int
    default: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [*self.features, *map("*".join, combinations(self.features, 2))]

    def with_products(self, scaled: Array) -> Array:
        """Take a column for each feature, scaled from 0 to 1; give one for each of `names`."""
        first, second = np.triu_indices(len(self.features), 1)
        return np.concatenate([scaled, scaled[:, first] * scaled[:, second]], axis=1)

    def columns(self, subset: Sequence[str]) -> list[int] | None:
        """Give the subset's columns, or None unless they are all curves of this family."""
        places = {frozenset(name.split("*")): place for place, name in enumerate(self.names)}
        found = [places.get(frozenset(name.split("*")), -1) for name in subset]
        return found if found and -1 not in found else None


def _subset(text: str) -> tuple[str, ...]:
    return tuple(text.split())


PRESETS = {
    "non-musicians": _subset(
        "fluctuation centroid1 flux*fluctuation flux*centroid3 fluctuation*chroma3"
    ),
    "musicians": _subset(
        "flux fluctuation flux*fluctuation flux*key3 flux*centroid3 fluctuation*chroma1"
        " fluctuation*chroma3"
    ),
    "editor": _subset(
        "fluctuation centroid1 flux*chroma1 flux*chroma3 flux*centroid3 fluctuation*chroma3"
        " fluctuation*centroid1 fluctuation*centroid3"
    ),
    "weighted": _subset(
        "fluctuation centroid1 flux*fluctuation flux*key3 flux*centroid3 fluctuation*chroma1"
        " fluctuation*chroma3"
    ),
}
"""These are the paper's best subsets for each group of listeners and task."""

FAMILIES: dict[Medium, Family] = {
    "sound": Family(
        {
            "flux": Feature(0.0, (-0.002, 0.008)),
            "fluctuation": Feature(0.5, (-0.001, 0.007)),
            "chroma1": Feature(0.5, (-0.003, 0.027)),
            "chroma3": Feature(1.5, (-0.001, 0.024)),
            "key1": Feature(0.5, (-0.004, 0.045)),
            "key3": Feature(1.5, (-0.003, 0.044)),
            "centroid1": Feature(0.5, (-0.004, 0.045)),
            "centroid3": Feature(1.5, (-0.003, 0.048)),
        },
        10,  # points a second
        PRESETS["weighted"],
    ),
    "notes": Family(
        {
            "rhythm": Feature(1.5, (-0.001, 0.018)),
            "harmony": Feature(1.5, (-0.003, 0.041)),
            "key": Feature(1.5, (-0.002, 0.049)),
            "register": Feature(1.5, (-0.001, 0.026)),
            "texture": Feature(1.5, (-0.002, 0.039)),
            "loudness": Feature(1.5, (-0.001, 0.022)),
        },
        ROWS,
        _subset("rhythm register texture"),
    ),
}


def check(subset: Sequence[str]) -> None:
    curves = _expanded(subset)
    if curves and not any(family.columns(curves) for family in FAMILIES.values()):
        known = [*PRESETS, *(name for family in FAMILIES.values() for name in family.features)]
        for name in (name for curve in curves for name in curve.split("*")):
            if name not in known:
                raise SettingError(f"no curve is called {name!r}; {suggestion(name, known)}")
        raise SettingError("a subset is curves of sound or of notes, or products of two of a kind")


def chosen(medium: Medium, given: Sequence[str], fitted: Mapping[Medium, list[str]]) -> list[int]:
    """Give the columns of the first subset that suits the medium: given, fitted or default."""
    family = FAMILIES[medium]
    choices = (_expanded(given), fitted.get(medium, ()), family.default)
    return next(filter(None, map(family.columns, choices)))


def combined(curves: Array, columns: Sequence[int], percentile: float) -> Array:
    ranked = np.sort(curves[:, columns], axis=1)
    below, share = divmod(percentile / 100 * (len(columns) - 1), 1)
    above = below + 1 if share else below
    low, high = ranked[:, int(below)], ranked[:, int(above)]
    return low + share * (high - low)


def _expanded(subset: Sequence[str]) -> list[str]:
    return [curve for name in subset for curve in PRESETS.get(name, (name,))]
