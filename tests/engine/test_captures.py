"""What a looper is given."""

import pytest
from msgspec.structs import replace
from pytest import approx

from streamseg.files.piece import Piece

from ..band import COMPING, POP, played
from ..playing import TWINKLE, hear, of, song

RIFF = [(0, 40), (0.75, 40), (1.5, 43), (2, 45), (3, 47), (4, 40), (5.5, 50), (6, 47), (7, 43)]


def captures(music):
    return of(hear(music, captures=True), "capture")


def test_a_phrase_loops_in_whole_bars_even_if_it_is_captured_in_its_last_note():
    heard = captures(song(TWINKLE, beat=0.6))[1:]
    assert [capture["loop_length"] for capture in heard] == approx([4.8] * 5, abs=0.03)
    assert heard[-2]["decided_at"] < heard[-2]["start"] + 4.7


@pytest.mark.parametrize("first", [0, 2])
def test_a_riff_played_eight_times_is_captured_as_the_riff(first):
    notes = [(1 + 4 * turn + at / 2, 0.2, pitch, 80) for turn in range(8) for at, pitch in RIFF]
    heard = captures(Piece(id="riff", notes=notes))
    assert sum(capture["repeats"] for capture in heard) == 8
    for capture in heard[first:]:
        assert capture["loop_length"] == approx(4, abs=0.02)
        assert [(2 * offset, pitch) for offset, _, pitch, _ in capture["notes"]] == RIFF


def test_a_capture_has_the_pedal_as_it_stood_and_as_it_moved():
    piece = played((POP * 4, COMPING))
    pedal = [move for line in piece.downbeats for move in ((line + 0.1, 0), (line + 0.3, 100))]
    capture = captures(replace(piece, pedal=pedal))[2]
    moves = [[2 * bar + late, value] for bar in range(4) for late, value in ((0.1, 0), (0.3, 100))]
    assert capture["pedal"] == [[0, 100], *moves]


def test_with_no_pulse_there_is_no_loop_length():
    (capture,) = captures(Piece(id="chord", notes=[(1, 2, pitch, 64) for pitch in (60, 64, 67)]))
    assert (capture["loop_length"], capture["tempo"], capture["repeats"]) == (None, None, 1)
