"""IDyOM: how surprising each note is, in bits, summed over its pitch, gap and rest.

Each of the three is predicted by a long-term model, which starts from a corpus and goes on
learning, and by a short-term one, which knows only this performance.
"""

import math

import numpy as np

from ....compiled import Doubles
from ....music.notes import MelodyNote
from ..base import Model
from ..fitted import Fitted
from ..parameters import Parameters
from . import long_term
from .combining import Combiner
from .ppm import PPM
from .viewpoints import TARGETS, Past, Viewpoint, targets

VIEWPOINT_BIAS, LONG_SHORT_BIAS = 2, 7
PPM_OPTIONS = ("order_bound", "escape", "exclusion", "update_exclusion", "shortest_deterministic")
MEMORY_NOTES = 300
"""Of what it learns live, each model keeps at least this many notes, and as a rule far more."""

_COMBINERS = {target: Combiner([size]) for target, size in TARGETS.items()}


class IDyOM(Model):
    def __init__(self, parameters: Parameters, fitted: Fitted | None = None) -> None:
        self._viewpoints = [Viewpoint(name) for name in parameters.viewpoints]
        self._targets = [t for t in TARGETS if any(t in view.targets for view in self._viewpoints)]
        self._past = Past(self._viewpoints)
        self._adds_entropy = parameters.entropy
        self._memories = [
            [_memory(term, viewpoint, parameters, fitted) for viewpoint in self._viewpoints]
            for term in ("long", "short")
            if parameters.memory in (term, "both")
        ]
        self.surprisals = [0.0] * len(self._targets)
        """Of the newest note, for each target."""
        self.entropies = [0.0] * len(self._targets)
        """Of the prediction for the next note, for each target."""
        self._combiner = Combiner([TARGETS[target] for target in self._targets])
        self._expected = self._predict()

    def update(self, note: MelodyNote) -> list[float]:
        symbols = targets(note)
        self.surprisals = [
            -math.log2(self._expected.item(start + symbols[target])) if target in symbols else 0.0
            for target, start in zip(self._targets, self._combiner.starts, strict=True)
        ]
        strength = sum(self.surprisals) + self._adds_entropy * sum(self.entropies)
        for viewpoint, *models in zip(self._viewpoints, *self._memories, strict=True):
            if (symbol := viewpoint.symbol(symbols, self._past)) is not None:
                for ppm in models:
                    ppm.learn(symbol)
        self._past.update(note, symbols)
        self._expected = self._predict()
        return [strength]

    def _predict(self) -> Doubles:
        parts = [*self._predict_from(memory) for memory in self._memories]
        rows = np.concatenate(parts).reshape(len(self._memories), -1)
        expected = self._combiner.combine(rows, LONG_SHORT_BIAS)
        self.entropies = self._combiner.entropies_bits(expected).tolist()
        return expected

    def _predict_from(self, memory: list[PPM]) -> list[Doubles]:
        """A distribution for each target."""
        views: dict[str, list[Doubles]] = {target: [] for target in self._targets}
        for viewpoint, ppm in zip(self._viewpoints, memory, strict=True):
            predicted = ppm.predict()
            for target in viewpoint.targets:
                if (projected := viewpoint.project(predicted, target, self._past)) is not None:
                    views[target].append(projected)
        parts = []
        for target, found in views.items():
            if len(found) > 1:
                found = [_COMBINERS[target].combine(np.array(found), VIEWPOINT_BIAS)]
            parts.append(found[0] if found else np.full(TARGETS[target], 1 / TARGETS[target]))
        return parts


def _memory(term: str, viewpoint: Viewpoint, parameters: Parameters, fitted: Fitted | None) -> PPM:
    options = {name: getattr(parameters, f"{term}_{name}") for name in PPM_OPTIONS}
    if term == "long":
        exclusion_order = options["order_bound"] if options["update_exclusion"] else 0
        options["known"] = long_term.known(fitted, viewpoint.name, exclusion_order)
    return PPM(viewpoint.size, memory_symbols=MEMORY_NOTES, **options)
