"""Made-up parts for a band's keyboard: pads, comping, bass, arpeggios, riffs, tunes and drums.

Each function invents a pattern, and gives back something that plays it over any bar of a chart.
Times are beats from the bar line.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from random import Random
from statistics import fmean
from typing import NamedTuple

from ...files.piece import PieceNote
from .charts import Bar, Chord

KICK, SNARE, CLOSED_HAT, OPEN_HAT, CRASH, RIDE = 36, 38, 42, 46, 49, 51
TOMS = (50, 48, 47, 45, 43, 41)
RIFF_STEPS = ((0, 0, 3, 5, 7, 10, 12), (0, 0, 2, 4, 7, 9, 12), (0, 0, 0, 7, 10, 12))


class Feel(NamedTuple):
    beats: int
    """To the bar."""
    division: int
    """Steps to the beat."""
    scale: tuple[int, ...]

    @property
    def steps(self) -> int:
        return self.beats * self.division

    def chord_at(self, bar: Bar, beat: float) -> Chord:
        return bar.chords[-1] if beat >= (self.beats + 1) // 2 else bar.chords[0]


Part = Callable[[Bar], list[PieceNote]]
Rhythm = list[list[tuple[float, float]]]
"""For each bar of a pattern, the start of each stroke and the beats until the next."""


def _rhythm(rng: Random, feel: Feel, density: float, syncopation: float) -> Rhythm:
    def chance(step: int) -> float:
        if step == 0:
            return 0.97 - 0.3 * syncopation
        if step % feel.division == 0:
            return density * (1 - 0.5 * syncopation)
        is_main_offbeat = step % feel.division == (feel.division + 1) // 2
        return density * (0.25 + 0.6 * syncopation) * (1 if is_main_offbeat else 0.4)

    rhythm = []
    for _ in range(rng.choice((1, 1, 2))):
        steps = [step for step in range(feel.steps) if rng.random() < chance(step)] or [0]
        times = [step / feel.division for step in (*steps, feel.steps)]
        rhythm.append([(start, end - start) for start, end in pairwise(times)])
    return rhythm


def _voiced(chord: Chord, floor: int) -> list[int]:
    return sorted(floor + (step - floor) % 12 for step in chord)


def _changes(feel: Feel, bar: Bar) -> list[tuple[float, float]]:
    half = (feel.beats + 1) // 2
    return [(0, feel.beats)] if len(bar.chords) == 1 else [(0, half), (half, feel.beats - half)]


def varied(invent: Callable[[Random, Feel], Part], rng: Random, feel: Feel) -> Part:
    """Some players keep to one pattern. Others have more: in turn, for a fill, or at will."""
    kind = rng.random()
    patterns = [invent(rng, feel)]
    if kind < 0.65 or invent in (pad, tune):
        return patterns[0]
    patterns += [_near(patterns[0], invent(rng, feel)) for _ in range(2)]
    if kind < 0.8:
        order = rng.choice(((0, 0, 0, 1), (0, 1, 0, 2), (0, 1, 0, 1), (0, 0, 1, 2)))
        return lambda bar: patterns[order[bar.place % 4]](bar)
    if kind < 0.88:
        return lambda bar: patterns[bar.left == 0 and rng.random() < 0.7](bar)
    return lambda bar: rng.choices(patterns, (3, 2, 1))[0](bar)


def _near(usual: Part, other: Part) -> Part:
    """The other pattern, moved to the octave of the usual one."""

    def play(bar: Bar) -> list[PieceNote]:
        notes, theirs = other(bar), usual(bar)
        if not notes or not theirs:
            return notes
        apart = fmean(note[2] for note in theirs) - fmean(note[2] for note in notes)
        shift = 12 * round(apart / 12)
        return [(start, length, pitch + shift, loud) for start, length, pitch, loud in notes]

    return play


def pad(rng: Random, feel: Feel) -> Part:
    floor, low = rng.randint(50, 64), rng.choice((None, 36, 40))

    def play(bar: Bar) -> list[PieceNote]:
        notes: list[PieceNote] = []
        for start, length in _changes(feel, bar):
            chord = feel.chord_at(bar, start)
            pitches = _voiced(chord, floor) + (_voiced(chord[:1], low) if low else [])
            notes += [(start, length, pitch, 64) for pitch in pitches]
        return notes

    return play


def comping(rng: Random, feel: Feel) -> Part:
    rhythm = _rhythm(rng, feel, rng.uniform(0.3, 1), rng.random())
    if rng.random() < 0.4:
        offbeat = (feel.division + 1) // 2 / feel.division
        beats = range(feel.beats)
        starts: Sequence[float] = rng.choice(
            (
                beats,
                beats,
                beats[1:] if feel.beats == 3 else beats[1::2],
                [beat + offbeat for beat in beats],
                sorted([*beats, *(beat + offbeat for beat in beats)]),
            )
        )
        rhythm = [[(start, end - start) for start, end in pairwise([*starts, feel.beats])]]
    floor, longest = rng.randint(52, 66), rng.choice((0.25, 0.5, 1, 4, 4))
    in_root_position, wanders = rng.random() < 0.3, rng.random() < 0.15

    def play(bar: Bar) -> list[PieceNote]:
        notes: list[PieceNote] = []
        for start, length in rhythm[bar.place % len(rhythm)]:
            chord = feel.chord_at(bar, start + 0.5 * (length > 1))
            pitches = _voiced(chord, floor + wanders * rng.randint(-3, 3))
            if in_root_position:
                pitches = [_voiced(chord[:1], floor)[0] + step - chord[0] for step in chord]
            notes += [(start, min(length, longest), pitch, 68) for pitch in pitches]
        return notes

    return play


def bass(rng: Random, feel: Feel) -> Part:
    rhythm = _rhythm(rng, feel, rng.choice((0, 0.3, 0.6, 1, 1.6)), rng.random() ** 2)
    figure = rng.choice(([0], [0], [0, 7], [0, 12], [0, 7, 12, 7], [0, 7, 9, 7], [0, 4, 7, 9]))
    floor, legato = rng.randint(31, 45), rng.uniform(0.5, 1)
    octaves = rng.choice(((0,), (0,), (0, 12), (0, 7)))

    def play(bar: Bar) -> list[PieceNote]:
        notes: list[PieceNote] = []
        for place, (start, length) in enumerate(rhythm[bar.place % len(rhythm)]):
            chord, step = feel.chord_at(bar, start), figure[place % len(figure)]
            pitch = _voiced(chord[:1], floor)[0] + (chord[1] - chord[0] if step == 4 else step)
            notes += [(start, length * legato, pitch + above, 74) for above in octaves]
        return notes

    return play


def walking_bass(rng: Random, feel: Feel) -> Part:
    """The root on each new chord, and then any of its notes or their neighbours."""
    floor, legato = rng.randint(31, 43), rng.uniform(0.7, 1)

    def play(bar: Bar) -> list[PieceNote]:
        notes: list[PieceNote] = []
        for start, beats in _changes(feel, bar):
            chord = feel.chord_at(bar, start)
            pitches = _voiced(chord[:1], floor)
            for pitch in rng.choices(_voiced(chord, floor + 3), k=int(beats) - 1):
                pitches.append(pitch + rng.choice((0, 0, 0, -1, 2)))
            notes += [(start + n, legato, pitch, 74) for n, pitch in enumerate(pitches)]
        return notes

    return play


def arpeggio(rng: Random, feel: Feel) -> Part:
    top = rng.randint(3, 8)
    rising = list(range(top))
    shuffled = [0, *rng.choices(rising[1:], k=rng.choice((3, 7)))]
    order = rng.choice((rising, rising, rising + rising[-2:0:-1], rising[::-1], shuffled))
    per_beat = rng.choice((1, 2, 2, 4, 4)) if feel.division % 2 == 0 else 3
    floor, length = rng.randint(36, 64), rng.choice((0.5, 0.9, 1, 2))
    from_root = rng.random() < 0.7

    def play(bar: Bar) -> list[PieceNote]:
        notes: list[PieceNote] = []
        for start, beats in _changes(feel, bar):
            chord = feel.chord_at(bar, start)
            pitches = _voiced(chord, _voiced(chord[:1], floor)[0] if from_root else floor)
            for step in range(round(beats * per_beat)):
                octave, place = divmod(order[step % len(order)], len(pitches))
                pitch = pitches[place] + 12 * octave
                notes.append((start + step / per_beat, length / per_beat, pitch, 66))
        return notes

    return play


def sequence(rng: Random, feel: Feel) -> Part:
    """A step sequencer's pattern, with any notes of the chord, lengths and accents on any steps."""
    density, size = rng.uniform(0.15, 0.9), rng.choice((1, 1, 2, 3))
    steps = feel.steps * rng.choice((1, 1, 2)) if rng.random() < 0.8 else feel.steps // 2
    longest, floor = rng.choice((1, 1, 2, 4)), rng.randint(36, 62)
    pattern = {
        step: (rng.randint(0, 4), rng.uniform(0.5, longest) / feel.division, rng.randint(55, 85))
        for step in range(steps)
        if rng.random() < (0.85 if step == 0 else density)
    } or {0: (0, 1.0, 70)}

    def play(bar: Bar) -> list[PieceNote]:
        notes: list[PieceNote] = []
        for step in range(feel.steps):
            if stroke := pattern.get((bar.place * feel.steps + step) % steps):
                lowest, length, velocity = stroke
                start = step / feel.division
                pitches = _voiced(feel.chord_at(bar, start), floor)
                pitches += [pitch + 12 * octave for octave in (1, 2) for pitch in pitches]
                notes += [(start, length, p, velocity) for p in pitches[lowest : lowest + size]]
        return notes

    return play


