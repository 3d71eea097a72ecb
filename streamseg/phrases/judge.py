"""From the network's log-odds to yes or no, as the player's controls and profile ask."""

import math
from bisect import bisect
from collections.abc import Container, Sequence
from enum import Enum
from typing import NamedTuple

from ..config.controls import Controls
from ..config.options import Options
from ..config.profile import Correction, Player
from ..music.notes import Attack
from ..music.performance import Performance
from ..network.layers import sigmoid
from .features import MOMENT_FEATURES
from .network import Heard, Starts


class Moment(Enum):
    GAP = "in the gap"
    NOTE = "on the first note"
    CHORD = "when the chord is complete"
    LINE = "on the beat or bar line that it snaps to"
    LATE = "a few notes into the new phrase"
    MISSED = "well into a new phrase that had no trigger"


class Candidate(NamedTuple):
    """An attack that may turn out to start a phrase."""

    attack: Attack
    line: int
    moment: list[float]
    """The features of its first note."""
    heard: Heard
    is_certain: bool


SHORTEST_PHRASE_SECONDS = 0.35
"""Keeps an ornament or a slowly rolled chord from firing twice."""
HASTE_LOG_ODDS, HASTE_SECONDS = 3.5, 1.0
"""The network does not know that we fired, so a second start soon after needs more evidence."""
SHORT_OPENING_LOG_ODDS, SHORT_OPENING_BARS = 1.0, 2.5
"""Before two hands have shown how long their phrases are, a short one is more often half of one."""
THRESHOLDS = {
    Moment.GAP: (0.93, 0.975),
    Moment.NOTE: (0.65, 0.74),
    Moment.CHORD: (0.22, 0.45),
    Moment.LINE: (0.35, 0.5),
    Moment.LATE: (0.2, 0.6),
}
HINDSIGHT_THRESHOLDS, ONE_HAND_HINDSIGHT_THRESHOLDS = (0.27, 0.45), (0.3, 0.6)
"""The probability needed, in the vaguest music and in the clearest."""
CLARITY = (0.25, 0.75)
CLARITY_MEMORY = 0.85
SECTION_THRESHOLDS = {Moment.NOTE: 0.7, Moment.CHORD: 0.32, Moment.LATE: 0.4, Moment.MISSED: 0.55}
"""A late section needs more if its phrase was missed, since that then fires late too."""
SENSITIVITY_LOG_ODDS, SECTION_SENSITIVITY_LOG_ODDS = 5.0, 6.0
SHORT_SHARE, SHORT_SLOPE, LONG_SLOPE, GRAIN_MOST_LOG_ODDS = 0.85, 9.0, 3.0, 3.5
"""A grain leans hard against a much shorter phrase, and gently towards ending a longer one. The cap
means that no breath is too plain to be passed over, and that no length forces an end."""
FIRED_LOG_ODDS = 0.3
"""A verdict leans towards the trigger, so that a boundary is not moved for nothing."""
POOLED_SECONDS = 0.5
"""In two-handed playing, starts this near to each other are readings of the same boundary."""
RIVAL_BARS, RIVAL_SECONDS = 0.6, 1.5
"""The two counts of bars may each offer a start, half a bar apart. Only the surer one stands."""
TRUST = 0.93
"""On music that is new to it, the network is right a little less often than it says."""
RUBATO_DOUBT = 0.65
"""In free rubato, this share is taken off the confidence, and off a profile's correction."""
HOPELESS_LOG_ODDS = -10.0
"""No control or profile could lift this to a boundary, so it is not looked at further."""


