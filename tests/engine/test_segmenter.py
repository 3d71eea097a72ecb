"""The promises that every event keeps."""

import gc
import json
import math
import tracemalloc
from collections import defaultdict
from itertools import pairwise
from random import Random

import mido
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamseg
from streamseg import Controls, Segmenter, events
from streamseg.demo import minuet
from streamseg.engine.deciders import DECIDERS

from ..playing import TWINKLE, breathing, check_tiling, check_verdicts, hear, of, save, song

LEVELS = ("phrase", "section")
EVERYTHING = dict.fromkeys(events.ON_REQUEST.values(), True)


@st.composite
def performances(draw):
    """Mostly notes, at musical and unmusical gaps, with any bytes in between."""
    rng, time, messages = Random(draw(st.integers(0, 10**6))), 0.0, []
    gaps = draw(
        st.lists(
            st.sampled_from([0, 0.001, 0.02, 0.045, 0.1, 0.25, 0.5, 2, 5, 9, 12]),
            min_size=1,
            max_size=4,
        )
    )
    for _ in range(draw(st.integers(0, 150))):
        time = round(time + rng.choice([*gaps, 0.25]), 3)
        note = bytes(
            (rng.choice((0x90, 0x90, 0x80, 0x99)), rng.choice((0, 127, *range(55, 70))), 64)
        )
        messages.append((time, rng.randbytes(rng.randint(0, 9)) if rng.random() < 0.15 else note))
    return messages


engines = st.fixed_dictionaries(
    {
        "model": st.just("auto") | st.sampled_from(list(DECIDERS)),
        "idle_after": st.sampled_from([10, 10, 0.5, 3, 100]),
        "controls": st.builds(
            Controls,
            min_interval=st.sampled_from([0, 0, 3, 40]),
            early=st.booleans(),
            sensitivity=st.sampled_from([0.5, 1]),
        ),
    }
)


@given(performances(), engines)
def test_any_bytes_give_well_formed_events_and_one_verdict_each(messages, options):
    heard, seqs = hear(messages, **options, **EVERYTHING), defaultdict(list)
    for event in heard:
        assert msgspec.convert(event, events.TYPES[event["event_type"]]) == event
        json.dumps(event, allow_nan=False)
        seqs[event["event_type"]].append(event["seq"])
        assert event.get("time", 0) <= event["decided_at"]
        assert 0 <= event.get("confidence", 0) <= 1
    assert all(found == list(range(1, len(found) + 1)) for found in seqs.values())
    assert [e["decided_at"] for e in heard] == sorted(e["decided_at"] for e in heard)
    check_verdicts(heard)
    fired, revisions = of(heard, "boundary"), of(heard, "revision")
    standing = sorted((e["time"], e["id"]) for e in revisions if e["verdict"] != "retracted")
    assert [e["id"] for e in of(heard, "phrase")] == [number for _, number in standing]
    if options["model"] == "auto":
        assert all(e["decided_at"] - e["time"] <= 30 for e in revisions)
    times = [e["decided_at"] for e in fired]
    least = options["controls"].min_interval - 1e-5
    assert all(b - a >= least for a, b in pairwise(times))
    assert not heard or heard[-1]["state"] == "idle"


@given(performances(), engines, st.floats(0, 1))
def test_cutting_the_input_changes_nothing_decided_before(messages, options, share):
    cut = share * messages[-1][0] if messages else 0
    whole, part = (
        [e for e in hear(played, **options, **EVERYTHING) if e["decided_at"] < cut - 1e-6]
        for played in (messages, [m for m in messages if m[0] <= cut])
    )
    assert whole == part


@given(performances(), engines, st.integers())
def test_how_often_advance_is_called_changes_nothing(messages, options, seed):
    rng, segmenter, heard, last = Random(seed), Segmenter(**options), [], 0
    for time, data in messages:
        for moment in sorted(rng.uniform(last, time) for _ in range(rng.randint(0, 3))):
            heard += segmenter.advance(moment)
        heard += segmenter.feed(data, time)
        last = time
    while segmenter.deadline is not None:
        heard += segmenter.advance(segmenter.deadline)
    assert heard == hear(messages, **options)