def riff(rng: Random, feel: Feel) -> Part:
    rhythm = _rhythm(rng, feel, rng.uniform(0.7, 1.4), rng.random())
    steps = rng.choice(RIFF_STEPS)
    tunes = [rng.choices(steps, k=len(strokes)) for strokes in rhythm]
    if rng.random() < 0.8:
        tunes[0][0] = 0
    floor, follows_chords = rng.randint(36, 60), rng.random() < 0.75
    doubled, legato = rng.choice(((0,), (0,), (0, 12), (0, 7))), rng.uniform(0.5, 1)

    def play(bar: Bar) -> list[PieceNote]:
        place = bar.place % len(rhythm)
        root = _voiced(bar.chords[0][:1] if follows_chords else (0,), floor)[0]
        return [
            (start, length * legato, root + step + above, 78)
            for (start, length), step in zip(rhythm[place], tunes[place], strict=True)
            for above in doubled
        ]

    return play


def tune(rng: Random, feel: Feel) -> Part:
    """A line that returns with its chords, and comes to rest in a phrase's last bar."""
    rhythm = _rhythm(rng, feel, rng.uniform(0.6, 1.2), 0.6 * rng.random())
    ladder = [12 * octave + step for octave in (5, 6) for step in feel.scale]
    known: dict[Bar, list[PieceNote]] = {}
    place, improvises = rng.randint(3, 9), rng.random() < 0.25

    def play(bar: Bar) -> list[PieceNote]:
        nonlocal place
        bar = bar._replace(opens_section=False)
        if bar in known and not improvises:
            return known[bar]
        strokes = rhythm[bar.place % len(rhythm)]
        if improvises or rng.random() < 0.3:
            strokes = _rhythm(rng, feel, 1, 0.4)[0]
        if bar.left == 0:
            *strokes, (last, _) = strokes[: rng.randint(1, 2)]
            strokes.append((last, (feel.beats - last) * rng.uniform(0.5, 1)))
        known[bar] = []
        for start, length in strokes:
            place = min(max(place + rng.choice((-2, -1, -1, 0, 1, 1, 2)), 1), len(ladder) - 2)
            if start % 2 == 0 and ladder[place] % 12 not in _voiced(feel.chord_at(bar, start), 0):
                place += rng.choice((-1, 1))
            known[bar].append((start, length, ladder[place], 82))
        return known[bar]

    return play


