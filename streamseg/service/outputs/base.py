"""The life cycle that every output shares. A new output is a subclass and a line in `OUTPUTS`.

The service makes the outputs with `for_show`, and calls `open` before it says that it is ready. It
then calls `publish` for each event and `scan` a few times a second. It calls `close` once the last
events have been published.
"""

from collections.abc import Sequence, Set
from typing import Self

from ...config.settings import Settings
from ...events import Event
from ..devices.midi_systems import Systems
from ..streams.hub import Hub


class Output:
    requests: Set[str] = frozenset()
    """It wants these of the optional event types, which are listed in `ON_REQUEST`."""

    @classmethod
    def for_show(cls, settings: Settings, hub: Hub, systems: Systems) -> Sequence[Self]:
        """Make as many as the settings ask for. A mistake in them raises `SettingError`."""
        raise NotImplementedError

    async def open(self) -> None:
        """Connect. A receiver that is away is no error: mark its `Part` as failed, and retry."""

    def publish(self, event: Event, json: bytes) -> None:
        """Send an event, without waiting for anything."""
        raise NotImplementedError

    def scan(self) -> None:
        """Look for devices that have come or gone."""

    async def close(self) -> None:
        """Send whatever must not be lost, and let go of the connection."""
