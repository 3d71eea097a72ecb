"""Reading a song's chart from its notes, and playing it again."""

from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from streamseg.study.synthesis.band import band_piece
from streamseg.study.synthesis.covers import chart_of, has_chart
from streamseg.study.synthesis.players import perform
from streamseg.study.synthesis.variations import thinned

from ..band import ARPEGGIO, CHORUS, COMPING, POP, played
from ..playing import TWINKLE, song

VERSE = (POP * 2, COMPING)
SONG = played(VERSE, (CHORUS * 2, ARPEGGIO), VERSE)


def test_the_chart_has_the_songs_chords_phrases_and_sections():
    bars = chart_of(SONG).bars
    c, g, a_minor, f = (0, 4, 7), (7, 11, 14), (9, 12, 16), (5, 9, 12)
    assert [bar.chords for bar in bars[:4]] == [(c,), (g,), (a_minor,), (f,)]
    assert [bar.place for bar in bars[:20]] == [0, 1, 2, 3] * 5
    assert [(n, bar.part) for n, bar in enumerate(bars) if bar.opens_section] == [
        (8, "B"),
        (16, "A"),
    ]


def test_a_tune_has_no_chart():
    assert has_chart(SONG)
    assert not has_chart(song(TWINKLE))


@settings(max_examples=25)
@given(st.integers())
def test_a_cover_keeps_its_marks_on_its_notes(seed):
    rng = Random(seed)
    for piece in (band_piece(rng, chart_of(SONG)), thinned(SONG, rng)):
        cover = perform(piece, rng)
        assert len(cover.sections) == 2
        assert set(cover.sections) <= set(cover.phrases) <= {note[0] for note in cover.notes}
