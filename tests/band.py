"""What a keyboard plays in a band, written out here so that it is no part of any training."""

from random import Random

from streamseg.demo import notes
from streamseg.files.piece import Piece

START = 1.0
POP = ["C3 E4+G4+C5", "G2 D4+G4+B4", "A2 E4+A4+C5", "F2 F4+A4+C5"]
MINOR = ["D3 D4+F4+A4", "A#2 D4+F4+A#4", "G2 D4+G4+A#4", "A2 C#4+E4+A4"]
CHORUS = ["F2 A4+C5+F5", "G2 B4+D5+G5", "E2 B4+E5+G5", "A2 C5+E5+A5"]
BLUES = [
    {"I": "C3 E4+G4+A#4", "IV": "F2 D#4+F4+A4", "V": "G2 D4+F4+B4"}[chord]
    for chord in ["I", "I", "I", "I", "IV", "IV", "I", "I", "V", "IV", "I", "V"]
]

# Each stroke is its beat, its length, and what it plays: the bass, the chord, or one of its notes.
PAD = [(0, 3.9, "bass"), (0, 3.9, "chord")]
COMPING = [
    (0, 1.4, "bass"),
    (0, 1, "chord"),
    (1.5, 1, "chord"),
    (2, 1.8, "bass"),
    (3, 0.8, "chord"),
]
OFFBEATS = [(0, 1, "bass"), (2, 1, "bass"), *((beat + 0.5, 0.2, "chord") for beat in range(4))]
ARPEGGIO = [(step / 2, 0.45, ("bass", 0, 1, 2, 1, 0, 1, 2)[step]) for step in range(8)]
DRIVING = [(step / 2, 0.4, part) for step in range(8) for part in ("bass", "chord")]
WALTZ = [(0, 0.9, "bass"), (1, 0.6, "chord"), (2, 0.6, "chord")]


def played(*sections, beat=0.5, metre=4, jitter=0.008):
    """Each section is its bars and their strokes. A phrase is four bars."""
    rng, struck, lines, starts = Random(0), [], [], []
    for bars, strokes in sections:
        starts.append(len(lines))
        for bar in bars:
            lines.append(START + len(lines) * metre * beat)
            bass, *chord = (note[2] for note in notes(bar))
            for at, length, part in strokes:
                pitches = {"bass": [bass], "chord": chord}.get(part) or [chord[part]]
                onset = lines[-1] + at * beat + (abs(rng.gauss(0, jitter)) if at else 0)
                struck += [
                    (round(onset, 3), length * beat, p, rng.randint(68, 80)) for p in pitches
                ]
    lines = [round(line, 3) for line in lines]
    return Piece(
        id="band",
        notes=sorted(struck),
        phrases=lines[4::4],
        sections=[lines[start] for start in starts[1:]],
        downbeats=lines,
        beats=[START + number * beat for number in range(metre * len(lines))],
    )
