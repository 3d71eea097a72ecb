"""The 36 curves beside librosa and libfmp's two, and memory for a long recording."""

import json
import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from time import process_time, sleep

import soundfile

from streamseg.sections import whole
from streamseg.study.synthesis.rendering import Studio, render

from .common import STREAMSEG, megabytes, pieces, report
from .rendered import RATE


def peer(options, windows, paths):
    line = [options.peers, Path(__file__).with_name("peers.py"), windows, *paths]
    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(line, capture_output=True, check=True, env=env)
    return [json.loads(row) for row in done.stdout.splitlines()]


def peak_megabytes(*line):
    process = subprocess.Popen([*map(str, line)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(OSError, TypeError):  # it has just ended
            peak = megabytes(process.pid, "VmHWM")
        sleep(0.02)
    assert process.returncode == 0
    return peak


def run(options):
    song = render(pieces(options, "pop909", 1)[0], Studio(options.soundfont), rate=RATE)
    whole.of_sound([(song[: RATE * 20], RATE)], 16)
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "song.wav")
        for samples in (song[: 45 * RATE], song):
            soundfile.write(path, samples, RATE)
            start = process_time()
            whole.of_sound([(samples, RATE)], 16)
            ours, ((theirs, _),) = process_time() - start, peer(options, "1,3", [path])
            report(
                f"36 curves of {len(samples) // RATE} s, beside their two",
                ours,
                theirs,
                "CPU s",
                "0.5x",
            )
        peaks = {}
        for minutes in (120 * options.share, 10):
            with soundfile.SoundFile(path, "w", RATE, 1) as file:
                while file.frames < 60 * minutes * RATE:
                    file.write(song[: round(60 * minutes * RATE) - file.frames])
            for model in ("auto", "novelty"):
                peaks.setdefault(model, []).append(
                    peak_megabytes(*STREAMSEG, "segment", path, "--model", model)
                )
        for model, sizes in peaks.items():
            report(f"memory for two hours, beside ten minutes: {model}", *sizes, "MB", "1x")
