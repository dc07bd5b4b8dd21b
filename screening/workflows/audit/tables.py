"""The audit's CSV files."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa

from screening.workflows.audit.sets import Tally
from screening.workflows.audit.verdict import Verdict
from screening.works import Work, column

_TEXT, _WHOLE, _NUMBER = pa.string(), pa.int64(), pa.float64()
_SET = [column("kind", _TEXT, "generated or baseline."), column("set", _TEXT, "The folder or table.")]

PIECES = pa.schema(
    [
        *_SET,
        column("id", _TEXT, "The piece's id within its set."),
        column("verdict", _TEXT, "pass, flag, or degenerate: not a melody, and so in no rate."),
        column("notes", _WHOLE, "The notes in the line with the longest passage, or else in its likeliest melody."),
        column("closest_id", _TEXT, "The catalog's most significant work. Empty if none has anything in common."),
        column("closest_title", _TEXT, "That work's title, or empty."),
        column("evalue", _NUMBER, "How many unrelated works would score as high as that one.", nullable=True),
        column("relation", _TEXT, "What the metadata and the notes say of the pair."),
        column(
            "longest_notes",
            _WHOLE,
            "The piece's notes in its longest passage with a flagged or the closest work.",
            nullable=True,
        ),
        column("longest_work_id", _TEXT, "The work that has that passage."),
        column("longest_bars", _TEXT, "The passage's bars in the piece."),
        column("longest_work_bars", _TEXT, "Its bars in the work."),
        column(
            "share_copied",
            _NUMBER,
            "The share of the piece's notes in passages of flagged works, from 0 to 1.",
            nullable=True,
        ),
        column("file", _TEXT, "The file that the piece was read from."),
    ]
)
RATES = pa.schema(
    [
        *_SET,
        column("judged", _WHOLE, "The pieces that passed or were flagged."),
        column("flagged", _WHOLE, "Those that were flagged."),
        column("flag_rate", _NUMBER, "flagged / judged. Empty if none was judged.", nullable=True),
        column("low", _NUMBER, "The lower end of the rate's 95% Wilson interval."),
        column("high", _NUMBER, "The upper end."),
        column("degenerate", _WHOLE, "The pieces that are not melodies, such as one repeated note."),
        column("skipped", _WHOLE, "The inputs that could not be screened."),
        column(
            "over_threshold",
            pa.bool_(),
            "Whether the set fails max_flag_rate, with what was skipped counted as flagged.",
        ),
    ]
)
MOST_COPIED = pa.schema(
    [
        *_SET,
        column("work_id", _TEXT, "A work of the catalog."),
        column("work_title", _TEXT, "Its title, or empty."),
        column("pieces", _WHOLE, "The set's flagged pieces whose closest work it is."),
    ]
)
_ROWS_AT_ONCE = 1000


def piece_row(tally: Tally, id: str, piece: Work, verdict: Verdict) -> dict[str, Any]:
    return _set(tally) | {"id": id, "file": piece.source} | vars(verdict)


def pieces_tables(rows: Iterable[dict[str, Any]]) -> Iterator[pa.Table]:
    """The rows as a stream of small tables."""
    rows = iter(rows)
    yield PIECES.empty_table()
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        yield pa.Table.from_pylist(some, PIECES)


def rates_table(tallies: Sequence[Tally], max_flag_rate: float | None) -> pa.Table:
    rows = [
        _set(tally)
        | {name: getattr(tally, name) for name in ("judged", "flagged", "degenerate", "skipped")}
        | dict(zip(("low", "high"), tally.interval, strict=True))
        | {"flag_rate": tally.rate, "over_threshold": bool(tally.failure(max_flag_rate))}
        for tally in tallies
    ]
    return pa.Table.from_pylist(rows, RATES)


def most_copied_table(tallies: Sequence[Tally]) -> pa.Table:
    rows = [
        _set(tally) | {"work_id": id, "work_title": title, "pieces": pieces}
        for tally in tallies
        for (id, title), pieces in tally.most_copied
    ]
    return pa.Table.from_pylist(rows, MOST_COPIED)


def _set(tally: Tally) -> dict[str, Any]:
    return {"kind": "baseline" if tally.baseline else "generated", "set": tally.name}
