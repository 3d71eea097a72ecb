"""What the fuzzer has found, and a little more of the same."""

import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamseg import FileError, Segmenter
from streamseg.files import corpus, midi
from streamseg.service.inputs.osc import OscIn

from . import parsers

FOUND = {
    "a bundle whose element has a negative size": b"#bundle\0"
    + bytes(8)
    + b"\xff\xff\xff\xfc/a\0\0",
}


@pytest.mark.parametrize("data", FOUND.values(), ids=FOUND)
def test_osc_that_once_hung_is_ignored(data, caplog):
    OscIn(parsers.hub(), None).datagram_received(data, None)
    assert "not OSC" in caplog.text


@pytest.mark.parametrize("name", parsers.PARSERS)
def test_each_seed_is_sound_and_damage_to_it_raises_only_our_own_errors(name, tmp_path):
    seed = parsers.PARSERS[name].seed
    (tmp_path / "input").write_bytes(seed)
    parsers.PARSERS[name].read(tmp_path / "input")

    @settings(max_examples=30)
    @given(st.integers(0, len(seed)), st.integers(0, 4), st.binary(max_size=4))
    def damaged(place, lost, junk):
        parsers.feed(name, seed[:place] + junk + seed[place + lost :], tmp_path)

    damaged()


def test_times_too_large_to_count_in_are_refused(tmp_path):
    with pytest.raises(ValueError, match="seconds"):
        Segmenter().feed(b"\x90\x3c\x40", 1e300)
    (tmp_path / "a.jsonl").write_text('{"id": "a", "notes": [[1e300, 1, 60, 64]]}')
    with pytest.raises(FileError, match="years"):
        list(corpus.read(tmp_path / "a.jsonl"))
    track = b"\xff\xff\xff\x7f\x90\x3c\x40" * 999
    header = struct.pack(">4sIHHH4sI", b"MThd", 6, 0, 1, 1, b"MTrk", len(track))
    (tmp_path / "a.mid").write_bytes(header + track)
    with pytest.raises(FileError, match=r"a\.mid: .*years"):
        midi.read(tmp_path / "a.mid")
