"""From a note to a subscriber at playing pace, beside a relay that runs no model.

Both get the same music at once, a little apart. A note is timed to its `note` event, which follows
any boundary for it.
"""

import asyncio
import json
import socket
import sys
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from random import Random
from time import perf_counter

import aiomqtt
from playwright.async_api import async_playwright
from pythonosc.osc_message_builder import build_msg
from websockets.asyncio.client import connect

from streamseg.study.synthesis.players import perform
from tests import rig

from .common import pieces, report_delays

APART_SECONDS, SECONDS = 0.11, 30
TARGETS = ("2x", "3x")
NO_DELAY = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]


@asynccontextmanager
async def relay(mqtt_port=0, osc_in=0, osc_out=0, wait=0):
    port, script = rig.free_port(), Path(__file__).with_name("relay.py")
    line = (sys.executable, script, port, mqtt_port, osc_in, osc_out, wait)
    async with rig.started(*line) as process:
        await rig.prints(process.stdout, "Ready.")
        process.url = f"ws://127.0.0.1:{port}"
        yield process
        process.terminate()  # so that it closes its JACK client
        await process.wait()


async def over_websocket(stack, url):
    """How to send a message, and how to wait for a pitch to come back."""
    events = await stack.enter_async_context(connect(f"{url}/events?notes=1"))
    piano = await stack.enter_async_context(connect(f"{url}/midi/bench"))
    return piano.send, lambda pitch: rig.until(events, event_type="note", pitch=pitch)


async def over_mqtt(stack, broker, prefix):
    client = aiomqtt.Client("127.0.0.1", broker.port, socket_options=NO_DELAY)
    await stack.enter_async_context(client)
    await client.subscribe(f"{prefix}/bench/note")
    return (
        lambda data: client.publish(f"{prefix}-in/bench/midi", data),
        lambda pitch: rig.until(client, pitch=pitch),
    )


def into_jack(stack, name):
    port = stack.enter_context(rig.keyboard("loopback", into=name, port=None))

    async def send(data):
        port.send_message(data)

    return send


def into_osc(stack, port):
    sender = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))

    async def send(data):
        sender.sendto(build_msg("/streamseg-in/bench/midi", list(data)).dgram, ("127.0.0.1", port))

    return send


def out_of(queue, place):
    async def wait(pitch):
        while (await queue.get())[place : place + 1] != [pitch]:
            pass

    return wait


async def measure(messages, ends):
    """`messages` are (time, all that is sent then); the last of each is timed if it is a note."""
    schedule = sorted(
        (time + place * APART_SECONDS, n, place, batch)
        for place in range(len(ends))
        for n, (time, batch) in enumerate(messages)
    )
    delays, start = [[] for _ in ends], perf_counter() + 0.2
    for time, _, place, batch in schedule:
        await asyncio.sleep(start + time - perf_counter())
        send, wait = ends[place]
        sent = perf_counter()
        for data in batch:
            await send(data)
        if data[0] & 0xF0 == 0x90:
            with suppress(TimeoutError):  # a doubled note has no event
                await asyncio.wait_for(wait(data[1]), 0.5)
                delays[place].append(perf_counter() - sent)
    return delays


async def pair(what, messages, ours, beside, ends, targets=TARGETS):
    async with ours as service, beside as floor, AsyncExitStack() as stack:
        report_delays(what, *await measure(messages, await ends(stack, service, floor)), targets)


async def both_websockets(stack, *services):
    return [await over_websocket(stack, service.url) for service in services]


