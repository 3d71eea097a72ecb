"""`auto`'s sections in a stream of sound: when to fire, and what to confirm.

Times within it are whole seconds of the performance; a second's middle stands for it.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Protocol

from ..config.options import Options
from ..music.roll import Array
from ..sections.evidence import LATEST_SECONDS, Evidence
from ..sections.network import AGES, REACH, SectionNetwork
from .ledgers.sections import Place, SectionLedger, nearest

LIVE_WEIGHTS = (0.6, 1.0, 1.3)
"""An older second weighs more, as more is known of it. A trigger is due within three seconds."""
LIVE_THRESHOLD, SUSPECT_THRESHOLD, HINDSIGHT_THRESHOLD = 0.3, 0.08, 0.12
"""The last is low because the network is less sure of music that is unlike its training."""
SENSITIVITY_OCTAVES = 3.0
"""The thresholds halve this many times as the sensitivity goes from 0 to 1."""
PEAK_SECONDS = 4
"""In hindsight, a section starts only at the highest point within this long on either side."""
REVIEW_EVERY_SECONDS = 8
"""A review goes over all the remembered seconds, so it is not done every second."""
BELIEF_SECONDS = 16
"""Beliefs are kept for longer than `suspected` is ever asked to look back."""
LAG_SECONDS = LATEST_SECONDS + REACH
REMEMBERED_SECONDS = LAG_SECONDS + REVIEW_EVERY_SECONDS + PEAK_SECONDS + REACH


class Phrasing(Protocol):
    def standing(self) -> Iterable[Place]:
        """Give the settled phrase boundaries."""

    def trigger_near(self, time: float, confidence: float, now: float) -> Place | None:
        """Give a phrase trigger at about that time. If there was none, fire it now."""


class SoundSections:
    def __init__(self, phrasing: Phrasing, ledger: SectionLedger, options: Options) -> None:
        self.evidence = Evidence(REMEMBERED_SECONDS)
        self._phrasing, self._ledger, self._options = phrasing, ledger, options
        self._network = SectionNetwork(REMEMBERED_SECONDS)
        self._beliefs = deque([0.0] * BELIEF_SECONDS, maxlen=BELIEF_SECONDS)
        """These are the network's latest probabilities for each recent second, newest first."""
        self._reviewed = 0

    def second(self, rows: Array, now: float) -> None:
        ledger, beliefs = self._ledger, self._beliefs
        ledger.hear(rows, now)
        _, *past = self._network.step(*self.evidence.second(rows))
        seconds = self.evidence.seconds
        beliefs.appendleft(0.0)
        for age in AGES[1:]:
            beliefs[age] = past[age] if age < seconds else 0.0
        recent = past[: len(LIVE_WEIGHTS)]
        time, chance = self._middle(seconds - 1 - recent.index(max(recent))), min(sum(recent), 1)
        score = sum(p * weight for p, weight in zip(recent, LIVE_WEIGHTS, strict=True))
        if score > self._adjusted(LIVE_THRESHOLD) and ledger.is_ready(time):
            if place := self._phrasing.trigger_near(time, chance, now):
                ledger.fire(place, chance, now)
            else:
                ledger.pass_over(time)
        if self._options.novelty:
            ledger.outbox.put_novelty(now, chance, now)
        if seconds - LAG_SECONDS >= self._reviewed + REVIEW_EVERY_SECONDS:
            self._review(seconds - LAG_SECONDS, now)

    def suspected(self, since: float) -> Iterator[tuple[float, float]]:
        """Give the recent times at which a section may have started, and how likely each is."""
        beliefs, newest = list(self._beliefs), self.evidence.seconds - 1
        oldest = math.ceil(self._middle(newest + 1.5) - since)
        for age in range(1, min(len(beliefs) - 2, oldest + 1)):
            around = beliefs[max(age - 2, 0) : age + 3]
            belief = sum(around)
            if beliefs[age] == max(around) and belief > self._adjusted(SUSPECT_THRESHOLD):
                yield self._middle(newest - age), min(belief, 1)

    def finish(self, end: float, now: float) -> None:
        if self.evidence.seconds:
            self._review(math.inf, now)
        self._ledger.finish(end, now)

    def _middle(self, second: float) -> float:
        return self._ledger.began + second + 0.5

    def _adjusted(self, threshold: float) -> float:
        caution = 0.5 - self._options.controls.sensitivity_of("section")
        return threshold * math.pow(2, SENSITIVITY_OCTAVES * caution)

    def _review(self, before: float, now: float) -> None:
        """Give verdicts on the seconds before that one."""
        curve, ledger = self._network.look_back(self.evidence.late), self._ledger
        first, starts = self.evidence.seconds - len(curve), set()
        standing = list(self._phrasing.standing())
        fired = [place for place in ledger.awaiting if place in standing]
        threshold = self._adjusted(HINDSIGHT_THRESHOLD)
        for at in range(max(self._reviewed - first - PEAK_SECONDS, 0), len(curve)):
            around = curve[max(at - PEAK_SECONDS, 0) : at + PEAK_SECONDS + 1]
            if curve[at] < max(threshold, *around):
                continue
            time = self._middle(first + at)
            if place := nearest(fired, time) or nearest(standing, time):
                starts.add(place)
        done = self._ledger.began + self._reviewed
        ledger.settle(
            self._ledger.began + before, sorted(p for p in starts if p.onset >= done), now
        )
        self._reviewed = int(min(before, self.evidence.seconds))
