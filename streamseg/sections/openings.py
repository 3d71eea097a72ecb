"""Whether a section opens as an earlier one did, which is what gives it the same label."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..music.roll import Array

OPENING_BARS, OPENING_SECONDS = 4, 12
"""An opening is the shorter of these, so that its label comes while it is still of use. `auto`
has heard this much of a section by the time of its verdict, which carries the label."""
SLACK_SECONDS, SLACK_SHARE = 2, 0.12
"""Two matching seconds may lie this far apart, since no return is at quite the same tempo."""
ALIKE = 0.76
"""Openings with a likeness above this are the same music."""
MEAN_SHARE = 0.5
"""This much of an opening's mean is taken out, so that sharing a key does not make two alike."""
ENOUGH_SECONDS, LENGTH_EXPONENT = 4, 0.15
"""A match over less than this counts for less: half as long loses a tenth of its likeness."""

_PLACES = np.arange(OPENING_SECONDS)
_NEAR = abs(_PLACES[:, None] - _PLACES) <= SLACK_SECONDS + SLACK_SHARE * _PLACES


def _outline(seconds: Array) -> Array:
    """`seconds` has a row for each second of an opening, with the pitches that sounded in it."""
    pairs = seconds + np.concatenate([seconds[1:], seconds[-1:]])
    rows: Array = pairs - MEAN_SHARE * pairs.mean(0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12
    return rows


def compare(one: Array, others: Iterable[Array]) -> Iterator[float]:
    """Match each second of two openings with the best one near it, and give the mean cosine."""
    for other in others:
        length = min(len(one), len(other))
        alike = _outline(one[:length]).dot(_outline(other[:length]).T) * _NEAR[:length, :length]
        found = sum(alike.max(0).tolist() + alike.max(1).tolist()) / (2 * length)
        yield float(found * min(length / ENOUGH_SECONDS, 1) ** LENGTH_EXPONENT)
