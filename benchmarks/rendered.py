"""Sections in `pop909` as fluidsynth plays it: other instruments, rooms and levels, and libfmp."""

import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import soundfile
from scipy.signal import find_peaks

from streamseg import Segmenter
from streamseg.engine.sound_sections import SoundSections
from streamseg.phrases.classic.parameters import Parameters
from streamseg.sections import subsets, whole
from streamseg.study.scoring import density, measures
from streamseg.study.synthesis.rendering import Studio, render
from streamseg.work import spread

from .common import pieces, report

RATE = 22_050
SOME = 30
STUDIOS = {
    "piano": {},
    "vibraphone": {"program": 11},
    "church organ": {"program": 19},
    "steel guitar": {"program": 25},
    "strings": {"program": 48},
    "piano, 2 s of reverb, noise at -10 dB": {"reverb_seconds": 2, "noise_db": -10},
    "piano, 40 dB down, in 16 bits": {"gain": 0.01},
}


def f1s(piece, events):
    guesses = measures.guesses(piece, events, "section").values()
    return [measures.tally("section", piece.sections, guessed).f1 for guessed in guesses]


def marks(piece):
    return [mark for way in piece.section_marks() for mark in way]


def hear(studio, piece):
    """F1 live and settled; hindsight's curve, and the density of marks at its times."""
    curve, review = {}, SoundSections._review

    def noting(form, before, now):
        heights = form._network.look_back(form.evidence.late)
        first = form.evidence.seconds - len(heights)
        for second in range(form._reviewed, int(min(before, form.evidence.seconds))):
            curve[form._middle(second)] = heights[second - first]
        review(form, before, now)

    samples, engine = np.round(render(piece, studio, rate=RATE) * 2**15).astype("i2"), Segmenter()
    SoundSections._review = noting
    events = engine.feed_audio(samples, RATE) + engine.finish()
    SoundSections._review = review
    return f1s(piece, events), list(curve.values()), whole.density(np.array([*curve]), marks(piece))


def paper(studio, folder, piece):
    samples, engine = render(piece, studio, rate=RATE), Segmenter(model="novelty")
    soundfile.write(folder / f"{piece.id.replace('/', '-')}.wav", samples, RATE)
    found = whole.of_sound([(samples, RATE)], 16)
    marked = density.Marked(found.curves, whole.density(found.times, marks(piece)))
    return f1s(piece, engine.feed_audio(samples, RATE) + engine.finish())[1], marked


def libfmp_f1(piece, curve, prominence):
    peaks, _ = find_peaks(np.array(curve) / max(curve), prominence=prominence)
    return measures.tally("section", piece.sections, measures.timeless(piece, peaks / 10)).f1


def run(options):
    from .sound import peer

    songs, settled = pieces(options, "pop909"), {}
    for name, settings in STUDIOS.items():
        some = songs if name == "piano" else songs[:SOME]
        scores, curves, densities = zip(
            *spread(partial(hear, Studio(options.soundfont, **settings)), some), strict=True
        )
        settled[name] = np.array(scores)[:, 1]
        r = density.pearson(np.concatenate(curves), np.concatenate(densities))
        live = np.array(scores)[:, 0].mean()
        print(
            f"{name} ({len(some)}): live {live:.3f}, settled {settled[name].mean():.3f}, r {r:.3f}",
            flush=True,
        )

    some, studio = songs[:SOME], Studio(options.soundfont)
    with tempfile.TemporaryDirectory() as name:
        scores, marked = zip(*spread(partial(paper, studio, Path(name)), some), strict=True)
        theirs = peer(
            options, "1", [Path(name, f"{piece.id.replace('/', '-')}.wav") for piece in some]
        )
    best = max(
        fmean(
            libfmp_f1(piece, curve, prominence)
            for piece, (_, curve) in zip(some, theirs, strict=True)
        )
        for prominence in (0.01, 0.05, 0.1, 0.2, 0.4)
    )
    report(
        "settled F1 on piano, beside libfmp at its best",
        settled["piano"][:SOME].mean(),
        best,
        "",
        "2x",
    )
    report("settled F1 of --model novelty, likewise", fmean(scores), best, "")
    found = density.report("sound", marked, Parameters(), subsets.chosen("sound", (), {}))
    print(
        found["subsets"],
        found["searched"],
        max(found["curves"].items(), key=lambda item: item[1]["r"]),
    )
