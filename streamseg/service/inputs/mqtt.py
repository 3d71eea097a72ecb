"""`PREFIX-in/NAME/midi` takes raw MIDI; `PREFIX-in/NAME/control`, commands and controls."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple, Self

from ...errors import SettingError
from ..streams import orders
from ..streams.hub import Hub
from ..streams.stream import CROWD_MESSAGES


class Received(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    is_late: bool
    """Whether it may have been on its way for too long to be a cue."""


class Share(NamedTuple):
    """This is one worker's share of the streams. Every worker works it out alike."""

    worker: int = 1
    workers: int = 1

    @classmethod
    def read(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*(\d{1,4})\s*(?:/|of)\s*(\d{1,4})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise SettingError(f"the worker {text!r} must look like 1/2: the first of two")
        return cls(int(match[1]), int(match[2]))

    def has(self, stream: str) -> bool:
        return zlib.crc32(stream.encode()) % self.workers == self.worker - 1


def topics(prefix: str) -> list[str]:
    return [f"{prefix}-in/+/{kind}" for kind in ("midi", "control")]


def hear(hub: Hub, share: Share, messages: Sequence[Received]) -> None:
    for message in messages:
        *_, name, kind = message.topic.split("/")
        if not share.has(name):
            continue
        try:
            # What was retained was played, or commanded, long ago. Controls still hold.
            if kind == "midi" and not message.retained:
                if message.is_late:
                    hub.lost["mqtt_late"] += 1
                hub.stream(name).offer(message.payload, crowded=len(messages) > CROWD_MESSAGES)
            elif kind == "control":
                order = orders.read(message.payload)
                if not (message.retained and isinstance(order, orders.Order)):
                    hub.order(name, order, is_late=message.is_late)
        except SettingError as error:
            hub.complaints.once(f"Ignored a message on {message.topic[:100]!r}: {error}.")
