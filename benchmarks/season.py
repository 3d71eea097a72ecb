"""Thirty days of playing into one engine, in virtual time. The last hour has the second's music."""

import gc
from random import Random
from statistics import fmean
from time import process_time

from msgspec.structs import replace

from streamseg import Segmenter
from streamseg.study.scoring import measures
from streamseg.study.synthesis.players import perform

from .common import megabytes, pieces, report

COLLECTIONS = ("gospel", "hymns", "folk_parts", "chorales", "lieder")
HOURS, NOTES_AN_HOUR = 720, 14_000
PAUSES = (2, 2, 2, 15)
"""Most pieces follow the last before it has gone idle."""


def programme(music, seed):
    rng, start, notes = Random(seed), 0.0, 0
    while notes < NOTES_AN_HOUR and start < 3200:
        piece, messages = rng.choice(music)
        yield start, piece, messages
        start += round(messages[-1][0]) + rng.choice(PAUSES)
        notes += len(piece.notes)


def play(engine, origin, messages):
    began = process_time()
    events = [event for time, data in messages for event in engine.feed(data, origin + time)]
    return events, process_time() - began


def measured_hour(engine, hour, played):
    """A new engine plays each piece too, so that a busy machine slows both alike."""
    fresh, events, ours, theirs = Segmenter(), [], 0.0, 0.0
    for start, _, messages in played:
        heard, seconds = play(engine, 3600 * hour + start, messages)
        events, ours, theirs = (
            events + heard,
            ours + seconds,
            theirs + play(fresh, start, messages)[1],
        )
    events += engine.advance(3600 * (hour + 1))
    notes, phrases = [], []
    for start, piece, _ in played:
        origin = 3600 * hour + start
        notes += [(round(origin + note[0], 3), *note[1:]) for note in piece.notes]
        phrases += [origin + time for time in (piece.notes[0][0], *piece.phrases)]
    whole = replace(played[0][1], notes=notes)
    guesses = measures.guesses(whole, events, "phrase").values()
    f1 = fmean(measures.tally("chords", phrases[1:], guessed).f1 for guessed in guesses)
    del fresh, events, notes, whole, guesses, heard
    gc.collect()
    return megabytes(), ours / theirs, f1


def run(options):
    rng = Random(options.seed)
    played = (perform(p, rng) for name in COLLECTIONS for p in pieces(options, name, 60))
    music = [(piece, piece.messages()) for piece in played if piece.notes[-1][0] < 360]
    engine, notes, hours, measures = Segmenter(), 0, round(HOURS * options.share), []
    for hour in range(hours):
        is_measured = hour in (1, hours - 1)
        hours_music = list(programme(music, 1 if is_measured else hour))
        notes += sum(len(piece.notes) for _, piece, _ in hours_music)
        if is_measured:
            measures.append(measured_hour(engine, hour, hours_music))
            continue
        for start, _, messages in hours_music:
            play(engine, 3600 * hour + start, messages)
        engine.advance(3600 * (hour + 1))
    print(f"{hours} hours and {notes} notes: the last hour beside the second")
    names = ("memory", "MB"), ("time for each note, against a new engine", ""), ("F1", "")
    for (name, unit), second, last in zip(names, *measures, strict=True):
        report(name, last, second, unit, "within 10%")
