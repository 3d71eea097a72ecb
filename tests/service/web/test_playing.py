"""Playing and working the page, in Chromium."""

import wave

from playwright.async_api import expect
from websockets.asyncio.client import connect

from streamseg.config.controls import Controls
from streamseg.files import midi
from streamseg.music.wire import is_note_on

from ...playing import TWINKLE, save, song
from ...rig import eventually, keyboard, osc_receiver, service, serving, taken, until
from .looking import (
    COLOURED,
    COUNT_TONES,
    MARK,
    RETRACTED,
    button,
    comes_true,
    drawn,
    keys_down_become,
    opened,
    shows,
)


async def test_playing_the_keys_marking_and_testing_the_outputs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    async with osc_receiver() as lights, service(tidal=lights.port, idle_after=60) as s:
        await opened(page, s)
        await button(page, "Record").click()
        await shows(page, said="Recording to takes.")
        for key in "adg":
            await page.keyboard.press(key, delay=120)
        await shows(page, state="Playing")
        assert not await page.evaluate(COLOURED, MARK)
        await page.keyboard.press("Space")
        await drawn(page, MARK)
        await button(page, "Hold").click()
        await shows(page, state="Held")
        await button(page, "Test section").click()
        await expect(page.locator("#section")).to_have_text("1")
        await drawn(page, RETRACTED)
        while await taken(lights, 1) != [["/ctrl", "section", 1]]:
            pass
        await shows(page, delay="ms")
    take = midi.read(*(tmp_path / "takes").iterdir())
    assert [data[1] for _, data in take.messages if is_note_on(data)] == [60, 64, 67]
    assert [text for _, text in take.markers].count("pressed") == 1
    assert all(url.startswith(f"http://127.0.0.1:{s.port}/") for url in fetched)


async def test_a_test_reaches_the_keyboards_light_and_its_pedal_marks_the_page(
    page, jack, tmp_path
):
    async with osc_receiver() as light:
        (show := tmp_path / "show.toml").write_text(
            "midi = 'piano=Stage Piano'\nrecord = 'takes'\nmark = 'soft'\nidle-after = 60\n"
            f"[[send]]\nstream = 'piano'\nosc = {light.port}\naddress = '/go'\nargs = '$count'"
        )
        with keyboard() as piano:
            async with service(config=show) as s:
                await opened(page, s)
                await button(page, "Test phrase").click()
                assert await taken(light, 1) == [["/go", 1]]
                await shows(page, name="piano", phrase="1")

                await button(page, "Play the demo").click()
                await shows(page, name="player", state="Playing")
                await button(page, "Stop").click()
                await shows(page, state="Waiting")
                await button(page, "Test phrase").click()
                assert await taken(light, 1) == [["/go", 2]]

                piano.send_message([0x90, 60, 80])
                await keys_down_become(page, [60])
                piano.send_message([0xB0, 67, 127])
                await drawn(page, MARK)
                piano.send_message([0xB0, 123, 0])
                await keys_down_become(page, [])


async def test_the_demo_is_seen_and_heard_and_a_file_can_take_its_place(page, tmp_path):
    await page.add_init_script(COUNT_TONES)
    async with (
        service(model="timer", idle_after=60) as s,
        connect(f"{s.url}/events?notes=1&stream=player") as events,
    ):
        await opened(page, s, "?stream=piano")
        await button(page, "Play the demo").click()
        await shows(page, name="player", state="Playing")
        await page.keyboard.down("a")
        await shows(page, name="keys")
        tones = await page.evaluate("tones")
        await comes_true(lambda: page.evaluate(f"tones >= {tones + 2}"))
        await shows(page, name="keys")
        await page.keyboard.up("a")
        tune = save(song(TWINKLE[:2], 0.1, 1, shift=-24), tmp_path / "a.mid")
        await page.set_input_files("#file", tune)
        await until(events, event_type="note", pitch=36)
        await shows(page, name="player", phrase="1")
        await button(page, "Stop").click()
        await shows(page, state="Waiting", demo="Play the demo")


async def test_under_the_demo_command_the_page_offers_sound_and_stops_that_demo(page):
    await page.add_init_script(COUNT_TONES)
    async with serving(command="demo") as s:
        await opened(page, s)
        await button(page, "Turn on sound").click()
        await comes_true(lambda: page.evaluate("tones > 0"))
        await shows(page, name="demo", state="Playing")
        await button(page, "Stop").click()
        await shows(page, name="demo", state="Waiting", demo="Play the demo")
        await expect(page.locator("#stream option", has_text="player")).to_have_count(0)


