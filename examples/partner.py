"""Call and response: answers each phrase, an octave up, on the MIDI port `loopback partner`.

Connect that port to a synthesiser. streamseg leaves ports with loopback in their name alone.
The answer has the same place in the bar as the call had. With no pulse, it comes at once.
"""

import asyncio
import sys

from synth import open_port

from streamseg import client


async def main(send):
    later, bar_seconds = asyncio.get_running_loop().call_later, None
    async for event in client.events(*sys.argv[1:], captures=True, beats=True):
        if event["event_type"] == "beat":
            bar_seconds = event["beats_per_bar"] * 60 / event["tempo"]
        elif event["event_type"] == "capture":
            wait = 0
            if event["loop_length"]:
                wait = event["start"] + event["loop_length"] - event["decided_at"]
            if wait < -0.07:  # that bar line has gone, so take the next
                wait %= bar_seconds or event["loop_length"]
            for offset, length, pitch, velocity in event["notes"]:
                higher = min(pitch + 12, 127)
                later(wait + offset, send, [0x90, higher, velocity])
                later(wait + offset + length, send, [0x90, higher, 0])


with open_port("loopback partner") as send:
    asyncio.run(main(send))
