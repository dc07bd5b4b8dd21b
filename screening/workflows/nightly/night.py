"""A night's dated folder. It appears whole or not at all, and holds all that its registration or replay needs."""

import itertools
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path

from screening.catalog.files import sync
from screening.catalog.shard import LINES_FILE, WORKS_FILE, write_shard, write_tables
from screening.catalog.snapshot import Snapshot
from screening.catalog.tables import read_table, write_table
from screening.cluster import Runner
from screening.progress import Progress
from screening.report.csv_file import write_csv
from screening.search.hits import Screening
from screening.search.settings import Settings
from screening.workflows.nightly import receipts
from screening.workflows.nightly.receipts import Outcome, Receipt
from screening.workflows.results import RECORD_FILE, REPORT, Record, keep_hits, screen_all
from screening.works import Batch, Skipped, Work

WORKS_FOLDER, RECEIPTS_TABLE, RECEIPTS_CSV = "works", "receipts.parquet", "receipts.csv"
UNREGISTERED = "NOT-YET-REGISTERED"
"""A file that stays in the folder until the catalog has the night's works."""
LATE = "late-"
"""Starts the name of a subfolder with the hits on works that joined the catalog after the night was screened."""
DRAFT = ".draft-"


@dataclass(frozen=True)
class Night:
    """A dated folder."""

    folder: Path

    @cached_property
    def record(self) -> Record:
        return Record.read(self.folder)

    @cached_property
    def receipts(self) -> list[Receipt]:
        return receipts.from_table(read_table(self.folder / WORKS_FOLDER / RECEIPTS_TABLE))

    @cached_property
    def works(self) -> list[Work]:
        """What the night registers."""
        return list(Batch(*(read_table(self.folder / WORKS_FOLDER / name) for name in (WORKS_FILE, LINES_FILE))))

    def late_folders(self) -> list[Path]:
        return sorted(path.parent for path in self.folder.glob(f"{LATE}*/{RECORD_FILE}"))

    @classmethod
    def keep(cls, folder: Path, works: Sequence[Work], own: Sequence[Receipt]) -> "Night":
        """Put a night's notes and receipts into its draft, so that the inbox is no longer needed."""
        write_tables(folder / WORKS_FOLDER, Batch.of(works))
        write_table(folder / WORKS_FOLDER / RECEIPTS_TABLE, receipts.to_table(own))
        write_csv(receipts.to_table(own), folder / RECEIPTS_CSV)
        (folder / UNREGISTERED).write_text("The job is registering these works, or will do so when it is run again.\n")
        return cls(folder)

    def screen(
        self, snapshot: Snapshot, settings: Settings, scratch: Path, runner: Runner, progress: Progress
    ) -> Screening:
        """Screen the night's new works against the catalog and against each other. Workers must see `scratch`."""
        ids = {receipt.id for receipt in self.receipts if receipt.outcome == Outcome.SCREENED}
        queries = [work for work in self.works if work.id in ids]
        with tempfile.TemporaryDirectory(prefix=DRAFT, dir=scratch) as temporary:
            among = write_shard(Path(temporary, "batch"), Batch.of(queries)) if len(queries) > 1 else None
            skipped = skipped_in(self.receipts)
            return screen_all(snapshot, queries, settings, runner, progress, among=among, skipped=skipped)


def only(screening: Screening, work_ids: Sequence[str]) -> Screening:
    """A screening with its hits on these works alone."""
    kept = set(work_ids)
    return replace(keep_hits(screening, lambda hit: hit.work_id in kept), skipped=())


def skipped_in(own: Sequence[Receipt]) -> list[Skipped]:
    return [Skipped(r.file, r.reason, r.id) for r in own if r.outcome == Outcome.SKIPPED]


def count_outcomes(own: Sequence[Receipt]) -> dict[str, int]:
    counts = Counter(receipt.outcome for receipt in own)
    return {outcome.value: counts[outcome] for outcome in Outcome}


def count_hits(screening: Screening) -> dict[str, int]:
    hits = screening.hits
    return {"hits": len(hits), "flagged": sum(hit.flagged for hit in hits), "open": sum(hit.open for hit in hits)}


def next_folder(results: Path, day: date) -> Path:
    """The day's folder or, for its later runs, 2031-05-17_02 and so on."""
    names = itertools.chain([str(day)], (f"{day}_{number:02}" for number in itertools.count(2)))
    return next(results / name for name in names if not (results / name).exists())


def unregistered(results: Path, catalog: Path) -> list[Night]:
    """The nights that were published for this catalog by runs which did not live to finish."""
    folders = sorted(path.parent for path in results.glob(f"[0-9]*/{UNREGISTERED}"))
    return [night for night in map(Night, folders) if (night.folder / night.record.catalog).resolve() == catalog]


@contextmanager
def publishing(folder: Path, results: Path) -> Iterator[Path]:
    """A hidden draft, which becomes `folder` once it is complete and on the disk."""
    with tempfile.TemporaryDirectory(prefix=DRAFT, dir=results) as temporary:
        draft = Path(temporary, folder.name)
        draft.mkdir()
        yield draft
        # The report's thousands of pages are left to the system: a replay can write them again.
        for path in [*draft.glob(f"{WORKS_FOLDER}/*"), *draft.iterdir(), draft]:
            if path.name != REPORT:
                sync(path)
        draft.rename(folder)
        sync(folder.parent)


def clear_drafts(results: Path) -> None:
    """Delete what killed runs left unpublished."""
    for draft in results.glob(f"{DRAFT}*"):
        shutil.rmtree(draft)
