"""One take on the disk. It is a whole MIDI file at every instant."""

import os
from itertools import count
from pathlib import Path
from typing import BinaryIO

from ...files import midi_writing
from ...files.midi_tracks import TRACK_END

LONGEST_STEM_BYTES = 128
"""File systems count a name in bytes, and some allow only 143."""
_HEADER_BYTES = len(midi_writing.header(0))


class TakeFile:
    """It is kept open, so that a take which is moved while it is played stays whole."""

    def __init__(self, folder: Path, stem: str) -> None:
        self.stem = stem.encode()[:LONGEST_STEM_BYTES].decode(errors="ignore")
        self.unwritten = bytearray()
        self.path: Path | None = None
        self._folder = folder
        self._file: BinaryIO | None = None
        self._written = 0

    def write(self) -> None:
        """After an `OSError` nothing is lost, and it can be called again."""
        if self._file and not os.fstat(self._file.fileno()).st_nlink:
            self._take_back(self._file)
        file = self._file = self._file or self._create()
        if not self.unwritten:
            return
        length, old_end = self._written + len(self.unwritten), len(TRACK_END)
        header, data = midi_writing.header(length), bytes(self.unwritten) + TRACK_END
        at = _HEADER_BYTES + self._written
        # A reader stops at the old end of the track, so that is the last thing to be overwritten.
        for place, part in ((at + old_end, data[old_end:]), (0, header), (at, data[:old_end])):
            _write_at(file, place, part)
        self._written = length
        self.unwritten.clear()

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _take_back(self, file: BinaryIO) -> None:
        """The file was deleted, or moved to another disk, so the take is saved again."""
        file.seek(_HEADER_BYTES)
        self.unwritten[:0] = file.read(self._written)
        self._written = 0
        self.close()

    def _create(self) -> BinaryIO:
        self._folder.mkdir(parents=True, exist_ok=True)
        stems = (self.stem if n == 1 else f"{self.stem}-{n}" for n in count(1))
        paths = (self._folder / f"{stem}.mid" for stem in stems)
        path = next(path for path in paths if not os.path.lexists(path))
        file = path.open("x+b", buffering=0)
        try:
            _write_at(file, 0, midi_writing.header(0) + TRACK_END)
        except OSError:
            file.close()
            path.unlink()
            raise
        self.path = path
        return file


def _write_at(file: BinaryIO, place: int, data: bytes) -> None:
    file.seek(place)
    while data:
        data = data[file.write(data) :]
