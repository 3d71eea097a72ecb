"""An even beat that follows a player's uneven one: a phase-locked loop, with no clock of its own.

Its position is in beats, and never jumps while it turns. Each `beat` event only changes its speed.
"""

import math

from ...events import Beat

PHASE_GAIN, TEMPO_GAIN = 0.3, 0.05
"""The shares of a beat's error that are made up within the next beat, and put down to the tempo."""
MOST_ERROR_BEATS = 0.15
"""A beat that is further off than this counts as only this far off."""
TEMPO_PULL = 0.05
"""The share of the way that the tempo goes, at each beat, towards the one that the engine gives."""
NEW_TEMPO = 0.12
"""A tempo that differs by this log ratio is another tempo, and is taken at once."""
ASTRAY_BEATS, LOST_AFTER = 0.3, 4
"""After this many beats in a row that are so far from their place in the bar, it starts again."""
COASTING_BEATS = 2.5


class Flywheel:
    def __init__(self, beat: Beat, now: float) -> None:
        """Position 0 is the line of this beat's bar."""
        self.stream = beat["stream"]
        self.beats_per_bar = beat["beats_per_bar"]
        self.beat_seconds = 60 / beat["tempo"]
        """How long a beat takes at present, while it makes up for the last error."""
        self.bar_line = 0
        """The position of a bar line. It changes only when the count has been lost."""
        self._steady_seconds = self.beat_seconds
        self._position, self._time = float(beat["beat"] - 1), now
        self._astray = 0

    @property
    def stops_at(self) -> float:
        """The pulse is over if no beat has come by this time."""
        return self._time + COASTING_BEATS * self._steady_seconds

    def position(self, time: float) -> float:
        return self._position + (time - self._time) / self.beat_seconds

    def time(self, position: float) -> float:
        return self._time + (position - self._position) * self.beat_seconds

    def follow(self, beat: Beat, now: float) -> None:
        self._position, self._time = self.position(now), now
        ahead = math.remainder(self._position, 1)
        error = min(max(ahead, -MOST_ERROR_BEATS), MOST_ERROR_BEATS)
        change = math.log(60 / beat["tempo"] / self._steady_seconds)
        if abs(change) > NEW_TEMPO:
            self._steady_seconds = 60 / beat["tempo"]
        else:
            self._steady_seconds *= math.exp(TEMPO_PULL * change + TEMPO_GAIN * error)
        self.beat_seconds = self._steady_seconds * (1 + PHASE_GAIN * error)
        self._check_count(beat)

    def _check_count(self, beat: Beat) -> None:
        line = self._position - (beat["beat"] - 1)
        off = math.remainder(line - self.bar_line, beat["beats_per_bar"])
        if abs(off) < ASTRAY_BEATS and beat["beats_per_bar"] == self.beats_per_bar:
            self._astray = 0
            return
        self._astray += 1
        if self._astray >= LOST_AFTER and abs(math.remainder(line, 1)) < ASTRAY_BEATS:
            self.bar_line, self.beats_per_bar, self._astray = round(line), beat["beats_per_bar"], 0
