"""The examples, against the real service and the programs that run them."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import asynccontextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

import pytest
from websockets.asyncio.client import connect

from streamseg.config.settings import Settings
from streamseg.service.inputs import playback

from .playing import TWINKLE, song, with_clock
from .rig import (
    NOTE,
    PATIENCE,
    TAP,
    arrivals,
    eventually,
    free_port,
    midi_receiver,
    play_phrase,
    prints,
    program,
    service,
    serving,
    started,
    subscribed,
    taken,
    until,
)

ROOT = Path(__file__).parent.parent


async def test_python_subscriber():
    async with serving(command="demo") as service:
        line = (sys.executable, ROOT / "examples/subscriber.py", f"{service.url}/events")
        example = await asyncio.create_subprocess_exec(*line, stdout=subprocess.PIPE)
        said = await asyncio.wait_for(example.stdout.readline(), PATIENCE)
        example.terminate()
        await example.wait()
    assert said == b"demo: phrase 1 has ended\n"


@pytest.fixture
def site():
    handler = partial(SimpleHTTPRequestHandler, directory=ROOT / "examples")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield server.server_port
        server.shutdown()


async def test_browser_subscriber_connects_only_from_an_allowed_origin(site, page):
    async with (
        serving("--allow-origin", f"http://localhost:{site}", "--idle-after", 0.5) as service,
        connect(f"{service.url}/midi/piano") as piano,
    ):
        path = f"subscriber.html?port={service.url.split(':')[-1]}"
        await page.goto(f"http://127.0.0.1:{site}/{path}")
        await page.get_by_text("Not connected").wait_for()
        await page.goto(f"http://localhost:{site}/{path}")
        await page.get_by_text("Listening").wait_for()
        await piano.send(TAP)
        await page.get_by_text("piano: phrase").wait_for()
        assert await page.inner_text("body") == "piano: phrase 1"


def test_show_file_with_every_line_switched_on(tmp_path):
    lines = (ROOT / "examples/show.toml").read_text().splitlines()
    (tmp_path / "show.toml").write_text(
        "\n".join(x.removeprefix("# ") for x in lines if " = " in x)
    )
    settings = Settings.load(tmp_path / "show.toml", {})
    assert (settings.min_interval, settings.mark) == (2, "soft")


async def fires_until_heard(url, pipe, text, command="test"):
    """A receiver takes a while to start, and UDP does not wait for it."""
    heard = asyncio.create_task(prints(pipe, text))
    async with connect(f"{url}/control/piano") as control:
        while not (await asyncio.wait([heard], timeout=0.2))[0]:
            await control.send(command)
    return heard.result()


async def test_supercollider():
    port, line = free_port(), [program("sclang")]
    if os.getuid() == 0:  # which it refuses
        line = [program("setpriv"), "--reuid=nobody", "--regid=nogroup", "--clear-groups", *line]
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o777)  # noqa: ASYNC240
        script = shutil.copy(ROOT / "examples/supercollider.scd", home)
        env = {"HOME": home, "XDG_RUNTIME_DIR": home, "QT_QPA_PLATFORM": "offscreen"}
        async with (
            service(osc=(port,)) as s,
            started(*line, "-u", port, script, env=os.environ | env, cwd=home) as sclang,
        ):
            assert "ERROR" not in await fires_until_heard(s.url, sclang.stdout, "piano: phrase ")


async def test_pure_data(tmp_path):
    port, patch = free_port(), tmp_path / "example.pd"
    patch.write_text((ROOT / "examples/puredata.pd").read_text().replace("9000", str(port)))
    line = [program("pd"), "-nogui", "-nosound", "-nomidi", "-nrt", "-noprefs", "-stderr", patch]
    async with service(osc=(port,)) as s, started(*line) as pd:
        assert "error" not in await fires_until_heard(s.url, pd.stdout, "phrase: ")
        assert int(await prints(pd.stdout, "\n")) >= 1


@asynccontextmanager
async def playing_example(name, url):
    """It is stopped as with Ctrl-C, since a client that is killed stalls JACK for seconds."""
    async with started(sys.executable, ROOT / "examples" / name, url) as example:
        yield
        example.send_signal(signal.SIGINT)
        await asyncio.wait_for(example.wait(), PATIENCE)


@pytest.mark.usefixtures("jack")
async def test_partner_answers_a_phrase_and_is_not_heard_itself():
    async with (
        serving("--idle-after", 2) as s,
        playing_example("partner.py", s.url),
        midi_receiver("partner") as synth,
        connect(f"{s.url}/events?notes=1") as events,
        connect(f"{s.url}/midi/piano") as piano,
    ):
        await play_phrase(piano.send)
        answer = await taken(synth, 16)
        heard = await until(events, state="idle")
    assert [pitch for _, pitch, velocity in answer if velocity] == [72, 74, 76, 77, 79, 76, 74, 72]
    assert {event["stream"] for event in heard} == {"piano"}


@pytest.mark.usefixtures("jack")
async def test_partner_comes_in_on_the_bar_and_the_looper_stays_in_time():
    beat, call = 0.25, song(TWINKLE[:1], beat=0.25)
    onsets, pitches = [note[0] for note in call.notes], [note[2] for note in call.notes]

    async def struck(synth, count):
        def is_struck(message):
            return message[0] == 0x90 and message[2]

        came = await arrivals(synth, lambda got: len(list(filter(is_struck, got))) == count)
        return [(at - s.hub.streams["piano"].origin, m[1]) for at, m in came if is_struck(m)]

    async with (
        service(model="timer", parameters={"seconds": 0.3, "since": "onset"}) as s,
        playing_example("partner.py", s.url),
        playing_example("looper.py", s.url),
        midi_receiver("partner") as partner,
        midi_receiver("looper") as looper,
    ):
        await eventually(lambda: len(s.subscribers) == 2)
        messages = with_clock(call.messages(), beat, onsets[0], 8)
        playing = asyncio.create_task(playback.play(s.hub, "piano", messages, 0))
        answer, loop = await asyncio.gather(struck(partner, 7), struck(looper, 10))
        playing.cancel()
    assert [pitch - 12 for _, pitch in answer] == pitches
    assert [pitch for _, pitch in loop] == (2 * pitches)[:10]
    due = [onset + turn * 8 * beat for turn in (1, 2) for onset in onsets]
    for played in (answer, loop):
        assert median(abs(at - time) for (at, _), time in zip(played, due, strict=False)) < 0.05


async def test_wled_gets_colours_in_turn(mosquitto):
    async with (
        serving("--config", ROOT / "examples/wled.toml", "--mqtt", mosquitto.url) as s,
        subscribed(mosquitto, "wled/#") as wled,
        connect(f"{s.url}/control/piano") as control,
    ):
        await control.send("test")
        await control.send("test section")
        heard = await until(wled, topic="wled/all/api")
    assert [(e["topic"], e["status"]) for e in heard] == [
        ("wled/all/col", "#FF8000"),
        ("wled/all/col", "#0060FF"),
        ("wled/all/api", "FX=2"),
    ]


@pytest.mark.usefixtures("jack")
async def test_desk_gets_columns_notes_and_a_controller(tmp_path):
    port, show = free_port(), tmp_path / "desk.toml"
    show.write_text((ROOT / "examples/desk.toml").read_text().replace("7000", str(port)))
    async with (
        serving("--config", show) as s,
        started(program("oscdump"), "-L", port) as resolume,
        midi_receiver("cues") as desk,
        connect(f"{s.url}/midi/piano") as piano,
    ):
        said = await fires_until_heard(s.url, resolume.stdout, "/connect i 1", "test-section")
        column = said[said.index("/composition/columns/") :].removesuffix("1")
        assert (await prints(resolume.stdout, "/connect i 0")).endswith(f"{column}0")
        assert await taken(desk, 2) == [[0x90, 36, 100], [0x80, 36, 0]]
        await piano.send(NOTE)
        while (message := (await taken(desk, 1))[0])[0] != 0xBF:
            pass
        assert message[1] == 20
