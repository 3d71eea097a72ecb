"""Onsets and breaths in sound. Levels are relative, so the volume does not matter."""

import math

import numpy as np

from ..music.roll import PITCHES, ROWS, Array
from .spectrum import tones

LOWEST = 15
"""Below this semitone of the roll there are too few bins to tell a note from rumble."""
STANDS_OUT, RISES, ABOVE_ROOM, JUMPS = 2.7, 1.25, 2.5, 3.0
NOTHING = 1e-8
SMEARED_ROWS = 3
"""One note can show as an onset in fewer rows than this."""
SHORTEST_GAP_SECONDS, GAPS = 0.5, 1.8
QUIET, FADED, FADED_GAPS = 0.15, 0.6, 3.5
"""A breath is a gap that is longer than usual and quiet, or far longer and at least fading."""


class Onsets:
    """An onset is a tone that stands out and rises, or a jump in level. Steady noise is neither."""

    def __init__(self) -> None:
        self.level = 0.0
        """This is the level of what is above the room's own sound."""
        self._room = np.zeros(PITCHES - LOWEST, np.float32)
        self._before = np.zeros((2, PITCHES - LOWEST), np.float32)
        self._levels = [math.inf] * 4

    def update(self, amplitudes: Array) -> bool:
        """Take a row; say whether something has just begun."""
        standing = tones(amplitudes, STANDS_OUT)[LOWEST:] > NOTHING
        heard, room = amplitudes[LOWEST:], self._room
        rises = standing & (heard > np.maximum(RISES * self._before.max(0), ABOVE_ROOM * room))
        is_tone = bool((heard[rises] > 0.2 * heard.max()).any())
        level = math.sqrt(heard @ heard)
        jumps = level > JUMPS * max(self._levels[:-1]) + NOTHING
        self._levels = [*self._levels[1:], level]
        self._before = np.stack([self._before[1], heard])
        above = np.maximum(heard - ABOVE_ROOM * room, 0)
        self.level = math.sqrt(above @ above)
        room += np.where(heard < room, 0.1, 0.004).astype(np.float32) * (heard - room)
        return is_tone or jumps


class Breaths:
    def __init__(self) -> None:
        self._since = self._since_counted = self._onsets = 0
        self._pace = 0.4
        self._peak = 0.0

    def update(self, is_onset: bool, level: float) -> float:
        """Take a row; give the confidence that a phrase has just ended, or 0."""
        self._since += 1
        self._since_counted += 1
        gap = self._since / ROWS
        if is_onset:
            if self._since_counted >= SMEARED_ROWS or not self._onsets:
                if self._onsets:
                    apart = min(self._since_counted / ROWS, 2)
                    self._pace *= math.pow(apart / self._pace, 0.2)
                self._onsets, self._since_counted = self._onsets + 1, 0
            self._since, self._peak = 0, max(level, 0.7 * self._peak)
            return 0.0
        self._peak = max(self._peak, level)
        share = QUIET if gap < FADED_GAPS * self._pace else FADED
        is_long = gap >= max(SHORTEST_GAP_SECONDS, GAPS * self._pace)
        if self._onsets < 2 or not is_long or level >= share * self._peak:
            return 0.0
        self._onsets = 0
        return 1 - 0.5 * level / (share * self._peak)
