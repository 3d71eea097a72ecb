"""The levels of a DMX universe, as they fade. There is no clock here."""

from collections.abc import Sequence
from typing import NamedTuple

from ...config.dmx import CHANNELS, FULL


class _Fade(NamedTuple):
    source: float
    target: int
    began: float
    seconds: float

    def level(self, now: float) -> float:
        if now >= self.began + self.seconds:
            return self.target
        return self.source + (self.target - self.source) * (now - self.began) / self.seconds


class Fades:
    def __init__(self) -> None:
        self._fades: dict[int, _Fade] = {}

    def start(self, first_channel: int, levels: Sequence[int], seconds: float, now: float) -> None:
        """Each channel fades from where it is now, even if that is in the middle of a fade."""
        for channel, level in zip(range(first_channel, CHANNELS + 1), levels, strict=False):
            source = self._fades[channel].level(now) if channel in self._fades else 0.0
            self._fades[channel] = _Fade(source, min(max(level, 0), FULL), now, seconds)

    def levels(self, now: float) -> dict[int, int]:
        """Give the level of each channel that has ever been set."""
        return {channel: round(fade.level(now)) for channel, fade in self._fades.items()}

    def is_moving(self, now: float) -> bool:
        return any(now < fade.began + fade.seconds for fade in self._fades.values())
