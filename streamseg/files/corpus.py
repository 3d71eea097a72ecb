"""JSON Lines, a piece to a line, gzipped if the name ends in .gz."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ..errors import FileError
from ..events import LONGEST_PIECE_SECONDS
from .disk import is_gzipped, open_text
from .piece import Piece

SUFFIXES = (".jsonl", ".jsonl.gz")
LONGEST_LINE = 8 * 2**20
MOST_GROWTH, SMALL_BYTES = 20, 8 * 2**20
"""Music unpacks to 4 to 8 times its size. Far more is refused, unless it is still small."""


def read(path: Path) -> Iterator[Piece]:
    number = 0
    try:
        if is_gzipped(path):
            _check_growth(path)
        with open_text(path) as file:
            while line := file.readline(LONGEST_LINE + 1):
                number += 1
                if len(line) > LONGEST_LINE:
                    raise FileError(
                        f"{path}, line {number}: it is over {LONGEST_LINE >> 20} MB; split it"
                    )
                if line.strip():
                    yield _checked(msgspec.json.decode(line, type=Piece))
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise FileError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise FileError(f"{path}, line {number}: not a piece ({error})") from error


def _check_growth(path: Path) -> None:
    most = max(MOST_GROWTH * path.stat().st_size, SMALL_BYTES)
    with gzip.open(path) as file:
        file.seek(most)
        if file.read(1):
            raise FileError(
                f"{path}: it unpacks to over {MOST_GROWTH} times its size;"
                " if it really is music, unpack it and give the .jsonl"
            )


def _checked(piece: Piece) -> Piece:
    values = [value for note in piece.notes for value in note[2:]] + [v for _, v in piece.pedal]
    if not all(0 <= value <= 127 for value in values):
        raise ValueError("pitches, velocities and pedal values run from 0 to 127")
    times = [time for note in piece.notes for time in note[:2]] + [t for t, _ in piece.pedal]
    if max(map(abs, times), default=0) > LONGEST_PIECE_SECONDS:
        raise ValueError("it lasts for years; times are in seconds")
    piece.notes.sort()
    if piece.sections:
        piece.sections.sort()
    piece.optional.sort()
    piece.phrases.sort()
    return piece
