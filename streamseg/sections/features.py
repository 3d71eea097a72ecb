"""What the section listener is told about each second of a roll. Key and volume do not matter.

The network was trained on exactly these numbers, so changing one means training again. Where a
feature is shifted or multiplied by a plain number, that only brings it near the range -1 to 1.
"""

import math
from typing import NamedTuple

import numpy as np

from ..music.key import KEYS
from ..music.roll import BANDS, CLASSES, OCTAVES, PITCHES, ROWS, Array
from . import repeats

SPANS = ((1, 4), (2, 8), (3, 16), (4, 4), (8, 8), (14, 14))
"""Each span compares the mean of some seconds after a place with that of some seconds before it."""
LIVE_SPANS = 3
"""The first few spans look only a little way ahead, so they answer soon enough for a trigger."""
HISTORY_SECONDS = max(after + before for after, before in SPANS)

HALF_OCTAVES = BANDS.shape[1]
MANNER = ("loudness", "attack", "busyness", "thickness", "middle_pitch", "bass_pitch", "top_pitch")
PARTS = {
    "harmony": 12,
    "bass": 12,
    "register": PITCHES,
    "struck": HALF_OCTAVES,
    "manner": len(MANNER),
}
"""A second's description has these parts, with these widths, in this order."""
CHANGES = len(PARTS) + len(MANNER)
"""A span gives how far each part has moved, and which way each measure of manner has gone."""
OPENING_SECONDS = (6, 20, 90)
"""Three features fade over these times, which tells the network how long it has been listening."""
FEATURES = {
    "harmony_bass_and_tune_in_key": 3 * 12,
    "struck": HALF_OCTAVES,
    "manner": len(MANNER),
    "manner_against_usual": len(MANNER),
    "opening": len(OPENING_SECONDS),
    "loudness_against_usual": 1,
    "changes": LIVE_SPANS * CHANGES,
    "repeats": sum(repeats.FEATURES.values()),
}
"""The network is given these features, with these widths, in this order."""
LARGEST_FEATURE = 4
"""Features are clipped to this size, so that one freak second cannot swamp the network."""

LEVEL_RATE, USUAL_RATE = 0.02, 0.015
"""The usual level follows about the last 50 seconds, and the usual description the last 67."""
QUIET = 0.01
"""A vector shorter than this stays short when it is normalised, so near silence is like nothing."""
BASS_FALL, TOP_FALL = 8, 6
"""A pitch's weight in the bass falls by e to this power as all of the sound comes to lie below it.

Its weight in the tune falls in the same way, as all that is struck comes to lie above it.
"""
SILENT_TOTAL, SILENT_MOMENT = 1e-3, 0.04
"""These are added to the sums that make a mean pitch. Silence then lies at 40, near the middle."""
LOG_FLOOR = 0.05
"""This is added before a logarithm, so that silence gives about -3 and not minus infinity."""

_WIDTH = sum(PARTS.values())
_ENDS = dict(zip(PARTS, np.cumsum(list(PARTS.values())).tolist(), strict=True))
_PLACE = {name: slice(end - PARTS[name], end) for name, end in _ENDS.items()}
_PITCH = np.arange(PITCHES)
_PART_OF = np.repeat(np.eye(len(PARTS), dtype=np.float32), list(PARTS.values()), axis=0)
_AGES = np.arange(HISTORY_SECONDS)
_SIDES = np.array(
    [
        [(after > _AGES) / after for after, _ in SPANS],
        [((after <= _AGES) & (after + before > _AGES)) / before for after, before in SPANS],
    ],
    np.float32,
)
_TRANSPOSITIONS = np.array([np.roll(np.eye(12, dtype=np.float32), tonic, 0) for tonic in range(12)])
_RELATIVE_MINORS = 12 + (np.arange(12) + 9) % 12


class Second(NamedTuple):
    features: Array
    pointers: list[int]
    changes: Array
    """There is a row for each of the `SPANS`. It is about the place that the span is centred on."""
    edges: Array


def _unit(values: Array) -> Array:
    return values / (math.sqrt(np.vdot(values, values)) + QUIET)


def _octaves_from_middle(weights: Array) -> float:
    pitch = float(weights @ _PITCH + SILENT_MOMENT) / float(weights.sum() + SILENT_TOTAL)
    return pitch / 12 - OCTAVES / 2


