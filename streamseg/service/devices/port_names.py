"""MIDI port names, as ALSA, CoreMIDI, Windows and JACK spell them."""

import re
from collections.abc import Iterable

from ...config.names import slug

OWN_CLIENT, OWN_SENDER = "streamseg", "streamseg-out"

_NOT_A_KEYBOARD = re.compile(
    r"\b(through|thru|loop ?back|loop ?midi|loopbe\d*|iac|virmidi|virtual raw midi|daw\d*|incontrol"
    r"|mcu|hui|mackie|network session|pipewire-system|midiin\d+)\b",
    re.IGNORECASE,
)
_CHANGING_NUMBERS = re.compile(
    r"""(^|(?<=\())\d+-[ ]  # Windows: 2- Keystation
    | [ ]\d+:\d+$           # ALSA: P-45 MIDI 1 20:0
    | [ ]\[\d+\]            # a2jmidid: Nord [20]
    | (?<=\(hw:)\d+(?=,)    # a sound card: USB Audio (hw:1,0)
    """,
    re.VERBOSE,
)


def stable(name: str) -> str:
    """The name without the numbers that change on replugging."""
    name = _CHANGING_NUMBERS.sub("", name)
    client, _, port = name.partition(":")
    return port if port.startswith(client) else name


def stream_name(name: str) -> str:
    return slug(stable(name))


def is_own(name: str) -> bool:
    return re.match(rf"({OWN_CLIENT}|{OWN_SENDER})(-\d+)?(:|$| \d+:\d+$)", name) is not None


def is_keyboard(name: str) -> bool:
    return not is_own(name) and not _NOT_A_KEYBOARD.search(name.replace("_", " "))


def matching(wanted: str, names: Iterable[str]) -> list[str]:
    """The ports that have that very name or, if none has, its words in a row."""
    words, names = slug(wanted), list(names)
    if re.fullmatch(r"hw:[\d,]+", wanted):  # a sound card, by its number alone
        return [name for name in names if re.search(rf"\({wanted}[,)]", name)]
    return (
        [name for name in names if name == wanted]
        or [name for name in names if stream_name(name) in (words, stream_name(wanted))]
        or [name for name in names if _has_words(stable(name), stable(wanted))]
    )


def _has_words(name: str, words: str) -> bool:
    return f"-{slug(words)}-" in f"-{slug(name, longest=None)}-"
