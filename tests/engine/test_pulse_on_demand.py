"""A model that needs no pulse follows none, until something asks for one."""

import pytest
from pytest import approx

from streamseg import Segmenter
from streamseg.engine.deciders import DECIDERS
from streamseg.music.metre.network import MetreNetwork

from ..band import COMPING, POP, played
from ..playing import TWINKLE, hear, of, song

WITHOUT_PULSE = ["lbdm", "tp", "pmi", "gpr3a", "novelty", "timer", "always", "never"]


@pytest.mark.parametrize("model", DECIDERS)
def test_a_file_has_the_events_of_a_show_which_always_counts(model):
    first, second = song(TWINKLE, 0.5), song(TWINKLE, 0.37)
    later = first.notes[-1][0] + 6
    messages = first.messages() + [(round(t + later, 3), data) for t, data in second.messages()]
    assert hear(messages, model=model) == hear(messages, model=model, always_counts=True)


@pytest.mark.parametrize("model", WITHOUT_PULSE)
def test_the_metre_network_is_not_run_for_a_model_that_has_no_use_for_it(model, monkeypatch):
    monkeypatch.delattr(MetreNetwork, "step")
    assert of(hear(song(TWINKLE), model=model), "phrase")


def test_beats_that_are_asked_for_in_mid_piece_are_found_from_there():
    piece, segmenter, heard = played((POP * 6, COMPING), beat=0.66), Segmenter(model="lbdm"), []
    for time, data in piece.messages():
        segmenter.options.beats = time > piece.downbeats[8] - 0.1
        heard += of(segmenter.feed(data, time), "beat")
    lines = [event["decided_at"] for event in heard if event["beat"] == 1]
    assert lines[-8:] == approx(piece.downbeats[-8:], abs=0.05)
