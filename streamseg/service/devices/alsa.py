"""Whether one of our ALSA ports is still connected. RtMidi does not notice when it is not."""

import re
from pathlib import Path

CLIENTS = Path("/proc/asound/seq/clients")


def is_connected(own_port: str) -> bool:
    """Where the kernel's list is hidden, as in a container, the port is taken to be connected."""
    try:
        listing = CLIENTS.read_text("utf-8", "replace")
    except OSError:
        return True
    line = re.search(rf'^ +Port +\d+ : "{re.escape(own_port)}".*\n( +Connect)?', listing, re.M)
    return not line or bool(line[1])
