"""Music for the tests, and ways of asking what was heard."""

import json
from bisect import bisect_left
from pathlib import Path

import numpy as np

from streamseg import Segmenter
from streamseg.demo import notes
from streamseg.engine import batch
from streamseg.files import midi_writing
from streamseg.files.piece import Piece
from streamseg.music.notes import MelodyNote

DATA = Path(__file__).parent / "data"

TWINKLE = [
    "C4 C4 G4 G4 A4 A4 G4-",
    "F4 F4 E4 E4 D4 D4 C4-",
    "G4 G4 F4 F4 E4 E4 D4-",
    "G4 G4 F4 F4 E4 E4 D4-",
    "C4 C4 G4 G4 A4 A4 G4-",
    "F4 F4 E4 E4 D4 D4 C4-",
]
OLD_HUNDREDTH = [
    "G4- G4 F#4 E4 D4 G4- A4- B4---",
    "B4- B4 B4 A4 G4 C5- B4- A4---",
    "G4- A4 B4 A4 G4 E4- F#4- G4---",
    "D5- B4 G4 A4 C5 B4- A4- G4---",
]


def oracle(name):
    return json.loads((DATA / f"{name}.json").read_text())


def song(lines, beat=0.5, breath=0.0, shift=0):
    """A line to a phrase, with a silence of `breath` seconds after each."""
    played, starts, time = [], [], 0.5
    for line in lines:
        starts.append(round(time, 3))
        part = notes(line, beat_seconds=beat)
        played += [(round(time + t, 3), length, p + shift, v) for t, length, p, v in part]
        time += part[-1][0] + part[-1][1] / 0.92 + breath
    return Piece(id="song", notes=played, phrases=starts[1:], texture="mono")


def breathing():
    """Phrases that nobody could miss."""
    return song(TWINKLE, beat=0.4, breath=1.2)


def suite(form="ABAB", bars=8):
    """Sections of sixteen seconds: a tune over slow chords, and loud quick arpeggios higher up."""
    played, starts = [], []
    for place, letter in enumerate(form):
        starts.append(start := 1 + 2.0 * bars * place)
        for bar in range(bars):
            at = start + 2 * bar
            if letter == "A":
                root, tune = (
                    (48, (64, 67, 72)),
                    (53, (69, 72, 69)),
                    (55, (71, 74, 67)),
                    (48, (72,)),
                )[bar % 4]
                played += [(at, 1.9, pitch, 50) for pitch in (root, root + 7)]
                played += [
                    (at + 0.5 * n, 0.45 + (n == len(tune) - 1) / 2, p, 65)
                    for n, p in enumerate(tune)
                ]
            else:
                root = (69, 65, 62, 64)[bar % 4]
                steps = (0, 7, 12, 15 + (bar % 2), 19, 15 + (bar % 2), 12, 7)
                played += [(at + n / 4, 0.22, root + step, 105) for n, step in enumerate(steps)]
                played += [(at + n / 2, 0.3, root - 24, 100) for n in range(4)]
    return Piece(id="suite", notes=sorted(played), sections=starts[1:])


def sounded(piece, rate=16_000, ring=0.05):
    """Plucked tones, which die away within `ring` seconds or so of the key coming up."""
    samples = np.zeros(round(rate * (piece.notes[-1][0] + piece.notes[-1][1] + 1)), np.float32)
    for onset, length, pitch, velocity in piece.notes:
        part = samples[round(onset * rate) :][: round((length + 5 * ring) * rate)]
        time = np.arange(len(part), dtype=np.float32) / rate
        turns = 2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * time
        fade = np.exp(-1.5 * time - np.maximum(time - length, 0) / ring) * np.minimum(200 * time, 1)
        part += (np.sin(turns) + np.sin(2 * turns) / 3) * fade * velocity / 1000
    return samples


