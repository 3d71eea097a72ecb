"""The floor: the service's libraries and paths, with no model.

    relay.py WEB_PORT MQTT_PORT OSC_IN_PORT OSC_OUT_PORT [WAIT_SECONDS]

It answers each note-on on every output that has a port, or with a wait, that long after the last.
"""

import asyncio
import json
import signal
import socket
import sys
import time
from contextlib import AsyncExitStack, suppress

import aiomqtt
import rtmidi
from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import build_msg
from websockets.asyncio.server import broadcast, serve
from websockets.exceptions import ConnectionClosed

NO_DELAY = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]


async def main(web_port, mqtt_port, osc_in, osc_out, wait=0):
    loop, subscribers, outputs, timers = asyncio.get_running_loop(), set(), [], {}

    loop.add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)

    def event(stream, pitch):
        return json.dumps({"event_type": "note", "stream": stream, "pitch": pitch})

    def relay(data, stream="bench"):
        if data[0] & 0xF0 != 0x90:
            return
        if wait:
            if stream in timers:
                timers[stream].cancel()
            due = {"event_type": "boundary", "due": time.perf_counter() + wait}
            timers[stream] = loop.call_later(wait, broadcast, subscribers, json.dumps(due))
            return
        if subscribers:
            broadcast(subscribers, event(stream, data[1]))
        for output in outputs:
            output(data[1])

    async def handle(connection):
        path = connection.request.path
        if path.startswith("/events"):
            subscribers.add(connection)
        with suppress(ConnectionClosed):
            async for data in connection:
                relay(data, path.rpartition("/")[2])
        subscribers.discard(connection)

    class Osc(asyncio.DatagramProtocol):
        def datagram_received(self, data, _):
            relay(OscMessage(data).params)

    async def hear(client):
        async for message in client.messages:
            if message.payload[0] & 0xF0 == 0x90:
                await client.publish("relay/bench/note", event("bench", message.payload[1]))

    async with AsyncExitStack() as stack:
        with suppress(rtmidi.RtMidiError):
            port = rtmidi.MidiIn(rtmidi.API_UNIX_JACK, "relay")
            stack.callback(port.delete)
            port.open_virtual_port("relay")
            port.set_callback(lambda message, _: loop.call_soon_threadsafe(relay, message[0]))
            out = rtmidi.MidiOut(rtmidi.API_UNIX_JACK, "loopback")
            stack.callback(out.delete)
            out.open_virtual_port("relay-cues")
            outputs.append(lambda pitch: subscribers or out.send_message((0xBF, 20, pitch)))
        if osc_in:
            udp, _ = await loop.create_datagram_endpoint(Osc, ("127.0.0.1", osc_in))
            to = ("127.0.0.1", osc_out)
            outputs[:] = [lambda pitch: udp.sendto(build_msg("/note", [0, "", pitch]).dgram, to)]
        if mqtt_port:
            client = aiomqtt.Client("127.0.0.1", mqtt_port, socket_options=NO_DELAY)
            await stack.enter_async_context(client)
            await client.subscribe("relay-in/+/midi")
        async with serve(handle, "127.0.0.1", web_port, compression=None, backlog=1024):
            print("Ready.", flush=True)
            await (hear(client) if mqtt_port else asyncio.Future())


if __name__ == "__main__":
    asyncio.run(main(*map(json.loads, sys.argv[1:])))
