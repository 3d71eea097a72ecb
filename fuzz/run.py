"""Fuzz one of the parsers with atheris. It is not part of CI.

    pip install atheris
    python fuzz/run.py PARSER -max_total_time=60

Put each input that it finds into `FOUND`, in tests/test_parsers.py.
"""

import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent))
with atheris.instrument_imports(include=["streamseg", "pythonosc"]):
    from tests import parsers

if __name__ == "__main__":
    name, *options = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        (seeds := Path(folder, "seeds")).mkdir()
        (seeds / "seed").write_bytes(parsers.PARSERS[name].seed)
        atheris.Setup(
            [name, str(seeds), *options], lambda data: parsers.feed(name, data, Path(folder))
        )
        atheris.Fuzz()
