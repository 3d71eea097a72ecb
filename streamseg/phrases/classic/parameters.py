"""The settings of the named models."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from .idyom.ppm import Escape

Order = Annotated[int, Meta(ge=0, le=20)]


class Parameters(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    k: Annotated[float, Meta(ge=-10, le=10)] | None = None
    half_life_notes: Annotated[float, Meta(ge=1)] = 64
    deviation: Literal["weighted", "sample"] = "weighted"

    window_notes: Annotated[int, Meta(ge=2, le=4096)] = 64
    tolerance: Annotated[float, Meta(ge=0, le=1)] = 0.1

    viewpoints: Annotated[tuple[str, ...], Meta(min_length=1)] = ("interval", "ioi", "rest")
    memory: Literal["both", "long", "short"] = "both"
    entropy: bool = False
    long_order_bound: Order = 3
    long_escape: Escape = "c"
    long_exclusion: bool = True
    long_update_exclusion: bool = False
    long_shortest_deterministic: bool = False
    short_order_bound: Order = 4
    short_escape: Escape = "ax"
    short_exclusion: bool = True
    short_update_exclusion: bool = True
    short_shortest_deterministic: bool = False

    phrase_notes: Annotated[int, Meta(ge=2, le=32)] = 10
    preset: Literal["fitted", "phrase", "subphrase"] = "fitted"
    threshold: Annotated[float, Meta(gt=0, lt=1)] | None = None

    subset: tuple[str, ...] = ()
    percentile: Annotated[float, Meta(ge=0, le=100)] = 50
    kernel_seconds: Annotated[float, Meta(ge=2, le=32)] = 16

    seconds: Annotated[float, Meta(ge=0.05, le=3600)] = 0.6
    since: Literal["release", "onset"] = "release"


PICKER = ("k", "half_life_notes", "deviation")
IDYOM = (
    "viewpoints",
    "memory",
    "entropy",
    *(name for name in Parameters.__struct_fields__ if name.startswith(("long_", "short_"))),
)
