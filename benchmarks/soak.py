"""Twenty real minutes with 20 players and 200 subscribers, all of whom must get every event."""

import asyncio
import json
import zlib
from collections import Counter
from contextlib import AsyncExitStack
from random import Random
from time import perf_counter

from websockets.asyncio.client import connect

from streamseg.study.synthesis.players import perform
from tests import rig

from .common import megabytes, pieces

MINUTES, PLAYERS, SUBSCRIBERS, WITH_NOTES = 20, 20, 200, 10


async def listen(events):
    """A checksum of all but the notes, in order; the count of each stream and type; the faults."""
    checksum, seqs, faults, ended = 0, Counter(), 0, set()
    while len(ended) < PLAYERS:
        event = json.loads(frame := await events.recv(decode=False))
        key = event["stream"], event["event_type"]
        if event["seq"] != seqs[key] + 1:
            faults += 1
        seqs[key] = event["seq"]
        checksum = checksum if key[1] == "note" else zlib.crc32(frame, checksum)
        if event.get("state") == "disconnected":
            ended.add(event["stream"])
    return checksum, seqs, faults


async def play(url, music, rng, end):
    notes = 0
    async with connect(url) as piano:
        while (start := perf_counter()) < end:
            for time, data in perform(rng.choice(music), rng).messages():
                if start + time > end + 1:
                    break
                notes += data[0] == 0x90
                await asyncio.sleep(start + time - perf_counter())
                await piano.send(data)
            await asyncio.sleep(rng.choice((1, 12)))
        await asyncio.sleep(11)
    return notes


async def run(options):
    music = [p for name in ("gospel", "folk", "lieder") for p in pieces(options, name, 30)]
    async with rig.serving() as service, AsyncExitStack() as stack:
        draining = asyncio.create_task(service.stderr.read())
        urls = (f"{service.url}/events?notes={int(n < WITH_NOTES)}" for n in range(SUBSCRIBERS))
        listening = [
            asyncio.create_task(listen(await stack.enter_async_context(connect(url))))
            for url in urls
        ]
        end = perf_counter() + 60 * MINUTES * options.share
        played = await asyncio.gather(
            *(play(f"{service.url}/midi/p{n}", music, Random(n), end) for n in range(PLAYERS))
        )
        checksums, seqs, faults = zip(*await asyncio.gather(*listening), strict=True)
        published = (await rig.get(f"{service.url}/metrics"))[1].splitlines()
        size = megabytes(service.pid)
        service.terminate()
        await draining
    total = sum(
        float(line.split()[1]) for line in published if line.startswith("streamseg_events_total")
    )
    notes = sum(count for (_, kind), count in seqs[0].items() if kind == "note")
    print(f"{sum(played)} notes played and {notes} heard; {size:.0f} MB at the end")
    print(f"{total:.0f} events published, and {seqs[0].total()} reached a subscriber to them all")
    print(f"{sum(faults)} lost, doubled or out of order; {len(set(checksums))} different order(s)")
