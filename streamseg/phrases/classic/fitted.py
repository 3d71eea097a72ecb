"""What the models learn from a corpus. The shipped set is a profile, like any user's."""

import gzip
from functools import cache
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ...network.layers import DATA

SHIPPED = DATA / "tunes.json.gz"

Count = Annotated[int, Meta(gt=0, le=2**53)]
Table = dict[Annotated[int, Meta(ge=0)], dict[Annotated[int, Meta(ge=0)], Count]]
"""`idyom.counts.Counts`."""
Probability = Annotated[float, Meta(gt=0, lt=1)]


class HybridFit(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    coefficients: dict[str, float]
    """The intercept, and each predictor that was kept."""
    thresholds: dict[str, Probability]
    """For these coefficients, and for each of the paper's sets."""


class Grammar(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    rhythm: Table
    intervals: Table
    remembered: dict[int, Count]
    """Whole phrases, by their hash."""
    phrase_lengths: dict[int, Count]
    song_lengths: dict[int, Count]
    """In phrases."""


class Fitted(Struct, frozen=True, eq=False, kw_only=True, omit_defaults=True):
    """Whatever is missing is taken from the shipped set."""

    counts: dict[str, Table] = {}
    """Long-term counts for each viewpoint."""
    hybrid: HybridFit | None = None
    grammar: Grammar | None = None


@cache
def shipped() -> Fitted:
    return msgspec.json.decode(gzip.decompress(SHIPPED.read_bytes()), type=Fitted)