def drums(rng: Random, feel: Feel) -> Part:
    """A beat with a fill at the end of most phrases, and often a crash after it."""
    kicks = _rhythm(rng, feel, rng.uniform(0.2, 0.7), 0.7 * rng.random())
    if rng.random() < 0.3:
        kicks = [[(beat, 1) for beat in range(0, feel.beats, rng.choice((1, 2)))]]
    snares = range(1, feel.beats, 1 if feel.beats == 3 else 2)
    cymbal = rng.choice((CLOSED_HAT, CLOSED_HAT, RIDE, OPEN_HAT))
    per_beat = rng.choice((1, 2, 2, 4)) if feel.division % 2 == 0 else rng.choice((1, 3))
    fill_share, crash_share = rng.choice((0.6, 1, 1)), rng.choice((0, 0.7, 1))
    groove = [(beat, 0.1, SNARE, 88) for beat in snares] + [
        (step / per_beat, 0.1, cymbal, 55 if step % per_beat else 68)
        for step in range(feel.beats * per_beat)
    ]

    def play(bar: Bar) -> list[PieceNote]:
        notes = groove + [(start, 0.1, KICK, 90) for start, _ in kicks[bar.place % len(kicks)]]
        if bar.place == 0 and rng.random() < crash_share:
            notes.append((0, 0.1, CRASH, 100))
        if bar.left == 0 and rng.random() < fill_share:
            first = rng.randint(0, feel.beats - 1)
            steps = range(first * feel.division, feel.steps)
            hit = sorted(rng.choices((*TOMS, SNARE), k=len(steps)), reverse=True)
            notes = [note for note in notes if note[0] < first]
            notes += [(s / feel.division, 0.1, d, 85) for s, d in zip(steps, hit, strict=True)]
        return notes

    return play