async def gap_triggers(count):
    """Ours is timed from a clock that is set as if the first note had taken no time to arrive."""

    async def play(url, name, sent):
        async with connect(f"{url}/midi/{name}") as piano:
            sent[name] = perf_counter()
            for pitch in (60, 62, 64, 65, 67, 60):
                await piano.send(bytes((0x90, pitch, 80)))
                await asyncio.sleep(0.12)
                await piano.send(bytes((0x80, pitch, 0)))

    async def lateness(service):
        sent, origins, late = {}, {}, []
        async with service as one, connect(f"{one.url}/events") as events:
            players = (_after(0.53 * n, play(one.url, f"p{n}", sent)) for n in range(count))
            playing = asyncio.gather(*players)
            while len(late) < count:
                event, now = json.loads(await events.recv()), perf_counter()
                if event.get("state") == "playing":
                    origins[event["stream"]] = sent[event["stream"]] - event["decided_at"]
                elif event["event_type"] == "boundary":
                    due = event.get("due") or origins[event["stream"]] + event["decided_at"]
                    late.append(now - due)
            await playing
        return late

    late = await lateness(rig.serving()), await lateness(relay(wait=0.25))
    report_delays("a trigger in the gap, after its deadline", *late, ("3x", ""))


async def _after(seconds, work):
    await asyncio.sleep(seconds)
    await work


async def run(options):
    rng, seconds = Random(options.seed), SECONDS * options.share
    music = perform(pieces(options, "lieder", 1)[0], rng).messages()
    messages = [
        (time - music[0][0], [data]) for time, data in music if time < music[0][0] + seconds
    ]
    chords = [
        (0.5 * n + 0.25 * up, [bytes((0x90 - 16 * up, 40 + n % 9 + 4 * k, 70)) for k in range(10)])
        for n in range(round(2 * seconds))
        for up in (0, 1)
    ]
    await pair("WebSocket", messages, rig.serving(), relay(), both_websockets)
    await pair(
        "the tenth note of a chord", chords, rig.serving(), relay(), both_websockets, ("3x", "")
    )
    await gap_triggers(round(seconds))

    ports = rig.free_port(), rig.free_port()
    async with rig.osc_receiver() as first, rig.osc_receiver() as second:

        async def osc_ends(stack, *_):
            queues = (first, second)
            return [(into_osc(stack, p), out_of(q, 3)) for p, q in zip(ports, queues, strict=True)]

        ours = rig.serving("--osc-in", ports[0], "--osc", first.port, "--notes")
        await pair("OSC", messages, ours, relay(0, ports[1], second.port), osc_ends)

    with tempfile.TemporaryDirectory() as folder, rig.Mosquitto(Path(folder)) as broker:

        async def mqtt_ends(stack, *_):
            return [await over_mqtt(stack, broker, prefix) for prefix in ("streamseg", "relay")]

        ours = rig.serving("--mqtt", broker.url, "--notes")
        await pair("MQTT", messages, ours, relay(broker.port), mqtt_ends)
        with rig.jack_server():
            await with_jack(messages, Path(folder), broker)


async def with_jack(messages, folder, broker):
    async def jack_ends(stack, *services):
        waits = [wait for _, wait in await both_websockets(stack, *services)]
        return [
            (into_jack(stack, n), w) for n, w in zip(("streamseg", "relay"), waits, strict=True)
        ]

    await pair("JACK in", messages, rig.serving(), relay(), jack_ends)

    async def midi_ends(stack, *_):
        names = {"streamseg": "our-cues", "relay": "relay-cues"}
        return [
            (
                into_jack(stack, name),
                out_of(await stack.enter_async_context(rig.midi_receiver(port)), 2),
            )
            for name, port in names.items()
        ]

    (show := folder / "show.toml").write_text(
        '[[send]]\non = "note"\nmidi = "our-cues"\ncc = 20\nvalue = "$pitch"'
    )
    await pair("JACK in, MIDI out", messages, rig.serving("--config", show), relay(), midi_ends)

    async with async_playwright() as playwright, rig.osc_receiver() as lights:
        browser = await playwright.chromium.launch(executable_path=rig.program("chromium"))

        async def page_ends(stack, *services):
            await (await browser.new_page()).goto(services[0].url.replace("ws", "http"))
            return await both_websockets(stack, *services)

        outputs = ("--osc", lights.port, "--tidal", lights.port, "--midi-out", "cues")
        busy = rig.serving(*outputs, "--mqtt", broker.url, "--record", folder)
        what = "the page and every output, beside neither"
        await pair(what, messages, busy, rig.serving(), page_ends, ("1.2x", ""))
        await browser.close()
