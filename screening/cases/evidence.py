"""The stored form of hits: compressed MessagePack of their fields, by name.

A field that is added to a hit, a work or a line needs a default, and is then stored with no change here. Any other
change needs a new `FORM`, and code that still reads the earlier ones.
"""

import zlib
from dataclasses import replace
from typing import Any, TypeVar

import msgspec
import numpy as np

from screening import __version__
from screening.errors import CatalogError
from screening.notes import Line
from screening.reading.recording import with_sound
from screening.recordings import MOST_CLIPS
from screening.search.hits import Hit, Screened, Screening, Span, listed_as
from screening.works import Work

FORM = 1
Value = TypeVar("Value")


class Evidence(msgspec.Struct, frozen=True):
    """A hit with all that its page shows, and the search that found it."""

    hit: Hit
    catalog_version: int | None
    catalog_works: int
    method: str
    model: str

    def screening(self) -> Screening:
        """The hit alone, as a report takes it."""
        found = (Screened(self.hit.query, (self.hit,)),)
        return Screening(found, (), self.method, self.catalog_version, self.catalog_works, self.model)

    def works(self) -> tuple[Work, Work]:
        """The query and the work, to be compared again: without the lines that were emptied, or added for the hit."""
        hit, own = self.hit, slice(-1 if self.hit.arrangement else None)
        query, work = (replace(one, lines=tuple(filter(len, one.lines[own]))) for one in (hit.query, hit.work))
        return query, work

    def bare(self) -> "Evidence":
        """Without what the case's history says, or the further lines that do not match. Of a recording, it has the
        sound of its strongest passages, which outlasts the file."""
        hit = replace(self.hit, decision="", comment="", history=(), revision=0)
        query = _trimmed(hit.query, hit.query_line, [passage.query for passage in hit.passages])
        work = _trimmed(hit.work, hit.work_line, [passage.work for passage in hit.passages])
        hit = replace(hit, query=query, work=work)
        return msgspec.structs.replace(self, hit=hit)


class Found(msgspec.Struct, frozen=True):
    """A hit that is to be filed."""

    evidence: Evidence
    night: str = ""
    sender: str = ""


def evidence_of(screening: Screening) -> list[Evidence]:
    """A screening's hits, each pair once."""
    search = screening.catalog_version, screening.catalog_works, screening.method, screening.model
    return [Evidence(hit, *search).bare() for hit, row in listed_as(screening.hits).items() if row is hit]


def encode(value: object) -> bytes:
    return bytes([FORM]) + zlib.compress(msgspec.msgpack.encode(value, enc_hook=_plain))


def decode(content: bytes, kind: type[Value]) -> Value:
    if content[0] > FORM:
        raise CatalogError(f"melscreen {__version__} cannot read a hit that a newer one stored: install that")
    try:
        return msgspec.msgpack.decode(zlib.decompress(content[1:]), type=kind, dec_hook=_array)
    except (zlib.error, msgspec.DecodeError) as error:
        raise CatalogError(f"a stored hit is damaged ({error}): restore it from a backup") from error


def _trimmed(work: Work, matching: int, spans: list[Span]) -> Work:
    def emptied(line: Line) -> Line:
        return Line(line.name, line.pitch[:0], line.onset[:0], line.duration[:0], further=True)

    lines = (emptied(line) if line.further and number != matching else line for number, line in enumerate(work.lines))
    recording = with_sound(work).recording
    recording = recording and recording.with_sound_of(span.seconds for span in spans[:MOST_CLIPS])
    return replace(work, lines=tuple(lines), recording=recording)


def _plain(value: Any) -> object:
    return (value.dtype.str, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value.item()


def _array(_: type, stored: Any) -> object:
    kind, shape, content = stored
    return np.frombuffer(content, kind).reshape(shape).copy()
