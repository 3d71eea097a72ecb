"""What every decider is given, and the moments at which it is asked."""

import math
from functools import partial
from typing import NamedTuple

from ...config.options import Options
from ...music.notes import Attack, Note
from ...music.performance import Performance
from ...phrases.classic.panel import Panel
from ..ledgers.phrases import Ledger
from ..snap import Snap


class Hearing(NamedTuple):
    performance: Performance
    panel: Panel
    ledger: Ledger
    options: Options


class Decider:
    is_grouper = False
    needs_pulse = True

    def __init__(self, hearing: Hearing) -> None:
        self.performance, self.panel, self.ledger, self.options = hearing
        self.snap = Snap(self.performance, self.options)
        self.deadline = math.inf
        """When it wants `wake`. It must not be in the past."""
        self.probability = 0.0
        """That the newest attack starts a phrase."""

    def note(self, note: Note) -> None:
        """Any note, after it has been dealt with."""

    def first_note(self, note: Note) -> None:
        """An attack, not the first, has just opened. The keyboard is as it was before the note."""

    def attack(self, attack: Attack, now: float) -> None:
        """The attack is complete, and the panel has heard it."""

    def keys_up(self, now: float) -> None:
        """The last key has been released."""

    def wake(self, now: float) -> None:
        """The deadline has come."""

    def ending(self) -> float:
        """How likely it is that the phrase is about to end."""
        return 0.0

    def expected_start(self, beat: int) -> int | None:
        """The beat after that one on which the next phrase is expected, if it has a forecast."""
        return None

    def finish(self, now: float) -> None:
        """The player has stopped: end the last phrase and give every verdict."""
        self.snap.release(now)
        self.confirm_now(self.performance.attack.index + 1, 1.0, now)

    def confirm(self, index: int, confidence: float, now: float) -> None:
        """Fire a boundary and stand by it, as a model that runs alone does."""
        self.snap.on_the_grid(partial(self.confirm_now, index, confidence), now)

    def deny(self, index: int, now: float) -> None:
        """No other phrase starts with this attack, or before it."""
        self.snap.in_turn(partial(self.ledger.settle, index + 1, (), None), now)

    def confirm_now(self, index: int, confidence: float, now: float) -> bool:
        """Say whether the boundary is new. If its trigger is held back, it is added without one."""
        is_new = self.ledger.is_open(index)
        self.ledger.fire(index, confidence, now)
        self.ledger.settle(index + 1, [index], [index] if self.is_grouper else None, now)
        return is_new
