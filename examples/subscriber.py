"""Print each phrase end. Start `streamseg demo` first, or later."""

import asyncio
import sys

from streamseg import client


async def main():
    async for event in client.events(*sys.argv[1:], level="phrase"):
        if event["event_type"] == "boundary":
            print(f"{event['stream']}: phrase {event['count']} has ended", flush=True)


asyncio.run(main())
