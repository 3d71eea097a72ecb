"""What goes into one stream's takes: the playing, the marks, and the journal."""

from collections.abc import Callable

from ...engine import journal
from ...files import midi_writing
from ...files.midi import PRESSED
from ...music.wire import Message, to_bytes
from .takes import Take, Takes

LONGEST_TAKE_MESSAGES = 4_000_000
"""After this many, another take begins, so that each stays under the size that can be read."""


class Recorder:
    def __init__(self, takes: Takes, stream: str, opening: Callable[[float], list[bytes]]) -> None:
        """`opening` gives the messages that a take starts with, if it starts at that time."""
        self._takes, self._stream, self._opening = takes, stream, opening
        self._take: Take | None = None
        self._began, self._messages = 0.0, 0

    def add(self, message: Message, at: float, *, playing: bool) -> None:
        if self._messages >= LONGEST_TAKE_MESSAGES:
            self.close()
        if playing and self._take is None:
            self._take, self._began = self._takes.begin(self._stream), at
            for data in self._opening(at):
                self._append(data, at)
        self._append(to_bytes(message), at)

    def add_entry(self, entry: journal.Entry, at: float) -> None:
        self._append(journal.encode(entry), at)

    def mark(self, at: float) -> None:
        self._append(midi_writing.marker(PRESSED), at)

    def close(self) -> None:
        if self._take:
            self._take.over = True
        self._take, self._messages = None, 0

    def _append(self, data: bytes, at: float) -> None:
        if self._take:
            self._take.track.add(at - self._began, data)
            self._messages += 1
