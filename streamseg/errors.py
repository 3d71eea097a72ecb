"""Everything streamseg raises on purpose. Each message is one line: the cause and the way out."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Literal, Self, get_args, get_origin, get_type_hints

_PLAIN_WORDS = {
    "str": "text", "int": "a whole number", "float": "a number", "bool": "true or false",
    "array": "a list", "object": "a table", "null": "nothing",
}  # fmt: skip


def _plain_types(match: re.Match[str]) -> str:
    names = match[1].removesuffix(" | null").split(" | ")
    if not all(name in _PLAIN_WORDS for name in names):
        return match[0]
    return " or ".join(_PLAIN_WORDS[name] for name in names)


class StreamsegError(Exception):
    """A mistake that the user can put right."""


class FileError(StreamsegError):
    """A file cannot be read or written."""


class SettingError(StreamsegError, ValueError):
    """An option, a control or a line of configuration is wrong."""

    @classmethod
    def from_validation(cls, error: Exception, struct: type) -> Self:
        """Put msgspec's complaint about one of a struct's fields into a musician's words."""
        problem, _, place = str(error).partition(" - at `$.")
        name = place.rstrip("`")
        hint = get_type_hints(struct).get(name)
        for choices in (hint, *get_args(hint)):
            if get_origin(choices) is Literal:
                return cls(f"{name} must be one of {', '.join(get_args(choices))}")
        problem = re.sub(r"`(\w+(?: \| \w+)*)`", _plain_types, problem)
        return cls(f"{name}: {problem[0].lower()}{problem[1:]}" if name else problem)


class PortError(StreamsegError):
    """A MIDI or network port cannot be opened."""


def suggestion(word: str, known: Collection[str]) -> str:
    nearest = get_close_matches(word, known, 1, 0.5)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the imports of an optional library, to say how to install it if it is missing."""
    try:
        yield
    except ImportError as error:
        raise StreamsegError(
            f'{purpose} needs {error.name}; in the streamseg folder, run: pip install ".[{extra}]"'
        ) from error
