"""What any musician would expect of `auto`, and of its controls."""

from itertools import pairwise, product
from random import Random
from statistics import fmean

import pytest
from msgspec.structs import replace

from streamseg import Controls, Segmenter
from streamseg.demo import BEAT_SECONDS, minuet

from ..playing import OLD_HUNDREDTH, TWINKLE, breathing, hear, of, settled, song, triggered

NOT_YET = pytest.mark.xfail(strict=True, reason="the listener does not do this yet")
MARY = ["E4 D4 C4 D4 E4 E4 E4- D4 D4 D4- E4 G4 G4-", "E4 D4 C4 D4 E4 E4 E4 E4 D4 D4 E4 D4 C4---"]
CADENCES = [
    "C3+E4+G4 F3+F4+A4 C3+E4+G4 G3+D4+G4 A3+C4+E4 F3+D4+F4 G3+B3+D4-",
    "C3+E4+G4 F3+F4+A4 E3+G4+C5 F3+F4+A4 G3+E4+G4 G3+B3+D4 C3+G3+C4-",
]


TEMPI_AND_KEYS = [(0.3, 7), (0.5, 0), (0.8, -11)]
LINES = {"twinkle": TWINKLE, "hymn": OLD_HUNDREDTH, "chords": CADENCES * 3}


def cases(*axes, not_yet):
    return [
        pytest.param(*case, marks=NOT_YET) if case == not_yet else case for case in product(*axes)
    ]


def with_no_silence(name, beat, shift):
    return song(LINES[name], beat * (0.6 if name == "hymn" else 1), shift=shift)


@pytest.mark.parametrize(("beat", "shift"), TEMPI_AND_KEYS)
@pytest.mark.parametrize("name", LINES)
def test_phrases_with_no_silence_are_settled_at_any_tempo_and_in_any_key(name, beat, shift):
    piece = with_no_silence(name, beat, shift)
    assert settled(hear(piece), piece) == piece.phrases


@pytest.mark.parametrize(
    ("name", "tempo_and_key"), cases(LINES, TEMPI_AND_KEYS, not_yet=("hymn", (0.3, 7)))
)
def test_phrases_with_no_silence_are_fired_at_any_tempo_and_in_any_key(name, tempo_and_key):
    piece = with_no_silence(name, *tempo_and_key)
    assert len(set(triggered(hear(piece), piece)) ^ set(piece.phrases)) <= 1


def test_a_beginner_is_followed():
    piece, rng, time, notes = song(TWINKLE * 2, 0.7), Random(0), 0.5, []
    for _, length, pitch, velocity in piece.notes:
        notes.append(
            (round(time, 3), length * rng.uniform(0.5, 1), pitch, velocity + rng.randint(-20, 20))
        )
        time += length / 0.92 * rng.uniform(0.8, 1.3)
    uneven = replace(piece, notes=notes)
    assert len(set(settled(hear(uneven), uneven)) ^ {note[0] for note in notes[7::7]}) <= 1


SCALE = "C4 D4 E4 F4 G4 A4 B4 C5 B4 A4 G4 F4 E4 D4"
FIGURES = ["C4 E4 G4 C5 G4 E4", SCALE, "A4", "C3+E4+G4", "C4 G4 E4 G4"]


