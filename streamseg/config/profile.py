"""What `streamseg train` learns from someone's own music, as a JSON file (gzipped if named .gz).

The player's part corrects the listener's log-odds. It refers to features by name (the file calls
them `cues`), and to nothing inside the network, so it outlives retraining.
"""

import gzip
import zlib
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec
from msgspec import Meta, Struct

from ..errors import FileError
from ..files.disk import is_gzipped, open_text
from ..phrases.classic import dop
from ..phrases.classic.fitted import Fitted, Table
from ..phrases.classic.idyom.counts import shorter
from ..phrases.classic.idyom.viewpoints import Viewpoint
from ..sections.subsets import Medium

FORMAT_VERSION = 3
"""Version 2 had no `grain_bars`, and version 1 no `subsets`."""
MAX_BYTES = 64 * 2**20

Sign = Literal[
    "gap", "gap_vs_pace", "gap_vs_longest", "silence", "silence_vs_pace", "tune_gap", "tune_rest",
    "pedal_lifted", "leap", "louder",
]  # fmt: skip
"""Stored profiles depend on these names and their meanings."""
Weight = Annotated[float, Meta(ge=-100, le=100)]


class Correction(Struct, frozen=True, forbid_unknown_fields=True):
    """New log-odds = `scale` x the listener's + `shift` + the weighted features."""

    scale: Weight
    shift: Weight
    cues: dict[Sign, Weight]


class Player(Struct, frozen=True, forbid_unknown_fields=True):
    live: Correction
    hindsight: Correction
    grain: Annotated[float, Meta(ge=1, le=60)] | None = None
    grain_bars: Annotated[float, Meta(ge=1, le=60)] | None = None
    """A grain in seconds, or else this one in bars, is used unless the controls set one."""
    lean: Weight = 0.0
    """These log-odds are added when deciding, but not to the confidence."""


class _Versioned(Struct):
    format_version: int


class Profile(Fitted, frozen=True, eq=False, kw_only=True, forbid_unknown_fields=True):
    format_version: int
    player: Player | None = None
    subsets: dict[Medium, list[str]] = {}  # noqa: RUF012
    """The novelty curves that suit this music."""

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            with open_text(path) as file:
                text = file.read(MAX_BYTES + 1)
            if len(text) > MAX_BYTES:
                raise ValueError(f"it is over {MAX_BYTES >> 20} MB")
            if msgspec.json.decode(text, type=_Versioned).format_version > FORMAT_VERSION:
                raise FileError(
                    f"{path}: this profile is from a newer streamseg; upgrade to use it"
                )
            profile = msgspec.json.decode(text, type=cls)
            for name, table in profile.counts.items():
                _check(table, Viewpoint(name).size)
            for name, size in dop.ALPHABETS.items() if profile.grammar else ():
                _check(getattr(profile.grammar, name), size)
        except OSError as error:
            raise FileError(
                f"{path}: {error.strerror or error}; check the profile's path"
            ) from error
        except (ValueError, EOFError, RecursionError, zlib.error, msgspec.DecodeError) as error:
            raise FileError(
                f"{path}: not a profile ({error}); make one with `streamseg train`"
            ) from error
        return profile

    def encode(self, path: str | Path) -> bytes:
        """Give the bytes to store under that name."""
        json = msgspec.json.encode(self) + b"\n"
        return gzip.compress(json, mtime=0) if is_gzipped(path) else json


def _check(table: Table, alphabet_size: int) -> None:
    for key, row in table.items():
        parent = table.get(shorter(key, alphabet_size)[1], {})
        if not row or max(row) >= alphabet_size or not row.keys() <= parent.keys():
            raise ValueError("its counts do not add up")
