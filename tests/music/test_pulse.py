from random import Random
from statistics import mode

import pytest
from pytest import approx

from streamseg.demo import BEAT_SECONDS, minuet
from streamseg.engine import batch
from streamseg.files.piece import Piece

from ..playing import TWINKLE, hear, of, song


def clock(beat, seconds, start=0.0):
    return [(start + n * beat / 24, b"\xf8") for n in range(int(seconds / beat * 24))]


def heard(messages):
    return batch.tunes(sorted(messages, key=lambda message: message[0]))[0].notes


@pytest.mark.parametrize("beat", [0.35, 0.5, 0.8])
def test_rhythm_is_the_same_at_any_tempo_despite_jitter_and_drift(beat):
    piece, rng = song(TWINKLE, beat), Random(1)
    loose = [(t * (1 + t / 400) + rng.gauss(0, 0.012), *rest) for t, *rest in piece.notes]
    gaps = [note.gap_beats for note in heard(Piece(id="", notes=loose).messages())][15:]
    assert [gap / gaps[0] for gap in gaps] == ([1] * 6 + [2]) * 3 + [1] * 6


def test_a_minuet_is_in_three():
    notes = heard(minuet().messages())[30:]
    assert mode(note.bar_ticks for note in notes) == 36
    assert of(hear(minuet(), captures=True), "capture")[-1]["tempo"] == approx(
        60 / BEAT_SECONDS, rel=0.03
    )


def test_midi_clock_sets_the_tempo_and_the_count():
    messages = [(0.5, b"\xfa"), *clock(1.0, 40, 0.5), *song(TWINKLE, 0.5).messages()]
    assert [note.position for note in heard(messages)][1:9] == [6, 12, 18, 24, 30, 36, 48, 54]
    assert {event["tempo"] for event in of(hear(messages, captures=True), "capture")} == {60.0}


def test_a_clock_that_the_player_ignores_is_ignored():
    events = hear(clock(0.5, 40) + song(TWINKLE, 0.61).messages(), captures=True)
    assert of(events, "capture")[-1]["tempo"] == approx(60 / 0.61, rel=0.03)
