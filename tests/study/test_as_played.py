"""Scoring with a made-up player, and with optional marks."""

import json
from itertools import pairwise

import msgspec
import pytest
from msgspec.structs import replace

from streamseg.files.piece import RatedMark
from streamseg.study.scoring import measures
from streamseg.study.scoring.as_played import as_played

from ..playing import breathing, suite

SCORE = replace(breathing(), timing="score")


def test_a_performance_is_left_as_it_is():
    assert as_played(breathing()) == breathing()


def test_the_player_does_not_see_the_marks():
    assert as_played(SCORE).notes == as_played(replace(SCORE, phrases=[])).notes
    assert as_played(SCORE).notes != as_played(SCORE, seed=1).notes


def test_every_note_is_played_in_order_but_not_evenly():
    notes = as_played(SCORE).notes
    assert [note[2] for note in notes] == [note[2] for note in SCORE.notes]
    assert len({round(b[0] - a[0], 3) for a, b in pairwise(notes[:7])}) > 3
    assert len({note[3] for note in notes}) > 3


@pytest.mark.parametrize("seed", range(3))
def test_each_mark_stays_on_the_first_note_of_its_chord(seed):
    score = suite("ABA")
    marks = score.sections
    others = {"phrases": marks, "optional": marks, "listeners": {"a": marks}, "alt": {"a": marks}}
    rated = {"a": list(map(RatedMark, marks))}
    played = as_played(replace(score, timing="score", rated=rated, **others), seed)
    places = [[note[0] for note in score.notes].index(mark) for mark in marks]
    expected = [played.notes[place][0] for place in places]
    assert played.phrases == played.optional == played.sections == expected
    assert played.listeners == played.alt == {"a": expected}
    assert [mark.time for mark in played.rated["a"]] == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize(
    ("guessed", "expected"),
    [
        pytest.param([(4, 4)], (1, 1, 1), id="not fired"),
        pytest.param([(2, 2), (4, 4)], (1, 1, 1), id="fired"),
        pytest.param([(2, 2), (2, 2), (4, 4)], (1, 2, 1), id="doubled"),
        pytest.param([(2, 3), (4, 4)], (1, 2, 1), id="late"),
    ],
)
def test_one_trigger_in_time_on_a_half_phrase_is_neither_right_nor_wrong(guessed, expected):
    assert measures.tally("mono", [4], guessed, optional=[2]) == expected


def test_eval_plays_a_corpus_and_honours_its_half_phrases(command, tmp_path):
    piece = replace(SCORE, phrases=SCORE.phrases[1::2], optional=SCORE.phrases[::2])
    (tmp_path / "a.jsonl").write_bytes(msgspec.json.encode(piece))

    def f1(seconds, *options):
        timer = ("--model", "timer", "--param", f"seconds={seconds}")
        done = command("eval", "a.jsonl", *timer, "--format", "json", *options)
        return json.loads(done.stdout)["models"]["timer"]["settled"]["f1"]

    assert f1(0.6, "--as-played") == 1
    # As written, no key is up for so long within a phrase. A player's touch is less even.
    assert f1(0.07, "--as-played") < f1(0.07) == 1
