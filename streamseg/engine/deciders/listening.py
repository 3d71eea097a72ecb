"""`auto`: when the learned listener is asked, and what is done with its answers.

For each gap it is asked at growing intervals while the gap lasts, on the note that ends the gap,
and when that note's chord is complete. Every few seconds it looks back and gives verdicts.
"""

import math
from collections import deque
from itertools import islice, takewhile

import numpy as np

from ...music.notes import TICKS_PER_BEAT, Attack, Note
from ...network.layers import sigmoid
from ...phrases.bars import Bars
from ...phrases.classic.grouper import Grouper
from ...phrases.features import Features
from ...phrases.judge import HOPELESS_LOG_ODDS, Candidate, Judge, Moment
from ...phrases.network import (
    JUST_SECONDS,
    LATELY_SECONDS,
    REACH_ATTACKS,
    REACH_LINES,
    Heard,
    Listener,
    Network,
)
from ..ledgers.sections import Place
from ..note_sections import NoteSections
from ..snap import LATE_SECONDS
from .base import Decider, Hearing

FIRST_ASK_SECONDS, FIRST_ASK_PACES, ASK_GROWTH = 0.25, 1.2, 1.2
STOPPED_PACES, STOPPED_SECONDS = 6.0, (4.0, 7.5)
"""With no note for this long, and no chord held, the phrase is over whatever the network thinks."""
LET_GO_SECONDS = 1.0
"""The time that a player has to find the next chord, after letting go of a long one."""
LONG_CHORD_SECONDS, SLOW_PACE_SECONDS, OPENING_SECONDS = 3.0, 1.5, 1.0
"""A held chord is not cut into once it is long, or follows a long one, or opens the playing."""
WHOLE_PHRASE_SECONDS = 8.0
"""A chord or a gap of this length is always the end of a phrase."""
REVIEW_EVERY_SECONDS = 2.0
SHORTEST_LAG_SECONDS, LONGEST_LAG_SECONDS = 3.0, 27.0
"""Between these, a verdict waits for as many attacks and bars as hindsight can use. The longest is
counted from the start of the gap, and with the wait for a review it must come within 30 s."""
CONVINCING_LOG_ODDS, FORGIVEN_SHARE = 3.0, 0.5
"""After a gap that was this convincing, a share of the first note's doubt is let go."""
FORECAST_CHANCE = 0.25
LINE_WAIT_SECONDS = 0.055
"""When it snaps, this long after a line is the last moment at which to decide."""


