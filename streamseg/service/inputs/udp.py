"""A UDP socket that several players share. When its buffer is full, anyone's packet is lost."""

import socket
import struct
import sys
from contextlib import suppress

BUFFER_BYTES = 4 * 2**20
"""The system may allow less."""
BATCH_PACKETS, LARGEST_PACKET_BYTES = 64, 2**16
_SO_MEMINFO, _MEMINFO = 55, struct.Struct("9I")
"""Linux's counts for a socket. The last is of the packets that it has dropped."""


def listening(host: str, port: int) -> socket.socket:
    family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    listener = socket.socket(family, kind)
    try:
        listener.bind(address)
    except OSError:
        listener.close()
        raise
    listener.setblocking(False)
    with suppress(OSError):
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
    return listener


def waiting(listener: socket.socket) -> list[bytes]:
    packets: list[bytes] = []
    with suppress(OSError):
        while len(packets) < BATCH_PACKETS:
            packets.append(listener.recv(LARGEST_PACKET_BYTES))
    return packets


def overflowed(listener: socket.socket) -> int:
    """How many packets have been lost so far, where the system says."""
    if sys.platform == "linux":
        with suppress(OSError, struct.error):
            counts = listener.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, _MEMINFO.size)
            return int(_MEMINFO.unpack(counts)[-1])
    return 0
