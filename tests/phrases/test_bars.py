"""What the listener is told at a bar line."""

from random import Random

import numpy as np
import pytest
from pytest import approx

from streamseg.music.keyboard import Keyboard
from streamseg.music.metre.clock import MidiClock
from streamseg.music.notes import TICKS_PER_BEAT, Attack, Note
from streamseg.music.performance import Performance
from streamseg.phrases.bars import FEATURES, FIXED_LAGS, WIDTHS, Bars


def told_at_each_line(bars, beats_out=0):
    """Each bar is a list of pitches, one to a beat. The count is right, or so many beats out."""
    performance = Performance(Note(0.0, 60, 64), Keyboard(), MidiClock())
    pulse, told, beat = performance.pulse, [], 0
    listener = Bars(performance)
    for bar in bars:
        for place, pitch in enumerate(bar):
            pulse.bar_start = (beat - (place + beats_out) % 4) * TICKS_PER_BEAT
            if pitch:
                note = Note(0.6 * beat, pitch, 64)
                position, pitches = beat * TICKS_PER_BEAT, bytes([pitch])
                attack = Attack(beat, note.onset, 0.6, [note], note, note, position, None, pitches)
                told += listener.update(attack)
            beat += 1
    assert all(np.isfinite(features).all() for features, _ in told)
    return told


def verse():
    rng = Random(0)
    return [[rng.randint(55, 80) for _ in range(4)] for _ in range(8)]


@pytest.mark.parametrize(("between", "lines"), [([], 0), ([[60, 62]], 1), ([[60, 62, 64]], 2)])
def test_a_repeat_is_found_after_a_short_bar(between, lines):
    told = told_at_each_line(verse() + between + verse())
    assert [pointers[len(FIXED_LAGS)] for _, pointers in told[-10:]] == [16 + lines] * 10


def test_a_count_that_is_half_a_bar_out_changes_nothing_that_is_told_of_the_music():
    right, wrong = (told_at_each_line(verse() * 2, beats_out) for beats_out in (0, 2))
    music = FEATURES - WIDTHS["count"]
    assert len(right) == len(wrong) == 32
    for (features, pointers), (other_features, other_pointers) in zip(right, wrong, strict=True):
        assert features[:music] == approx(other_features[:music])
        assert pointers.tolist() == other_pointers.tolist()


def test_with_one_note_to_the_bar_every_bar_line_goes_to_the_same_strand():
    told = told_at_each_line([[bar[0], None, None, None] for bar in verse()])
    is_bar_line = [features[-3] > 0 for features, _ in told]
    assert is_bar_line == [True, False] * 7 + [True]
