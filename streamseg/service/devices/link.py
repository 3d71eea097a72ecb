"""An Ableton Link session, through aalink. Link's own threads do all of its networking."""

from typing import Any

from ...errors import needs_extra

NAME, ALONE = "Ableton Link", "no other program has joined"
TEMPO = 120


def session() -> Any:
    """It reaches the network only once it is `enabled`."""
    with needs_extra("link", "--link"):
        from aalink import Link
    return Link(TEMPO)
