"""Repetition in a roll: how like the newest second is to the music at every lag, row by row.

Likeness is measured in two ways: by the notes that are struck, and by the harmony. Where a feature
is shifted or multiplied by a plain number, that only brings it near the range -1 to 1.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..music.roll import PITCHES, ROWS, Array

MEMORY_SECONDS = 168
"""This reaches back over most of a song. The work for each second grows with it."""
LAGS = MEMORY_SECONDS * ROWS
SHORTEST_SECONDS = 5
"""Shorter lags are ignored, since a held chord or a riff is always like the moment before."""
PERIOD_SECONDS = 42
"""Two pointers look back no further than this, to find the period within a section."""
RATES = (1, 0.45, 0.15, 0.04)
"""Running means of likeness follow about the last 1, 2, 7 and 25 seconds."""
HARMONY_WEIGHT = 0.5
"""Harmony counts for less than the notes struck, since different passages often share chords."""
CONTRAST = 0.8
"""A repeat that is starting or stopping is found by taking this much of one mean from another."""
SIDE_SECONDS = 8
"""A repeat starts or stops where the likeness differs between this long before and after."""
SPARE_SECONDS = 16
"""The buffer has this much spare room, so that it need not be shifted every second."""

KINDS = 2
POINTERS = 7
"""Each pointer is the best lag by one of the scores in `Repeats.update`."""
FEATURES = {"likeness_at_pointers": len(RATES) * KINDS * POINTERS, "lags": POINTERS, "kept": KINDS}
EDGE_FEATURES = {"best_of_five_ways": 5 * KINDS, "change_at_best": 2, "kept": KINDS}
"""These are the widths of what `update` and `edges` give, in order."""


class _Likeness:
    def __init__(self, width: int) -> None:
        self._rows = np.zeros((LAGS + SPARE_SECONDS * ROWS, width), np.float32)
        self._newest = len(self._rows) - LAGS
        self._products = np.zeros((LAGS + ROWS, ROWS), np.float32)
        down, across = self._products.strides
        self._diagonals = as_strided(self._products, (ROWS, LAGS), (down + across, down))

    def update(self, rows: Array, out: Array) -> None:
        """The rows of a second have unit length together, so this is about their cosine."""
        if self._newest < ROWS:
            self._rows[-LAGS:] = self._rows[self._newest : self._newest + LAGS]
            self._newest = len(self._rows) - LAGS
        self._newest -= ROWS
        past = self._rows[self._newest : self._newest + LAGS + ROWS]
        past[:ROWS] = rows[::-1]
        np.dot(past, past[:ROWS].T, out=self._products)
        np.einsum("rl->l", self._diagonals, out=out)


class Repeats:
    def __init__(self) -> None:
        self._kinds = (_Likeness(PITCHES), _Likeness(12))
        self._now = np.zeros((KINDS, LAGS), np.float32)
        self._means = np.zeros((len(RATES), KINDS, LAGS), np.float32)
        self._recent = np.zeros((2 * SIDE_SECONDS, KINDS, LAGS), np.float32)
        self._after, self._before = np.zeros((2, KINDS, LAGS), np.float32)
        self._scores = np.zeros((POINTERS, LAGS), np.float32)
        self._seconds = 0

    def update(self, onsets: Array, chroma: Array) -> tuple[Array, list[int]]:
        """Give the features, and the seconds back to the places that are, or were, most alike."""
        now, means, scores = self._now, self._means, self._scores
        for kind, rows, out in zip(self._kinds, (onsets, chroma), now, strict=True):
            kind.update(rows, out)
        now[:, : SHORTEST_SECONDS * ROWS] = 0
        kept = _cosines(now, means[2])  # whether the lags that fitted for a while still fit
        for mean, rate in zip(means, RATES, strict=True):
            mean += rate * (now - mean)
        lately, a_while, long = means[1:, 0] + HARMONY_WEIGHT * means[1:, 1]
        scores[0], scores[1] = lately, a_while
        scores[2] = means[2, 1]  # the harmony alone, for a while
        scores[3] = lately - CONTRAST * a_while  # a repeat that is starting
        scores[4] = a_while - CONTRAST * lately  # a repeat that is stopping
        period = PERIOD_SECONDS * ROWS
        scores[5, :period], scores[6, :period] = a_while[:period], long[:period]
        lags = scores.argmax(1)
        seconds = (lags + ROWS // 2) // ROWS
        features = (2 * means[:, :, lags].ravel(), np.log1p(seconds) / 2 - 1, 4 * kept - 2)
        self._remember(now)
        return np.concatenate(features, dtype=np.float32), seconds.tolist()

    def edges(self) -> Array:
        """Give the features that say whether a repeat started or stopped `SIDE_SECONDS` ago."""
        after, before = self._after, self._before
        change = after - before
        ways = np.concatenate([after, before, change, -change, np.minimum(after, before)])
        best = ways.max(1)
        at_best = change[0, ways[0:3:2].argmax(1)]  # at the best lags of notes after and before
        kept = _cosines(after, before)
        return np.concatenate([3 * best, 3 * at_best, 4 * kept - 2])

    def _remember(self, now: Array) -> None:
        oldest = self._recent[self._seconds % len(self._recent)]
        middle = self._recent[(self._seconds + SIDE_SECONDS) % len(self._recent)]
        self._before += middle - oldest
        np.divide(now, SIDE_SECONDS, out=oldest)
        self._after += oldest - middle
        self._seconds += 1


def _cosines(one: Array, other: Array) -> Array:
    pairs = zip(one, other, strict=True)
    return np.array([a.dot(b) / (math.sqrt(a.dot(a) * b.dot(b)) + 1e-3) for a, b in pairs])
