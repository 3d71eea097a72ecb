"""One model of the melody, as in the paper: its strengths, then a peak picker or a threshold."""

from collections import deque

from ...music.notes import Attack
from ...network.layers import sigmoid
from ...phrases.classic.catalogue import MODELS
from .base import Decider, Hearing


class Melodic(Decider):
    def __init__(self, hearing: Hearing) -> None:
        super().__init__(hearing)
        entry, parameters = MODELS[self.options.model], self.options.parameters
        self._model = entry.build(parameters, self.options.profile)
        self._picker = entry.picker(parameters)
        self.needs_pulse = entry.needs_pulse
        self.is_grouper = self.options.model == "grouper"
        self._undecided = deque[int]()
        self._first = True

    def attack(self, attack: Attack, now: float) -> None:
        if attack.melody:
            self._undecided.append(attack.index)
            self._decide(self._model.update(attack.melody), now)

    def finish(self, now: float) -> None:
        self._decide(self._model.finish(), now)
        super().finish(now)

    def _decide(self, strengths: list[float], now: float) -> None:
        picker, threshold = self._picker, self._model.threshold or 0.0
        for strength in strengths:
            is_boundary, confidence = strength > threshold, strength
            if picker:  # which answers for the note before
                is_boundary = picker.update(strength)
                confidence = sigmoid(picker.excess)
                if self._first:
                    self._first = False
                    continue
            index = self._undecided.popleft()
            if is_boundary and index:
                self.confirm(index, confidence, now)
            else:
                self.deny(index, now)
