"""`auto`'s sections in a stream of notes: their verdicts, and the steady signal of novelty."""

import math
from bisect import bisect_left, bisect_right
from operator import attrgetter

from ..config.options import Options
from ..events import TIME_DIGITS
from ..music.notes import Attack, Note
from ..music.performance import Performance
from ..music.roll import NoteRoll
from ..phrases.judge import section_threshold
from ..sections import texture
from .ledgers.phrases import Ledger
from .ledgers.sections import SHORTEST_SECONDS, Place

LAG_SECONDS = 36.0
"""By then the phrases around a section's start are settled."""
POOLED_SECONDS = 1.5
"""Belief in a section this near to a phrase boundary is belief in one that starts there."""
HINDSIGHT_THRESHOLD, FIRED_SHARE = 0.22, 0.8
"""The belief that a section needs, and the share of it that one with a trigger needs."""
TEXTURE_LOG_ODDS, USUAL_TEXTURE_CHANGE = 9.0, 0.2
"""In free playing, a change of texture beyond the usual adds to the belief at this rate."""

_onset = attrgetter("onset")


class NoteSections:
    def __init__(self, performance: Performance, ledger: Ledger, options: Options) -> None:
        self._performance = performance
        self._phrases, self._ledger, self._options = ledger, ledger.sections, options
        self.due = round(self._ledger.began + 1, TIME_DIGITS)
        """When the present second ends."""
        self._roll = NoteRoll()
        self._attacks: list[Attack] = []
        self._chances: list[float] = []
        """For each recent attack, the newest word on whether a section starts with it."""
        self._novelty = 0.0
        self._settled_until = self._ledger.began

    def note(self, note: Note) -> None:
        self._roll.add(note)

    def heard(self, attack: Attack, chance: float, chance_lately: float) -> None:
        self._attacks.append(attack)
        self._chances.append(chance)
        self._novelty = max(self._novelty, chance_lately)

    def revise(self, attack: Attack, chance: float) -> None:
        self._chances[bisect_left(self._attacks, attack.onset, key=_onset)] = chance

    def second(self, bar_seconds: float, now: float) -> None:
        self.due = round(now + 1, TIME_DIGITS)
        self._ledger.hear(self._roll.second(now - 1), now, bar_seconds)
        if self._options.novelty:
            self._ledger.outbox.put_novelty(now, self._novelty, now)
        self._novelty = 0.0
        self._settle(now - LAG_SECONDS, now)

    def finish(self, end: float, now: float) -> None:
        self._settle(math.inf, now)
        self._ledger.finish(end, now)

    def _settle(self, before: float, now: float) -> None:
        since = self._settled_until - SHORTEST_SECONDS
        places = [place for place in self._phrases.standing if place.onset >= since]
        starts = []
        if any(self._settled_until <= place.onset < before for place in places):
            threshold = section_threshold(HINDSIGHT_THRESHOLD, self._options.controls)
            beliefs = {place: self._belief(place) for place in places}
            for place, belief in beliefs.items():
                rivals = (x for x in places if abs(x.onset - place.onset) < SHORTEST_SECONDS)
                is_best = belief >= max(map(beliefs.__getitem__, rivals))
                if is_best and belief > threshold and place.onset >= self._settled_until:
                    starts.append(place)
        self._ledger.settle(before, starts, now)
        self._settled_until = max(self._settled_until, before)
        forgotten = bisect_left(self._attacks, since - texture.SIDE_SECONDS, key=_onset)
        del self._attacks[:forgotten], self._chances[:forgotten]

    def _belief(self, place: Place) -> float:
        first = bisect_left(self._attacks, place.onset - POOLED_SECONDS, key=_onset)
        last = bisect_right(self._attacks, place.onset + POOLED_SECONDS, key=_onset)
        belief = sum(self._chances[first:last])
        if freedom := self._performance.freedom:
            change = texture.change(self._attacks, place.onset) - USUAL_TEXTURE_CHANGE
            belief *= math.exp(freedom * TEXTURE_LOG_ODDS * change)
        return belief / FIRED_SHARE if place in self._ledger.awaiting else belief
