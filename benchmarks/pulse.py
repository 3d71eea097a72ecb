"""Beats, bar lines and the forecast, and the cues that stand on them, against a corpus's marks.

Scores are first given a player's timing. An event is timed by when it was decided.
"""

from bisect import bisect_left
from itertools import pairwise
from statistics import fmean

from streamseg import Controls, Segmenter
from streamseg.study.scoring import measures
from streamseg.study.scoring.as_played import as_played
from streamseg.work import spread

from .common import pieces

NEAR_SECONDS, WARM_UP_SECONDS = 0.07, 5.0
COLLECTIONS = ("band", "comping", "everyday", "pop909", "polish", "asap")
SNAPPED = ("band", "comping")


def of(events, event_type, **fields):
    fields["event_type"] = event_type
    return [event for event in events if fields.items() <= event.items()]


def is_near(time, marks):
    place = bisect_left(marks, time - NEAR_SECONDS)
    return place < len(marks) and marks[place] <= time + NEAR_SECONDS


def counted(piece, events, marks, may_halve):
    """F1 at the marked tempo, at half of it or at twice it, whichever suits the whole piece."""
    start, end = piece.notes[0][0] + WARM_UP_SECONDS, piece.notes[-1][0] + NEAR_SECONDS
    sent = [event["decided_at"] for event in events if start <= event["decided_at"] <= end]
    readings = [marks, marks[::2], marks[1::2]]
    if may_halve:
        readings.append(marks + [(before + after) / 2 for before, after in pairwise(marks)])
    best = 0.0
    for reading in readings:
        due = [time for time in reading if start <= time <= end]
        best = max(best, 2 * sum(is_near(time, sent) for time in due) / (len(due) + len(sent) or 1))
    return best


def phrase_f1(piece, guesses):
    return measures.tally("poly", piece.phrases, guesses, piece.optional).f1


def score(job):
    """Give a list of results for each measure."""
    piece, is_snapped = job
    events = list(Segmenter(beats=True, captures=True).play(piece.messages()))
    is_duple = round(len(piece.beats) / len(piece.downbeats)) % 2 == 0
    scores = {
        "beat": [counted(piece, of(events, "beat"), piece.beats, True)],
        "bar": [counted(piece, of(events, "beat", beat=1), piece.downbeats, is_duple)],
    }
    if not piece.phrases:
        return scores
    foretold = [e["decided_at"] + 2 * 60 / e["tempo"] for e in of(events, "beat", phrase_in=2)]
    scores["ahead"] = [phrase_f1(piece, [(t, 0) for t in foretold if t <= piece.notes[-1][0]])]
    if is_snapped:
        scores |= cues(piece, events)
    return scores


def cues(piece, events):
    lines, end = piece.downbeats, piece.notes[-1][0]
    snapped = list(Segmenter(controls=Controls(snap="bar")).play(piece.messages()))
    fired = [event["decided_at"] for event in of(snapped, "boundary", level="phrase")]
    whole = []
    for capture in of(events, "capture"):
        first = min(lines, key=lambda line: abs(line - capture["start"]))
        if capture["decided_at"] <= end:
            whole.append(bool(length := capture["loop_length"]) and is_near(first + length, lines))
    return {
        "live": [phrase_f1(piece, measures.guesses(piece, events, "phrase")["live"])],
        "live when snapped": [phrase_f1(piece, measures.guesses(piece, snapped, "phrase")["live"])],
        "snapped triggers on a bar line": [is_near(time, lines) for time in fired if time <= end],
        "captures in whole bars": whole,
    }


def run(options):
    for collection in COLLECTIONS:
        marked = [piece for piece in pieces(options, collection) if piece.beats and piece.downbeats]
        marked = marked[: round(options.share * len(marked))]
        jobs = [(as_played(piece, options.seed), collection in SNAPPED) for piece in marked]
        results = {}
        for scores in spread(score, jobs):
            for name, values in scores.items():
                results.setdefault(name, []).extend(values)
        means = (f"{name} {fmean(values):.3f}" for name, values in results.items())
        print(f"{collection} ({len(jobs)}): {'; '.join(means)}", flush=True)
