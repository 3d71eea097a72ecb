"""A parser of whole melodies as a live model: it commits to what lies a phrase or two behind."""

from collections import deque
from typing import Protocol

from ...music.notes import MelodyNote
from .base import Model

LAG_NOTES = 24
LAG_SECONDS = 18.0
"""With up to 10 s of silence on top, a verdict is still within 30 s."""


class Phraser(Protocol):
    def update(self, note: MelodyNote) -> None: ...

    def end(self) -> None: ...

    def settle(self, before_attack: int) -> list[int]:
        """The attacks that start phrases, of those before `before_attack` not yet reported."""


class Lagged(Model):
    """Strengths are 0 or 1."""

    threshold = 0.5

    def __init__(self, parser: Phraser) -> None:
        self._parser = parser
        self._waiting = deque[tuple[int, float]]()
        self._seconds = 0.0

    def update(self, note: MelodyNote) -> list[float]:
        self._parser.update(note)
        self._seconds += note.gap
        waiting, ripe = self._waiting, []
        waiting.append((note.attack, self._seconds))
        while len(waiting) > LAG_NOTES or self._seconds - waiting[0][1] > LAG_SECONDS:
            ripe.append(waiting.popleft()[0])
        return self._settle(ripe)

    def finish(self) -> list[float]:
        self._parser.end()
        return self._settle([attack for attack, _ in self._waiting])

    def _settle(self, attacks: list[int]) -> list[float]:
        starts = self._parser.settle(attacks[-1] + 1) if attacks else []
        return [float(attack in starts) for attack in attacks]
