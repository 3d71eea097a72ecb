"""What all the models of a melody have in common."""

from collections.abc import Iterable

from ...music.notes import MelodyNote


class Model:
    threshold: float | None = None
    """A strength above this is a boundary. None: the peak picker decides."""

    def update(self, note: MelodyNote) -> list[float]:
        """Take the next note; give the strengths that have now become known, in note order."""
        raise NotImplementedError

    def finish(self) -> list[float]:
        """No note will follow. Any strengths that are still unknown after these are 0."""
        return []

    def strengths(self, melody: Iterable[MelodyNote]) -> list[float]:
        """Of a whole melody, one for each note."""
        notes = list(melody)
        known = [*self.update(note) for note in notes] + self.finish()
        return known + [0.0] * (len(notes) - len(known))
