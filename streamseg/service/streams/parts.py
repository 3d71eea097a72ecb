"""The inputs and outputs, each working or failed. A change is said once."""

import logging
from dataclasses import dataclass
from typing import Literal

log = logging.getLogger(__name__)


@dataclass
class Part:
    role: Literal["input", "output"]
    name: str
    problem: str | None = None

    def works(self) -> None:
        if self.problem:
            self.problem = None
            log.info("%s is working now.", self.name)

    def fails(self, problem: str) -> None:
        if not self.problem:
            log.warning("%s: %s. Still trying.", self.name, problem)
        self.problem = problem


class Complaints:
    """It logs a warning only once, for what a sender can make happen again and again."""

    REMEMBERED = 100

    def __init__(self) -> None:
        self._said: set[str] = set()

    def once(self, text: str, *, trace: bool = False) -> None:
        if text not in self._said and len(self._said) < self.REMEMBERED:
            self._said.add(text)
            log.warning("%s", text, exc_info=trace)

    def forget(self) -> None:
        self._said.clear()
