"""Stores the decisions and comments that reviewers wrote in a CSV of hits or of cases."""

import getpass
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from screening.cases.case import Case
from screening.cases.evidence import Found
from screening.cases.history import History, Kind
from screening.cases.opinions import MAX_COMMENT, Entry, hashed, require_name, revision_seen
from screening.cases.rescoring import rescored
from screening.cases.store import Cases, Stored
from screening.catalog.snapshot import Snapshot
from screening.cluster import Cluster, Runner
from screening.errors import InputError
from screening.progress import silent
from screening.report.hits_csv import read_hits
from screening.report.review_key import parse_review_key
from screening.search.decisions import CHOICES, REOPEN, Opinion, Pair, View

MAX_FAULTS_NAMED = 20
_DIGEST = re.compile("[0-9a-f]{24}")


@dataclass(frozen=True)
class Disagreement:
    """A pair whose rows give different decisions. Nothing was stored for it."""

    pair: Pair
    lines: dict[str, int]
    """The line that gives each decision."""


@dataclass(frozen=True)
class Review:
    """What storing one file did."""

    updates: tuple[Stored, ...] = ()
    unchanged: int = 0
    """Pairs whose opinion was already stored."""
    outdated_lines: tuple[int, ...] = ()
    """Rows that repeat a decision which has since been changed. The later one stands."""
    conflicts: tuple[Stored, ...] = ()
    """Decisions that were made without having seen a colleague's, or a change of the notes."""
    disagreements: tuple[Disagreement, ...] = ()


@dataclass(frozen=True)
class _FilledRow:
    """A row in which a decision or a comment is filled in."""

    line: int
    view: View
    opinion: Opinion
    query_file: str


def store_review(catalog: Path, hits_csv: Path, *, reviewer: str | None = None) -> Review:
    """Add the file's new opinions to their cases in one step, or none if any row cannot be read.

    A pair has two rows where each work was screened against the other. If they disagree, only that pair is left out.
    """
    require_name(reviewer := reviewer or getpass.getuser())
    Snapshot.open(catalog).close()
    by_pair: dict[Pair, list[_FilledRow]] = {}
    for filled in _read_filled_rows(hits_csv):
        by_pair.setdefault(filled.view.pair.undirected(), []).append(filled)
    if not by_pair:
        return Review()
    disagreements = [Disagreement(rows[0].view.pair, _new_decisions(rows)) for rows in by_pair.values()]
    groups = [rows for rows in by_pair.values() if len(_new_decisions(rows)) <= 1]
    cases = Cases.open(catalog)
    known = _open_cases(cases, [rows[0] for rows in groups], hits_csv)
    histories = (known[rows[0].view.pair].history if rows[0].view.pair in known else History() for rows in groups)
    entries = [_entry(rows, history, reviewer) for rows, history in zip(groups, histories, strict=True)]
    updates, unchanged, outdated, conflicts = [], 0, [], []
    for rows, entry, stored in zip(groups, entries, cases.record(entries), strict=True):
        if stored.conflict:
            conflicts.append(stored)
        elif stored.events:
            updates.append(stored)
        elif (entry.decision or rows[0].opinion.decision) in ("", stored.case.decision or REOPEN):
            unchanged += 1
        else:
            outdated.append(rows[0].line)
    disagreeing = tuple(one for one in disagreements if len(one.lines) > 1)
    return Review(tuple(updates), unchanged, tuple(outdated), tuple(conflicts), disagreeing)


def _read_filled_rows(path: Path) -> list[_FilledRow]:
    cells = read_hits(path, ("decision", "review_key"))
    table = [(line, row, parse_review_key(row["review_key"])) for line, row in cells]
    by_ids: dict[tuple[str | None, ...], set[Pair]] = {}
    for pair in (view.pair for _, _, view in table if view):
        by_ids.setdefault((pair.query_id, pair.work_id), set()).add(pair)
    rows, faults = [], []
    for line, row, view in table:
        if not any(opinion := Opinion.typed(row)):
            continue
        named = [pair for pair in by_ids.get((row.get("query_id"), row.get("work_id")), ()) if _fits(row, pair)]
        if opinion.decision not in ("", REOPEN, *CHOICES):
            faults.append(f"line {line}: {row['decision']!r} is not a decision; use {', '.join(CHOICES)} or {REOPEN}")
        elif not view:
            faults.append(f"line {line}: its review_key is missing or altered; copy it back from the original file")
        elif not _fits(row, view.pair) or (named and view.pair not in named):
            whose = f"{view.pair.query_id} and {view.pair.work_id}"
            faults.append(f"line {line}: its review_key is that of {whose}, as if only some columns had been sorted")
        elif len(opinion.comment) > MAX_COMMENT:
            faults.append(f"line {line}: its comment has more than {MAX_COMMENT:,} characters")
        else:
            rows.append(_FilledRow(line, view, opinion, row.get("query_file", "")))
    if faults:
        more = [f"and {len(faults) - MAX_FAULTS_NAMED} more"] if len(faults) > MAX_FAULTS_NAMED else []
        raise InputError("\n  ".join([f"{path}: nothing was stored.", *faults[:MAX_FAULTS_NAMED], *more]))
    return rows


