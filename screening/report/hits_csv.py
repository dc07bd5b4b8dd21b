"""The hits CSV, one row a pair, and the CSV of skipped inputs."""

import itertools
import math
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from screening.errors import InputError
from screening.reading.spreadsheet import Row, read_rows
from screening.recordings import INCONCLUSIVE
from screening.report import wording
from screening.report.csv_file import Target, unguard, write_csv
from screening.report.review_key import parse_review_key, review_key
from screening.search.decisions import CHOICES, Opinion, Pair, View
from screening.search.hits import Hit, PriorArt, PriorWork, Screening, Span
from screening.search.settings import FLAG_EVALUE
from screening.works import Skipped, Work, column

_TEXT, _WHOLE, _NUMBER = pa.string(), pa.int64(), pa.float64()

# The status comes first so that a reader that keeps the byte order mark spoils no name that programs need.
HITS = pa.schema(
    [
        column("status", _TEXT, "open, explained (by a relation) or decided; or inconclusive, in a row with no work."),
        column("query_id", _TEXT, "The work that was screened."),
        column("query_title", _TEXT, "Its title, or empty."),
        column("rank", _WHOLE, "From 1, by significance within the query, the melodic hits first."),
        column("work_id", _TEXT, "The catalog's work that it resembles."),
        column("work_title", _TEXT, "Its title, or empty."),
        column("evalue", _NUMBER, "How many unrelated works would score as high. Empty if unknown.", nullable=True),
        column("flagged", pa.bool_(), f"Whether the evalue is at most {FLAG_EVALUE}, or an audit's flag_evalue."),
        column("score", _NUMBER, "The method's score. Higher is more alike."),
        column("decision", _TEXT, f"For the reviewer: {', '.join(CHOICES)}, or empty."),
        column("comment", _TEXT, "For the reviewer: any text. Several stored comments have their authors' names."),
        column("relation", _TEXT, "What the metadata and the notes say of the pair."),
        column("earlier", _TEXT, "Which was registered first: query, work or same day. Empty if unknown."),
        column("query_bars", _TEXT, "Each passage's bars as played, the strongest first: 5 to 8, 1 to 2; 21 to 23."),
        column("work_bars", _TEXT, "The same passages' bars in the work. A recording has none, on either side."),
        column("query_times", _TEXT, "Each passage's minutes and seconds in the query: 0:08.0 to 0:15.5."),
        column("work_times", _TEXT, "The same in the work."),
        column("query_notes", _TEXT, "Each passage's first and last note in the query's line, counted from 1."),
        column("work_notes", _TEXT, "The same in the work's line."),
        column(
            "query_share",
            _NUMBER,
            "The share of the query line's notes that lie in a passage, from 0 to 1. A line counts as no shorter "
            "than the melody.",
            nullable=True,
        ),
        column(
            "work_share", _NUMBER, "The same for the work's line. Both are empty if there is no passage.", nullable=True
        ),
        column("transposition", _WHOLE, "Semitones from work up to query in the strongest passage.", nullable=True),
        column("tempo_ratio", _NUMBER, "The query's note values over the work's in that passage.", nullable=True),
        column(
            "prior_art", _TEXT, "For each passage, how many other works contain it. 50+ is at least 50; ? is unknown."
        ),
        column("prior_art_earliest", _TEXT, "For each passage, the earliest of them, or why no work is named."),
        column("query_line", _TEXT, "The name of the query's line that the passages lie in."),
        column("work_line", _TEXT, "The name of the work's line."),
        column("query_line_number", _WHOLE, "That line's place among the query's, from 1 for the likeliest melody."),
        column("work_line_number", _WHOLE, "That line's place among the work's."),
        column("query_file", _TEXT, "The file that the query was read from."),
        column("method", _TEXT, "The method and its parameters."),
        column("catalog_version", _WHOLE, "The version of the catalog that was searched.", nullable=True),
        column("query_digest", _TEXT, "A hash of the query's notes."),
        column("work_digest", _TEXT, "A hash of the work's notes."),
        column("review_key", _TEXT, "Takes a decision to its pair, whatever a spreadsheet does to the ids. Keep it."),
        column("not_listed", _WHOLE, "How many further flagged works match the same stretch of the query."),
        column("model", _TEXT, "The fitted numbers that the scores rest on."),
        column("history", _TEXT, "Who has decided or commented what, and when, a line each."),
        column("found_in", _TEXT, "melody, or arrangement if the passages lie among all the notes of the two works."),
        column("inconclusive", _TEXT, "If the query is a recording that was poorly heard: why, and what to do."),
    ]
)
SKIPPED = pa.schema(
    [
        column("source", _TEXT, "The file that was left out, or that holds the work that was."),
        column("id", _TEXT, "The work's id, or empty if the whole file was left out."),
        column("reason", _TEXT, "Why."),
    ]
)
MAX_PASSAGES = 100
"""The most that a row lists, so that a cell stays within the 32,767 characters that Excel can hold."""
MAX_HISTORY = 30_000
"""The most characters of a history that a cell shows: the latest."""
_HITS_AT_ONCE = 2048


def hits_table(screening: Screening) -> pa.Table:
    """All hits in review order, with the schema `HITS`."""
    return pa.concat_tables(_tables(screening))


def write_hits(screening: Screening, target: Target) -> Path | None:
    """Write the hits CSV to a file or a text stream. An inconclusive query that has no hit gets a row too.

    If the file is there and holds decisions or comments that this screening lacks, it is first copied to a new name,
    which is returned so that the user can be told.
    """
    stored = {Pair.of(hit): Opinion(hit.decision, hit.comment) for hit in screening.hits if hit.decision or hit.comment}
    kept = keep_reviewed(target, stored)
    write_csv(itertools.chain(_tables(screening), [_inconclusive(screening)]), target)
    return kept


