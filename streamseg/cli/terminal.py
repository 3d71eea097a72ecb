"""FileComplaints and progress, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click
lazy from rich.console import Console
lazy from rich.progress import Progress as Bars
lazy from rich.progress import TaskID

from ..errors import FileError
from ..study.reports.formats import printable
from ..work import Progress


def say(line: str) -> None:
    """A file's name may hold escape codes, which must not reach the terminal."""
    click.echo(printable(line), err=True)


def complain(error: object) -> None:
    say(f"streamseg: {error}")


class FileComplaints:
    """One bad file does not stop the rest, but the exit status tells of it."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def __call__(self, error: FileError) -> None:
        if str(error) not in self._said:
            self._said.add(str(error))
            complain(error)

    @property
    def status(self) -> int:
        return int(bool(self._said))


@contextmanager
def progress() -> Iterator[Progress]:
    """Show progress bars on a terminal. In a log, write a line for each tenth of a long job."""
    if not sys.stderr.isatty():
        yield _log_progress
        return
    tasks: dict[str, TaskID] = {}
    with Bars(console=Console(stderr=True), transient=True, refresh_per_second=2) as bars:

        def show(doing: str, done: int, total: int) -> None:
            if doing not in tasks:
                tasks[doing] = bars.add_task(doing, total=total)
            bars.update(tasks[doing], completed=done)

        yield show


def _log_progress(doing: str, done: int, total: int) -> None:
    if done == total or (total >= 100 and 10 * done // total > 10 * (done - 1) // total):
        click.echo(f"{doing}: {done} of {total}", err=True)
