"""Long jobs: spread over the cores, with progress."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any
lazy from concurrent.futures import ProcessPoolExecutor
lazy from multiprocessing import get_context

from threadpoolctl import ThreadpoolController

Progress = Callable[[str, int, int], None]
"""Takes what is being done, how much of it is done, and how much there is."""


_task: Callable[..., Any]


def silent(doing: str, done: int, total: int) -> None:
    """No progress is shown."""


@cache
def _blas() -> Any:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Our matrices are small: more BLAS threads only spin, and double the CPU time."""
    with _blas().limit(limits=1):
        yield


def _start_worker(task: Callable[..., object]) -> None:
    global _task  # sent once, since it may carry a whole profile
    _task = task
    _blas().limit(limits=1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _work(job: object) -> Any:
    return _task(job)


def _start_method() -> str:
    """A fork loads nothing again, but is only safe on Linux and with no other thread."""
    return "fork" if sys.platform == "linux" and threading.active_count() == 1 else "spawn"


def spread[Job, Result](
    task: Callable[[Job], Result],
    jobs: Sequence[Job],
    doing: str = "",
    progress: Progress = silent,
    *,
    worth_it: bool = True,
) -> Iterator[Result]:
    """The results, in order. Starting workers takes a moment, so it may not be `worth_it`."""
    workers = min(os.cpu_count() or 1, len(jobs)) if worth_it else 1
    pool = None
    try:
        results: Iterator[Result] = map(task, jobs)
        if workers > 1:
            pool = ProcessPoolExecutor(
                workers, get_context(_start_method()), _start_worker, (task,)
            )
            chunk = min(1 + len(jobs) // (32 * workers), 16)
            results = pool.map(_work, jobs, chunksize=chunk)
        for done, result in enumerate(results, 1):
            progress(doing, done, len(jobs))
            yield result
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
