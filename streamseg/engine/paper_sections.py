"""`novelty`'s sections, from notes or from sound. It stands by what it fires."""

from collections.abc import Callable, Mapping

from ..config.options import Options
from ..music.roll import Array
from ..sections.paper import PaperModel
from ..sections.subsets import Medium
from .ledgers.sections import SHORTEST_SECONDS, Place, SectionLedger

StartPhrase = Callable[[float, float, float], Place | None]
"""Fires and confirms a phrase boundary about a time, with a confidence, now."""


class PaperSections:
    def __init__(self, medium: Medium, ledger: SectionLedger, options: Options) -> None:
        fitted = options.profile.subsets if options.profile else {}
        self._model = PaperModel(medium, options.parameters, fitted)
        self._ledger, self._options = ledger, options
        self._half_kernel = options.parameters.kernel_seconds / 2

    @property
    def known_until(self) -> float:
        return self._ledger.began + (self._model.newest or (0.0,))[0]

    def second(
        self, features: Mapping[str, Array], last_onset: float, start: StartPhrase, now: float
    ) -> None:
        ledger = self._ledger
        for seconds, confidence in self._model.update(features):
            time = self._ledger.began + seconds
            # As in the paper, the fall into silence at the end is no boundary.
            if ledger.newest + SHORTEST_SECONDS < time <= last_onset - self._half_kernel:
                place = start(time, confidence, now)
                if place and ledger.fire(place, confidence, now):
                    ledger.settle(now + 1, [place], now)
        ledger.settle(self.known_until, [], now)
        if self._options.novelty and (newest := self._model.newest):
            ledger.outbox.put_novelty(self.known_until, newest[1], now)
