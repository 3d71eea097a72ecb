"""New hymns from old ones."""

from random import Random

from hypothesis import given
from hypothesis import strategies as st

from streamseg.files.piece import Piece
from streamseg.study.synthesis.recomposing import recomposed

SCALE = (60, 62, 64, 65, 67, 69, 71)


def hymn(seed):
    """Four lines of two bars, in C major. The third is the first again."""
    rng = Random(seed)
    first, second, last = ([*rng.choices(SCALE, k=6), 72] for _ in range(3))
    notes = [
        (4.0 * number + 0.5 * place, 1.0 if place == 6 else 0.5, pitch, 64)
        for number, line in enumerate((first, second, first, last))
        for place, top in enumerate(line)
        for pitch in (48, 52, 55, top)
    ]
    downbeats = [2.0 * bar for bar in range(9)]
    return Piece(
        id="hymn", notes=notes, phrases=[4.0, 8.0, 12.0], downbeats=downbeats, texture="chords"
    )


HYMNS = [hymn(seed) for seed in range(6)]


def line(piece, number):
    return [note[2] for note in piece.notes if 4 * number <= note[0] < 4 * number + 4]


@given(st.integers())
def test_a_new_hymn_keeps_its_marks_and_its_repeats(seed):
    new = recomposed(HYMNS[0], HYMNS, Random(seed))
    assert new.phrases == HYMNS[0].phrases
    assert set(new.phrases) <= {note[0] for note in new.notes}
    assert line(new, 0) == line(new, 2)


def test_one_hymn_gives_many():
    made = {tuple(recomposed(HYMNS[0], HYMNS, Random(seed)).notes) for seed in range(40)}
    assert len(made) > 30
