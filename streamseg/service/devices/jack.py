"""Whether JACK is alive, and who is on it. RtMidi and PortAudio do not notice when it is not."""

import ctypes
import math
import re
from functools import cache
from time import perf_counter

FROZEN_SECONDS = 5.0

_NO_START_SERVER = 1
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


@cache
def _library(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    library.jack_client_open.restype = library.jack_get_ports.restype = ctypes.c_void_p
    library.jack_port_by_name.restype = ctypes.c_void_p
    return library


class Lookout:
    """A client that is never activated, so it costs the audio graph nothing."""

    def __init__(self, library: str) -> None:
        """`library` is one that uses libjack: a second copy would map JACK's memory again."""
        self._jack = _library(library)
        client = self._jack.jack_client_open(b"streamseg-lookout", _NO_START_SERVER, None)
        self._client = ctypes.c_void_p(client)
        self.alive = bool(client)
        self._on_shutdown = _Callback(lambda _: setattr(self, "alive", False))
        self._frame: int | None = None
        self._moved_at = math.inf
        if client:
            self._jack.jack_on_shutdown(self._client, self._on_shutdown, None)

    def is_frozen(self) -> bool:
        """Whether the server's count of frames, once seen to move, has stood still for long."""
        frame = self._jack.jack_last_frame_time(self._client) if self.alive else None
        if self._frame is not None and frame != self._frame:
            self._moved_at = perf_counter()
        self._frame = frame
        return perf_counter() > self._moved_at + FROZEN_SECONDS

    def sees(self, client: str) -> bool:
        return self._first_port(f"^{_escaped(client)}:") is not None

    def is_connected(self, own_port: str) -> bool:
        name = self._first_port(f":{_escaped(own_port)}$")
        port = name and self._jack.jack_port_by_name(self._client, name)
        return bool(port and self._jack.jack_port_connected(ctypes.c_void_p(port)))

    def close(self) -> None:
        if self._client:
            self._jack.jack_client_close(self._client)
        self._client, self.alive = ctypes.c_void_p(), False

    def _first_port(self, pattern: str) -> bytes | None:
        if not self.alive:
            return None
        ports = self._jack.jack_get_ports(self._client, pattern.encode(), None, ctypes.c_ulong(0))
        name = ctypes.c_char_p.from_address(ports).value if ports else None
        self._jack.jack_free(ctypes.c_void_p(ports))
        return name


def _escaped(name: str) -> str:
    """Escape a name for JACK's regular expressions, which are POSIX's."""
    return re.sub(r"[][\\.*+?(){}|^$]", r"\\\g<0>", name)
