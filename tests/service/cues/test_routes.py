"""Which sends fire, and when, in virtual time."""

import asyncio
import selectors
from random import Random

import pytest

from streamseg import Segmenter, StreamsegError
from streamseg.config.sends import Send
from streamseg.config.settings import Settings
from streamseg.service.cues.routes import Routes
from streamseg.service.streams.orders import Order

from ...parsers import hub as new_hub
from ...playing import beat_event

OSC = {"osc": "9000", "address": "/go"}
TRIGGER = Segmenter(stream="piano").command("test", 0)[1] | {"source": "auto"}


class VirtualTime(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        self.now += timeout or 0
        return []


def fired(events, prepare=None, **keys):
    """The time and the fields of each cue. A note is played at each beat that is not a `rest`."""
    clock, cues = VirtualTime(), []

    async def show():
        hub = new_hub()
        piano = hub.stream("piano")
        if prepare:
            prepare(hub)
        routes = Routes([Send(**OSC, **keys)], lambda _, f: cues.append((clock.now, f)), hub)
        for event in sorted(events, key=lambda e: e["decided_at"]):
            await asyncio.sleep(event["decided_at"] - clock.now)
            piano.notes += event["event_type"] == "beat" and not event.get("rest")
            routes.publish(event, b"{}")
        await asyncio.sleep(5)

    loop = asyncio.SelectorEventLoop(clock)
    loop.time = lambda: clock.now
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(show())
    return [(round(time, 3), fields) for time, fields in cues]


def times(events, prepare=None, **keys):
    return [time for time, _ in fired(events, prepare, **keys)]


def trigger(at, count=1, **fields):
    return TRIGGER | {"decided_at": at, "time": at, "count": count} | fields


def counting_down(beats=23, **fields):
    """A phrase is expected every eight beats, which is four seconds."""
    return [beat_event(n, phrase_in=8 - n % 8, **fields) for n in range(beats)]


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("confidence >= 0.8", [2, 3]),
        ("confidence>.8", [3]),
        ("count = 1 or 3", [1, 3]),
        ("Count != 1 AND $confidence < 0.9", [2]),
        ("source == 'Auto'", [1, 2, 3]),
    ],
)
def test_when_lets_only_some_events_through(when, expected):
    events = [trigger(n, n, confidence=sure) for n, sure in ((1, 0.5), (2, 0.8), (3, 0.9))]
    assert times(events, when=when) == expected


def test_the_chorus_is_always_red_and_only_it_moves_the_cycle_on():
    labels = [
        {"event_type": "label", "stream": "piano", "decided_at": n, "label": label}
        for n, label in enumerate("ABACB")
    ]
    cues = fired(labels, on="label", when="label = b", cycle=("red", "pink"))
    assert [(time, fields["cycle"]) for time, fields in cues] == [(1, "red"), (4, "pink")]


def test_a_field_that_is_null_is_neither_more_nor_less():
    beats = [beat_event(0), beat_event(1, phrase_in=2)]
    assert times(beats, on="beat", when="phrase-in < 3") == [0.5]
    assert times(beats, on="beat", when="phrase_in = null") == [0]


def test_a_lead_sends_each_bar_early_once_there_is_a_beat_to_go_by():
    cues = fired([beat_event(n) for n in range(10)], on="bar", lead_ms=120)
    assert [(time, fields["bar"]) for time, fields in cues] == [(0, 1), (1.88, 2), (3.88, 3)]


@pytest.mark.parametrize("lead_ms", [20, 200, 700])
def test_in_rubato_a_lead_neither_doubles_nor_loses_a_beat(lead_ms):
    rng = Random(0)
    beats = [beat_event(n, late=rng.uniform(0, 0.15)) for n in range(200)]
    numbers = [fields["seq"] for _, fields in fired(beats, on="beat", lead_ms=lead_ms)]
    assert sorted(number for number in numbers if number <= 200) == list(range(1, 201))