async def test_a_file_that_cannot_be_played_is_told_why(page, tmp_path):
    (tmp_path / "songs").mkdir()
    (tmp_path / "empty.mid").touch()
    (tmp_path / "bad.mid").write_text("<b>no</b>")
    (tmp_path / "long.mid").write_bytes(b"MThd" + bytes(2**20))
    (tmp_path / "silent.mid").write_bytes(b"MThd\0\0\0\6\0\0\0\1\0\x60MTrk\0\0\0\4\0\xff\x2f\0")
    with wave.open(str(tmp_path / "take.wav"), "w") as sound:
        sound.setparams((1, 2, 48000, 0, "NONE", ""))
        sound.writeframes(bytes(2**21))
    answers = {
        "songs": "songs is a folder",
        "empty.mid": "empty.mid is empty",
        "bad.mid": "not a MIDI file",
        "long.mid": "--play",
        "silent.mid": "no notes",
        "take.wav": "streamseg segment",
    }
    async with service() as s:
        await opened(page, s)
        mouse = await page.context.new_cdp_session(page)
        for name, answer in answers.items():
            data = {"items": [], "files": [str(tmp_path / name)], "dragOperationsMask": 1}
            for step in ("dragEnter", "dragOver", "drop"):
                drag = {"type": step, "x": 300, "y": 300, "data": data}
                await mouse.send("Input.dispatchDragEvent", drag)
            await shows(page, said=answer)


async def test_web_midi_says_what_it_hears_and_leaves_no_key_down(page):
    await page.add_init_script(
        "window.piano = { name: 'Piano', state: 'connected' };"
        "window.access = { inputs: new Map() };"
        "navigator.requestMIDIAccess = async () => access;"
    )
    plug = (
        "(state) => { piano.state = state; access.inputs.set(1, piano); access.onstatechange(); }"
    )
    strike = "(pitch) => piano.onmidimessage({ data: Uint8Array.of(0x93, pitch, 64) })"
    # Another page is playing into the same stream, so it stays connected.
    async with service(model="never", idle_after=60) as s, connect(f"{s.url}/midi/web-midi"):
        await opened(page, s)
        await button(page, "Web MIDI").click()
        await shows(page, said="no MIDI keyboard")
        await page.evaluate(plug, "connected")
        await shows(page, said="Hearing Piano")
        await eventually(lambda: s.hub.streams["web-midi"].inputs == 2)
        await page.evaluate(strike, 50)
        await keys_down_become(page, [50])
        await page.evaluate(plug, "disconnected")
        await keys_down_become(page, [])
        await page.evaluate(plug, "connected")
        await page.evaluate(strike, 52)
        await keys_down_become(page, [52])
        await button(page, "Web MIDI").click()
        await keys_down_become(page, [])


async def test_the_first_key_is_heard_though_the_browser_is_slow_to_start_its_sound(page):
    await page.add_init_script(
        "AudioContext = class extends AudioContext { constructor(options) { super(options);"
        "for (const end = performance.now() + 1200; performance.now() < end; ); } };"
    )
    async with service() as s:
        await opened(page, s)
        await page.keyboard.down("g")
        await keys_down_become(page, [67])


async def test_the_controls_work_from_the_keyboard_and_are_saved(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (show := tmp_path / "show.toml").write_text("# Friday\nSensitivity = 0.5  # gentle\nport = 0\n")
    async with service(config=show) as s:
        options = s.hub.stream("piano").segmenter.options
        await opened(page, s)
        await page.get_by_role("slider", name="Sensitivity", exact=True).fill("0.8")
        await page.get_by_role("slider", name="Grain", exact=True).fill("12")
        await page.locator("#model").press("g")
        await shows(page, name="keys", state="Playing")
        await button(page, "Hold").press("Space")
        await shows(page, state="Held")
        assert (options.model, s.hub.takes) == ("auto", None)
        await page.locator("#model").select_option("lbdm")
        await page.get_by_role("button", name="Save").click()
        await shows(page, said="Saved in show.toml.")
    assert (options.model, options.controls) == ("lbdm", Controls(sensitivity=0.8, grain=12))
    assert show.read_text() == (
        '# Friday\nSensitivity = 0.8  # gentle\nport = 0\nmodel = "lbdm"\ngrain = 12.0\n'
    )
