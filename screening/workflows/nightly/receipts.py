"""Receipts: what became of each file in the inbox. The catalog commits them in the same version as the works."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from screening.catalog.snapshot import Snapshot
from screening.reading.cells import PARSERS
from screening.reading.metadata import Entry
from screening.works import column

RECORD_KIND = "receipts"


class Outcome(StrEnum):
    """What became of a work or a file."""

    SCREENED = "screened"
    """It was screened and registered."""
    AMENDED = "amended"
    """Its metadata came later, and was registered. It was not screened again."""
    RENAMED = "renamed"
    """Later metadata gave the work another id, so this one was given up."""
    KNOWN = "known"
    """It had been registered before."""
    SKIPPED = "skipped"


RECEIPTS = pa.schema(
    [
        column("outcome", pa.string(), f"One of {', '.join(Outcome)}."),
        column("file", pa.string(), "The file's path below the inbox."),
        column("id", pa.string(), "The work's id, or empty if the receipt is for the whole file."),
        column("reason", pa.string(), "Why it was not screened, or empty."),
        column("digest", pa.string(), "A hash of the work's notes, or empty."),
        column("replaces", pa.string(), "The digest of the registered work that had this id, or empty."),
        column("size", pa.int64(), "The file's size in bytes."),
        column("sha256", pa.string(), "A hash of the file, or empty if it was not opened."),
        column("described", pa.string(), "A hash of the file's row of metadata, or empty."),
        column("night", pa.string(), "The name of the dated folder."),
        column("run", pa.string(), "A token that no other run has."),
    ]
)


class Receipt(NamedTuple):
    """A row of `RECEIPTS`."""

    outcome: str
    file: str
    id: str = ""
    reason: str = ""
    digest: str = ""
    replaces: str = ""
    size: int = 0
    sha256: str = ""
    described: str = ""
    night: str = ""
    run: str = ""

    @property
    def registers(self) -> bool:
        """Whether it changes a work in the catalog."""
        return self.outcome not in (Outcome.KNOWN, Outcome.SKIPPED)


def to_table(receipts: Sequence[Receipt]) -> pa.Table:
    return pa.Table.from_pylist([receipt._asdict() for receipt in receipts], RECEIPTS)


def from_table(table: pa.Table) -> list[Receipt]:
    return list(map(Receipt._make, zip(*(table[name].to_pylist() for name in Receipt._fields), strict=True)))


def stored(snapshot: Snapshot | None) -> pa.Table:
    """All of a catalog's receipts, the oldest first."""
    table = snapshot.records(RECORD_KIND) if snapshot else None
    return RECEIPTS.empty_table() if table is None else table


def matching(table: pa.Table, name: str, values: Iterable[str]) -> list[Receipt]:
    """The receipts that have one of these values in a column."""
    return from_table(table.filter(pc.is_in(table[name], value_set=pa.array(list(values), pa.string()))))


def describe(entry: Entry | None) -> str:
    """A hash of a row of metadata, wherever in its CSV the row stands."""
    if entry is None:
        return ""
    declared = (str(getattr(entry.metadata, name)) for name in PARSERS)
    said = (entry.file, entry.id, entry.track, *declared, bool(entry.fault))
    return hashlib.sha256(repr(said).encode()).hexdigest()[:24]


class History:
    """The receipts of one file's name, the oldest first."""

    def __init__(self, receipts: Sequence[Receipt]) -> None:
        self.receipts = receipts
        self.registered = {receipt.id: receipt for receipt in receipts if receipt.registers}
        """For each id, the last change that this file made to the catalog."""

    def last_time(self, sha256: str, described: str) -> list[Receipt]:
        """The receipts from the last run that met this very content."""
        same = [r for r in self.receipts if (r.sha256, r.described) == (sha256, described)]
        return [receipt for receipt in same if receipt.run == same[-1].run]

    def is_done(self, sha256: str, described: str) -> bool:
        """Whether there is no need to read the file. What was skipped is tried again, as the cause may be gone."""
        if not described and any(r.described and r.sha256 == sha256 and r.digest for r in self._taken()):
            return True  # Each night's CSV may take the place of the last, while the files stay.
        last = self.last_time(sha256, described)
        return bool(last) and all(
            r.outcome == Outcome.KNOWN or (r.registers and self.registered[r.id] is r) for r in last
        )

    def _taken(self) -> Iterable[Receipt]:
        return (receipt for receipt in self.receipts if receipt.outcome != Outcome.SKIPPED)


def histories(table: pa.Table, files: Sequence[str]) -> dict[str, History]:
    """The history of each of these files."""
    by_file: dict[str, list[Receipt]] = defaultdict(list)
    for receipt in matching(table, "file", files):
        by_file[receipt.file].append(receipt)
    return {file: History(by_file[file]) for file in files}
