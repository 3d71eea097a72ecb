"""Telling systemd that the service is ready, and that its event loop still turns."""

import asyncio
import os
import socket
from contextlib import suppress


async def notify_systemd() -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    address = "\0" + address[1:] if address.startswith("@") else address
    every = min(int(os.environ.get("WATCHDOG_USEC") or 10**7) / 4e6, 2.5)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.setblocking(False)
        while True:
            with suppress(OSError):
                systemd.sendto(b"READY=1\nWATCHDOG=1", address)
            await asyncio.sleep(every)
