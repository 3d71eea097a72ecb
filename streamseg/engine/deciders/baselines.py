"""What there is to beat: the silence timer that live tools use, and the paper's two extremes."""

import math

from ...music.notes import Attack, Note
from .base import Decider


class Timer(Decider):
    needs_pulse = False

    def first_note(self, note: Note) -> None:
        self.deadline = math.inf

    def attack(self, attack: Attack, now: float) -> None:
        self.deny(attack.index, now)
        keyboard, parameters = self.performance.keyboard, self.options.parameters
        if parameters.since == "onset":
            self.deadline = max(attack.onset + parameters.seconds, now)
        elif not keyboard.down:
            self.deadline = max(keyboard.all_up_at + parameters.seconds, now)

    def keys_up(self, now: float) -> None:
        if self.options.parameters.since == "release" and self.performance.closes_at == math.inf:
            self.deadline = now + self.options.parameters.seconds

    def wake(self, now: float) -> None:
        self.deadline = math.inf
        self.confirm(self.performance.attack.index + 1, 1.0, now)


class Always(Decider):
    needs_pulse = False

    def first_note(self, note: Note) -> None:
        self.probability = 1.0
        self.confirm(self.performance.attack.index, 1.0, note.onset)


class Never(Decider):
    needs_pulse = False

    def attack(self, attack: Attack, now: float) -> None:
        self.deny(attack.index, now)

    def finish(self, now: float) -> None:
        """It fires nothing. The ledger still ends the one phrase."""