class SectionFeatures:
    def __init__(self) -> None:
        self._repeats = repeats.Repeats()
        self._last_row = np.zeros((1, PITCHES), np.float32)
        self._history = np.zeros((HISTORY_SECONDS, _WIDTH), np.float32)
        self._usual = np.zeros(_WIDTH, np.float32)
        self._level = 0.0
        self._seconds = 0

    def update(self, rows: Array) -> Second:
        """Take the roll's next second."""
        self._seconds += 1
        sound = np.sqrt(rows)  # so that soft notes still count beside loud ones
        loudness = float(sound.sum()) / ROWS
        self._level += max(1 / self._seconds, LEVEL_RATE) * (loudness - self._level)
        scale = 1 / (self._level + 1e-12)
        onsets = np.maximum(sound - np.concatenate([self._last_row, sound[:-1]]), 0) * scale
        self._last_row = sound[-1:]
        sound = np.asarray(sound * scale, np.float32)
        chroma = sound @ CLASSES
        description, top = self._describe(sound, onsets, chroma)
        changes = self._changes(description)
        self._usual += max(1 / self._seconds, USUAL_RATE) * (description - self._usual)
        chroma -= chroma.sum(1, keepdims=True) / 12
        repeated, pointers = self._repeats.update(_unit(onsets), _unit(chroma))
        classes = np.stack([description[_PLACE["harmony"]], description[_PLACE["bass"]], top])
        manner = description[_PLACE["manner"]]
        features = {
            "harmony_bass_and_tune_in_key": 2 * (classes @ _TRANSPOSITIONS[self._tonic()]).ravel(),
            "struck": 2 * description[_PLACE["struck"]],
            "manner": manner,
            "manner_against_usual": manner - self._usual[_PLACE["manner"]],
            "opening": [math.exp(-self._seconds / seconds) for seconds in OPENING_SECONDS],
            "loudness_against_usual": [loudness * scale - 1],
            "changes": changes[:LIVE_SPANS].ravel(),
            "repeats": repeated,
        }
        joined = np.concatenate([features[name] for name in FEATURES], dtype=np.float32)
        clipped = joined.clip(-LARGEST_FEATURE, LARGEST_FEATURE)
        return Second(clipped, pointers, changes, self._repeats.edges())

    def _tonic(self) -> int:
        """Give the tonic of the major key, or of a minor key's relative major."""
        fits = KEYS @ self._usual[_PLACE["harmony"]]
        return int((fits[:12] + fits[_RELATIVE_MINORS]).argmax())

    def _describe(self, sound: Array, onsets: Array, chroma: Array) -> tuple[Array, Array]:
        """Give the second's description, and the pitch classes of its highest struck notes."""
        held, struck, struck_by_row = sound.sum(0), onsets.sum(0), onsets.sum(1)
        all_held = float(held.sum()) + SILENT_TOTAL
        all_struck = float(struck_by_row.sum()) + SILENT_TOTAL
        bass = held * np.exp(-BASS_FALL * (np.cumsum(held) / all_held))
        top = struck * np.exp(TOP_FALL * (np.cumsum(struck) / all_struck - 1))
        # A squared sum over a sum of squares counts the entries that share the weight.
        busy_rows = all_struck**2 / float(struck_by_row @ struck_by_row + SILENT_TOTAL)
        pitches_held = all_held**2 / float(held @ held + SILENT_TOTAL)
        manner = {
            "loudness": math.log(all_held / ROWS + LOG_FLOOR),
            "attack": math.log(all_struck + LOG_FLOOR),
            "busyness": busy_rows / 3 - 1,
            "thickness": math.log(pitches_held + 1) - 2,
            "middle_pitch": 2 * _octaves_from_middle(held),
            "bass_pitch": _octaves_from_middle(bass),
            "top_pitch": _octaves_from_middle(top),
        }
        parts = {
            "harmony": _unit(chroma.sum(0)),
            "bass": _unit(bass @ CLASSES),
            "register": _unit(held),
            "struck": _unit(struck @ BANDS),
            "manner": np.array([manner[name] for name in MANNER]),
        }
        description = np.concatenate([parts[name] for name in PARTS], dtype=np.float32)
        return description, _unit(top @ CLASSES)

    def _changes(self, description: Array) -> Array:
        history = self._history
        history[1:] = history[:-1] if self._seconds > 1 else description
        history[0] = description
        after, before = _SIDES @ history
        change = after - before
        sizes = np.sqrt((change * change) @ _PART_OF)
        changes: Array = np.concatenate([sizes - 0.4, change[:, _PLACE["manner"]]], axis=1)
        return 2 * changes
