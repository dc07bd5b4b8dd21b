"""The CSV of the works that contain a phrase or a passage, one row a work."""

from typing import Any

import pyarrow as pa

from screening.report import wording
from screening.report.hits_csv import MAX_PASSAGES
from screening.search.found import Found, FoundWork
from screening.works import column

_TEXT, _WHOLE = pa.string(), pa.int64()

# The song comes first so that a reader that keeps the byte order mark spoils no name that programs need.
FOUND = pa.schema(
    [
        column("song", _WHOLE, "Equal for copies of one song, from 1. Empty beyond --limit.", nullable=True),
        column("work_id", _TEXT, "The work that contains the phrase."),
        column("title", _TEXT, "Its title, or empty."),
        column("registered", pa.date32(), "The day it was registered.", nullable=True),
        column("public_domain", pa.bool_(), "Whether it is in the public domain."),
        column("counted", pa.bool_(), "False only in prior art, for a version of one of the pair's own works."),
        column("places", _WHOLE, "How often it has the phrase. Empty beyond --limit, as the rest are.", nullable=True),
        column("bars", _TEXT, f"The bars of its first {MAX_PASSAGES} places, as played: 7 to 8, 1; 21.", nullable=True),
        column("times", _TEXT, "The minutes and seconds at which each starts.", nullable=True),
        column("notes", _TEXT, "Each one's first and last note in its line, counted from 1.", nullable=True),
        column("lines", _TEXT, "Each one's line, from 1 for the likeliest melody.", nullable=True),
        column("differences", _WHOLE, "The fewest differences of any place. Empty in prior art.", nullable=True),
    ]
)


def found_table(found: Found) -> pa.Table:
    """Every work, with the schema `FOUND`."""
    rows = [_row(work, number) for number, song in enumerate(found.songs, 1) for work in song]
    rest = {"work_id": found.rest["id"], "counted": pa.repeat(True, len(found.rest))}
    rest |= {name: found.rest[name] for name in ("title", "registered", "public_domain")}
    beyond = pa.table([rest.get(one.name, pa.nulls(len(found.rest), one.type)) for one in FOUND], schema=FOUND)
    versions = [_row(work, None) for work in found.versions]
    return pa.concat_tables([pa.Table.from_pylist(rows, FOUND), beyond, pa.Table.from_pylist(versions, FOUND)])


def _row(work: FoundWork, song: int | None) -> dict[str, Any]:
    shown = work.places[:MAX_PASSAGES]
    return vars(work) | {
        "song": song,
        "work_id": work.id,
        "counted": song is not None,
        "places": len(work.places),
        "bars": "; ".join(wording.bars(place.span) for place in shown if place.span.bars),
        "times": "; ".join(wording.clock(place.span.seconds[0]) for place in shown),
        "notes": "; ".join(wording.between(place.span.notes[0] + 1, place.span.notes[1]) for place in shown),
        "lines": "; ".join(str(place.line + 1) for place in shown),
        "differences": min((one.differences for one in work.places if one.differences is not None), default=None),
    }
