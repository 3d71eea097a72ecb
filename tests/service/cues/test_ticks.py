"""MIDI clock as a drum machine would count it, in virtual time."""

from random import Random

import numpy as np
import pytest

from streamseg.music.wire import CLOCK, START, STOP
from streamseg.service.cues.ticks import Ticks

from ...playing import beat_event


def sent(beats):
    """The time and status of each message, until the clock stops by itself."""
    ticks, coming, messages = Ticks(beats[0], beats[0]["decided_at"]), beats[1:], []
    while not ticks.is_over:
        if coming and coming[0]["decided_at"] < ticks.due:
            ticks.wheel.follow(beat := coming.pop(0), beat["decided_at"])
        else:
            now = ticks.due
            messages += [(now, status) for status in ticks.take(now)]
    return messages


def since_last_start(messages):
    start = max(place for place, (_, status) in enumerate(messages) if status == START)
    return np.array([time for time, status in messages[start:] if status == CLOCK])


def transport(messages):
    return [status for _, status in messages if status != CLOCK]


def test_the_drum_machine_starts_on_a_bar_line_and_stops_when_the_pulse_does():
    messages = sent([beat_event(n) for n in range(2, 16)])
    ticks = since_last_start(messages)
    assert transport(messages) == [START, STOP]
    assert ticks == pytest.approx(2 + np.arange(len(ticks)) / 48)
    assert 7.5 < messages[-1][0] < 9


def test_in_rubato_the_ticks_are_far_more_even_than_the_beats_and_keep_the_count():
    rng = Random(0)
    beats = [beat_event(n, late=rng.gauss(0, 0.03), tempo=rng.gauss(123, 2)) for n in range(200)]
    ticks = since_last_start(messages := sent(beats))
    assert transport(messages) == [START, STOP]
    assert np.diff(ticks[::24]).std() < np.diff([b["decided_at"] for b in beats]).std() / 3
    assert abs(ticks[::24][:196] - np.arange(4, 200) / 2).max() < 0.06


def test_the_clock_keeps_up_with_a_player_who_speeds_up():
    lengths = np.linspace(0.6, 0.45, 64)
    onsets = np.cumsum(lengths)
    beats = [beat_event(n, lengths[n], decided_at=onsets[n]) for n in range(64)]
    assert abs(since_last_start(sent(beats))[::24][:60] - onsets[4:]).max() < 0.05


@pytest.mark.parametrize(("late", "moved", "metre"), [(0, 1, 4), (0, 0, 3), (0.25, 0, 4)])
def test_when_the_bar_line_moves_for_good_it_starts_again_on_the_new_one(late, moved, metre):
    beats = [beat_event(n) for n in range(12)]
    beats += [beat_event(n - moved, late=late + moved / 2, metre=metre) for n in range(12, 60)]
    lines = since_last_start(sent(beats))[:: 24 * metre]
    true_lines = [beat["decided_at"] for beat in beats if beat["beat"] == 1]
    assert abs(lines - true_lines[-1]).min() < 0.02


def test_a_bar_line_that_wavers_for_a_moment_does_not_stop_the_drums():
    beats = [beat_event(n) for n in range(24)]
    beats[10:12] = [beats[10] | {"beat": 1}, beats[11] | {"beat": 2}]
    assert transport(sent(beats)) == [START, STOP]


def test_after_a_stall_it_stops_rather_than_send_a_burst():
    ticks = Ticks(beat_event(3), 0)
    while START not in ticks.take(ticks.due):
        pass
    assert (ticks.take(ticks.due + 0.4), ticks.is_over) == ([STOP], True)
