"""One performance heard as sound, from `playing` until `idle`: its breaths and its sections."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from ..config.options import Options
from ..events import TIME_DIGITS
from ..music.roll import ROWS, Array
from ..sound.breath import Breaths
from .ledgers.boundaries import Boundaries
from .ledgers.sections import PLACES_REMEMBERED, Place, SectionLedger, nearest
from .outbox import Outbox
from .paper_sections import PaperSections
from .sound_sections import SoundSections
lazy from ..sound import features

SUSPECTED_SECONDS = 8
"""By then, a place where a section may have started has been made a phrase boundary."""
HEARD_AFTER_SECONDS = 1.5 / ROWS
"""A note is taken to have begun this long before the end of the row that showed its onset."""


class SoundPerformance:
    """A phrase boundary in sound is confirmed as it is fired."""

    def __init__(self, outbox: Outbox, options: Options, rate: int, began: float) -> None:
        self.last_onset = began
        self.sections = SectionLedger(outbox, options, began)
        self._phrases = Boundaries[float]("phrase", outbox, options)
        self._rows: list[Array] = []
        self._onsets = deque[float](maxlen=ROWS * (SUSPECTED_SECONDS + 4))
        self._places = deque[Place](maxlen=PLACES_REMEMBERED)
        self._breaths = Breaths()
        self._ended_at: float | None = None
        """When a breath or a command ended the phrase, if nothing has begun since."""
        self._paper: tuple[features.SoundFeatures, PaperSections] | None = None
        self._learned: SoundSections | None = None
        if options.model == "novelty":
            paper = PaperSections("sound", self.sections, options)
            self._paper = (features.SoundFeatures(rate), paper)
        else:
            self._learned = SoundSections(self, self.sections, options)

    def hear(self, samples: Array, row: Array, is_onset: bool, level: float, now: float) -> None:
        if is_onset:
            self.last_onset = now
            self._onsets.append(onset := round(now - HEARD_AFTER_SECONDS, TIME_DIGITS))
            if self._ended_at is not None:
                self._places.append(Place(max(onset, self._ended_at), self._ended_at))
                self._ended_at = None
        confidence = self._breaths.update(is_onset, level)
        is_breath = self._learned and confidence and self._ended_at is None
        if is_breath and self._fire(now, confidence, now):
            self._ended_at = now
        self._rows.append(row)
        if len(self._rows) == ROWS:
            self._second(np.array(self._rows), now)
            self._rows = []
        if self._paper and (second := self._paper[0].update(samples)):
            self._paper[1].second(second, self.last_onset, self._start_phrase, now)

    def finish(self, now: float) -> None:
        (self._learned or self.sections).finish(self.last_onset, now)

    def force(self, now: float) -> float:
        """Fire a trigger, and give the time of the boundary that stands.

        If the phrase has just been ended, that boundary stands and this trigger is retracted.
        """
        if self._ended_at is None:
            self._ended_at = now
            self._phrases.fire(now, now, 1.0, now, "force")
            self._phrases.confirm(now, now)
        else:
            self._phrases.fire_and_retract("force", now)
        return self._ended_at

    def standing(self) -> Iterable[Place]:
        return self._places

    def trigger_near(self, time: float, confidence: float, now: float) -> Place | None:
        if place := nearest(self._places, time):
            return place
        onset = self._onset_near(time)
        return None if onset is None else self._start_phrase(onset, confidence, now)

    def _second(self, rows: Array, now: float) -> None:
        if not self._learned:
            self.sections.hear(rows, now)
            return
        self._learned.second(rows, now)
        for time, _ in self._learned.suspected(now - SUSPECTED_SECONDS - 2):
            is_ripe = time < now - SUSPECTED_SECONDS + 1 and not nearest(self._places, time)
            if is_ripe and (onset := self._onset_near(time)) is not None:
                self._phrases.propose(onset, onset)
                self._phrases.confirm(onset, now)
                self._places.append(Place(onset, onset))

    def _onset_near(self, time: float) -> float | None:
        """Where notes slide in with no onset, the time itself, if playing went on after it."""
        if self.last_onset < time or time < self.sections.began + 1:
            return None
        onset = min(self._onsets, key=lambda onset: abs(onset - time))
        return onset if abs(onset - time) < 1 else round(time, TIME_DIGITS)

    def _start_phrase(self, time: float, confidence: float, now: float) -> Place | None:
        time = round(time, TIME_DIGITS)
        if not self._fire(time, confidence, now):
            return None
        self._places.append(Place(time, time))
        return self._places[-1]

    def _fire(self, time: float, confidence: float, now: float) -> bool:
        if not self._phrases.may_fire(now):
            return False
        self._phrases.fire(time, time, confidence, now)
        self._phrases.confirm(time, now)
        return True
