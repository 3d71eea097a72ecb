"""A file's name as text: for events and reports, and for comparing with one that was typed."""

import os
from pathlib import Path
from unicodedata import normalize


def stem(path: str | Path) -> str:
    """The name without its suffix. A byte that is not UTF-8 becomes the replacement character."""
    return os.fsencode(Path(path).stem).decode(errors="replace")


def key(name: str) -> str:
    """Give one key to names that differ only in case, or in how their accents are stored."""
    return normalize("NFKC", name).casefold().strip()
