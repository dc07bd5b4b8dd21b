"""Stores the decisions and comments that reviewers wrote in a hits CSV."""

import getpass
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa

from screening.catalog.changes import add_records
from screening.catalog.snapshot import Snapshot
from screening.errors import InputError
from screening.report.hits_csv import read_hits
from screening.report.review_key import parse_review_key
from screening.search.decisions import CHOICES, DECISIONS, RECORD_KIND, REOPEN, Decisions, Opinion, Pair, load_decisions

MAX_FAULTS_NAMED = 20


@dataclass(frozen=True)
class Update:
    """An opinion that was stored, and the one that stood before it."""

    pair: Pair
    before: Opinion
    after: Opinion


@dataclass(frozen=True)
class Conflict:
    """A pair whose rows give different decisions. Nothing was stored for it."""

    pair: Pair
    lines: dict[str, int]
    """The line that gives each decision."""


@dataclass(frozen=True)
class Review:
    """What storing one file did."""

    updates: tuple[Update, ...]
    unchanged: int
    """Pairs whose opinion was already stored."""
    outdated_lines: tuple[int, ...]
    """Rows that nobody edited, whose pair has had another opinion since the file was written. That one stands."""
    conflicts: tuple[Conflict, ...]


@dataclass(frozen=True)
class _FilledRow:
    """A row in which a decision or a comment is filled in."""

    line: int
    pair: Pair
    opinion: Opinion
    written_with: str
    """The decision that the screening put there."""


def store_review(catalog: Path, hits_csv: Path, *, reviewer: str | None = None) -> Review:
    """Add the file's new opinions to the catalog in one version, or none if any row cannot be read.

    A pair has two rows where each work was screened against the other. If they disagree, only that pair is left out.
    """
    decisions = load_decisions(Snapshot.open(catalog))
    by_pair: dict[Pair, list[_FilledRow]] = {}
    for filled in _read_filled_rows(hits_csv):
        by_pair.setdefault(filled.pair.undirected(), []).append(filled)
    updates, unchanged, outdated, conflicts = [], 0, [], []
    for pair, rows in by_pair.items():
        before = decisions.standing(pair)
        edited = [filled for filled in rows if not _untouched(filled, decisions)]
        if len(decided := _new_decisions(edited)) > 1:
            conflicts.append(Conflict(edited[0].pair, decided))
        elif edited and (after := _merge(edited, before)) != before:
            updates.append(Update(edited[0].pair, before, after))
        elif edited or rows[0].opinion == before:
            unchanged += 1
        else:
            outdated.append(rows[0].line)
    if updates:
        stamp = {"reviewer": reviewer or getpass.getuser(), "time": datetime.now(UTC)}
        records = [update.pair._asdict() | update.after._asdict() | stamp for update in updates]
        add_records(catalog, RECORD_KIND, pa.Table.from_pylist(records, DECISIONS))
    return Review(tuple(updates), unchanged, tuple(outdated), tuple(conflicts))


def _read_filled_rows(path: Path) -> list[_FilledRow]:
    rows, faults = [], []
    for line, row in read_hits(path, ("decision", "review_key")):
        opinion = Opinion.typed(row)
        if not any(opinion):
            continue
        if opinion.decision not in ("", REOPEN, *CHOICES):
            faults.append(f"line {line}: {row['decision']!r} is not a decision; use {', '.join(CHOICES)} or {REOPEN}")
        elif key := parse_review_key(row["review_key"]):
            rows.append(_FilledRow(line, key[0], opinion, key[1]))
        else:
            faults.append(f"line {line}: its review_key is missing or altered; copy it back from the original file")
    if faults:
        more = [f"and {len(faults) - MAX_FAULTS_NAMED} more"] if len(faults) > MAX_FAULTS_NAMED else []
        raise InputError("\n  ".join([f"{path}: nothing was stored.", *faults[:MAX_FAULTS_NAMED], *more]))
    return rows


def _untouched(filled: _FilledRow, decisions: Decisions) -> bool:
    """The row only repeats what the screening copied into it from the catalog."""
    earlier = decisions.history.get(filled.pair.undirected(), [])
    return filled.opinion.decision == filled.written_with and filled.opinion in earlier


def _new_decisions(rows: list[_FilledRow]) -> dict[str, int]:
    """The decisions that the reviewer put in, each with its line."""
    return {
        filled.opinion.decision: filled.line
        for filled in rows
        if filled.opinion.decision not in ("", filled.written_with)
    }


def _merge(rows: list[_FilledRow], before: Opinion) -> Opinion:
    """One pair's new opinion, from rows that agree."""
    decision = next(iter(_new_decisions(rows)), before.decision or rows[0].opinion.decision)
    comments = sorted({filled.opinion.comment for filled in rows} - {""})
    return Opinion("" if decision == REOPEN else decision, "\n".join(comments))
