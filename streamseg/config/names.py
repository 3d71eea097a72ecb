"""A stream's name goes into topics, addresses and file names, so it is kept plain."""

import re
import unicodedata

from ..errors import SettingError

LONGEST = 64
RULE = f"a stream's name is up to {LONGEST} letters, digits, '-', '_' and '.'"


def is_valid(name: str) -> bool:
    return re.fullmatch(rf"\w[\w.-]{{0,{LONGEST - 1}}}", name) is not None


def slug(text: str, longest: int | None = LONGEST - 4) -> str:
    """Make a stream's name. By default it is short enough for a number to be added."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).lower())
    return "-".join(words)[:longest].rstrip("-") or "unnamed"


def split(text: str) -> tuple[str | None, str]:
    """Read [STREAM=]SOURCE."""
    stream, equals, source = text.partition("=")
    if not equals:
        return None, text
    if not is_valid(stream.strip()):
        raise SettingError(f"in {text!r}, {RULE}")
    return stream.strip(), source.strip()
