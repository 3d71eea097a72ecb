"""The player's controls. They can be changed between any two notes."""

import re
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from ..errors import SettingError
from ..events import Level

RANGES = {
    "grain": (1.0, 60.0),
    "sensitivity": (0.0, 1.0),
    "min_interval": (0.0, 600.0),
    "section_sensitivity": (0.0, 1.0),
    "section_min_interval": (0.0, 600.0),
}

Grid = Literal["beat", "bar"]


class Controls(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    grain: float | str | None = None
    """About how long a phrase should last, as seconds or as "4 bars". None lets the music say."""
    sensitivity: float = 0.5
    """From 0 (only the plainest boundaries) to 1 (every hint of one)."""
    min_interval: float = 0.0
    """The least seconds between two triggers."""
    section_sensitivity: float | None = None
    section_min_interval: float | None = None
    """Unless these two are given, sections follow the two above."""
    early: bool = True
    """Whether to fire in the gap when sure, rather than on the new phrase's first note."""
    snap: Grid | None = None
    """While there is a pulse, triggers land on these."""

    def __post_init__(self) -> None:
        if isinstance(self.grain, str):
            msgspec.structs.force_setattr(self, "grain", _typed_grain(self.grain))
        for name, (low, high) in RANGES.items():
            value = getattr(self, name)
            if isinstance(value, str):
                value = _bars(value)
            if value is not None and not low <= value <= high:
                raise SettingError(f"{name} must be from {low:g} to {high:g}, not {value:g}")

    def changed(self, changes: Mapping[str, Any]) -> Controls:
        try:
            return msgspec.convert({**msgspec.structs.asdict(self), **changes}, Controls)
        except msgspec.ValidationError as error:
            raise SettingError.from_validation(error, Controls) from error

    def grain_seconds(self, bar_seconds: float) -> float | None:
        return _bars(self.grain) * bar_seconds if isinstance(self.grain, str) else self.grain

    def sensitivity_of(self, level: Level) -> float:
        if level == "section" and self.section_sensitivity is not None:
            return self.section_sensitivity
        return self.sensitivity

    def min_interval_of(self, level: Level) -> float:
        if level == "section" and self.section_min_interval is not None:
            return self.section_min_interval
        return self.min_interval


def _typed_grain(text: str) -> float | str:
    typed = re.fullmatch(r"([0-9]+(?:\.[0-9]*)?)[ -]*(bars?|s|seconds?)?", text.strip().lower())
    if not typed:
        raise SettingError(f"grain is seconds or bars, such as 8 or '4 bars', not {text!r}")
    number, unit = float(typed[1]), typed[2] or "s"
    return f"{number:g} bars" if unit.startswith("bar") else number


def _bars(grain: str) -> float:
    return float(grain.removesuffix(" bars"))
