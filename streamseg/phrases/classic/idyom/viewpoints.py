"""The views of a melody from which IDyOM predicts a note's pitch, and the gap and rest before it.

Those three are the targets. A viewpoint turns each symbol of its target into a symbol of its own,
given the notes before. Viewpoints joined by "+" are linked: their symbols are predicted together.
Stored counts depend on these alphabets.
"""

import math
from bisect import bisect
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ....compiled import Doubles, Integers
from ....errors import SettingError
from ....music.key import Key
from ....music.notes import MelodyNote

LOWEST_PITCH, PITCHES = 48, 36
"""C3 to B5. Other pitches are moved in by octaves."""
_GAPS_BEATS = (1 / 6, 0.25, 1 / 3, 0.5, 2 / 3, 0.75, 1, 1.5, 2, 2.5, 3, 4, 6)
_GAP_EDGES_BEATS = (0.2, 0.3, 0.42, 0.58, 0.7, 0.87, 1.2, 1.75, 2.25, 2.75, 3.5, 5.0)
_REST_EDGES_BEATS = (0.25, 0.75, 1.25, 2.25)
_RATIO_EDGES = (0.29, 0.41, 0.58, 0.85, 1.2, 1.75, 2.45, 3.5)
MOST_LINKED_SYMBOLS = 1000

TARGETS = {"pitch": PITCHES, "ioi": len(_GAPS_BEATS), "rest": len(_REST_EDGES_BEATS) + 1}


def pitch_symbol(pitch: int) -> int:
    symbol = pitch - LOWEST_PITCH
    return symbol % 12 if symbol < 0 else min(symbol, PITCHES - 12 + symbol % 12)


def interval_symbol(semitones: int) -> int:
    return min(max(semitones, -12), 12) + 12


def targets(note: MelodyNote) -> dict[str, int]:
    """A first note has only a pitch."""
    symbols = {"pitch": pitch_symbol(note.pitch)}
    if note.gap:
        symbols["ioi"] = bisect(_GAP_EDGES_BEATS, note.gap_beats)
        symbols["rest"] = bisect(_REST_EDGES_BEATS, note.rest_beats)
    return symbols


class _View(NamedTuple):
    target: str
    size: int
    needs: str | None
    """What it is measured from: the previous note's "pitch" or "ioi", or the "tonic"."""
    symbol: Callable[[int, int], int]


VIEWS = {
    **{name: _View(name, size, None, lambda symbol, _: symbol) for name, size in TARGETS.items()},
    "interval": _View("pitch", 25, "pitch", lambda pitch, last: interval_symbol(pitch - last)),
    "contour": _View("pitch", 3, "pitch", lambda pitch, last: 1 + (pitch > last) - (pitch < last)),
    "degree": _View("pitch", 12, "tonic", lambda pitch, tonic: (pitch - tonic) % 12),
    "ioi-ratio": _View(
        "ioi",
        len(_RATIO_EDGES) + 1,
        "ioi",
        lambda gap, last: bisect(_RATIO_EDGES, _GAPS_BEATS[gap] / _GAPS_BEATS[last]),
    ),
}


class Past:
    """What viewpoints are measured from."""

    def __init__(self, viewpoints: Sequence[Viewpoint]) -> None:
        self.values: dict[str | None, int] = {None: 0}
        self._key = Key() if any("tonic" in viewpoint.needs for viewpoint in viewpoints) else None

    def update(self, note: MelodyNote, symbols: dict[str, int]) -> None:
        self.values.update(symbols.items())
        if self._key:
            self.values["tonic"] = self._key.update(note.pitch, note.gap)


class Viewpoint:
    def __init__(self, name: str) -> None:
        parts = name.split("+")
        if len(set(parts)) < len(parts) or not set(parts) <= VIEWS.keys():
            raise SettingError(
                f"no viewpoint is called {name!r}; choose from {', '.join(VIEWS)},"
                " or link them with +"
            )
        self._views = tuple(view for part, view in VIEWS.items() if part in parts)
        self.name = "+".join(part for part in VIEWS if part in parts)
        self.size = math.prod(view.size for view in self._views)
        if self.size > MOST_LINKED_SYMBOLS:
            raise SettingError(
                f"{name} has over {MOST_LINKED_SYMBOLS} symbols; link fewer viewpoints"
            )
        self.needs = {view.needs for view in self._views}
        self.targets = {view.target for view in self._views}

    def symbol(self, symbols: dict[str, int], past: Past) -> int | None:
        """None where it is undefined, as an interval is at the first note."""
        linked = 0
        for view in self._views:
            if view.target not in symbols or view.needs not in past.values:
                return None
            linked = linked * view.size + view.symbol(symbols[view.target], past.values[view.needs])
        return linked

    def project(self, predicted: Doubles, target: str, past: Past) -> Doubles | None:
        """A prediction as one of its target: symbols that look the same share equally."""
        if self.name == target:
            return predicted
        if not self.needs <= past.values.keys():
            return None
        views = self._views
        if len(self.targets) > 1:
            predicted = np.bincount(_own_symbols(views, target), predicted).astype(float)
        own = tuple((view, past.values[view.needs]) for view in views if view.target == target)
        symbols, shares = _sharing(own, target)
        chances: Doubles = predicted[symbols] * shares
        chances /= chances.sum()
        return chances


def _link(parts: Iterable[tuple[_View, int]]) -> int:
    linked = 0
    for view, symbol in parts:
        linked = linked * view.size + symbol
    return linked


@cache
def _own_symbols(views: tuple[_View, ...], target: str) -> Integers:
    """For each linked symbol, that of just the parts which concern one target."""
    symbols = [
        _link(part for part in zip(views, parts, strict=True) if part[0].target == target)
        for parts in product(*(range(view.size) for view in views))
    ]
    return np.array(symbols)


@cache
def _sharing(views: tuple[tuple[_View, int], ...], target: str) -> tuple[Integers, Doubles]:
    """For each of a target's symbols, how it looks from these origins, and its share of that."""
    symbols = [
        _link((view, view.symbol(symbol, origin)) for view, origin in views)
        for symbol in range(TARGETS[target])
    ]
    return np.array(symbols), 1 / np.bincount(symbols)[symbols]
