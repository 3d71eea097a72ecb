"""Starting, resting, and memory for each stream."""

import asyncio
import sys
from contextlib import nullcontext
from statistics import median
from time import perf_counter

from websockets.asyncio.client import connect

from streamseg.config.settings import Settings
from streamseg.service.streams.hub import Hub
from tests import rig

from .common import megabytes, pieces, report, used_seconds

REST_SECONDS, STREAMS = 10, 12


async def run(options):
    ours, imports = [], []
    for _ in range(5):
        start = perf_counter()
        async with rig.serving():
            ours.append(perf_counter() - start)
        start = perf_counter()
        async with rig.started(sys.executable, "-c", "import numpy, mido, websockets") as process:
            await process.wait()
        imports.append(perf_counter() - start)
    report("start to ready, beside three imports", median(ours), median(imports), "s", "10x")

    for name, system in (("no MIDI system", nullcontext), ("JACK", rig.jack_server)):
        with system():
            async with rig.serving() as service, connect(f"{service.url}/midi/piano") as piano:
                await asyncio.sleep(1)
                before = used_seconds(service.pid)
                await asyncio.sleep(REST_SECONDS)
                share = 100 * (used_seconds(service.pid) - before) / REST_SECONDS
                report(f"resting, with {name}", share, None, "% core", "1")
                await rig.play_phrase(piano.send)
                report(
                    f"one stream, with {name}", megabytes(service.pid), None, "MB", "300 of its own"
                )

    hub, sizes = Hub(Settings().engine_options()), []
    played = [piece.messages() for piece in pieces(options, "asap", STREAMS + 2)]
    for number, messages in enumerate(played):
        engine = hub.stream(f"p{number}").segmenter
        for time, data in messages:
            engine.feed(data, time)
        sizes.append(megabytes())
    report(
        "each more stream, at the end of a sonata",
        (sizes[-1] - sizes[1]) / STREAMS,
        None,
        "MB",
        "3",
    )
