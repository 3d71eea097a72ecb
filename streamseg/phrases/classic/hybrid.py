"""The paper's hybrid: a logistic regression on Grouper's 0 or 1 and three raw strengths.

Its strength is a probability, and comes as late as Grouper's.
"""

from collections import deque
from collections.abc import Mapping

from ...music.notes import MelodyNote
from ...network.layers import sigmoid
from .base import Model

PREDICTORS = ("grouper", "idyom", "lbdm", "gpr2a")
PRESETS = {
    "phrase": {"intercept": -6.26, "grouper": 2.56, "idyom": 0.16, "lbdm": 5.69, "gpr2a": 1.89},
    "subphrase": {"intercept": -5.0, "grouper": 2.63, "idyom": 0.18, "lbdm": 5.68, "gpr2a": 19.54},
}


class Hybrid(Model):
    def __init__(
        self, models: Mapping[str, Model], coefficients: Mapping[str, float], threshold: float
    ) -> None:
        self.threshold = threshold
        self._intercept = coefficients.get("intercept", 0.0)
        self._parts = [
            (model, coefficients.get(name, 0.0), deque[float]()) for name, model in models.items()
        ]
        self._unanswered = 0

    def update(self, note: MelodyNote) -> list[float]:
        self._unanswered += 1
        for model, _, known in self._parts:
            known += model.update(note)
        return self._combine(min(len(known) for _, _, known in self._parts))

    def finish(self) -> list[float]:
        for model, _, known in self._parts:
            known += model.finish()
        return self._combine(self._unanswered)

    def _combine(self, notes: int) -> list[float]:
        self._unanswered -= notes
        return [
            sigmoid(
                self._intercept + sum(w * known.popleft() for _, w, known in self._parts if known)
            )
            for _ in range(notes)
        ]
