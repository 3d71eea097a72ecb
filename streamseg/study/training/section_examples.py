"""The section listener's training set: marked pieces as notes and as sound, and made-up medleys."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import SettingError
from ...files.piece import Piece
from ...music.notes import Note
from ...music.roll import PITCHES, ROWS, Array
from ...sections.evidence import Evidence
from ...sections.whole import rolled
from ...sound.slices import Slices
from ...sound.spectrum import Spectrum, tones
from ...work import Progress, spread
from ..synthesis.medleys import medley
from ..synthesis.players import perform
lazy from ..synthesis import rendering

PLAYINGS = {"notes": 3, "sound": 2, "medleys": 1}
"""All but the first are in another tempo and register."""
MEDLEYS_SHARE, ACCOMPANIED_WEIGHT = 1.2, 15
SILENCE_SECONDS, SPREAD_SECONDS = 10, 1.3


class SectionExample(NamedTuple):
    """A row for each second."""

    cues: NDArray[np.float16]
    pointers: NDArray[np.int16]
    late: NDArray[np.float16]
    targets: Array
    """Whether a section starts near, a section starts, and a phrase starts."""
    playing: Array


def prepare(
    corpora: dict[str, list[Piece]], soundfonts: Sequence[Path], seed: int, progress: Progress
) -> dict[str, list[SectionExample]]:
    rng = Random(seed)
    marked = [piece for pieces in corpora.values() for piece in pieces if piece.sections]
    if not marked:
        raise SettingError("none of the music has sections")
    jobs = [(kind, p) for p in marked for kind in ["notes", *["sound"] * bool(soundfonts)]]
    scores = [pieces for pieces in corpora.values() if pieces[0].timing == "score"]
    weights = [ACCOMPANIED_WEIGHT if pieces[0].texture == "poly" else 1 for pieces in scores]
    for _ in range(math.ceil(MEDLEYS_SHARE * len(marked)) * bool(scores)):
        jobs.append(("medleys", perform(medley(rng.choices(scores, weights)[0], rng), rng)))
    seeded = [(*job, rng.getrandbits(32)) for job in jobs]
    groups: dict[str, list[SectionExample]] = {}
    made = spread(partial(_examples, soundfonts), seeded, "Playing the pieces", progress)
    for (kind, _), examples in zip(jobs, made, strict=True):
        groups.setdefault(kind, []).extend(examples)
    return groups


def _examples(soundfonts: Sequence[Path], job: tuple[str, Piece, int]) -> list[SectionExample]:
    kind, piece, seed = job
    rng = Random(seed)
    if kind != "sound":
        return list(playings(kind, piece, None, rng))
    samples = rendering.render(piece, rendering.any_studio(soundfonts, rng), seed)
    slices = Slices(rendering.RATE).read(samples)
    return list(
        playings(kind, piece, np.array([*map(Spectrum(rendering.RATE).update, slices)]), rng)
    )


def playings(
    kind: str, piece: Piece, amplitudes: Array | None, rng: Random
) -> Iterator[SectionExample]:
    """Of the piece's sound, if its `amplitudes` are given, and otherwise of its notes."""
    for again in range(PLAYINGS[kind]):
        stretch = math.exp(rng.uniform(-0.25, 0.25)) if again else 1.0
        shift = rng.randint(-6, 6) if again else 0
        if amplitudes is None:
            yield _example(piece, _of_notes(piece, stretch, shift), stretch)
        else:
            yield _example(piece, _of_sound(piece, amplitudes, stretch, shift), stretch)


def _of_notes(piece: Piece, stretch: float, shift: int) -> Iterator[Array]:
    began = piece.notes[0][0]
    notes = (
        Note(start, min(max(pitch + shift, 0), 127), velocity, release=start + length * stretch)
        for onset, length, pitch, velocity in piece.notes
        for start in [(onset - began) * stretch]
    )
    return rolled(notes, SILENCE_SECONDS)


def _of_sound(piece: Piece, amplitudes: Array, stretch: float, shift: int) -> Iterator[Array]:
    rows = np.roll(tones(amplitudes[int(piece.notes[0][0] * ROWS) :]), shift, 1)
    rows = np.pad(rows, ((0, SILENCE_SECONDS * ROWS), (0, 0)), "edge")
    below, share = np.divmod(np.arange(0, len(rows) - 1.001, 1 / stretch, dtype="f")[:, None], 1)
    at = below[:, 0].astype(int)
    rows = rows[at] + share * (rows[np.minimum(at + 1, len(rows) - 1)] - rows[at])
    yield from rows[: len(rows) // ROWS * ROWS].reshape(-1, ROWS, PITCHES)


def _example(piece: Piece, seconds: Iterator[Array], stretch: float) -> SectionExample:
    def at(time: float) -> float:
        return (time - piece.notes[0][0]) * stretch

    evidence = Evidence()
    told = [evidence.second(rows) for rows in seconds]
    middles = np.arange(len(told))[:, None] + 0.5

    def targets(sections: list[float]) -> Array:
        apart, phrase_apart = (
            abs(middles - [-99, *(at(time) + 0.02 for time in marks)]).min(1)
            for marks in (sections, piece.phrases)
        )
        near = np.exp(-0.5 * (apart / SPREAD_SECONDS) ** 2)
        return np.stack([near, apart < 0.5, phrase_apart < 0.5], 1).astype(np.float32)

    ways = [[mark.time for mark in marks] for marks in piece.section_marks()]
    return SectionExample(
        np.array([cues for cues, _ in told], np.float16),
        np.array([pointers for _, pointers in told], np.int16),
        np.array(evidence.late, np.float16),
        np.mean([targets(way) for way in ways], 0),
        (middles[:, 0] < at(piece.notes[-1][0]) + SILENCE_SECONDS).astype(np.float32),
    )