@pytest.mark.parametrize(
    ("figure", "beat"), cases(FIGURES, (0.15, 0.4), not_yet=("C3+E4+G4", 0.15))
)
def test_an_endless_figure_is_cut_only_at_a_phrases_length_and_has_no_section(figure, beat):
    piece = song([f"{figure} " * (200 // len(figure.split()))], beat)
    events = hear(piece)
    for starts in (triggered(events, piece), settled(events, piece)):
        assert all(after - before > 5 for before, after in pairwise([piece.notes[0][0], *starts]))
    assert of(events, "boundary", "section") == of(events, "revision", "section") == []


def demo_bars(times):
    return [round(time / BEAT_SECONDS / 3, 1) for time in times]


@pytest.mark.parametrize("bar", [4, 8, 12, 16, 20, 24, 28])
def test_the_demo_is_cut_at_its_cadences(bar):
    piece = minuet()
    assert bar in demo_bars(settled(hear(piece), piece))


def test_every_trigger_in_the_demo_is_one_that_a_musician_accepts_and_stands():
    piece = minuet()
    events = hear(piece)
    assert {8, 16, 24} <= set(demo_bars(triggered(events, piece))) <= set(range(4, 32, 4))
    verdicts = {event["id"]: event["verdict"] for event in of(events, "revision", None)}
    assert {verdicts[event["id"]] for event in of(events, "boundary", None)} == {"confirmed"}
    assert set(demo_bars(settled(events, piece))) <= set(range(4, 32, 4))


def test_a_trigger_after_a_stuck_key_has_its_verdict_in_time():
    events = hear([(0.0, b"\x90\x38\x40")], idle_after=100)
    ((fired,), (verdict,)) = of(events, "boundary"), of(events, "revision")
    assert verdict["decided_at"] - fired["time"] <= 30


def delays(piece, **controls):
    fired = of(hear(piece, controls=Controls(**controls)), "boundary")
    return [
        round(e["decided_at"] - start, 3) for e, start in zip(fired, piece.phrases, strict=False)
    ]


def test_fires_early_or_on_the_first_note_as_asked():
    assert max(delays(breathing())) < -0.3
    assert delays(breathing(), early=False) == [0] * 5


def count(piece, **controls):
    return len(triggered(hear(piece, controls=Controls(**controls)), piece))


def test_grain_runs_from_breaths_to_long_phrases():
    piece = song(MARY * 6, 0.4)
    counts = [count(piece, grain=grain) for grain in (1.6, 6.4, 12.8, 26)]
    assert counts == sorted(set(counts), reverse=True)
    assert counts[0] >= 4 * counts[-1] > 0


def test_sensitivity():
    assert count(minuet(), sensitivity=0) < count(minuet()) < count(minuet(), sensitivity=1)


def test_least_time_between_triggers_leaves_the_rest_to_hindsight():
    piece = breathing()
    events = hear(piece, controls=Controls(min_interval=6))
    assert triggered(events, piece) == piece.phrases[::2]
    assert settled(events, piece) == piece.phrases


def test_controls_change_in_the_middle_of_a_piece():
    segmenter, fired = Segmenter(), []
    for time, data in breathing().messages():
        segmenter.options.controls = Controls(early=time < 11)
        fired += of(segmenter.feed(data, time), "boundary")
    assert [event["time"] in breathing().phrases for event in fired] == [False] * 2 + [True] * 3


def ending_signal():
    piece = song(OLD_HUNDREDTH * 2, 0.4)
    return piece, [e for e in of(hear(piece, signals=True), "signal") if e["name"] == "ending"]


def mean_near_starts(piece, signals, start, stop):
    return fmean(
        e["value"] for e in signals for t in piece.phrases if start < e["decided_at"] - t < stop
    )


def test_the_signal_is_steady_and_rises_before_a_phrase_ends():
    piece, signals = ending_signal()
    assert [e["decided_at"] for e in signals[:50]] == [round(0.6 + n / 10, 1) for n in range(50)]
    # Each line's last note starts 1.6 s before the next line.
    assert mean_near_starts(piece, signals, -2.2, -1.6) > 0.4
    assert signals[-1]["value"] == 0


def test_the_signal_falls_once_a_phrase_has_begun():
    assert mean_near_starts(*ending_signal(), 0.5, 1.5) < 0.15


def test_a_long_evening_is_heard_like_its_start():
    piece = song((TWINKLE + OLD_HUNDREDTH) * 40, 0.4, 0.3)
    assert len(set(settled(hear(piece), piece)) ^ set(piece.phrases)) <= 0.05 * len(piece.phrases)
