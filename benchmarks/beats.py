"""How late beats and MIDI clock ticks leave, beside a bare timer that is due at the same instants.

The service runs in this process while a band's keyboard part is played into it. A beat is timed
until it has been written to a WebSocket, and a tick until it has been given to a JACK port. The
timers then run alone on the same kind of event loop, so that both are timed on the same clock.
"""

import asyncio
from time import perf_counter
from unittest.mock import patch

from websockets.asyncio.client import connect

from streamseg.service.inputs import playback
from streamseg.service.outputs.clock import ClockOut
from tests import rig

from .common import pieces, report_delays

SECONDS = 60
TARGETS = ("2x", "2x")


class Beats:
    """As the last receiver, it gets each beat after every output has sent it."""

    requests = frozenset(["beat"])

    def __init__(self, hub):
        self._hub, self.timed = hub, []

    def publish(self, event, json):
        if event["event_type"] == "beat":
            due = self._hub.streams[event["stream"]].origin + event["decided_at"]
            self.timed.append((due, perf_counter() - due))


async def in_the_service(messages, seconds):
    """Give when each beat and each tick was due, and how late it left."""
    loop, ticks, send_tick = asyncio.get_running_loop(), [], ClockOut._tick

    def timed_tick(clock, *arguments):
        timer = clock._timer
        send_tick(clock, *arguments)
        if timer:  # a pulse's first tick leaves with its first beat
            ticks.append((timer.when(), loop.time() - timer.when()))

    with rig.jack_server(), patch.object(ClockOut, "_tick", timed_tick):
        async with (
            rig.service(clock_out=("clock",)) as service,
            connect(f"{service.url}/events?beats=1", max_queue=None),
        ):
            service.hub.add_receivers(beats := Beats(service.hub))
            playing = asyncio.create_task(playback.play(service.hub, "bench", messages))
            await asyncio.sleep(seconds)
            playing.cancel()
            return beats.timed[:], ticks[:]


async def bare_timer(instants):
    loop, late = asyncio.get_running_loop(), []
    shift = loop.time() + 0.1 - instants[0]
    for due in (instant + shift for instant in instants):
        loop.call_at(due, lambda due=due: late.append(loop.time() - due))
    await asyncio.sleep(instants[-1] - instants[0] + 0.2)
    return late


async def run(options):
    music = pieces(options, "comping", 1)[0].messages()
    messages = [(time - music[0][0], data) for time, data in music]
    beats, ticks = await in_the_service(messages, SECONDS * options.share)
    for what, timed in (("a beat, after its instant", beats), ("a tick of MIDI clock", ticks)):
        instants, late = zip(*timed, strict=True)
        report_delays(what, late, await bare_timer(instants), TARGETS)
