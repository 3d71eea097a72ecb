"""A stream of sound: what must not matter, and what must not fire."""

import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import streamseg
from streamseg import Segmenter

from ..playing import breathing, check_verdicts, hear_sound, of, sounded, suite

RATE = 16_000
MODELS = pytest.mark.parametrize("model", ["auto", "novelty"])
PHRASES, SUITE = sounded(breathing()), sounded(suite("AB"))


def noise(seconds, level):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE)).astype(np.float32)


def breaths(heard):
    return [e["decided_at"] for e in of(heard, "boundary") if e["time"] == e["decided_at"]]


def states(heard):
    return [event["state"] for event in of(heard, "state")]


@pytest.mark.parametrize("room", [0, 0.003])
def test_each_breath_fires_before_the_next_phrase(room):
    heard = hear_sound(PHRASES + noise(len(PHRASES) / RATE, room))
    *within, _ = breaths(heard)
    assert all(
        0.3 < start - at < 1.3 for at, start in zip(within, breathing().phrases, strict=True)
    )
    assert states(heard) == ["playing", "idle"]
    assert heard[0]["decided_at"] == approx(0.65, abs=0.15)


@MODELS
@pytest.mark.parametrize("block", [61, 48_000, 10**7])
def test_the_size_of_a_block_changes_nothing(model, block):
    options = {"model": model, "novelty": True, "rate": 22_050}
    samples = soxr.resample(SUITE, RATE, 22_050)
    assert hear_sound(samples, block=block, **options) == hear_sound(samples, **options)


@MODELS
def test_cutting_the_sound_changes_nothing_decided_by_then(model):
    whole = hear_sound(SUITE, model=model, novelty=True)
    cut = of(whole, "boundary", "section")[0]["decided_at"]
    part = Segmenter(model=model, novelty=True).feed_audio(SUITE[: round(cut * RATE)], RATE)
    assert part == [event for event in whole if event["decided_at"] <= cut]


@MODELS
@pytest.mark.parametrize("harm", ["quiet", "whole numbers", "nan", "nan block", "clipped"])
def test_harm_to_the_recording_adds_no_boundary(model, harm):
    samples = SUITE.copy()
    if harm == "nan":
        samples[[70_000, 400_000]] = np.nan, np.inf
    elif harm == "nan block":
        samples[400_000:412_000] = np.nan
    else:
        samples = {
            "quiet": samples / 3000,
            "whole numbers": (samples * 30_000).astype(np.int16),
            "clipped": samples.clip(-0.08, 0.08),
        }[harm]
    clean, harmed = (hear_sound(one, model=model) for one in (SUITE, samples))
    for level in ("phrase", "section"):
        times = ([e["time"] for e in of(one, "boundary", level)] for one in (clean, harmed))
        assert next(times) == approx(next(times), abs=1.1)


@MODELS
@pytest.mark.parametrize("sound", ["nothing", "silence", "nan", "noise", "hum", "clipped flat"])
def test_what_is_not_playing_fires_nothing(model, sound):
    time = np.arange(40 * RATE) / RATE
    samples = {
        "nothing": time[:0],
        "silence": 0 * time,
        "nan": np.nan * time,
        "noise": noise(40, 0.05),
        "hum": 0.01 * np.sign(np.sin(2 * np.pi * 50 * time)) + noise(40, 0.002),
        "clipped flat": 0 * time + 1,
    }[sound]
    heard = hear_sound(samples, model=model)
    assert of(heard, "boundary", None) == of(heard, "revision", None) == []
    assert all(event["decided_at"] < 13 for event in heard)


def test_a_file_shorter_than_the_kernel_has_no_boundary_of_novelty():
    assert of(hear_sound(SUITE[10 * RATE : 24 * RATE], model="novelty"), "boundary", None) == []


@MODELS
def test_a_device_that_vanishes_ends_no_phrase(model):
    engine = Segmenter(model=model)
    heard = engine.feed_audio(SUITE[18 * RATE : 23 * RATE], RATE)
    heard += engine.announce("disconnected", 6)
    assert engine.command("test", 8)[1]["decided_at"] == 8
    heard += engine.announce("connected", 9)
    heard += engine.feed_audio(SUITE[24 * RATE : 26 * RATE], RATE)
    assert of(heard, "boundary", None) == []
    assert states(heard) == ["playing", "idle", "disconnected", "connected", "playing"]
    assert 9 < heard[-1]["decided_at"] < 10


