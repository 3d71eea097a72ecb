"""`novelty` on notes: sections, each with a phrase boundary at the longest gap nearby."""

from ...events import TIME_DIGITS
from ...music.notes import Note
from ...music.roll import NoteRoll
from ...sections.note_features import NoteFeatures
from ...sections.paper import AFTER_SECONDS
from ..ledgers.sections import Place
from ..paper_sections import PaperSections
from .base import Decider, Hearing

WITHIN_SECONDS = 1.5


class Novel(Decider):
    needs_pulse = False

    def __init__(self, hearing: Hearing) -> None:
        super().__init__(hearing)
        self._roll, self._features = NoteRoll(), NoteFeatures()
        self._form = PaperSections("notes", self.ledger.sections, self.options)
        self.deadline = round(self.performance.began + 1, TIME_DIGITS)

    def note(self, note: Note) -> None:
        self._roll.add(note)

    def wake(self, now: float) -> None:
        self.deadline = round(now + 1, TIME_DIGITS)
        self.ledger.sections.hear(rows := self._roll.second(now - 1), now)
        last_onset = self.performance.attack.onset
        self._form.second(self._features.update(rows), last_onset, self._start_phrase, now)
        passed = self._form.known_until - AFTER_SECONDS - WITHIN_SECONDS
        if done := [attack.index for attack in self.ledger.unsettled if attack.onset < passed]:
            self.ledger.settle(done[-1] + 1, (), None, now)

    def finish(self, now: float) -> None:
        super().finish(now)
        self.ledger.sections.finish(self.performance.attack.onset, now)

    def _start_phrase(self, time: float, confidence: float, now: float) -> Place | None:
        later = [attack for attack in self.ledger.unsettled if attack.onset > time - WITHIN_SECONDS]
        near = [attack for attack in later if attack.onset < time + WITHIN_SECONDS] or later[:1]
        attack = max(near, key=lambda attack: attack.gap, default=None)
        if attack is None or not self.confirm_now(attack.index, confidence, now):
            return None
        return Place(attack.onset, attack.onset)
