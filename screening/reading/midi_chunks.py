"""Finds a MIDI file's header and tracks, whatever wraps them and whatever their declared lengths."""

import struct
from dataclasses import dataclass

from screening.errors import InputError
from screening.reading.limits import MAX_TRACKS, check_limit

HEADER, TRACK, END_OF_TRACK = b"MThd", b"MTrk", b"\xff\x2f\x00"
HEADER_BYTES, PREFIX_BYTES = 14, 8


@dataclass(frozen=True)
class Chunks:
    """A MIDI file's outline."""

    sequential: bool
    """Its tracks are played one after another (type 2)."""
    division: int
    """Ticks per quarter note or, if negative, SMPTE frames a second and ticks a frame."""
    tracks: list[tuple[int, int, bool]]
    """Where each track's events start and stop, and whether its declared length can be trusted."""
    repairs: list[str]
    cut_short: bool


def find_chunks(data: bytes) -> Chunks:
    header = data.find(HEADER)
    if header < 0 or len(data) < header + HEADER_BYTES:
        raise InputError("it is not a MIDI file: it has no MIDI header")
    kind, declared, division = struct.unpack_from(">HHh", data, header + PREFIX_BYTES)
    tracks, others, cut_short = _walk(data, header + HEADER_BYTES)
    cut_short |= len(tracks) < declared and not (tracks and data.endswith(END_OF_TRACK))
    wrong = sum(not trusted for _, _, trusted in tracks)
    repairs = {
        f"ignored a wrapper of {header} bytes before the MIDI header": header,
        f"ignored data that is not a track ({others}x)": others,
        f"found the end of a track whose declared length was wrong ({wrong}x)": wrong,
        f"read {len(tracks)} tracks where the header declares {declared}": len(tracks) != declared,
    }
    return Chunks(kind == 2, division, tracks, [text for text, made in repairs.items() if made], cut_short)


def is_cut_short(data: bytes) -> bool:
    """Whether these bytes are only the beginning of a MIDI file, as a stalled copy leaves them."""
    try:
        return find_chunks(data).cut_short
    except InputError:
        return data.startswith(HEADER) and len(data) < HEADER_BYTES


def _walk(data: bytes, at: int) -> tuple[list[tuple[int, int, bool]], int, bool]:
    """The tracks, the number of other chunks, and whether the file ends within a track's music."""
    tracks: list[tuple[int, int, bool]] = []
    others, cut_short = 0, False
    while at + PREFIX_BYTES <= len(data):
        check_limit(len(tracks) + others, MAX_TRACKS, "tracks")
        start, stop = at + PREFIX_BYTES, _declared_stop(data, at)
        if data.startswith(TRACK, at):
            swallowed = data.find(END_OF_TRACK + TRACK, start, stop) >= 0
            trusted = not swallowed and (_is_boundary(data, stop) or data[stop - 3 : stop] == END_OF_TRACK)
            at = stop if trusted else _next_track(data, start)
            cut_short = at == len(data) < stop - len(END_OF_TRACK) - 1 and END_OF_TRACK not in data[start:]
            tracks.append((start, at, trusted))
        else:
            others += 1
            at = stop if _is_boundary(data, at) and _is_boundary(data, stop) else _next_track(data, at)
    return tracks, others, cut_short


def _declared_stop(data: bytes, at: int) -> int:
    return at + PREFIX_BYTES + int.from_bytes(data[at + 4 : at + PREFIX_BYTES])


def _is_boundary(data: bytes, at: int) -> bool:
    """Whether the file ends here, or a chunk starts."""
    name = data[at : at + 4]
    return at == len(data) or name == TRACK or (name.isalnum() and _declared_stop(data, at) <= len(data))


def _next_track(data: bytes, at: int) -> int:
    found = data.find(TRACK, at)
    return len(data) if found < 0 else found