def _fits(row: dict[str, str], pair: Pair) -> bool:
    """Whether a row's digests are the pair's, unless a spreadsheet has taken them for numbers."""
    cells = ((row.get(name, ""), getattr(pair, name)) for name in ("query_digest", "work_digest"))
    return all(cell == digest or cell.isdigit() or not _DIGEST.fullmatch(cell) for cell, digest in cells)


def _open_cases(cases: Cases, rows: Sequence[_FilledRow], path: Path) -> dict[Pair, Case]:
    """Each row's case. A pair that has none is scored again and filed, if its notes can be found."""
    known = cases.find(row.view.pair for row in rows)
    lacking = [row for row in rows if _lacks_its_hit(known.get(row.view.pair), row.view)]
    put_back = [pair for pair, case in known.items() if case.pair.notes != pair.notes]
    if not lacking and not put_back:
        return known
    from screening.workflows.queries import find_queries

    files = {(row.view.pair[:2], row.query_file) for row in lacking}
    with Runner(Cluster(workers=1)) as runner, Snapshot.open(cases.catalog) as snapshot:
        stored = snapshot.find(id for (id, _), _ in files)
        sent = [
            replace(work, metadata=stored[id].metadata) if id in stored and stored[id].digest == digest else work
            for (id, digest), work in find_queries(files, path, (), runner, silent).items()
        ]
        hits = rescored(snapshot, [row.view.pair for row in lacking], sent) | rescored(snapshot, put_back)
    cases.file_found(list(map(Found, hits.values())))
    return cases.find(row.view.pair for row in rows)


def _lacks_its_hit(case: Case | None, view: View) -> bool:
    """A view that shows no decision where the case has one is of a work that has changed outside its kept lines."""
    return not case or case.evidence is None or (view.revision == case.view.revision and view.decision != case.decision)


def _new_decisions(rows: list[_FilledRow]) -> dict[str, int]:
    """The decisions that the reviewer put in, each with its line."""
    return {row.opinion.decision: row.line for row in rows if row.opinion.decision not in ("", row.view.decision)}


def _entry(rows: list[_FilledRow], history: History, reviewer: str) -> Entry:
    """What the reviewer added to one pair's rows, which agree."""
    edited = next((row for row in rows if _new_decisions([row])), rows[0])
    view, decision, typed = edited.view, edited.opinion.decision, sorted({row.opinion.comment for row in rows} - {""})
    request = hashed([view.pair.undirected(), view[1:], decision, typed])  # It does not matter who stores a file again.
    comment = _new_lines("\n".join(typed), view, history, reviewer)
    if decision == view.decision:
        upheld = comment and history.conflicts and view.revision == history.revision
        lost = all(event.decision != decision for event in history.of_kind(Kind.DECIDED))
        decision = decision if upheld or lost else ""
    elif decision == REOPEN and not (view.decision or history.decision or history.conflicts):
        decision = ""
    return Entry(view, reviewer, decision, comment[:MAX_COMMENT], request)


def _new_lines(cell: str, view: View, history: History, reviewer: str) -> str:
    """A comment's cell without what it was written with, and without what this reviewer has stored before."""
    seen = history.revision if view.revision is None else revision_seen(view, history)
    old = (event for event in history.of_kind(Kind.COMMENTED) if event.revision <= seen or event.who == reviewer)
    shown = {line.strip() for event in old for line in f"{event.text}\n{event.who}: {event.text}".splitlines()} - {""}
    return "\n".join(line for line in cell.splitlines() if line.strip() not in shown).strip()
