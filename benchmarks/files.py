"""Files and the library: CPU time beside a plain PPM and beside amads, and how it scales."""

import importlib.util
import math
import tempfile
from pathlib import Path
from time import perf_counter, process_time

import msgspec
from msgspec.structs import replace

from streamseg import Segmenter
from streamseg.phrases.classic.idyom.ppm import PPM

from .common import STREAMSEG, cpu_seconds, pieces, report, saved

AMADS = """
import pathlib, sys
from amads.io.readscore import read_score
from amads.melody.boundary import boundary
for path in pathlib.Path(sys.argv[1]).iterdir():
    boundary(read_score(str(path)).flatten(collapse=True))
"""


def ppm_rate(known, fresh):
    ppm = PPM(40, update_exclusion=False, shortest_deterministic=False)
    for melody in known:
        ppm.new_sequence()
        for symbol in melody:
            ppm.learn(symbol)
    bits, start = 0.0, process_time()
    for melody in fresh:
        ppm.new_sequence()
        for symbol in melody:
            bits -= math.log2(ppm.predict()[symbol])
            ppm.learn(symbol)
    notes = sum(map(len, fresh))
    return notes / (process_time() - start), bits / notes


def end_to_end(music):
    """One long piece."""
    whole, start = replace(music[0], notes=[], phrases=[], pedal=[]), 0.0
    for piece in music:
        whole.notes += [(start + onset, *rest) for onset, *rest in piece.notes]
        whole.phrases += [start + time for time in piece.phrases]
        start = whole.notes[-1][0] + 2
    return whole


def scaling(music, folder):
    costs = {}
    for times in (1, 10):
        piece = end_to_end(music * times)
        (corpus := folder / f"{times}.jsonl").write_bytes(msgspec.json.encode(piece))
        files, messages, start = (
            saved([piece], folder / str(times)),
            piece.messages(),
            process_time(),
        )
        list(Segmenter().play(messages))
        for name, seconds in {
            "the library": process_time() - start,
            "segment": cpu_seconds(*STREAMSEG, "segment", files),
            "eval": cpu_seconds(*STREAMSEG, "eval", corpus, "--model", "auto,lbdm,grouper"),
            "train": cpu_seconds(*STREAMSEG, "train", corpus, "--out", files / "profile.json"),
        }.items():
            costs.setdefault(name, []).append(seconds)
    for name, (small, large) in costs.items():
        report(f"ten times the input: {name}", large, small, "CPU s", "10x")


def run(options):
    with tempfile.TemporaryDirectory() as name:
        folder, rate = Path(name), None
        if options.baseline:
            spec = importlib.util.spec_from_file_location("baseline", options.baseline)
            spec.loader.exec_module(baseline := importlib.util.module_from_spec(spec))
            (rate, bits), (ours, our_bits) = baseline.measure(), ppm_rate(*baseline.melodies())
            assert math.isclose(bits, our_bits)
            report("one PPM model, beside the baseline", ours, rate, "notes/s", "4x")

        music = pieces(options, "asap", round(24 * options.share))
        notes = sum(len(piece.notes) for piece in music)
        sonatas, start = saved(music, folder / "asap"), perf_counter()
        seconds = cpu_seconds(*STREAMSEG, "segment", sonatas, "--format", "jsonl")
        report(
            "segment with auto on asap, beside the baseline",
            notes / seconds,
            rate,
            "notes/s",
            "0.4x",
        )
        report(
            "  its CPU time, beside the time on the clock",
            seconds,
            perf_counter() - start,
            "s",
            "every core",
        )

        for count in (3, 189):
            music = pieces(options, "lieder_voice", count)
            tunes, notes = saved(music, folder / f"tunes{count}"), sum(len(p.notes) for p in music)
            ours = cpu_seconds(*STREAMSEG, "segment", tunes, "--model", "lbdm", "--format", "jsonl")
            theirs = cpu_seconds(options.peers, "-c", AMADS, tunes)
            report(
                f"segment with lbdm on {count} files, beside amads",
                notes / ours,
                notes / theirs,
                "notes/s",
                "2x",
            )
        scaling(pieces(options, "gospel_tune", 25), folder)
