"""Notes, switches and floods over OSC."""

import socket
import sys
import time

import pytest
from pythonosc.osc_bundle_builder import OscBundleBuilder
from pythonosc.osc_message_builder import build_msg
from websockets.asyncio.client import connect

from streamseg.service.inputs import osc, udp

from ..parsers import hub as new_hub
from ..rig import eventually, free_port, send_osc, service, until


def hear(receiver, address, *arguments, at=None):
    message = build_msg(f"/streamseg-in/{address}", list(arguments))
    if at:
        (bundle := OscBundleBuilder(at)).add_content(message)
        message = bundle.build()
    receiver.datagram_received(message.dgram, None)


@pytest.mark.parametrize("repeat", [(60, 80, 30.0), (60, 80)], ids=["timed", "held"])
async def test_an_earlier_notes_release_does_not_cut_a_repeat_short(repeat):
    receiver, released = osc.OscIn(hub := new_hub(), None), []
    hub.taps.append(lambda _, message, at: message[0] == 0x80 and released.append(message[1]))
    hear(receiver, "a/note", 60, 80, 0.02)
    hear(receiver, "a/note", *repeat)
    hear(receiver, "a/note", 72, 80, 0.05)
    await eventually(lambda: 72 in released)
    assert released == [72]


async def test_a_switch_may_be_a_word_or_a_number():
    receiver, found = osc.OscIn(hub := new_hub(), None), []
    for value in ("false", "true", "Off", 1.0, "0", "perhaps", True, 0):
        hear(receiver, "a/early", value)
        found.append(hub.streams["a"].segmenter.options.controls.early)
    assert found == [False, True, False, True, False, False, True, False]
    for value in ("false", "0", "bang"):
        hear(receiver, "a/test", value)
    assert hub.counts["command"] == 1


async def test_one_streams_waiting_notes_leave_room_for_anothers(monkeypatch):
    monkeypatch.setattr(osc, "MOST_WAITING", 10)
    receiver = osc.OscIn(hub := new_hub(), None)
    for pitch in range(12):
        hear(receiver, "flood/note", pitch, at=time.time() + 30)
    hear(receiver, "piano/note", 60, at=time.time() + 0.1)
    await eventually(lambda: "piano" in hub.streams)
    assert hub.lost["messages"] == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts them")
async def test_packets_that_the_system_drops_are_counted_as_lost(monkeypatch):
    monkeypatch.setattr(udp, "BUFFER_BYTES", 50_000)
    port, note = free_port(), build_msg("/streamseg-in/a/note", [60, 80]).dgram
    async with service(osc_in=port, model="never") as s:
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for _ in range(1000):
                sender.sendto(note, ("127.0.0.1", port))
        await eventually(lambda: s.hub.counts["notes_heard"] + s.hub.lost["messages"] == 1000)
        assert s.hub.lost["messages"] > 0


async def test_where_everyone_needs_a_token_so_does_osc_on_loopback(monkeypatch):
    monkeypatch.setenv("STREAMSEG_TOKEN", token := "a-token-for-the-tests")
    port = free_port()
    async with service(osc_in=port) as s, connect(f"{s.url}/events?notes=1&token={token}") as heard:
        send_osc(port, "/streamseg-in/a/note", 50)
        send_osc(port, f"/{token}/streamseg-in/a/note", 60)
        assert (await until(heard, event_type="note"))[-1]["pitch"] == 60
