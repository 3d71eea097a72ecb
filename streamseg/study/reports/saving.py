"""Saving reports, without losing what someone may have corrected by hand."""

import re
from collections.abc import Iterator
from pathlib import Path

from ...errors import FileError
from ...files import disk
from .formats import Files

_SPAN_FILE = re.compile(r"(.*)\.\d{3,}-[A-Z]\d*\.mid", re.S)
"""What `--format phrases` writes."""


class Folder:
    def __init__(self, path: Path, *, force: bool, is_for_spans: bool) -> None:
        """If it `is_for_spans`, a piece's new files take the place of all its earlier ones."""
        self._path, self._force = path, force
        self._earlier: dict[str, list[Path]] = {}
        if is_for_spans:
            for file in sorted(path.glob("*.mid")):
                if named := _SPAN_FILE.fullmatch(file.name):
                    self._earlier.setdefault(named[1], []).append(file)

    def save(self, stem: str, files: Files) -> Iterator[Path]:
        """Write one piece's files, or none of them if any is in the way. Give each one's path."""
        new = {self._path / (stem + suffix): data for suffix, data in files.items()}
        stale = [path for path in self._earlier.pop(stem, []) if path not in new]
        try:
            changed = [path for path in new if path.is_file() and path.read_bytes() != new[path]]
            if (changed or stale) and not self._force:
                raise FileError(
                    f"{(changed + stale)[0]} is not what this run gives, so it is kept;"
                    " choose another --out, or add --force to replace it"
                )
            for path, data in new.items():
                self._path.mkdir(parents=True, exist_ok=True)
                disk.replace(path, data)
                yield path
            for path in stale:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise FileError(
                f"cannot write {error.filename}: {error.strerror}; choose another --out"
            ) from error
