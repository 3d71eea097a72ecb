"""Saving what is played: one Standard MIDI File for each performance.

The disk is only touched from a worker thread. What it refuses is kept and tried again, and a take
that cannot be written holds up no other.
"""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from ...errors import FileError
from ...files import midi_writing
from .parts import Part
from .take_file import TakeFile

WRITE_EVERY_SECONDS = 0.5
MOST_UNWRITTEN_BYTES = 32 * 2**20

log = logging.getLogger(__name__)


class Take:
    def __init__(self, file: TakeFile) -> None:
        self.track = midi_writing.TrackWriter()
        self.over = False
        self.file = file
        """Only the worker uses it."""
        self.given_up = False


class Takes:
    """The folder, and the takes that are not yet all in it."""

    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FileError(
                f"cannot record to {folder}: {error.strerror}; choose another folder"
            ) from error
        self.folder = folder
        self.part = Part("output", f"Recording to {folder}")
        self.lost = 0
        """How many takes could not be saved whole."""
        self._open: list[Take] = []
        self._unsaved: dict[Take, bool] = {}
        """Only the worker uses this. It says whether each take is over."""
        self._disk = ThreadPoolExecutor(1)
        self._writing = self._disk.submit(self._write, [])
        self._timer: asyncio.TimerHandle | None = None

    def begin(self, stream: str) -> Take:
        self._open.append(Take(TakeFile(self.folder, f"{time.strftime('%Y%m%d-%H%M%S')}-{stream}")))
        self._write_soon()
        return self._open[-1]

    def finish(self) -> None:
        """Write what is left, and raise `FileError` if any take was not saved whole."""
        if self._timer:
            self._timer.cancel()
        for take in self._open:
            take.over = True
        self._hand_over()
        self._disk.shutdown()
        for take in list(self._unsaved):
            self._give_up(take)
        if self.lost:
            raise FileError(
                f"{self.lost} of the takes could not be saved whole in {self.folder};"
                " check that it has room and can be written to"
            )

    def _write_soon(self) -> None:
        loop = asyncio.get_running_loop()
        self._timer = self._timer or loop.call_later(WRITE_EVERY_SECONDS, self._on_timer)

    def _on_timer(self) -> None:
        self._timer = None
        busy = not self._writing.done()
        if busy or self._open or self._unsaved:
            self._write_soon()
            if not busy:
                self._hand_over()

    def _hand_over(self) -> None:
        played = [(take, take.track.take(), take.over) for take in self._open]
        self._open = [take for take in self._open if not take.over]
        self._writing = self._disk.submit(self._write, played)

    def _write(self, played: list[tuple[Take, bytes, bool]]) -> None:
        for take, events, over in played:
            if not take.given_up:
                take.file.unwritten += events
                self._unsaved[take] = over
        problems = [problem for take in list(self._unsaved) if (problem := self._save(take))]
        if problems:
            self.part.fails(problems[0])
        else:
            self.part.works()
        while sum(len(take.file.unwritten) for take in self._unsaved) > MOST_UNWRITTEN_BYTES:
            self._give_up(max(self._unsaved, key=lambda take: len(take.file.unwritten)))

    def _save(self, take: Take) -> str | None:
        """Give the problem, if there is one."""
        try:
            take.file.write()
            if self._unsaved[take]:
                take.file.close()
                del self._unsaved[take]
                log.info("Saved %s", take.file.path)
        except OSError as error:
            return f"{error.strerror}, for the take {take.file.stem}"
        return None

    def _give_up(self, take: Take) -> None:
        del self._unsaved[take]
        take.given_up = True
        take.file.unwritten.clear()
        self.lost += 1
        log.error("The take %s could not be saved whole.", take.file.stem)
        with suppress(OSError):
            take.file.close()
