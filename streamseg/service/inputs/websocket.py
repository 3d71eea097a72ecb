"""`/midi/NAME` takes raw MIDI in binary frames; `/control/NAME`, commands and controls."""

import asyncio

import msgspec
from websockets.asyncio.server import ServerConnection
from websockets.frames import CloseCode

from ...errors import SettingError
from ..streams import orders
from ..streams.hub import Hub


async def hear(hub: Hub, name: str, connection: ServerConnection) -> None:
    stream = hub.stream(name)
    stream.connect()
    try:
        async for frame in connection:
            if isinstance(frame, str):
                await connection.close(CloseCode.UNSUPPORTED_DATA, "send MIDI in binary frames")
            else:
                stream.offer(frame)
                await asyncio.sleep(0)  # however many frames are queued, others get their turn
    finally:
        stream.disconnect()


async def control(hub: Hub, name: str, connection: ServerConnection) -> None:
    async for frame in connection:
        try:
            hub.order(name, orders.read(frame))
            reply = msgspec.json.encode(hub.stream(name).segmenter.options.controls)
        except SettingError as error:
            reply = msgspec.json.encode({"error": str(error)})
        await connection.send(reply, text=True)
        await asyncio.sleep(0)