@pytest.mark.parametrize(
    ("name", "rate", "channels"),
    [("a.wav", 8000, 1), ("a.FLAC", 96_000, 6), ("a.ogg", 22_050, 2), ("a.mp3", 44_100, 2)],
)
def test_any_kind_of_file(tmp_path, name, rate, channels):
    samples = np.tile(soxr.resample(PHRASES[: 10 * RATE], RATE, rate)[:, None], channels)
    soundfile.write(tmp_path / name, samples, rate)
    expected = breaths(hear_sound(PHRASES[: 10 * RATE]))
    assert breaths(streamseg.segment(tmp_path / name)) == approx(expected, abs=0.15)


@pytest.mark.parametrize("gains", [(1, -1), (-0.9, 1), (1, 1, -1, -1), (0, 1)])
def test_channels_in_opposite_phase_do_not_cancel(gains):
    samples = PHRASES[: 10 * RATE]
    expected = breaths(hear_sound(samples))
    assert expected
    assert breaths(hear_sound(np.outer(samples, gains))) == expected


@pytest.mark.parametrize(("late", "verdict"), [(-0.2, "confirmed"), (0.1, "retracted")])
def test_a_breath_and_a_force_in_one_gap_end_the_phrase_once(late, verdict):
    breath, engine = breaths(hear_sound(PHRASES))[0], Segmenter()
    cut, next_phrase = round((breath + late) * RATE), round(breathing().phrases[0] * RATE)
    heard = engine.feed_audio(PHRASES[:cut], RATE) + engine.command("force", 0)
    heard += engine.feed_audio(PHRASES[cut:next_phrase], RATE)
    revisions = of(heard, "revision")
    assert [e["verdict"] for e in revisions if e["source"] == "force"] == [verdict]
    assert [e["verdict"] for e in revisions].count("confirmed") == 1


def test_the_number_of_channels_may_change_between_blocks():
    samples, engine, heard = PHRASES[: 10 * RATE], Segmenter(), []
    for number, block in enumerate(np.array_split(samples, 37)):
        heard += engine.feed_audio(np.tile(block[:, None], 1 + number % 2), RATE)
    assert heard + engine.finish() == hear_sound(samples)


def test_a_bad_sound_file_or_model_is_one_line_and_stops_no_other(command, tmp_path):
    (tmp_path / "bad.wav").write_text("RIFF and no more")
    soundfile.write(tmp_path / "good.wav", PHRASES[: 5 * RATE], RATE)
    done = command("segment", "bad.wav", "good.wav")
    assert (done.returncode, "good.wav: 1 section" in done.stdout) == (1, True)
    assert done.stderr.startswith("streamseg: bad.wav: ")
    assert "choose auto or novelty" in command("segment", "good.wav", "--model", "lbdm").stderr


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(streamseg.StreamsegError, match=r'pip install ".\[audio\]"'):
        streamseg.segment("take.wav")


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["auto", "novelty"]))
def test_any_samples_and_commands_give_one_verdict_each(seed, model):
    rng, engine, heard = np.random.default_rng(seed), Segmenter(model=model, novelty=True), []
    for _ in range(20):
        start, scale = rng.integers(len(SUITE)), rng.choice([1, 1, 1, 0, 1e-30, 1e9, 1e38, np.nan])
        heard += engine.feed_audio(SUITE[start:][: rng.integers(5 * RATE)] * scale, RATE)
        if rng.random() < 0.15:
            command = rng.choice(["hold", "resume", "force", "reset", "test"])
            heard += engine.command(str(command), 0, "section")
    heard += engine.finish()
    check_verdicts(heard)
    assert all(0 <= e.get("value", e.get("confidence", 0)) <= 1 for e in heard)
    assert [e["decided_at"] for e in heard] == sorted(e["decided_at"] for e in heard)


@MODELS
def test_memory_does_not_grow_with_the_length_of_the_sound(model):
    engine, sizes = Segmenter(model=model), []
    tracemalloc.start()
    for _ in range(8):
        engine.feed_audio(SUITE, RATE)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[3] < 100_000
