"""Receipts: what became of all that arrived in the inbox. The catalog commits them in the same version as the works."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from screening.catalog.snapshot import Snapshot
from screening.reading.cells import PARSERS
from screening.reading.metadata import Entry
from screening.workflows.nightly.requests import Request, sender_of, short_hash
from screening.works import Skipped, Work, column

RECORD_KIND = "receipts"


class Outcome(StrEnum):
    """What became of a work or a file."""

    SCREENED = "screened"
    """It was screened and registered."""
    AMENDED = "amended"
    """Its metadata was changed. It was not screened again."""
    RENAMED = "renamed"
    """The work was given another id, so this one was given up."""
    WITHDRAWN = "withdrawn"
    KNOWN = "known"
    """The catalog is already as it asks."""
    SKIPPED = "skipped"
    """It could not be read."""
    WAITING = "waiting"
    INCONCLUSIVE = "inconclusive"
    """It is a recording that was poorly heard, and it waits."""
    SETTLED = "settled"
    """It waits no longer, though it was not carried out."""
    REOPENED = "reopened"
    """Nothing explains an earlier hit of this work any more."""


REPLACED = "its notes take the place of the registered work's"
CHANGES = (Outcome.SCREENED, Outcome.AMENDED, Outcome.RENAMED, Outcome.WITHDRAWN)
ARRIVAL = ("size", "sha256", "described", "sender", "stamp")
"""What a receipt and a request both say of the file."""
RECEIPTS = pa.schema(
    [
        column("outcome", pa.string(), f"One of {', '.join(Outcome)}."),
        column("file", pa.string(), "The file's path below the inbox."),
        column("id", pa.string(), "The work's id, or empty if the receipt is for the whole file."),
        column("reason", pa.string(), "Why this was the outcome, or empty."),
        column("digest", pa.string(), "A hash of the work's notes, or empty."),
        column("replaces", pa.string(), "The digest of the registered work that had this id, or empty."),
        column("size", pa.int64(), "The file's size in bytes."),
        column("sha256", pa.string(), "A hash of the file, or empty if it was not opened."),
        column("described", pa.string(), "A hash of the file's row of metadata, or empty."),
        column("night", pa.string(), "The name of the dated folder."),
        column("run", pa.string(), "A token that no other run has."),
        column("sender", pa.string(), "The inbox's folder that may change the work, or empty.", nullable=True),
        column("stamp", pa.string(), "The file's size and times, which tell its arrivals apart.", nullable=True),
        column("request", pa.string(), "A hash of what was asked, or empty.", nullable=True),
        column("replaces_metadata", pa.string(), "A hash of that registered work's metadata.", nullable=True),
    ]
)


class Receipt(NamedTuple):
    """A row of `RECEIPTS`. The last four fields are empty in those of catalog format 1."""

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
    sender: str = ""
    stamp: str = ""
    request: str = ""
    replaces_metadata: str = ""

    @classmethod
    def of(cls, request: Request, outcome: Outcome, reason: str = "") -> "Receipt":
        arrival = {name: getattr(request, name) for name in ARRIVAL}
        return cls(outcome, request.file, request.work.id, reason, request.digest, request=request.identity, **arrival)

    @property
    def registers(self) -> bool:
        """Whether it changes a work in the catalog."""
        return self.outcome in CHANGES

    @property
    def owner(self) -> str:
        """The sender whose instructions about the work are carried out."""
        return self.sender if self.request else sender_of(self.file)

    def replacing(self, held: Work | None) -> "Receipt":
        """The receipt with a note of what the catalog had under its id."""
        digest, metadata = (held.digest, short_hash(held.metadata)) if held else ("", "")
        return self._replace(replaces=digest, replaces_metadata=metadata)

    def may_replace(self, held: Work | None) -> bool:
        """Whether the catalog still has that."""
        now = self.replacing(held)
        return self.replaces == now.replaces and self.replaces_metadata in ("", now.replaces_metadata)


def to_table(receipts: Sequence[Receipt]) -> pa.Table:
    return pa.Table.from_pylist([receipt._asdict() for receipt in receipts], RECEIPTS)


def from_table(table: pa.Table) -> list[Receipt]:
    return [Receipt(**{name: value for name, value in row.items() if value is not None}) for row in table.to_pylist()]


def listed_once(receipts: Iterable[Receipt]) -> list[Skipped]:
    """What was skipped and waits for nothing."""
    return [Skipped(r.file, r.reason, r.id) for r in receipts if r.outcome == Outcome.SKIPPED and not r.request]


def describe(entry: Entry | None) -> str:
    """A hash of a row of metadata, wherever in its CSV it stands. Receipts store it, so it must not change."""
    if entry is None:
        return ""
    declared = (str(getattr(entry.metadata, name)) for name in PARSERS)
    instruction = (entry.instruction, entry.new_id) if entry.instruction or entry.new_id else ()
    return short_hash(entry.file, entry.id, entry.track, *declared, bool(entry.fault), *instruction)


class History:
    """A catalog's receipts."""

    def __init__(self, snapshot: Snapshot | None) -> None:
        table = snapshot.records(RECORD_KIND) if snapshot else None
        self._table = RECEIPTS.empty_table() if table is None else table

    def matching(self, name: str, values: Iterable[str]) -> list[Receipt]:
        """The receipts that have one of these values in a column, the oldest first."""
        wanted = pa.array(list(values), pa.string())
        return from_table(self._table.filter(pc.is_in(self._table[name], value_set=wanted)))

    def carried_out(self, files: Iterable[str]) -> dict[str, list[Receipt]]:
        """By the name of the file, the receipts of its requests that are done with."""
        by_file = defaultdict(list)
        for receipt in self.matching("file", files):
            if receipt.registers or receipt.outcome == Outcome.KNOWN:
                by_file[receipt.file].append(receipt)
        return by_file

    def last_changes(self, ids: Iterable[str]) -> dict[str, Receipt]:
        """By id, the last change that an inbox made to the catalog."""
        return {receipt.id: receipt for receipt in self.matching("id", ids) if receipt.registers}


def successions(own: Sequence[Receipt]) -> Iterator[tuple[Receipt, Receipt]]:
    """Each of a night's receipts that replaces a work, with that of what takes its place: the next, for a new id."""
    for place, receipt in enumerate(own):
        if receipt.registers and receipt.replaces:
            yield receipt, own[place + 1] if receipt.outcome == Outcome.RENAMED else receipt
