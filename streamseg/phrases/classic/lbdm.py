"""The Local Boundary Detection Model (Cambouropoulos 2001), as MIDI Toolbox 1.1 computes it.

A strength needs the following note. Each cue is scaled by its maximum over a window of recent
notes, not over the whole melody, so that one long pause does not flatten the rest of the evening.
"""

from collections import deque

from ...music.notes import MelodyNote
from .base import Model

WEIGHTS = (0.25, 0.5, 0.25)
"""Of leap, gap and rest."""
BEAT_SECONDS = 0.5
"""It goes by ratios, so any beat will do."""
USUAL_PEAKS = (12.0, 3.0, 1.0)
"""The window opens with these, or the first small changes would set the scale."""


class Cue:
    """How strongly one kind of interval changes around each note."""

    def __init__(self, weight: float, window_notes: int, opening: list[float]) -> None:
        self.strengths = deque(opening, window_notes)
        self._weight, self._top = weight, max(opening, default=0.0)
        self._change: float | None = None

    @property
    def scale(self) -> float:
        return self._weight / self._top if self._top > 0.1 else self._weight

    def update(self, size: float, next_size: float) -> float:
        """Give the scaled strength of the first of these intervals."""
        change, strengths = abs(next_size - size) / (size + next_size + 1e-6), self.strengths
        strength = 0.0 if self._change is None else size * (self._change + change)
        loses_top = len(strengths) == strengths.maxlen and strengths[0] == self._top
        strengths.append(strength)
        if strength >= self._top:
            self._top = strength
        elif loses_top:
            self._top = max(strengths)
        self._change = change
        return self.scale * strength


class LBDM(Model):
    def __init__(self, *, window_notes: int = 64, warm_start: bool = True) -> None:
        self.cues = [
            Cue(weight, window_notes, [peak] if warm_start else [])
            for weight, peak in zip(WEIGHTS, USUAL_PEAKS, strict=True)
        ]
        self._pitch: int | None = None
        self._sizes: tuple[float, ...] = ()

    def update(self, note: MelodyNote) -> list[float]:
        previous, self._pitch = self._pitch, note.pitch
        if previous is None:
            return []
        rest = note.rest if note.rest_beats else 0.0
        sizes = (abs(note.pitch - previous), note.gap / BEAT_SECONDS, rest / BEAT_SECONDS)
        if not self._sizes:
            self._sizes = sizes
            return [1.0]
        return self._step(sizes)

    def finish(self) -> list[float]:
        return self._step(self._sizes) if self._sizes else []

    def _step(self, sizes: tuple[float, ...]) -> list[float]:
        earlier, self._sizes = self._sizes, sizes
        return [sum(map(Cue.update, self.cues, earlier, sizes, strict=True))]