class Listening(Decider):
    def __init__(self, hearing: Hearing, network: Listener | None = None) -> None:
        super().__init__(hearing)
        self._features, self._bars = Features(self.performance), Bars(self.performance)
        self._network = network or Network()
        self._judge = Judge(self.options, self.performance)
        self._grouper = Grouper()
        self._sections = NoteSections(self.performance, self.ledger, self.options)
        self._opening = self._features.opening()
        self._is_certain = False
        self._note_log_odds: float | None = None
        self._gap_log_odds = -math.inf
        self._candidates = deque[Candidate]()
        """The attacks with no verdict yet."""
        self._heard: Heard | None = None
        self._ending = 0.0
        self._wanted: tuple[float, int] | None = None
        """The confidence and index of the surest trigger that is waiting for the grid."""
        self._wanted_section: tuple[Attack, float] | None = None
        self._ask_at = self._line_at = self._stopped_at = self._review_at = math.inf
        self._reschedule()

    def note(self, note: Note) -> None:
        self._sections.note(note)

    def first_note(self, note: Note) -> None:
        attack = self.performance.attack
        self._ask_at = math.inf
        self._reschedule()
        self._opening = self._features.moment(note.onset, note)
        starts = self._network.ask(self._opening)
        self._is_certain = attack.gap >= WHOLE_PHRASE_SECONDS
        is_over = self._is_certain or note.onset >= self._stopped_at
        log_odds = starts.phrase
        if self._gap_log_odds > max(log_odds, CONVINCING_LOG_ODDS):
            log_odds += FORGIVEN_SHARE * (self._gap_log_odds - log_odds)
        self._gap_log_odds = -math.inf
        self._note_log_odds = None if is_over else log_odds
        self.probability = self._weigh(Moment.NOTE, self._note_log_odds, self._opening, note.onset)
        if self._judge.starts_section(Moment.NOTE, starts.section):
            self._want_section(attack, sigmoid(starts.section), note.onset)

    def attack(self, attack: Attack, now: float) -> None:
        if attack.melody:
            self._grouper.update(attack.melody)
        told = self._features.attack(attack, self._opening)
        heard = self._heard = self._network.step(told, self._bars.update(attack))
        self._ending = sigmoid(heard.ending)
        self._sections.heard(attack, sigmoid(heard.section), sigmoid(heard.section_lately))
        if attack.index:
            self._candidates.append(
                Candidate(attack, self._bars.lines, self._opening, heard, self._is_certain)
            )
            self._weigh(Moment.CHORD, heard.phrase, self._opening, now)
            self._catch_up(heard, now)
        starts_phrase = attack.index == self.ledger.newest
        self._judge.hear(attack.onset, heard.phrase, self._opening, starts_phrase=starts_phrase)
        pace = self.performance.pace
        least, most = STOPPED_SECONDS
        self._stopped_at = attack.onset + min(max(STOPPED_PACES * pace, least), most)
        first_ask = attack.onset + max(FIRST_ASK_SECONDS, FIRST_ASK_PACES * pace)
        self._ask_at = min(max(first_ask, now), self._stopped_at)
        self._review_at = min(self._review_at, now + REVIEW_EVERY_SECONDS)
        self._watch_next_line(now)
        self._reschedule()

    def wake(self, now: float) -> None:
        if now >= self._ask_at:
            self._ask_in_gap(now)
        if now >= self._line_at:
            self._ask_on_line(now)
        if now >= self._review_at:
            self._review(now, ended=now - self.performance.attack.onset >= WHOLE_PHRASE_SECONDS)
        if now >= self._sections.due:
            performance = self.performance
            has_bars = performance.beats.has_pulse(performance.attack.onset)
            self._sections.second(performance.pulse.bar_seconds if has_bars else math.inf, now)
        self._reschedule()

    def ending(self) -> float:
        is_opening = self.performance.attack.index == self.ledger.newest
        return 0.0 if is_opening else self._ending

    def expected_start(self, beat: int) -> int | None:
        if self._heard is None:
            return None
        counted_from = self.performance.pulse.position // TICKS_PER_BEAT
        first = beat + 1 - counted_from
        odds = np.exp(self._heard.forecast - self._heard.forecast.max())
        chances = odds[max(first, 0) : -1] / odds.sum()
        if not len(chances) or chances.max() < FORECAST_CHANCE:
            return None
        return counted_from + max(first, 0) + int(chances.argmax())

    def finish(self, now: float) -> None:
        self.snap.release(now)
        self._review(now, ended=True)
        closing = self.performance.attack.index + 1
        self.ledger.fire(closing, 1.0, now)
        self.ledger.settle(closing + 1, [closing], (), now)
        self._sections.finish(self.performance.attack.onset, now)

    def _reschedule(self) -> None:
        self.deadline = min(self._ask_at, self._line_at, self._review_at, self._sections.due)

    def _ask_in_gap(self, now: float) -> None:
        performance, last = self.performance, self.performance.attack
        let_go = min(performance.held_until, now)
        self._stopped_at = max(self._stopped_at, let_go + LET_GO_SECONDS)
        is_slow = (
            max(now - last.onset, last.gap) > LONG_CHORD_SECONDS
            or performance.pace > SLOW_PACE_SECONDS
            or last.onset - performance.began < OPENING_SECONDS
        )
        stopped = now >= self._stopped_at
        if stopped or not (is_slow and now < let_go + LET_GO_SECONDS / 2):
            moment = self._features.moment(now, None)
            log_odds = None
            if not stopped:
                log_odds = self._gap_log_odds = self._network.ask(moment).phrase
            self._ending = max(self._ending, self._weigh(Moment.GAP, log_odds, moment, now))
        if stopped or self.ledger.newest > last.index:
            self._ask_at = math.inf
        else:
            self._ask_at = min(last.onset + (now - last.onset) * ASK_GROWTH, self._stopped_at)

    def _watch_next_line(self, now: float) -> None:
        lines = self.snap.lines_around(now + LATE_SECONDS)
        self._line_at = lines[1] + LINE_WAIT_SECONDS if lines else math.inf

    def _ask_on_line(self, now: float) -> None:
        """No complete chord has come on this line, and a trigger cannot wait for one."""
        self._watch_next_line(now)
        if self.performance.closes_at < math.inf:
            self._weigh(Moment.LINE, self._note_log_odds, self._opening, now)
        elif self.options.controls.early:
            moment = self._features.moment(now, None)
            self._weigh(Moment.LINE, self._network.ask(moment).phrase, moment, now)

    def _weigh(
        self, when: Moment, log_odds: float | None, moment: list[float], now: float
    ) -> float:
        """Fire if the judge says so, and give the probability."""
        attack = self.performance.attack
        index, time = attack.index, attack.onset
        if when is not Moment.CHORD and self.performance.closes_at == math.inf:  # in the gap
            index, time = attack.index + 1, now
        probability, fires = self._judge.live(when, log_odds, moment, time)
        if fires:
            self._want(index, probability, now)
        return probability

    def _want(self, index: int, confidence: float, now: float) -> None:
        if index > self.ledger.newest and not self._has_missed_line(index, now):
            self._wanted = max(self._wanted or (0.0, 0), (confidence, index))
            self.snap.on_the_grid(self._fire_wanted, now)

    def _has_missed_line(self, index: int, now: float) -> bool:
        """A start whose own line has gone by is left to hindsight, not fired late."""
        lines, onset = self.snap.lines_around(now), self.ledger.time_of(index, now)
        if lines is None or index > self.performance.attack.index:
            return False
        return now - lines[0] > LATE_SECONDS and onset < sum(lines) / 2

    def _fire_wanted(self, now: float) -> None:
        if self._wanted:
            confidence, index = self._wanted
            if self.ledger.fire(index, confidence, now):
                self._judge.fired(self.ledger.time_of(index, now))
                # After a long held chord the reviews have stopped, and this needs its verdict.
                self._review_at = min(self._review_at, now + REVIEW_EVERY_SECONDS)
                self._reschedule()
        if self._wanted_section:
            self._fire_section(*self._wanted_section, now)
        self._wanted = self._wanted_section = None

    def _catch_up(self, heard: Heard, now: float) -> None:
        """A start may be clear only once a few more notes have come."""
        if self.performance.has_two_hands and heard.phrase_just > HOPELESS_LOG_ODDS:
            best = max(self._recent(JUST_SECONDS), key=lambda one: one.heard.phrase)
            onset = best.attack.onset
            probability, fires = self._judge.live(
                Moment.LATE, heard.phrase_just, best.moment, onset
            )
            if fires:
                self._want(best.attack.index, probability, now)
        if self._judge.starts_section(Moment.CHORD, heard.section):
            self._want_section(self.performance.attack, sigmoid(heard.section), now)
        elif self._judge.starts_section(Moment.LATE, heard.section_lately):
            start = max(self._recent(LATELY_SECONDS), key=lambda one: one.heard.section).attack
            is_prompt = self.performance.attack.onset - start.onset < JUST_SECONDS
            has_phrase = self.ledger.place_near(start.onset) is not None
            when = Moment.LATE if is_prompt or has_phrase else Moment.MISSED
            if self._judge.starts_section(when, heard.section_lately):
                self._want_section(start, sigmoid(heard.section_lately), now)

    def _recent(self, seconds: float) -> list[Candidate]:
        since = self.performance.attack.onset - seconds
        return list(takewhile(lambda one: one.attack.onset >= since, reversed(self._candidates)))

    def _want_section(self, attack: Attack, confidence: float, now: float) -> None:
        if not self._wanted_section and self.ledger.sections.is_ready(attack.onset):
            self._wanted_section = (attack, confidence)
            self.snap.on_the_grid(self._fire_wanted, now)

    def _fire_section(self, attack: Attack, confidence: float, now: float) -> None:
        """A section starts with a phrase, which is fired now if it was not already."""
        ledger = self.ledger
        place = ledger.place_near(attack.onset)
        if place is None and ledger.fire(attack.index, confidence, now):
            self._judge.fired(attack.onset)
            place = Place(attack.onset, attack.onset)
        if place:
            ledger.sections.fire(place, confidence, now)
        else:
            ledger.sections.pass_over(attack.onset)

    def _is_ripe(self, candidate: Candidate, now: float) -> bool:
        in_view = (
            self.performance.attack.index - candidate.attack.index > REACH_ATTACKS
            and self._bars.lines - candidate.line > REACH_LINES
        )
        lag = now - candidate.attack.onset
        if in_view and lag >= SHORTEST_LAG_SECONDS:
            return True
        return lag + min(candidate.attack.gap, WHOLE_PHRASE_SECONDS) >= LONGEST_LAG_SECONDS

    def _review(self, now: float, *, ended: bool) -> None:
        candidates, ledger = self._candidates, self.ledger
        while len(candidates) > len(ledger.unsettled):  # a lone note is settled as it is heard
            candidates.popleft()
        ripe = len(list(takewhile(lambda one: ended or self._is_ripe(one, now), candidates)))
        first = candidates[0].attack.index if candidates else self.performance.attack.index + 1
        before = first + ripe
        starts, grouped = [], []
        if ripe or not candidates:
            grouped = [index for index in self._grouper.settle(before) if index >= first]
            answers = self._network.look_back(first, before, grouped, ended=ended)
            for candidate, answer in zip(candidates, answers, strict=False):
                self._sections.revise(candidate.attack, sigmoid(answer.section))
            answered = list(islice(candidates, len(answers)))
            starts = self._judge.hindsight(answered, answers, ripe, ledger.awaiting)
        if ended and before in ledger.awaiting:
            starts.append(before)
            before += 1
        ledger.settle(before, starts, grouped, now)
        for _ in range(ripe):
            candidates.popleft()
        self._review_at = math.inf if ended else now + REVIEW_EVERY_SECONDS
