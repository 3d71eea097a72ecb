"""Sections, from notes and from sound, through the library and the commands."""

import json

import numpy as np
import pytest
import soundfile
from pytest import approx

from streamseg import Controls, Profile
from streamseg.engine import batch

from ..playing import check_verdicts, hear, hear_sound, of, save, sounded, suite

PIECE = suite("ABAB")


@pytest.fixture(scope="module")
def samples():
    return sounded(PIECE)


@pytest.mark.parametrize("medium", ["notes", "sound"])
def test_auto_fires_within_three_seconds_and_labels_what_returns(medium, samples):
    heard = hear(PIECE) if medium == "notes" else hear_sound(samples)
    check_verdicts(heard)
    fired = of(heard, "boundary", "section")
    for mark in PIECE.sections:
        assert any(abs(e["time"] - mark) < 1.5 and e["decided_at"] <= mark + 3 for e in fired)
    assert batch.settled(heard, "section") == approx(PIECE.sections, abs=1.5)
    assert [section["label"] for section in of(heard, "section")] == list("ABAB")
    assert [e["label"] for e in of(heard, "revision", "section") if "label" in e] == list("BAB")


@pytest.mark.parametrize("medium", ["notes", "sound"])
def test_the_papers_model_finds_them_half_a_kernel_late(medium, samples):
    heard = (
        hear(PIECE, model="novelty") if medium == "notes" else hear_sound(samples, model="novelty")
    )
    check_verdicts(heard)
    fired = of(heard, "boundary", "section")
    surest = sorted(fired, key=lambda e: e["confidence"])[-3:]
    assert sorted(e["time"] for e in surest) == approx(PIECE.sections, abs=2)
    assert all(8 < e["decided_at"] - e["time"] < 14 for e in fired)


@pytest.mark.parametrize("model", ["auto", "novelty"])
def test_the_novelty_signal_is_steady_and_highest_at_a_change(model):
    signal = of(hear(suite("AB", 12), model=model, novelty=True), "novelty")
    assert np.diff([e["decided_at"] for e in signal]) == approx(1)
    playing = (e for e in signal if e["time"] < 40)
    assert max(playing, key=lambda e: e["value"])["time"] == approx(25, abs=3)


def test_sensitivity_and_min_interval_apply_to_sections():
    def fired(**controls):
        return len(of(hear(suite("AABA"), controls=Controls(**controls)), "boundary", "section"))

    assert fired(sensitivity=0) < fired(sensitivity=1)
    assert fired(min_interval=600) <= 1


def test_eval_train_and_plot_take_a_recording_with_rated_marks(command, samples, tmp_path):
    soundfile.write(tmp_path / "suite.flac", samples, 16_000)
    rows = [
        f"{who};{time + off};{rating}"
        for time in PIECE.sections
        for who, off, rating in (("a", 0, "9"), ("b", 0.5, "7,5"))
    ]
    (tmp_path / "suite.csv").write_text("\n".join(["Listener;Time;Strength", *rows]))
    result = json.loads(command("eval", ".", "--level", "section", "--format", "json").stdout)
    assert result["models"]["auto"]["settled"]["f1"] == 1
    found = result["density"]["sound"]
    assert len(found["curves"]) == 36
    assert found["subsets"]["weighted"]["r"] > 0.5
    assert found["subsets"]["searched, held out"]["p"] < 0.05

    assert command("train", "suite.flac", "--fit", "novelty").returncode == 0
    assert Profile.load(tmp_path / "profile.json").subsets == {"sound": found["searched"]}
    done = command("segment", "suite.flac", "--profile", "profile.json", "--plot")
    assert "suite.flac: 4 sections" in done.stdout
    assert (tmp_path / "suite.png").read_bytes().startswith(b"\x89PNG")


def test_sections_that_segment_marks_eval_reads_back(command, tmp_path):
    save(PIECE, tmp_path / "suite.mid")
    assert "Sections: A 0:01.00, B 0:1" in command("segment", "suite.mid").stdout
    command("segment", "suite.mid", "--level", "section", "--format", "midi")
    table = command("eval", "suite.marked.mid", "--level", "section").stdout
    assert "1.000" in next(line for line in table.splitlines() if line.startswith("auto"))
    assert "rhythm*register" in table


def test_a_strength_in_words_is_refused_only_where_it_is_needed(command, tmp_path):
    save(suite("AB"), tmp_path / "suite.mid")
    (tmp_path / "suite.csv").write_text("time,strength\n17,high")
    assert command("eval", ".", "--model", "timer").returncode == 0
    assert "not a number" in command("eval", ".", "--level", "section").stderr
