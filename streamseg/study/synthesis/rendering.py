"""Pieces as sound, through fluidsynth, a made-up room and a poor microphone."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from scipy import signal

from ...errors import FileError, StreamsegError
from ...files import midi_writing
from ...files.piece import Piece
from ...music.roll import Array

RATE = 16_000
TRAINING_PROGRAMS = (0, 0, 0, 1, 2, 4, 6, 8, 12, 16, 21, 24, 27, 46, 49, 61, 71, 80, 88)
"""General MIDI, from 0. The benchmark's other instruments are not among these."""


class Studio(NamedTuple):
    soundfont: Path
    program: int = 0
    reverb_seconds: float = 0.0
    noise_db: float = -200.0
    """Against the music."""
    clip: float = 1.0
    """The share of the peak at which the sound is cut off."""
    gain: float = 1.0


def any_studio(soundfonts: Sequence[Path], rng: Random) -> Studio:
    return Studio(
        rng.choice(soundfonts),
        rng.choice(TRAINING_PROGRAMS),
        rng.choice((0, 1)) * rng.uniform(0.4, 2.5),
        rng.uniform(-60, -8),
        rng.uniform(0.1, 0.5) if rng.random() < 0.1 else 1.0,
    )


def render(piece: Piece, studio: Studio, seed: int = 0, rate: int = RATE) -> Array:
    """The result is no longer than the piece and two seconds."""
    if not shutil.which("fluidsynth"):
        raise StreamsegError("rendering needs the program fluidsynth; install it")
    messages = [(0.0, bytes((0xC0, studio.program))), *piece.messages()]
    with tempfile.TemporaryDirectory() as folder:
        notes, sound = Path(folder, "notes.mid"), Path(folder, "sound.raw")
        notes.write_bytes(midi_writing.encode([*messages, (messages[-1][0] + 2, b"\xb0\x78\x00")]))
        command = f"fluidsynth -niq -R0 -C0 -r{rate} -Traw -Ofloat -F".split()
        settings = ["-osynth.dynamic-sample-loading=1", "-osynth.default-soundfont="]
        files = [studio.soundfont.absolute(), notes]
        subprocess.run([*command, sound, *settings, *files], capture_output=True, check=False)
        samples = np.fromfile(sound, np.float32) if sound.exists() else np.zeros(0, np.float32)
    if not samples.any():
        raise FileError(f"{studio.soundfont}: fluidsynth made no sound with it; give an .sf2 file")
    mono = (samples[::2] + samples[1::2])[: round((messages[-1][0] + 2) * rate)] / 2
    return _recorded(mono, studio, np.random.default_rng(seed), rate)


def _recorded(sound: Array, studio: Studio, rng: np.random.Generator, rate: int) -> Array:
    if length := round(studio.reverb_seconds * rate):
        room = rng.standard_normal(length, np.float32) * np.logspace(0, -3, length, dtype="f")
        sound = sound + signal.oaconvolve(sound, room / np.linalg.norm(room))[: len(sound)]
    noise = signal.lfilter([1], [1, -0.9], rng.standard_normal(len(sound), np.float32))
    sound = sound + noise * (10 ** (studio.noise_db / 20) * sound.std() / noise.std())
    peak = studio.clip * abs(sound).max()
    return np.asarray(studio.gain * sound.clip(-peak, peak), np.float32)
