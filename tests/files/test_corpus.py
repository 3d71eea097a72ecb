import gzip

import pytest

from streamseg import FileError
from streamseg.files import corpus

PIECE = b'{"id": "a", "notes": [[0, 1, 60, 64]]}\n'


def test_a_small_corpus_may_repeat_itself_and_have_blank_lines(tmp_path):
    (path := tmp_path / "a.jsonl.gz").write_bytes(gzip.compress((PIECE + b"\r\n") * 1000))
    assert len(list(corpus.read(path))) == 1000


@pytest.mark.parametrize("line", [PIECE, b"\n"], ids=["pieces", "blank lines"])
def test_a_corpus_that_unpacks_out_of_all_proportion_is_refused_at_once(tmp_path, line):
    (path := tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(line * (10**7 // len(line))))
    with pytest.raises(FileError, match="unpacks to over 20 times"):
        next(corpus.read(path))


def test_a_line_over_the_limit_is_named(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(PIECE + b" " * corpus.LONGEST_LINE + PIECE)
    with pytest.raises(FileError, match="line 2: it is over 8 MB"):
        list(corpus.read(path))