@settings(max_examples=20)
@given(performances())
def test_asking_for_more_events_changes_no_decision(messages):
    asked = [e for e in hear(messages, **EVERYTHING) if e["event_type"] not in events.ON_REQUEST]
    assert asked == hear(messages)


@given(performances(), engines, st.integers())
def test_commands_at_any_moment_leave_one_verdict_each_and_a_hold_is_silent(
    messages, options, seed
):
    rng, segmenter, heard = Random(seed), Segmenter(**options, **EVERYTHING), []
    for time, data in messages:
        heard += segmenter.feed(data, time)
        if rng.random() < 0.08:
            command = rng.choice(["hold", "resume", "resume", "force", "force", "reset", "test"])
            heard += segmenter.command(command, time, rng.choice(LEVELS))
    heard += segmenter.finish()
    check_verdicts(heard)
    assert [e["decided_at"] for e in heard] == sorted(e["decided_at"] for e in heard)
    held = False
    for event in heard:
        held = event.get("held", held)
        if held and event["event_type"] == "boundary":
            assert event["source"] in ("force", "test")


@pytest.mark.parametrize("model", DECIDERS)
@settings(max_examples=12)
@given(seed=st.integers(), min_interval=st.sampled_from([0, 3, 40]))
def test_phrases_tile_the_playing_under_any_commands(model, seed, min_interval):
    rng, time, onsets, heard = Random(seed), 0, [], []
    segmenter = Segmenter(model=model, controls=Controls(min_interval=min_interval))
    commands = ["hold", "resume", "force", "force", "force", "reset", "test"]
    for _ in range(50):
        time = round(time + rng.choice([0.03, 0.03, 0.3, 0.3, 0.3, 0.3, 0.6, 1.5, 4, 9]), 3)
        if rng.random() < 0.25:
            heard += segmenter.command(rng.choice(commands), time, rng.choice(LEVELS))
        else:
            pitch = rng.randint(55, 70)
            heard += segmenter.feed((0x90, pitch, 64), time)
            heard += segmenter.feed((0x80, pitch, 0), time + 0.02)
            onsets.append(time)
    heard += segmenter.finish()
    check_verdicts(heard)
    check_tiling(heard, onsets)


def test_first_note_says_playing_and_silence_ends_the_phrase():
    segmenter = Segmenter()
    assert segmenter.deadline is None
    (first,) = segmenter.feed(mido.Message("note_on", note=60), time=1.25)
    assert first == {
        "v": 1, "event_type": "state", "stream": "main", "seq": 1, "decided_at": 1.25,
        "state": "playing",
    }  # fmt: skip
    assert segmenter.feed(mido.MetaMessage("set_tempo"), 1.3) == []
    assert segmenter.feed(mido.Message("note_off", note=60), 1.5) == []
    (boundary,) = of(segmenter.advance(6), "boundary")
    assert boundary["time"] == boundary["decided_at"]
    assert (
        of(segmenter.feed([0x90, 62, 64], 6.5) + segmenter.feed([0x80, 62, 0], 6.6), "boundary")
        == []
    )
    assert segmenter.finish()[-1]["decided_at"] == 16.5
    assert segmenter.deadline is None


@pytest.mark.parametrize("model", ["auto", "idyom"])
def test_one_visitor_does_not_shape_the_next(model):
    second = [(time + 128, data) for time, data in breathing().messages()]

    def decisions(messages):
        heard = hear(messages, model=model, notes=True)
        keys = ("event_type", "decided_at", "surprisal", "confidence", "label")
        return [[e.get(key) for key in keys] for e in heard if e["decided_at"] > 128]

    assert decisions(minuet().messages() + second) == decisions(second)


def test_capture_follows_its_trigger_with_what_was_played():
    piece = breathing()
    heard = hear(piece, captures=True)
    place = heard.index(of(heard, "boundary")[1])
    boundary, capture = heard[place : place + 2]
    assert (capture["event_type"], capture["id"]) == ("capture", boundary["id"])
    assert capture["start"] == piece.phrases[0]
    assert capture["notes"][:2] == [[0, 0.368, 65, 80], [0.4, 0.368, 65, 80]]
    assert sum(len(event["notes"]) for event in of(heard, "capture")) == len(piece.notes)


