"""How much one stream may be sent over the network."""

from ...errors import SettingError

BYTES_PER_SECOND, BURST_BYTES = 2**16, 2**20
"""The rate is twenty times what a MIDI cable carries."""
MESSAGES_PER_SECOND, BURST_MESSAGES = 4000, 20_000
COMMAND_MESSAGES = 100
"""A command goes to every subscriber, so it counts as this many messages."""


class RateLimiter:
    def __init__(self, now: float) -> None:
        self._bytes, self._messages, self._at = float(BURST_BYTES), float(BURST_MESSAGES), now

    def spend(self, size: int, now: float, messages: int = 1) -> None:
        passed, self._at = now - self._at, now
        self._bytes = min(self._bytes + passed * BYTES_PER_SECOND, BURST_BYTES)
        self._messages = min(self._messages + passed * MESSAGES_PER_SECOND, BURST_MESSAGES)
        if size > self._bytes or messages > self._messages:
            raise SettingError(
                f"a stream takes {BYTES_PER_SECOND >> 10} KB, {MESSAGES_PER_SECOND} messages or"
                f" {MESSAGES_PER_SECOND // COMMAND_MESSAGES} commands a second; send less"
            )
        self._bytes -= size
        self._messages -= messages
