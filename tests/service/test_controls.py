"""The controls and the tap reach a stream from every side, and last into takes and saved shows."""

import json

import pytest
from websockets.asyncio.client import connect

from streamseg import SettingError, segment
from streamseg.config.controls import Controls
from streamseg.service.streams.orders import Order

from ..parsers import hub as new_hub
from ..playing import of
from ..rig import TAP, eventually, free_port, send_osc, service, subscribed, until

CHANGES = {
    "snap": "bar",
    "grain": "4 bars",
    "section_sensitivity": 0.25,
    "section_min_interval": 30,
}


async def test_each_control_comes_from_the_file_mqtt_and_osc_and_is_saved(tmp_path, mosquitto):
    (show := tmp_path / "show.toml").write_text(
        'snap = "beat"\ngrain = "2 Bars"\nsection-min-interval = 9\n'
        '[streams.table]\nsnap = "bar"\ngrain = "4bars"\n'
        "section-sensitivity = 0.25\nsection-min-interval = 30\n"
    )
    expected = dict.fromkeys(("table", "mqtt", "osc"), Controls(**CHANGES))
    expected["usual"] = Controls(snap="beat", grain="2 bars", section_min_interval=9)
    expected["free"] = Controls(grain="2 bars", section_min_interval=9)
    port = free_port()

    def controls(s):
        return {name: s.hub.stream(name).segmenter.options.controls for name in expected}

    async with subscribed(mosquitto) as broker:
        await broker.publish("streamseg-in/mqtt/control", json.dumps(CHANGES), retain=True, qos=1)
    async with (
        service(show, mqtt=mosquitto.url, osc_in=port) as s,
        connect(f"{s.url}/stage") as page,
    ):
        for name, value in CHANGES.items():
            send_osc(port, f"/streamseg-in/osc/{name}", value)
        send_osc(port, "/streamseg-in/free/snap", "none")
        await eventually(lambda: controls(s) == expected)
        await page.send(json.dumps({"do": "save"}))
        await until(page, said="Saved in show.toml.")
    async with service(show, mqtt=None) as s:
        assert controls(s) == expected


async def test_a_wrong_snap_is_told_the_choices():
    with pytest.raises(SettingError, match="snap must be one of beat, bar"):
        new_hub().order("piano", {"snap": "phrase"})


async def test_a_tap_comes_from_a_pad_osc_and_mqtt_and_leaves_a_hold_alone(mosquitto):
    port = free_port()
    async with (
        subscribed(mosquitto) as broker,
        service(mqtt=mosquitto.url, osc_in=port, pad=("tap=key:36",)) as s,
        connect(f"{s.url}/events?stream=piano") as heard,
    ):
        s.hub.stream("piano")
        s.hub.order(None, Order("hold"))
        s.hub.stream("pads").offer(b"\x99\x24\x7f")
        send_osc(port, "/streamseg-in/tap", 1)
        await until(heard, command="tap", seq=3, held=True)
        await broker.publish("streamseg-in/piano/control", "tap")
        await until(heard, command="tap", seq=4)
        assert s.hub.stream("newcomer").segmenter.held
        with pytest.raises(SettingError, match="held up"):
            s.hub.order("piano", Order("tap"), is_late=True)


async def test_a_take_replays_its_taps_and_its_snap(tmp_path):
    options = {"model": "always", "beats": True}
    async with (
        service(record=str(tmp_path / "takes"), **options) as s,
        connect(f"{s.url}/events") as events,
    ):
        piano = s.hub.stream("piano")
        for tick in range(24 * 8):  # eight beats of 0.5 s, with a note on each, all at once
            piano.receive(b"\xf8" + (TAP if tick % 24 == 12 else b""), round(1 + tick / 48, 3))
            if tick == 60:
                s.hub.order(None, CHANGES)
            elif tick == 84:
                s.hub.order(None, Order("tap"))
        s.hub.order(None, Order("reset"))
        live = await until(events, state="idle")
    (take,) = (tmp_path / "takes").iterdir()
    replayed, began = segment(take, **options), live[0]["decided_at"]
    assert [e["command"] for e in of(replayed, "command")] == ["tap", "reset"]
    assert [e["beat"] for e in of(replayed, "beat")] == [e["beat"] for e in of(live, "beat")]
    fired = [e["decided_at"] - began for e in of(live, "boundary")]
    assert [e["decided_at"] for e in of(replayed, "boundary")] == pytest.approx(fired, abs=1e-4)
    assert any(e["decided_at"] > e["time"] + 0.3 for e in of(replayed, "boundary"))