def write_skipped(skipped: Sequence[Skipped], target: Target) -> None:
    """Write the inputs that were left out, with their reasons."""
    write_csv(pa.Table.from_pylist([vars(item) for item in skipped], SKIPPED), target)


def read_hits(path: Path, required: Iterable[str] = ("query_id", "work_id")) -> list[Row]:
    """Each row's line number and its cells as text, from a hits CSV as we wrote it or as a spreadsheet saved it."""
    rows = read_rows(path, set(required))
    return [(line, {name: unguard(text) for name, text in row.items()}) for line, row in rows]


def history_cell(lines: Sequence[str]) -> str:
    text = "\n".join(lines)
    return text if len(text) <= MAX_HISTORY else f"...{text[-MAX_HISTORY:]}"


def keep_reviewed(target: Target, stored: dict[Pair, Opinion]) -> Path | None:
    """Copy a file that is about to be overwritten, if it holds any opinion but these. Returns the copy."""
    if not isinstance(target, str | os.PathLike):
        return None
    path = Path(target)
    if not (path.is_file() and path.stat().st_size and _holds_other_opinions(path, stored)):
        return None
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in itertools.count(1))
    return Path(shutil.copy2(path, next(name for name in names if not name.exists())))


def _holds_other_opinions(path: Path, stored: dict[Pair, Opinion]) -> bool:
    try:
        written = [(row["review_key"], Opinion.typed(row)) for _, row in read_hits(path, ["review_key"])]
    except InputError:
        return True  # Nobody can tell what it holds.
    keyed = ((parse_review_key(key), opinion) for key, opinion in written if any(opinion))
    return any(not (view and stored.get(view.pair, Opinion()).holds(opinion)) for view, opinion in keyed)


def _tables(screening: Screening) -> Iterator[pa.Table]:
    hits = screening.hits
    for first in range(0, max(len(hits), 1), _HITS_AT_ONCE):
        yield pa.Table.from_pylist([_row(hit) | _run(screening) for hit in hits[first : first + _HITS_AT_ONCE]], HITS)


def _inconclusive(screening: Screening) -> pa.Table:
    """Rows with the numbers of no likeness at all, so that a program that reads those need not tell them apart."""
    listed = {hit.query_id for hit in screening.hits}
    blank = {field.name: "" for field in HITS if field.type == _TEXT} | _run(screening) | {"status": INCONCLUSIVE}
    blank |= {"evalue": math.inf, "flagged": False}
    blank |= dict.fromkeys(("rank", "score", "query_line_number", "work_line_number", "not_listed"), 0)
    rows = [
        blank | {"query_id": item.id, "query_file": item.source, "inconclusive": item.reason}
        for item in screening.inconclusive
        if item.id not in listed
    ]
    return pa.Table.from_pylist(rows, HITS)


def _run(screening: Screening) -> dict[str, Any]:
    return {"method": screening.method, "model": screening.model, "catalog_version": screening.catalog_version}


def _row(hit: Hit) -> dict[str, Any]:
    passages = hit.passages[:MAX_PASSAGES]
    strongest = passages[0] if passages else None
    priors = [passage.prior_art for passage in passages]
    row = {
        "status": wording.status(hit),
        "rank": hit.rank,
        "evalue": hit.evalue,
        "flagged": hit.flagged,
        "score": hit.score,
        "decision": hit.decision,
        "comment": hit.comment,
        "relation": "; ".join(hit.relations),
        "earlier": hit.earlier,
        "transposition": strongest and strongest.transposition,
        "tempo_ratio": strongest and strongest.tempo_ratio,
        "prior_art": "; ".join(map(wording.prior_count, priors)) if any(priors) else "",
        "prior_art_earliest": "; ".join(map(_earliest, priors)),
        "query_file": hit.query.source,
        "review_key": review_key(View.of(hit)),
        "not_listed": hit.left_out,
        "history": history_cell(hit.history),
        "found_in": wording.found_in(hit),
        "inconclusive": hit.query.inconclusive,
    }
    return (
        row
        | _side("query", hit.query, hit.query_line, hit.query_share, [passage.query for passage in passages])
        | _side("work", hit.work, hit.work_line, hit.work_share, [passage.work for passage in passages])
    )


def _side(side: str, work: Work, line: int, share: float, spans: list[Span]) -> dict[str, Any]:
    return {
        f"{side}_id": work.id,
        f"{side}_title": work.metadata.title,
        f"{side}_bars": "" if work.recording else "; ".join(map(wording.bars, spans)),
        f"{side}_times": "; ".join(map(wording.times, spans)),
        f"{side}_notes": "; ".join(f"{span.notes[0] + 1} to {span.notes[1]}" for span in spans),
        f"{side}_share": share if spans else None,
        f"{side}_line": work.lines[line].name,
        f"{side}_line_number": line + 1,
        f"{side}_digest": work.digest,
    }


def _earliest(prior: PriorArt | None) -> str:
    return " | ".join(map(_prior_work, prior.earliest)) if prior and prior.earliest else wording.no_prior_work(prior)


def _prior_work(work: PriorWork) -> str:
    """One work of the prior art, as text. Its name loses any "; " and " | ", which separate the cell's lists."""
    facts = ", ".join(filter(None, [work.title, str(work.registered or ""), *wording.prior_marks(work)]))
    return (f"{work.id} ({facts})" if facts else work.id).replace("; ", ", ").replace(" | ", " / ")
