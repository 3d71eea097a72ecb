"""What is done with the network's answers, given a listener that follows a script."""

from functools import partial
from math import log

import numpy as np
import pytest

from streamseg.engine import batch
from streamseg.engine.deciders.listening import Listening
from streamseg.music.performance import Performance
from streamseg.phrases.network import FORECAST_BEATS, Heard, Starts

from ..playing import hear, of, song

NEVER = -20.0
PIECE = song(["C4 D4 E4 F4 " * 10], beat=0.5)
START = 20
"""The index of the attack at which something may begin."""


def log_odds(chance):
    return log(chance / (1 - chance)) if chance else NEVER


class Scripted:
    """It suspects a section at `START`, and has that much belief in it two attacks later."""

    def __init__(self, phrase_chance, section_chance):
        self._phrase, self._section = log_odds(phrase_chance), log_odds(section_chance)
        self._index = -1

    def ask(self, moment):
        return Starts(NEVER, NEVER)

    def step(self, attack, lines):
        self._index += 1
        phrase, section = (self._phrase, -3.0) if self._index == START else (NEVER, NEVER)
        lately = self._section if self._index == START + 2 else NEVER
        return Heard(phrase, section, NEVER, lately, NEVER, np.zeros(FORECAST_BEATS + 1))

    def look_back(self, first, before, grouped, *, ended):
        return [Starts(NEVER, NEVER)] * (before - first)


@pytest.mark.parametrize(
    ("phrase_chance", "section_chance", "fires"),
    [(0.9, 0.3, False), (0.9, 0.48, True), (0, 0.48, False), (0, 0.7, True)],
)
def test_a_late_section_needs_more_belief_if_its_phrase_was_missed(
    phrase_chance, section_chance, fires
):
    listener = Scripted(phrase_chance, section_chance)
    events = hear(PIECE, decider=partial(Listening, network=listener))
    onset = PIECE.notes[START][0]
    assert [event["time"] for event in of(events, "boundary", "section")] == [onset] * fires
    assert (onset in [event["time"] for event in of(events, "boundary")]) == (
        fires or phrase_chance > 0
    )


class Doubtful(Scripted):
    """In hindsight, a phrase starts at each of those attacks, and just possibly a section."""

    def __init__(self, starts):
        super().__init__(0, 0)
        self._starts = starts

    def look_back(self, first, before, grouped, *, ended):
        found, nothing = Starts(log_odds(0.9), log_odds(0.12)), Starts(NEVER, NEVER)
        return [found if index in self._starts else nothing for index in range(first, before)]


@pytest.mark.parametrize("freedom", [0, 1])
def test_in_rubato_a_doubtful_section_stands_where_the_texture_changes(freedom, monkeypatch):
    monkeypatch.setattr(Performance, "freedom", freedom)
    piece = song(["C4-- D4-- E4-- D4-- " * 5] * 2 + ["C4 C5 " * 30], beat=0.2)
    events = hear(piece, decider=partial(Listening, network=Doubtful({20, 40})))
    assert batch.settled(events)[:2] == piece.phrases
    assert batch.settled(events, "section") == piece.phrases[1:] * freedom
