"""Past each stated limit, and one sender against another."""

import asyncio

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from streamseg import FileError, SettingError
from streamseg.files import midi
from streamseg.service.streams import hub
from streamseg.service.streams.orders import Order
from streamseg.service.streams.rate_limiter import RateLimiter
from streamseg.service.web import server

from ..playing import of
from ..rig import NOTE, eventually, get, service, subscribed, until

FLOOD = b"".join(bytes((0x90, 20 + n % 80, 64)) for n in range(300_000))


def test_ten_cables_of_playing_never_meet_the_rate_limit_and_a_flood_soon_does():
    rate_limiter = RateLimiter(0)
    for step in range(100_000):
        rate_limiter.spend(10, step / 3125)
    with pytest.raises(SettingError, match="send less"):
        for step in range(30_000):
            rate_limiter.spend(3, 32 + step / 100_000)


@pytest.mark.parametrize(
    ("frames", "words"), [([FLOOD + FLOOD], "too big"), ([FLOOD] * 2, "send less")]
)
async def test_too_much_closes_the_connection_and_says_why(frames, words):
    async with service(model="never") as s, connect(f"{s.url}/midi/a") as sender:
        with pytest.raises(ConnectionClosed, match=words):
            for frame in frames:
                await sender.send(frame)
            await sender.recv()


@pytest.mark.parametrize("path", ["WebSocket", "MQTT"])
async def test_a_note_overtakes_another_streams_flood(mosquitto, path):
    async with (
        service(mqtt=mosquitto.url) as s,
        subscribed(mosquitto, "nothing") as broker,
        connect(f"{s.url}/midi/flood") as flooder,
        connect(f"{s.url}/events?stream=piano") as events,
    ):
        await (
            broker.publish("streamseg-in/flood/midi", FLOOD)
            if path == "MQTT"
            else flooder.send(FLOOD)
        )
        await eventually(lambda: s.hub.streams["flood"].notes)
        await broker.publish("streamseg-in/piano/midi", NOTE)
        await until(events, state="playing")
        assert s.hub.streams["flood"].notes < 100_000


async def test_one_connection_too_many_is_refused_and_health_still_answers(monkeypatch):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 1)
    async with service() as s, connect(f"{s.url}/events"):
        await eventually(lambda: len(s.subscribers))
        with pytest.raises(InvalidStatus, match="503"):
            await connect(f"{s.url}/events")
        assert (await get(f"{s.url}/health"))[0] == 200


async def test_an_unused_stream_is_dropped_but_keeps_its_controls_and_hold(monkeypatch):
    monkeypatch.setattr(hub, "UNUSED_SECONDS", 0)
    async with (
        service() as s,
        connect(f"{s.url}/midi/connected"),
        connect(f"{s.url}/events") as events,
    ):
        s.hub.stream("playing").offer(NOTE)
        s.hub.order("unused", {"grain": 9})
        s.hub.order("unused", Order("hold"))
        await asyncio.sleep(0)
        s.hub.tidy()
        assert s.hub.streams.keys() == {"connected", "playing"}
        s.hub.order("unused", Order("test"))
        engine = s.hub.streams["unused"].segmenter
        assert (engine.held, engine.options.controls.grain) == (True, 9)
        assert len({e["run"] for e in of(await until(events, command="test"), "command")}) == 2


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.mid").open("wb") as file:
        file.truncate(2**33)
    with pytest.raises(FileError, match="over 64 MB"):
        midi.read(tmp_path / "huge.mid")
