"""What began: labels, songs, and the signals of energy, tension and key."""

from random import Random
from statistics import fmean

import pytest
from msgspec.structs import replace
from pytest import approx

from streamseg import Segmenter
from streamseg.files.piece import Piece

from ..band import ARPEGGIO, CHORUS, COMPING, DRIVING, MINOR, POP, played
from ..playing import TWINKLE, hear, of, song

VERSE, REFRAIN = (POP * 2, ARPEGGIO), (CHORUS * 2, DRIVING)


def moved(piece, seconds, semitones=0):
    return [(t + seconds, length, p + semitones, v) for t, length, p, v in piece.notes]


def signal(events, name, start=0, end=1e9):
    named = [event for event in of(events, "signal") if event["name"] == name]
    return [event["value"] for event in named if start < event["decided_at"] < end]


def test_a_section_is_labelled_within_four_bars_and_keeps_that_label():
    piece = played(VERSE, REFRAIN, VERSE, REFRAIN)
    events = hear(piece)
    labels = of(events, "label", "section")
    assert [event["label"] for event in labels] == [*"ABAB"]
    assert [event["label"] for event in of(events, "section")] == [*"ABAB"]
    assert [e["id"] for e in labels] == [
        None,
        *(e["id"] for e in of(events, "boundary", "section")),
    ]
    for label, start in zip(labels, [piece.downbeats[0], *piece.sections], strict=True):
        assert start < label["decided_at"] <= start + 8


def test_a_held_stream_sends_no_label():
    segmenter = Segmenter()
    segmenter.command("hold", 0)
    events = list(segmenter.play(played(VERSE, REFRAIN, VERSE).messages()))
    assert of(events, "section")
    assert of(events, "label", "section") == []


@pytest.mark.parametrize("pause", [12, 30])
def test_a_test_chord_between_songs_is_no_song(pause):
    first, second = played((POP * 2, COMPING)), played((MINOR * 2, ARPEGGIO), beat=0.65)
    chord = [(17 + pause / 2, 1, pitch, 70) for pitch in (60, 64, 67)]
    piece = Piece(id="set", notes=first.notes + chord + moved(second, 16 + pause, 2))
    songs = of(hear(piece), "song")
    assert [(event["count"], event["time"]) for event in songs] == [(1, 1), (2, 17 + pause)]
    assert all(event["decided_at"] - event["time"] < 6 for event in songs)


def test_the_letters_start_again_with_each_song():
    first = played(VERSE, REFRAIN)
    second = played((MINOR * 2, ARPEGGIO), (POP * 2, DRIVING), beat=0.65)
    events = hear(replace(first, notes=first.notes + moved(second, 38, 3)))
    assert [event["state"] for event in of(events, "state")] == ["playing", "idle"]
    assert [event["label"] for event in of(events, "label", "section")] == [*"ABAB"]


def test_resting_for_four_bars_is_not_a_new_song():
    piece = played((POP * 2, COMPING))
    assert len(of(hear(replace(piece, notes=piece.notes + moved(piece, 24))), "song")) == 1


@pytest.mark.parametrize("touch", [0.5, 1.2])
def test_energy_is_relative_to_the_player(touch):
    piece = played((POP * 3, ARPEGGIO), REFRAIN, (POP * 2, ARPEGGIO))
    piece = replace(piece, notes=[(*note[:3], round(touch * note[3])) for note in piece.notes])
    events = hear(piece, signals=True)
    assert fmean(signal(events, "energy", 15, 24)) == approx(0.5, abs=0.15)
    assert fmean(signal(events, "energy", 28, 40)) > 0.8
    assert fmean(signal(events, "energy", 48, 56)) < 0.4
    assert signal(events, "energy")[-1] == 0


def test_tension_rises_when_a_known_tune_goes_astray():
    piece, rng = song(TWINKLE * 2), Random(0)
    notes = [(t, d, rng.randint(55, 80) if 36 < t < 41 else p, v) for t, d, p, v in piece.notes]
    events = hear(replace(piece, notes=notes), signals=True)
    assert max(signal(events, "tension", 28, 36)) < 0.6
    assert max(signal(events, "tension", 36, 42)) > 0.9


def test_the_key_is_sent_when_it_changes():
    piece = played((POP * 4, COMPING))
    events = hear(replace(piece, notes=piece.notes + moved(piece, 32, 4)), signals=True)
    keys = [event for event in of(events, "signal") if event["name"] == "key"]
    assert [e["key"] for e in keys if e["decided_at"] < 33][-1] == "C major"
    assert (keys[-1]["key"], keys[-1]["value"]) == ("E major", approx(4 / 12, abs=0.001))
    assert len(keys) <= 5