class Judge:
    def __init__(self, options: Options, performance: Performance) -> None:
        self._options, self._performance = options, performance
        self._live_start = self._settled_start = performance.began
        self._mass, self._square_mass = 1.0, 0.6

    @property
    def _player(self) -> Player | None:
        return self._options.profile.player if self._options.profile else None

    def hear(
        self, onset: float, log_odds: float, moment: list[float], *, starts_phrase: bool
    ) -> None:
        """Take a complete attack."""
        if starts_phrase:
            self._live_start = onset
        player = self._player
        probability = sigmoid(
            self._corrected(player.live, log_odds, moment) if player else log_odds
        )
        keep = CLARITY_MEMORY**probability
        self._mass = keep * self._mass + probability
        self._square_mass = keep * self._square_mass + probability**2

    def fired(self, onset: float) -> None:
        self._live_start = onset

    def live(
        self, when: Moment, log_odds: float | None, moment: list[float], time: float
    ) -> tuple[float, bool]:
        """The probability of a boundary at `time`, and whether to fire.

        There are no `log_odds` when the player has stopped for so long that there is no doubt.
        """
        allowed = self._options.controls.early or when is not Moment.GAP
        if log_odds is None:
            return 1.0, allowed
        if player := self._player:
            log_odds = self._corrected(player.live, log_odds, moment)
        if log_odds < HOPELESS_LOG_ODDS:
            return 0.0, False
        length = time - self._live_start
        fires = allowed and self._passes(log_odds - _haste(length), length, THRESHOLDS[when])
        return TRUST * self._trust() * sigmoid(log_odds), fires

    def starts_section(self, when: Moment, log_odds: float) -> bool:
        if log_odds < HOPELESS_LOG_ODDS:
            return False
        threshold = section_threshold(SECTION_THRESHOLDS[when], self._options.controls)
        return sigmoid(log_odds) > threshold

    def hindsight(
        self,
        candidates: Sequence[Candidate],
        answers: Sequence[Starts],
        ripe: int,
        fired: Container[int],
    ) -> list[int]:
        """The indices that start phrases, among the first `ripe` candidates."""
        scores = [
            self._score(candidate, answer) + FIRED_LOG_ODDS * (candidate.attack.index in fired)
            for candidate, answer in zip(candidates, answers, strict=True)
        ]
        onsets = [candidate.attack.onset for candidate in candidates]
        stands = self._stands_pooled if self._performance.has_two_hands else self._stands_alone
        starts = []
        for place, candidate in enumerate(candidates[:ripe]):
            is_possible = scores[place] >= HOPELESS_LOG_ODDS
            if candidate.is_certain or (is_possible and stands(place, onsets, scores)):
                starts.append(candidate.attack.index)
                self._settled_start = onsets[place]
        return starts

    def _stands_alone(self, place: int, onsets: list[float], scores: list[float]) -> bool:
        """In a tune alone, a phrase starts on one attack, which must convince by itself."""
        onset, score = onsets[place], scores[place]
        if score < max(scores[place : bisect(onsets, onset + SHORTEST_PHRASE_SECONDS)]):
            return False
        length = onset - self._settled_start
        return self._passes(score - _haste(length), length, ONE_HAND_HINDSIGHT_THRESHOLDS)

    def _stands_pooled(self, place: int, onsets: list[float], scores: list[float]) -> bool:
        """In two hands, the surest of several near attacks has the belief in them all."""
        onset, bar_seconds = onsets[place], self._performance.pulse.bar_seconds
        length = onset - self._settled_start
        apart = min(max(RIVAL_BARS * bar_seconds, POOLED_SECONDS), RIVAL_SECONDS)
        first, last = (bisect(onsets, onset + side) for side in (-POOLED_SECONDS, POOLED_SECONDS))
        if length < apart or scores[place] < max(scores[first : bisect(onsets, onset + apart)]):
            return False
        score = math.log(sum(math.exp(min(near, 30)) for near in scores[first:last]))
        is_opening = self._settled_start == self._performance.began
        if is_opening and length < SHORT_OPENING_BARS * bar_seconds:
            score -= SHORT_OPENING_LOG_ODDS
        return self._passes(score - _haste(length), length, HINDSIGHT_THRESHOLDS)

    def _trust(self) -> float:
        """Where two hands play freely, what was learnt from other pieces holds less well."""
        return 1 - RUBATO_DOUBT * self._performance.freedom

    def _corrected(self, correction: Correction, log_odds: float, moment: list[float]) -> float:
        weighed = (w * moment[MOMENT_FEATURES.index(name)] for name, w in correction.cues.items())
        change = (correction.scale - 1) * log_odds + correction.shift + sum(weighed)
        return log_odds + self._trust() * change

    def _score(self, candidate: Candidate, answer: Starts) -> float:
        """Belief in a section is belief in a phrase too."""
        log_odds = max(answer)
        if player := self._player:
            return self._corrected(player.hindsight, log_odds, candidate.moment)
        return log_odds

    def _passes(self, log_odds: float, length: float, thresholds: tuple[float, float]) -> bool:
        if length < SHORTEST_PHRASE_SECONDS:
            return False
        controls, player = self._options.controls, self._player
        bar_seconds = self._performance.pulse.bar_seconds
        grain = controls.grain_seconds(bar_seconds)
        if player and not grain:
            grain = player.grain or (player.grain_bars or 0) * bar_seconds
        if grain:
            too_short = min(math.log(length / (SHORT_SHARE * grain)), 0)
            too_long = max(math.log(length / grain), 0)
            log_odds = min(log_odds, GRAIN_MOST_LOG_ODDS) + SHORT_SLOPE * too_short
            log_odds += min(LONG_SLOPE * too_long, GRAIN_MOST_LOG_ODDS)
        log_odds += SENSITIVITY_LOG_ODDS * (controls.sensitivity - 0.5)
        if player:
            log_odds += self._trust() * player.lean
        # Where the network is never sure, waiting until it is would miss every phrase.
        vague, clear = CLARITY
        clarity = min(max((self._square_mass / self._mass - vague) / (clear - vague), 0), 1)
        return sigmoid(log_odds) > thresholds[0] + clarity * (thresholds[1] - thresholds[0])


def _haste(length: float) -> float:
    return HASTE_LOG_ODDS * max(1 - length / HASTE_SECONDS, 0)


def section_threshold(usual: float, controls: Controls) -> float:
    """A probability that a section must pass, moved by the player's sensitivity."""
    lean = SECTION_SENSITIVITY_LOG_ODDS * (controls.sensitivity_of("section") - 0.5)
    return sigmoid(math.log(usual / (1 - usual)) - lean)