def test_phrase_describes_what_was_played():
    first, *_, last = of(hear(breathing()), "phrase")
    expected = {
        "start": 0.5, "end": 3.636, "loop_length": 4.4, "note_count": 7, "register": 65.6,
        "loudness": 80, "density": 2.23,
    }  # fmt: skip
    assert {key: first[key] for key in expected} == expected
    assert last["loop_length"] is None


def test_repeats_share_a_label_in_any_key():
    lines = [TWINKLE[0], "E4 D4 C4 D4 E4 E4 E4-", "D4 D4 A4 A4 B4 B4 A4-", TWINKLE[1], TWINKLE[0]]
    assert "".join(e["label"] for e in of(hear(song(lines, 0.4, 1.2)), "phrase")) == "ABACA"


def test_grouper_gives_its_own_opinion_and_verdicts_say_if_it_agrees():
    heard = hear(minuet())
    agreed = {e["id"] for e in of(heard, "revision") if e["grouper"]}
    assert agreed
    assert agreed == {e["id"] for e in of(heard, "opinion")} - {None}
    assert {e["source"] for e in of(heard, "opinion")} == {"grouper"}


def test_note_event_comes_after_its_boundary_with_every_signal():
    heard = hear(breathing(), notes=True, controls=Controls(early=False))
    note = heard[heard.index(of(heard, "boundary")[0]) + 1]
    assert (note["event_type"], note["time"]) == ("note", 4.9)
    assert note["probability"] > 0.5
    assert all(note[name] is not None for name in ("surprisal", "entropy", "lbdm", "tp", "pmi"))


@pytest.mark.parametrize(
    ("model", "most_bytes"),
    [("auto", 150_000), ("hybrid", 450_000), ("dop", 350_000), ("never", 10_000)],
)
def test_memory_stops_growing_in_an_endless_performance(model, most_bytes):
    """The allowance is for short-term counts, which random notes are still filling."""
    rng, segmenter, clock = Random(0), Segmenter(model=model, controls=Controls(sensitivity=0)), 0

    def play(notes):
        nonlocal clock
        for _ in range(notes):
            clock += rng.choice((0.1, 0.2))
            segmenter.feed((0x90, rng.randint(40, 90), 64), clock)
        gc.collect()
        return len(gc.get_objects()), tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        objects_before, bytes_before = play(2100)  # past the integers that Python shares
        objects_after, bytes_after = play(1500)
    finally:
        tracemalloc.stop()
    assert objects_after - objects_before < 500
    assert bytes_after - bytes_before < most_bytes


def test_lone_notes_far_apart_and_then_a_tune():
    lone = [(9.0 * n, bytes((0x90, 60 + n % 7, 64))) for n in range(40)]
    tune = [(360 + time, data) for time, data in breathing().messages()]
    heard = hear(lone + tune, idle_after=100)
    check_verdicts(heard)
    assert [phrase["note_count"] for phrase in of(heard, "phrase")][:40] == [1] * 40


def test_bad_time_is_refused_and_loses_nothing():
    segmenter = Segmenter()
    segmenter.feed(b"\x90\x3c\x40", 5)
    with pytest.raises(ValueError, match="seconds"):
        segmenter.advance(math.nan)
    segmenter.feed(b"\x90\x3e\x40", 1)
    assert of(segmenter.finish(), "phrase")[0]["note_count"] == 2


def test_library_reads_a_file(tmp_path):
    piece = breathing()
    path = save(piece, tmp_path / "take.mid")
    assert streamseg.segment(path, model="lbdm") == hear(piece, model="lbdm", stream="take")
    columns = streamseg.strengths(path, ["gpr2a", "auto"])
    assert columns["pitch"].tolist() == [note[2] for note in piece.notes]
    for name, least in (("gpr2a", 0), ("auto", 0.5)):
        assert columns["time"][columns[name] > least].tolist() == piece.phrases
