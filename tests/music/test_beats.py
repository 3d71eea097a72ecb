"""`beat` events: on the beat, in the bar, and counting down to the next phrase."""

from itertools import pairwise
from random import Random
from statistics import fmean

import pytest
from msgspec.structs import replace
from pytest import approx

from streamseg import Segmenter
from streamseg.files.piece import Piece

from ..band import ARPEGGIO, COMPING, MINOR, OFFBEATS, PAD, POP, WALTZ, played
from ..playing import hear, of
from .test_pulse import clock

NOT_YET = pytest.mark.xfail(strict=True, reason="the metre network does not do this yet")


def beats(music, after=0, before=1e9, **options):
    heard = of(hear(music, beats=True, **options), "beat")
    return [event for event in heard if after - 0.1 < event["decided_at"] < before - 0.1]


def times(events):
    return [event["decided_at"] for event in events]


@pytest.mark.parametrize(
    ("strokes", "metre", "beat"),
    [
        pytest.param(COMPING, 4, 0.66, id="slow comping"),
        pytest.param(OFFBEATS, 4, 0.66, id="slow offbeats"),
        pytest.param(ARPEGGIO, 4, 0.66, id="slow arpeggio"),
        pytest.param(WALTZ, 3, 0.66, id="slow waltz"),
        pytest.param(OFFBEATS, 4, 0.48, id="quick offbeats"),
        pytest.param(WALTZ, 3, 0.48, id="quick waltz"),
        pytest.param(COMPING, 4, 0.48, id="quick comping"),
        # This one is counted at half its tempo.
        pytest.param(ARPEGGIO, 4, 0.48, id="quick arpeggio", marks=NOT_YET),
    ],
)
def test_beats_and_bar_lines_fall_where_the_player_feels_them(strokes, metre, beat):
    piece = played((POP * 5, strokes), beat=beat, metre=metre)
    heard = beats(piece, piece.downbeats[4], piece.downbeats[-1])
    assert times(heard) == approx(piece.beats[4 * metre : -metre], abs=0.05)
    assert [event["beat"] for event in heard] == [*range(1, metre + 1)] * 15
    assert {event["beats_per_bar"] for event in heard} == {metre}
    assert [event["tempo"] for event in heard] == approx([60 / beat] * len(heard), rel=0.04)


def test_the_count_runs_on_through_a_bar_of_rest():
    piece = played((POP * 5, COMPING))
    start, end = piece.downbeats[11:13]
    piece = replace(piece, notes=[note for note in piece.notes if not start <= note[0] < end])
    heard = beats(piece, start, end + 4)
    assert times(heard) == approx(piece.beats[44:56], abs=0.05)
    assert [event["beat"] for event in heard] == [1, 2, 3, 4] * 3


def test_one_chord_a_bar_has_beats_between_its_chords():
    piece = played((POP * 5, PAD), beat=0.6)
    heard = beats(piece, piece.downbeats[6], piece.downbeats[-1])
    assert times(e for e in heard if e["beat"] == 1) == approx(piece.downbeats[6:-1], abs=0.07)
    assert len(heard) == 4 * 13


def test_each_beat_knows_its_bar_and_how_far_off_the_next_phrase_is():
    piece = played((MINOR * 6, COMPING))
    heard = beats(piece, piece.phrases[2], piece.phrases[4])
    assert [event["bar"] for event in heard] == [1 + n // 4 for n in range(16)] * 2
    for phrase in (heard[:16], heard[16:]):
        assert [event["phrase_in"] for event in phrase[1:]] == [*range(15, 0, -1)]


@pytest.mark.parametrize("bars", [pytest.param(4, marks=NOT_YET), 6])
def test_a_new_tempo_is_found_within_some_bars(bars):
    slow, fast = played((POP * 3, COMPING), beat=0.7), played((MINOR * 3, COMPING), beat=0.5)
    offset = 48 * 0.7
    both = replace(slow, notes=slow.notes + [(t + offset, *rest) for t, *rest in fast.notes])
    heard = beats(both, offset + fast.downbeats[bars], offset + fast.downbeats[-1])
    assert times(heard) == approx([offset + time for time in fast.beats[4 * bars : -4]], abs=0.05)


def test_playing_with_no_pulse_has_hardly_a_beat():
    rng, time, notes = Random(0), 0.0, []
    while time < 60:
        notes.append((round(time, 3), 0.15, rng.randint(50, 80), rng.randint(40, 100)))
        time += rng.uniform(0.08, 0.9)
    assert len(beats(Piece(id="random", notes=notes))) < 6


def test_the_beats_stop_soon_after_the_playing():
    piece = played((POP * 2, COMPING))
    assert 2 < beats(piece)[-1]["decided_at"] - piece.notes[-1][0] <= 6


@pytest.mark.parametrize(
    ("transport", "first_beat"), [(b"\xfa", 0), (b"\xf2\x18\x00\xfb", 6)], ids=["start", "position"]
)
def test_a_running_midi_clock_gives_the_bars_whatever_is_played(transport, first_beat):
    piece = played((POP * 4, COMPING))  # it starts on the clock's second beat
    messages = [(0.5, transport), *clock(0.5, 40, 0.5), *piece.messages()]
    heard = beats(messages, 2, 30)
    assert times(heard) == approx([2 + n / 2 for n in range(56)], abs=0.002)
    assert [event["beat"] for event in heard] == [(first_beat + 3 + n) % 4 + 1 for n in range(56)]


def test_under_a_running_clock_a_waltz_is_counted_in_threes():
    piece = played((POP * 6, WALTZ), metre=3)
    heard = beats([(1.0, b"\xfa"), *clock(0.5, 40, 1.0), *piece.messages()], 13, 37)
    assert [event["beat"] for event in heard] == [1, 2, 3] * 16


def test_a_named_model_has_the_same_beats_but_no_forecast():
    piece = played((POP * 3, COMPING))
    heard = beats(piece, model="lbdm")
    assert times(heard) == times(beats(piece))
    assert {event["phrase_in"] for event in heard} == {None}


def test_beats_asked_for_in_mid_piece_come_at_once_and_evenly():
    piece, segmenter, heard = played((POP * 4, COMPING)), Segmenter(), []
    for time, data in piece.messages():
        segmenter.options.beats = time > 20
        heard += of(segmenter.feed(data, time), "beat")
    assert heard[0]["decided_at"] < 20.6
    assert fmean(b - a for a, b in pairwise(times(heard))) == approx(0.5, abs=0.005)
