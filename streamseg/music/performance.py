"""One spell of playing, from the first note until idle: its attacks, tune, pace and pulse.

An attack opens with its first note, which is dealt with at once. It is complete at `closes_at`.
"""

import math

from .keyboard import Keyboard
from .melody import Melody
from .metre.beats import Beats
from .metre.clock import MidiClock
from .metre.pulse import Pulse
from .notes import Attack, Note

CHORD_SECONDS = 0.045
ROLL_STARTS_SECONDS, ROLL_STEP_SECONDS, ROLL_SECONDS = 0.022, 0.06, 0.3
"""A note this late into a chord that is still held begins a roll, which keeps the attack open."""
TWO_HANDS = 0.15
"""Above this polyphony, there is a tune and an accompaniment."""
LONGEST_HOLD_SECONDS = 60.0
"""A key that is down for longer is stuck."""


class Performance:
    def __init__(self, first: Note, keyboard: Keyboard, clock: MidiClock) -> None:
        self.keyboard = keyboard
        self.pulse = Pulse(first, clock)
        self.beats = Beats(self.pulse)
        self.is_counting = True
        """Whether the pulse is followed, which is most of the work. If not, it never finds one."""
        self.melody = Melody()
        self.began = first.onset
        self.pace = 0.5
        """The usual seconds from one attack to the next."""
        self.polyphony = 0.0
        """The recent share of attacks with more than one voice, from 0 to 1."""
        self.attack = Attack(0, first.onset, 0.0, [first], first, first)
        self.closes_at = first.onset + CHORD_SECONDS
        """Infinite once the newest attack is complete."""
        self._previous = self.attack
        self._held: list[Note] = []

    @property
    def has_two_hands(self) -> bool:
        return self.polyphony > TWO_HANDS

    @property
    def freedom(self) -> float:
        """From 0 to 1, for two hands in free rubato, whose bars are the hardest to follow."""
        return self.pulse.rubato * min(self.polyphony / (2 * TWO_HANDS), 1)

    @property
    def held_until(self) -> float:
        """When the last chord was let go or, while it is held, when it will count as stuck.

        Any key of the newest attack holds it. An older key needs a second one beside it.
        """
        if not self.keyboard.sends_releases:
            return self.attack.onset
        ends = sorted(_held_until(note) for note in self._held)[-2:-1]
        return max(ends + [_held_until(note) for note in self.attack.notes])

    def open(self, note: Note) -> None:
        previous = self._previous = self.attack
        gap = note.onset - previous.onset
        self.attack = Attack(previous.index + 1, note.onset, gap, [note], note, note)
        self.closes_at = note.onset + CHORD_SECONDS
        self.beats.strike(note.onset)

    def join(self, note: Note) -> None:
        attack = self.attack
        attack.notes.append(note)
        if note.pitch >= attack.top.pitch:
            attack.top = note
        if note.pitch <= attack.bass.pitch:
            attack.bass = note
        if note.onset - attack.onset > ROLL_STARTS_SECONDS and attack.notes[0].release == math.inf:
            self.closes_at = min(note.onset + ROLL_STEP_SECONDS, attack.onset + ROLL_SECONDS)

    def close(self, now: float) -> Attack:
        attack, previous = self.attack, self._previous
        self.closes_at = math.inf
        if self.is_counting:
            velocities = [note.velocity for note in attack.notes]
            attack.velocity, attack.loudest = sum(velocities) / len(velocities), max(velocities)
            attack.pitches = bytes([note.pitch for note in attack.notes])
            self.pulse.update(attack, now)
            self.beats.place(attack, now)
        attack.position = self.pulse.position
        if attack.gap:
            self.pace *= math.pow(attack.gap / self.pace, max(1 / (attack.index + 0.5), 0.1))
        held = self._held = list(self.keyboard.down.values())
        voices = len(attack.notes) > 1 or any(note.onset < previous.onset for note in held)
        self.polyphony += max(1 / (attack.index + 1), 0.06) * (voices - self.polyphony)
        attack.melody = self.melody.update(attack, self.pulse, self.has_two_hands)
        return attack


def _held_until(note: Note) -> float:
    """Drum pads often send no release."""
    return note.onset if note.drum else min(note.release, note.onset + LONGEST_HOLD_SECONDS)
