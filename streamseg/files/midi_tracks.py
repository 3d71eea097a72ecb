"""The tracks of a Standard MIDI File, and the events in each, read as they are needed."""

import struct
from collections.abc import Iterator

from ..music.wire import NOTE_OFF, PROGRAM, SYSEX, SYSEX_END, data_length

META, END_OF_TRACK = 0xFF, 0x2F
TRACK = b"MTrk"
TRACK_END = bytes((0, META, END_OF_TRACK, 0))
MOST_CHUNKS = 2**16

TrackEvent = tuple[int, bytes]
"""(tick, event). A meta or SysEx event is as in the file, less its length."""


def split(data: bytes, at: int, count: int) -> list[bytes]:
    """The tracks among the chunks that begin at `at`. Some programs `count` other chunks too."""
    tracks: list[bytes] = []
    chunks = 0
    while 0 <= at <= len(data) - 8:
        name, length = struct.unpack_from(">4sI", data, at)
        start, end = at + 8, at + 8 + length
        if name == TRACK:
            track, at = _track(data, start, end)
            if track is None:
                raise ValueError(f"track {len(tracks) + 1} is cut short")
            tracks.append(track)
        elif name.isalnum() and end <= len(data):
            at = end
        else:  # padding
            at = data.find(TRACK, at)
            continue
        if (chunks := chunks + 1) > MOST_CHUNKS:
            raise ValueError("it has more tracks than a MIDI file can hold")
    if chunks < count:
        raise ValueError(f"it has {len(tracks)} of its {count} tracks")
    return tracks


def _track(data: bytes, start: int, stated_end: int) -> tuple[bytes | None, int]:
    """A track, and where the next chunk begins. Its end mark is trusted over its stated length."""
    mark, missing = TRACK_END[1:], stated_end - len(data)
    if missing <= 0 and data.endswith(mark, start, stated_end):
        return data[start:stated_end], stated_end
    following = data.find(TRACK, start)
    if following < 0:
        following = len(data)
    if (place := data.rfind(mark, start, following)) >= 0:
        return data[start : place + len(mark)], place + len(mark)
    if missing <= 0 or following < len(data):  # it has no end mark
        end = min(stated_end, following)
        return data[start:end], end
    if missing <= len(TRACK_END):
        return data[start:] + TRACK_END[-missing:], len(data)
    return None, len(data)


def events(track: bytes) -> Iterator[TrackEvent]:
    """Raises IndexError if the track stops in the middle of an event."""
    at = tick = running = 0
    while at < len(track):
        delta, at = (track[at], at + 1) if track[at] < 0x80 else _number(track, at)
        tick += delta
        status = track[at]
        if NOTE_OFF <= status < PROGRAM and (event := track[at : at + 3])[1:].isascii():
            running, at = status, at + 3  # nearly every event
            yield tick, event
            continue
        if status in (META, SYSEX, SYSEX_END):
            head = track[at : at + 2] if status == META else track[at : at + 1]
            length, at = _number(track, at + len(head))
            yield tick, head + track[at : at + length]
            if status == META and head[1] == END_OF_TRACK:
                return
            at += length
            continue
        if status < 0x80:
            if not (status := running):
                raise ValueError("a track begins with no status byte")
        else:
            at += 1
            running = status if status < SYSEX else running
        length = data_length(status)
        body, at = track[at : at + length], at + length
        if not body.isascii():  # some programs write a velocity of 128 or more
            body = bytes(min(byte, 127) for byte in body)
        yield tick, bytes((status,)) + body
    if at > len(track):
        raise IndexError


def _number(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for end in range(at, at + 4):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    raise ValueError("a length runs past four bytes")
