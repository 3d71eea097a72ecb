"""Several models on one unmarked file: what each finds, and how far each pair agrees.

Agreement is the F1 of one model's settled starts against another's, which is the same both ways.
"""

import math
from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple

from ..scoring.measures import tally
from .formats import Files, cell, csv_rows, printable
from .segmented import SegmentedFile

COLUMNS = ("count", "median_seconds", "triggers", "retracted")


class Row(NamedTuple):
    model: str
    spans: int
    median_seconds: float | None
    """From one start to the next."""
    triggers: int
    retracted: int
    agreements: list[float | None]
    """With each model. It is None where neither found a boundary."""


def starts(music: SegmentedFile) -> list[float]:
    """The first start is no boundary."""
    return [span["start"] for span in music.spans[1:]]


def rows(heard: Sequence[SegmentedFile]) -> list[Row]:
    found = []
    for music in heard:
        spans = music.spans
        lengths = [later - span["start"] for span, later in zip(spans, starts(music), strict=False)]
        found.append(
            Row(
                music.options.model,
                len(spans),
                round(median(lengths), 2) if lengths else None,
                len(music.fired(music.level)),
                len(music.retracted),
                [_agreement(music, other) for other in heard],
            )
        )
    return found


def table(heard: Sequence[SegmentedFile]) -> Files:
    first, found = heard[0], rows(heard)
    lines = [["model", f"{first.level}s", "median s", "triggers", "retracted"]]
    lines[0] += [f"F1 with {row.model}" for row in found]
    for row in found:
        counts = [str(row.spans), _shown(row.median_seconds), str(row.triggers), str(row.retracted)]
        lines.append([row.model, *counts, *map(_shown, row.agreements)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    text = [f"{printable(first.path.name)}: {len(found)} models"]
    for model, *cells in lines:
        figures = map(str.rjust, cells, widths[1:], strict=True)
        text.append("  ".join(["", model.ljust(widths[0]), *figures]))
    return {".models.txt": "\n".join([*text, "", ""]).encode()}


def table_csv(heard: Sequence[SegmentedFile]) -> Files:
    name, found = cell(heard[0].name), rows(heard)
    header = ["file", "level", "model", *COLUMNS, *(f"f1_{row.model}" for row in found)]
    lines = ([name, heard[0].level, *row[:-1], *row.agreements] for row in found)
    return {".models.csv": csv_rows([header, *lines])}


def _agreement(one: SegmentedFile, other: SegmentedFile) -> float | None:
    if not starts(one) and not starts(other):
        return None
    rule = "section" if one.level == "section" else "chords"
    return round(tally(rule, starts(one), [(time, -math.inf) for time in starts(other)]).f1, 3)


def _shown(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


FORMATS: dict[str, Callable[[Sequence[SegmentedFile]], Files]] = {"table": table, "csv": table_csv}
