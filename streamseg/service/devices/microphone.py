"""Sound from one device, as a program of its own: PortAudio can hang or crash when a device goes.

`python -m streamseg.devices.microphone NAME` writes lines of JSON: a text for each problem, and
then the rate and the number of channels. Blocks follow, each a `STAMP` of `perf_counter` and
float32 samples. It exits when the device stops.
"""

import json
import os
import queue
import signal
import struct
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from ...errors import PortError, StreamsegError, needs_extra
from . import port_names
from .jack import Lookout

BLOCKS_PER_SECOND = 32
STAMP = struct.Struct("d")
LOOK_EVERY_SECONDS, STALLED_SECONDS, CLOSING_SECONDS = 0.5, 1.0, 0.5


def _sounddevice() -> Any:
    try:
        with needs_extra("audio", "Live audio"):
            import sounddevice
    except OSError as error:
        raise PortError("live audio needs PortAudio; on Debian, install libportaudio2") from error
    return sounddevice


def check() -> None:
    """Check that sounddevice is installed, without starting PortAudio in this process."""
    with needs_extra("audio", "Live audio"):
        if not find_spec("sounddevice"):
            raise ImportError(name="sounddevice")


def devices() -> list[dict[str, Any]]:
    return [device for device in _sounddevice().query_devices() if device["max_input_channels"]]


def find(wanted: str) -> dict[str, Any] | None:
    """`default` is the system's own choice."""
    found = devices()
    names = port_names.matching(wanted, (device["name"] for device in found))
    default = _sounddevice().default.device[0] if wanted.lower() == "default" else None
    return next((d for d in found if d["name"] in names or d["index"] == default), None)


def _line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"


def _capture(wanted: str, write: Callable[[bytes], None]) -> None:
    sounddevice = _sounddevice()
    while not (device := find(wanted)):
        write(_line("no such device is there"))
        sounddevice._terminate()  # the only way to make PortAudio look again
        time.sleep(LOOK_EVERY_SECONDS)
        sounddevice._initialize()
    rate, channels = round(device["default_samplerate"]), min(device["max_input_channels"], 2)
    on_jack = "JACK" in sounddevice.query_hostapis(device["hostapi"])["name"]
    lookout = Lookout(sounddevice._libname) if on_jack else None
    blocks = queue.Queue[tuple[float, bytes]](60 * BLOCKS_PER_SECOND)
    stream = sounddevice.RawInputStream(
        rate,
        rate // BLOCKS_PER_SECOND,
        device["index"],
        channels,
        "float32",
        callback=lambda data, *_: blocks.put_nowait((time.perf_counter(), bytes(data))),
    )
    stream.start()
    write(_line([rate, channels]))
    # JACK goes on with silence when a client leaves, which would sound like the end of a phrase.
    while not lookout or lookout.sees(device["name"]):
        stamp, data = blocks.get(timeout=STALLED_SECONDS)
        write(STAMP.pack(stamp) + data)


def _main(wanted: str) -> None:
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the sound libraries print there

    def write(data: bytes) -> None:
        pipe.write(data)
        pipe.flush()

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        _capture(wanted, write)
    except StreamsegError as error:
        write(_line(str(error)))
    finally:
        # Leaving without a word stalls JACK, but closing a device that has gone may never return.
        threading.Timer(CLOSING_SECONDS, os._exit, [1]).start()
        with suppress(Exception):
            _sounddevice()._terminate()
        os._exit(1)


if __name__ == "__main__":
    _main(sys.argv[1])