def test_a_bar_line_that_was_not_foreseen_is_sent_as_it_comes():
    assert times([beat_event(1), beat_event(2, beat=0.5) | {"beat": 1}], on="bar", lead_ms=99) == [
        1
    ]


def test_the_first_beat_after_a_pause_is_not_taken_for_one_that_was_sent():
    assert times([beat_event(0), beat_event(1, late=9)], on="beat", lead_ms=100)[:3] == [
        0,
        0.4,
        9.5,
    ]


def test_a_fade_starts_beats_before_the_phrase_and_its_trigger_is_not_sent_again():
    events = [*counting_down(20), trigger(4.04, 1), trigger(7.6, 2)]
    cues = fired(events, before=2, lead_ms=100)
    assert [(time, f["count"], f["due_in"]) for time, f in cues] == [(2.9, 1, 1.1), (6.9, 2, 1.1)]


def test_a_trigger_in_the_gap_goes_at_once_and_its_forecast_is_not_sent_too():
    assert times([*counting_down(15), trigger(3.2)], lead_ms=100) == [3.2]
    long_rest = [*counting_down(15, rest=True), trigger(1.2)]
    assert times(long_rest, lead_ms=100) == [1.2]


def test_a_phrase_that_was_not_foreseen_is_sent_with_its_trigger():
    ((time, fields),) = fired([*map(beat_event, range(12)), trigger(4.04)], before=4)
    assert (time, fields["due_in"]) == (4.04, 0)


def test_a_forecast_that_comes_late_or_wavers_is_sent_once():
    forecasts = [None, None, 6, 2, 4, 3, 2, 1]
    beats = [beat_event(n, phrase_in=beats) for n, beats in enumerate(forecasts)]
    assert times([*beats, trigger(4.04)], before=4) == [1.5]


def test_a_wrong_forecast_does_not_cost_the_true_phrase_its_cue():
    beats = [*counting_down(8), *map(beat_event, range(8, 16))]
    assert times([*beats, trigger(8)], before=1) == [3.5, 8]


def test_force_and_test_always_fire():
    commands = [trigger(3.1, source="test"), trigger(3.2, source="force")]
    assert times([*counting_down(8), *commands], before=2) == [3, 3.1, 3.2]


def test_a_hold_or_the_least_interval_keeps_a_forecast_back_too():
    def has_just_fired(hub):
        hub.order("piano", {"min_interval": 6})
        hub.stream("piano").segmenter.fired_at["phrase"] = 0

    assert times(counting_down(16), has_just_fired, before=2) == [7]
    assert times(counting_down(), lambda hub: hub.order(None, Order("hold")), before=2) == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('when = "confidance > 0.5"', "when: .*did you mean 'confidence'"),
        ('when = "confidence >= 80"', "when: confidence runs from 0 to 1"),
        ('when = "confidence high"', "when: .* is no condition"),
        ('when = "count > many"', "when: count is a number"),
        ('when = "source > auto"', "when: .*compares a number"),
        ('when = { label = "B" }', "when is text"),
        ('on = "revision"\nwhen = "verdict = confirm"', "when: .*did you mean 'confirmed'"),
        ('before = 2\nwhen = "count > 1"', "when cannot test"),
        ('on = "section"\nbefore = 2', "before counts beats"),
        ("before = -1", "before: "),
        ('on = "label"\nlead-ms = 50', "lead-ms is only"),
        ("channel = 17", "channel must be from 1 to 16"),
        ("fade = 1", "fade goes with dmx"),
    ],
)
def test_a_mistake_is_one_line_that_names_the_key(tmp_path, text, words):
    (tmp_path / "show.toml").write_text(f"[[send]]\nmidi = 'desk'\nnote = 36\n{text}")
    with pytest.raises(StreamsegError, match=f"show.toml: send 1: {words}[^\n]*$"):
        Settings.load(tmp_path / "show.toml", {})
