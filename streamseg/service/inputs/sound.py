"""A sound card or JACK client, heard again whenever it comes back."""

import asyncio
import json
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from typing import IO

import numpy as np

from ...config import names
from ...errors import PortError, SettingError
from ..devices import microphone
from ..devices.microphone import BLOCKS_PER_SECOND, STAMP
from ..streams.hub import Hub
from ..streams.sound_stream import SoundStream

RETRY_SECONDS, PATIENCE_SECONDS = 0.5, 10.0


class SoundInput:
    def __init__(self, hub: Hub, text: str, *, wait: bool) -> None:
        """`text` is [STREAM=]DEVICE. Unless it may `wait`, a missing device is an error."""
        name, self._wanted = names.split(text)
        microphone.check()
        stream = hub.stream(name or names.slug(self._wanted), SoundStream)
        if not isinstance(stream, SoundStream) or stream.reserved:
            raise SettingError(f"two inputs would both be the stream {stream.name}; name one")
        stream.reserved = True
        self._stream, self._wait = stream, wait
        self._part = hub.part("input", f"Audio {self._wanted}")
        self._reader = ThreadPoolExecutor(1)
        self.ready = asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        """The pipe is read by a thread, since the loop that MQTT needs has no pipes on Windows."""
        while True:
            process = _start(self._wanted)
            try:
                with suppress(EOFError, TimeoutError):
                    assert process.stdout
                    await self._hear(process.stdout)
                self._fail("the device has stopped, or cannot be opened")
            finally:
                await asyncio.to_thread(_stop, process)
            await asyncio.sleep(RETRY_SECONDS)

    async def _read(self, read: Callable[[int], bytes], size: int) -> bytes:
        reading = asyncio.get_running_loop().run_in_executor(self._reader, read, size)
        data = await asyncio.wait_for(reading, PATIENCE_SECONDS)
        if len(data) < max(size, 1):
            raise EOFError
        return data

    async def _hear(self, pipe: IO[bytes]) -> None:
        while isinstance(said := json.loads(await self._read(pipe.readline, -1)), str):
            self._fail(said)
        rate, channels = said
        size = STAMP.size + 4 * channels * (rate // BLOCKS_PER_SECOND)
        self._part.works()
        self._stream.connect()
        if not self.ready.done():
            self.ready.set_result(None)
        try:
            while True:
                block = await self._read(pipe.read, size)
                samples = np.frombuffer(block, np.float32, offset=STAMP.size).reshape(-1, channels)
                await self._stream.hear(samples, rate, *STAMP.unpack_from(block))
        finally:
            self._stream.disconnect()

    def _fail(self, problem: str) -> None:
        if self._wait and not self.ready.done():
            self.ready.set_result(None)
        if self.ready.done():
            self._part.fails(problem)
        else:
            way_out = "choose from `streamseg ports`, or add --wait-for-ports"
            self.ready.set_exception(PortError(f"audio {self._wanted!r}: {problem}; {way_out}"))


def _start(device: str) -> Popen[bytes]:
    line = (sys.executable, "-m", microphone.__name__, device)
    return Popen(line, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, start_new_session=True)


def _stop(process: Popen[bytes]) -> None:
    with process:
        process.terminate()
        try:
            process.wait(2 * microphone.CLOSING_SECONDS)
        except TimeoutExpired:
            process.kill()
