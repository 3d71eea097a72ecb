"""What the benchmarks share. They are for Linux."""

import os
import re
import resource
import statistics
import subprocess
import sys
from pathlib import Path
from random import Random

from streamseg.files import corpus, midi_writing

STREAMSEG = (sys.executable, "-m", "streamseg")


def report(what, ours, beside, unit, target=""):
    ratio = f"{ours / beside:7.2f}x" if beside else " " * 8
    beside = f"{beside:10.4g}" if beside else " " * 10
    print(f"{what:58}{ours:10.4g}{beside} {unit:8}{ratio}  {target}", flush=True)


def report_delays(what, ours, beside, targets=("", "")):
    for name, place, target in zip(("median", "p95"), (9, 18), targets, strict=True):
        mine, floor = (1000 * statistics.quantiles(one, n=20)[place] for one in (ours, beside))
        report(f"{what} ({len(ours)}), {name}", mine, floor, "ms", target)


def pieces(options, name, count=None):
    """A draw from a dev collection. Another `--seed` gives music that nobody has tuned to."""
    found = list(corpus.read(options.corpora / f"{name}.dev.jsonl.gz"))
    return Random(options.seed).sample(found, len(found))[:count]


def saved(music, folder):
    folder.mkdir()
    for number, piece in enumerate(music):
        (folder / f"{number}.mid").write_bytes(midi_writing.encode(piece.messages()))
    return folder


def cpu_seconds(*line):
    """Of a command and all its workers."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*map(str, line)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def megabytes(pid="self", kind="VmRSS"):
    return int(re.search(rf"{kind}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def used_seconds(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def own_jack():
    os.environ["JACK_DEFAULT_SERVER"] = f"streamseg-benchmark-{os.getpid()}"
    os.environ["JACK_NO_AUDIO_RESERVATION"] = os.environ["JACK_NO_START_SERVER"] = "1"
