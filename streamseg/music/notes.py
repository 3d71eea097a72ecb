"""What the models are given. Times are seconds; positions are ticks of the pulse."""

import math
from dataclasses import dataclass

TICKS_PER_BEAT = 12


@dataclass(slots=True)
class Note:
    onset: float
    pitch: int
    velocity: int
    channel: int = 0
    drum: bool = False
    release: float = math.inf
    """When the key came up, whatever the pedal was doing; infinite while it is down."""


@dataclass(slots=True)
class MelodyNote:
    """A note of the tune. `gap` runs from the previous onset, `rest` from the previous release."""

    attack: int
    pitch: int
    gap: float
    rest: float
    gap_beats: float
    rest_beats: float
    """Quantised, so that the small lift between detached notes is 0."""
    position: int
    bar_ticks: int


@dataclass(slots=True)
class Attack:
    """Notes struck together. The fields after `notes` are set once the chord is complete."""

    index: int
    onset: float
    gap: float
    """Since the attack before; 0 for the first."""
    notes: list[Note]
    top: Note
    bass: Note
    position: int = 0
    melody: MelodyNote | None = None
    pitches: bytes = b""
    """This and the velocities are for the networks, and are set only if the pulse is followed."""
    velocity: float = 0.0
    loudest: int = 0
