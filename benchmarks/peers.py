"""Chroma novelty by librosa and libfmp, with a 16 s kernel.

    peers.py WINDOWS FILE.wav...

For each file it prints the CPU seconds for those chroma windows, and the first one's curve.
"""

import json
import sys
import time

import libfmp.c4
import librosa

RATE, HOP = 22_050, 2205


def novelty(samples, seconds):
    chroma = librosa.feature.chroma_stft(
        y=samples, sr=RATE, n_fft=RATE * seconds, hop_length=HOP, tuning=0.0, norm=2
    )
    return libfmp.c4.compute_novelty_ssm(chroma.T @ chroma, L=80, exclude=True)


if __name__ == "__main__":
    windows = [int(seconds) for seconds in sys.argv[1].split(",")]
    for number, path in enumerate(sys.argv[2:]):
        samples, _ = librosa.load(path, sr=RATE)
        if not number:
            novelty(samples[: 20 * RATE], 1)  # so that compiling is not timed
        start = time.process_time()
        curves = [novelty(samples, seconds) for seconds in windows]
        print(json.dumps([time.process_time() - start, curves[0].tolist()]), flush=True)