def hear_sound(samples, rate=16_000, block=4096, **options):
    engine = Segmenter(**options)
    blocks = (samples[start : start + block] for start in range(0, len(samples), block))
    return [event for one in blocks for event in engine.feed_audio(one, rate)] + engine.finish()


def hear(music, **options):
    messages = music.messages() if isinstance(music, Piece) else sorted(music, key=lambda m: m[0])
    return list(Segmenter(**options).play(messages))


def of(events, event_type, level="phrase"):
    """With a `level` of None, boundaries and revisions of both."""
    return [
        event
        for event in events
        if event["event_type"] == event_type
        and event.get("level", level) == (level or event.get("level"))
    ]


def check_verdicts(events):
    """Each trigger has one verdict, in time, and each section starts where a phrase does."""
    fired, revisions = of(events, "boundary", None), of(events, "revision", None)
    judged = sorted(e["id"] for e in revisions if e["verdict"] != "added")
    assert judged == sorted(e["id"] for e in fired)
    assert len({e["id"] for e in revisions}) == len(revisions)
    for revision in of(events, "revision", "section"):
        assert revision["decided_at"] - revision["time"] <= 60
    assert set(batch.settled(events, "section")) <= set(batch.settled(events))
    phrases = {e["time"] for e in of(events, "boundary") + of(events, "revision")}
    assert {e["time"] for e in of(events, "boundary", "section")} <= phrases


def check_tiling(events, onsets):
    """Each standing boundary closes a phrase, of just the notes since the boundary before."""
    standing = [e for e in of(events, "revision") if e["verdict"] != "retracted"]
    standing.sort(key=lambda e: e["time"])
    start = 0
    for boundary, phrase in zip(standing, of(events, "phrase"), strict=True):
        end = bisect_left(onsets, boundary["time"])
        assert phrase["id"] == boundary["id"]
        assert (phrase["start"], phrase["note_count"]) == (onsets[start], end - start)
        start = end
    assert start == len(onsets)


def _starts(times, piece):
    onsets = sorted({round(note[0], 3) for note in piece.notes})
    places = (bisect_left(onsets, time - 1e-6) for time in times)
    return [onsets[place] for place in places if place < len(onsets)]


def triggered(events, piece):
    """The onsets that the triggers point at. The one after the last note is left out."""
    return _starts([event["time"] for event in of(events, "boundary")], piece)


def settled(events, piece):
    return _starts(batch.settled(events), piece)


def melody(pitches, gaps=None, rests=None):
    """Notes as the models get them. Gaps and rests, in beats, come before their notes."""
    gaps = gaps or [0] + [1] * (len(pitches) - 1)
    rests = rests or [0] * len(pitches)
    return [
        MelodyNote(n, pitch, gap / 2, rest / 2, gap, rest, round(12 * sum(gaps[: n + 1])), 48)
        for n, (pitch, gap, rest) in enumerate(zip(pitches, gaps, rests, strict=True))
    ]


def save(piece, path, markers=()):
    marks = [(time, midi_writing.marker(text)) for time, text in markers]
    path.write_bytes(midi_writing.encode(marks + piece.messages()))
    return path


def with_clock(messages, beat, first_beat, beats):
    """The messages, with MIDI clock that has Start just before `first_beat`."""
    ticks = [(first_beat + tick * beat / 24, b"\xf8") for tick in range(-8, 24 * beats)]
    return sorted([*ticks, (first_beat - beat / 48, b"\xfa"), *messages], key=lambda m: m[0])


def beat_event(number, beat=0.5, *, late=0.0, metre=4, **fields):
    """A made-up `beat` event. Beat 0 is a bar line, at time 0."""
    return {
        "v": 1,
        "event_type": "beat",
        "stream": "piano",
        "seq": number + 1,
        "decided_at": number * beat + late,
        "beat": number % metre + 1,
        "beats_per_bar": metre,
        "bar": number // metre + 1,
        "tempo": 60 / beat,
        "confidence": 1.0,
        "phrase_in": None,
    } | fields
