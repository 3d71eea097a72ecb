"""What a musician would expect of `auto` where a phrase is a count of bars, or one long chord."""

import pytest
from msgspec.structs import replace
from pytest import approx

from streamseg.engine import batch
from streamseg.files import midi

from ..band import (
    ARPEGGIO,
    BLUES,
    CHORUS,
    COMPING,
    DRIVING,
    MINOR,
    OFFBEATS,
    PAD,
    POP,
    WALTZ,
    played,
)
from ..playing import DATA, breathing, hear, of, settled, triggered

STYLES = {"pad": PAD, "comping": COMPING, "offbeats": OFFBEATS, "arpeggio": ARPEGGIO}


@pytest.mark.parametrize("strokes", STYLES.values(), ids=STYLES)
@pytest.mark.parametrize("bars", [POP * 9, BLUES * 3], ids=["vamp", "blues"])
def test_music_that_only_repeats_is_cut_every_four_bars_and_has_no_section(bars, strokes):
    piece = played((bars, strokes), beat=0.55)
    events = hear(piece)
    assert settled(events, piece) == piece.phrases
    assert len(set(triggered(events, piece)) ^ set(piece.phrases)) <= 1
    assert of(events, "boundary", "section") == of(events, "revision", "section") == []


def test_a_waltz_is_counted_in_its_own_bars():
    piece = played((MINOR * 8, WALTZ), metre=3)
    assert settled(hear(piece), piece) == piece.phrases


def test_a_player_who_starts_in_mid_phrase_still_gets_phrases_of_four_bars():
    piece = played((MINOR * 10, COMPING))
    late = replace(piece, notes=[note for note in piece.notes if note[0] > piece.beats[6] - 0.1])
    bars = [piece.downbeats.index(time) for time in settled(hear(late), late)[2:]]
    assert bars == [*range(bars[0], 40, 4)]


def test_a_section_fires_on_its_downbeat():
    verse, chorus = (POP * 2, ARPEGGIO), (CHORUS * 2, DRIVING)
    piece = played(verse, chorus, verse, chorus, verse)
    events = hear(piece)
    fired = of(events, "boundary", "section")
    assert [event["decided_at"] for event in fired] == approx(piece.sections, abs=0.3)
    assert batch.settled(events, "section") == approx(piece.sections, abs=0.3)
    assert "".join(section["label"] for section in of(events, "section")) == "ABABA"


def test_a_held_chord_is_playing_and_is_not_cut_into():
    messages = midi.read(DATA / "pads.mid").messages
    changes = [18.32, 32.48, 49.81, 64.36, 80.46]
    events = hear(messages)
    assert [event["state"] for event in of(events, "state")] == ["playing", "idle"]
    *fired, last = of(events, "boundary")
    assert [event["decided_at"] for event in fired] == approx(changes, abs=0.05)
    assert 0 < last["decided_at"] - messages[-1][0] < 2
    assert {event["verdict"] for event in of(events, "revision")} == {"confirmed"}


def idle_at(messages, **options):
    return of(hear(messages, **options), "state")[-1]["decided_at"]


@pytest.mark.parametrize("model", ["auto", "timer"])
def test_a_chord_is_playing_for_a_minute_at_most(model):
    chord = [(1.0, bytes((0x90, pitch, 64))) for pitch in (60, 64, 67)]
    assert idle_at(chord, model=model) == 61
    assert idle_at([*chord, (21.0, b"\xb0\x7b\0")], model=model) == 31


def test_a_stuck_key_or_the_pedal_is_not_playing_and_hides_no_phrase():
    piece = breathing()
    messages = [(0.1, b"\x90\x24\x40"), (0.2, b"\xb0\x40\x7f"), *piece.messages()]
    assert idle_at(messages) == idle_at(piece.messages())
    assert triggered(hear(messages), piece) == piece.phrases
