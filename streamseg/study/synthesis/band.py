"""Made-up playing in a band: a chart, played in parts that may change with its sections."""

from itertools import accumulate, pairwise
from random import Random

from ...files.piece import Piece, PieceNote
from . import parts
from .charts import Chart, any_chart
from .parts import Feel
from .players import DRUM_CHANNEL, log_uniform

ENSEMBLES = {
    (parts.pad,): 3,
    (parts.pad, parts.bass): 1,
    (parts.comping,): 3,
    (parts.comping, parts.bass): 5,
    (parts.arpeggio,): 3,
    (parts.arpeggio, parts.bass): 1.5,
    (parts.sequence,): 3,
    (parts.sequence, parts.bass): 2,
    (parts.sequence, parts.sequence): 1.5,
    (parts.sequence, parts.pad): 1,
    (parts.riff,): 2.5,
    (parts.riff, parts.pad): 0.7,
    (parts.riff, parts.comping): 0.7,
    (parts.bass,): 0.5,
    (parts.comping, parts.walking_bass): 1.5,
    (parts.pad, parts.walking_bass): 0.3,
    (parts.tune, parts.pad): 1.5,
    (parts.tune, parts.arpeggio): 1.2,
    (parts.tune, parts.bass): 1,
    (parts.tune, parts.comping, parts.bass): 1.5,
}
"""The weight of each way for two hands to play."""
DRUMS_SHARE = 0.09


def band_piece(rng: Random, chart: Chart | None = None) -> Piece:
    """With no chart, it makes one up."""
    (metre,) = rng.choices((4, 3, 2), (16, 2, 0.5) if chart else (16, 4, 1))
    chart = chart or any_chart(rng, rng.randint(24, 56))
    feel = Feel(metre, rng.choice((2, 2, 4, 4, 3)), chart.scale)
    beat = log_uniform(rng, 0.36 if feel.division == 2 else 0.42, 1.0)
    is_drums = rng.random() < DRUMS_SHARE
    hands = _hands(rng, feel, sorted({bar.part for bar in chart.bars}), is_drums=is_drums)
    key = 0 if is_drums else rng.randint(-5, 6)
    swing = rng.uniform(0.08, 0.18) if feel.division == 2 and rng.random() < 0.25 else 0.0
    push = 0.5 if feel.division != 3 and not is_drums and rng.random() < 0.15 else 0.0
    pushed_places, slips = rng.choice(((1, 3), (1, 3), (0, 1, 2, 3))), rng.choice((0, 0, 0.04, 0.1))

    lengths = [2 if bar.is_short and metre == 4 else metre for bar in chart.bars]
    firsts = [0, *accumulate(lengths)]

    notes: list[PieceNote] = []
    for number, bar in enumerate(chart.bars):
        played, louder = hands[bar.part]
        for start, length, pitch, velocity in (note for part in played for note in part(bar)):
            if start >= lengths[number]:
                continue
            if start == 0 and number and bar.place % 4 in pushed_places:
                start, length = -push, length + push
            if start % 1 == 0.5:
                start += swing
            if start <= 0 or rng.random() >= slips:
                onset = round((firsts[number] + start) * beat + 1, 3)
                notes.append((onset, length * beat, pitch + key, velocity + louder))
    notes.sort()
    if not is_drums and rng.random() < 0.15:
        notes = _tied(notes)

    lines = [1 + first * beat for first in firsts[:-1]]
    onsets = [note[0] for note in notes]

    def marks(opening: list[bool]) -> list[float]:
        starts = (line - push * beat - 0.01 for line in lines)
        chosen = [start for start, opens in zip(starts, opening, strict=True) if opens]
        later = (next((onset for onset in onsets if onset >= start), 0) for start in chosen)
        return sorted({onset for onset in later if onset > onsets[0]})

    return Piece(
        id="band",
        notes=notes,
        phrases=marks([bar.place == 0 for bar in chart.bars]),
        optional=marks([bar.opens_half for bar in chart.bars]),
        sections=marks([bar.opens_section for bar in chart.bars]),
        timing="steady",
        channel=DRUM_CHANNEL if is_drums and rng.random() < 0.8 else 1,
        beats=[1 + number * beat for number in range(firsts[-1] + 1)],
        downbeats=lines,
    )


def _hands(
    rng: Random, feel: Feel, letters: list[str], *, is_drums: bool
) -> dict[str, tuple[list[parts.Part], int]]:
    """For each section, its parts and how much louder it is."""
    hands: dict[str, tuple[list[parts.Part], int]] = {}
    for letter in letters:
        change = rng.random()
        if not hands or change < 0.25:
            (ensemble,) = rng.choices(list(ENSEMBLES), list(ENSEMBLES.values()))
        if not hands or change < 0.65 or parts.riff in ensemble:
            played = [parts.varied(invent, rng, feel) for invent in ensemble]
        if is_drums:
            played = [parts.drums(rng, feel)]
        hands[letter] = (played, rng.choice((0, rng.randint(-12, 18))))
    return hands


def _tied(notes: list[PieceNote]) -> list[PieceNote]:
    """A long note that the next chord shares is held on, as on an organ."""
    tied: list[PieceNote] = []
    latest: dict[int, int] = {}
    for onset, length, pitch, velocity in notes:
        if pitch in latest:
            start, held, _, first_velocity = tied[latest[pitch]]
            if held > 0.9 and abs(start + held - onset) < 0.01 and held < 8:
                tied[latest[pitch]] = (start, held + length, pitch, first_velocity)
                continue
        latest[pitch] = len(tied)
        tied.append((onset, length, pitch, velocity))
    return tied


def slow_pads(rng: Random) -> Piece:
    """Chords of 5 to 25 seconds, in free time. Each is a phrase."""
    chart, usual = any_chart(rng, 16), log_uniform(rng, 7, 20)
    pad = parts.pad(rng, Feel(4, 2, chart.scale))
    starts = [1.0]
    for _ in range(rng.randint(6, 16)):
        starts.append(round(starts[-1] + usual * rng.uniform(0.75, 1.25), 3))
    notes = [
        (start, end - start, pitch, velocity)
        for (start, end), bar in zip(pairwise(starts), chart.bars, strict=False)
        for beat, _, pitch, velocity in pad(bar)
        if beat == 0
    ]
    return Piece(id="pads", notes=sorted(notes), phrases=starts[1:-1], sections=[], timing="free")
