"""Registers a night's works and receipts as one version of the catalog, whatever other writers have done meanwhile."""

import logging
from contextlib import suppress

from screening.catalog import changes
from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.errors import CatalogError
from screening.progress import Progress
from screening.search.hits import Screening
from screening.workflows.jobs import NightlyJob
from screening.workflows.nightly import night as nights
from screening.workflows.nightly import receipts
from screening.workflows.nightly.night import Night
from screening.workflows.nightly.receipts import Outcome, Receipt
from screening.workflows.results import Record, Stopwatch, hits_digest, record_of, write_evidence
from screening.works import Batch, Skipped

MAX_CATCH_UPS = 3
"""A writer that never pauses must not keep a night from ending. What it adds after these counts as later."""
OVERTAKEN = "another writer added, changed or removed the work with this id before the night could register it"

log = logging.getLogger(__name__)


def register(night: Night, job: NightlyJob, runner: Runner, progress: Progress) -> list[Skipped]:
    """Register a published night, unless that has been done. Returns what it skipped."""
    attempt = 0
    while True:
        with Snapshot.open(job.catalog) as snapshot:
            if committed := receipts.matching(receipts.stored(snapshot), "run", [night.receipts[0].run]):
                (night.folder / nights.UNREGISTERED).unlink(missing_ok=True)
                return nights.skipped_in(committed)
            if attempt < MAX_CATCH_UPS:
                _catch_up(night, job, snapshot, runner, progress)
            own, version = _still_valid(night, snapshot), snapshot.version
        attempt += 1
        with suppress(changes.VersionConflict):
            _commit(night, own, job, version, runner, progress)


def _commit(
    night: Night, own: list[Receipt], job: NightlyJob, version: int, runner: Runner, progress: Progress
) -> None:
    ids = {receipt.id for receipt in own if receipt.registers}
    change = changes.add(
        job.catalog,
        [Batch.of([work for work in night.works if work.id in ids])],
        replace=True,  # Each receipt names what it may replace, and the version vouches that this is still so.
        remove=[receipt.id for receipt in own if receipt.outcome == Outcome.RENAMED],
        records={receipts.RECORD_KIND: receipts.to_table(own)},
        expect_version=version,
        runner=runner,
        progress=progress,
    )
    for warning in change.warnings:
        log.warning("warning: %s", warning)


def _still_valid(night: Night, snapshot: Snapshot) -> list[Receipt]:
    """The night's receipts. Those whose ids no longer hold what the night found there now register nothing."""
    held = snapshot.find({receipt.id for receipt in night.receipts if receipt.registers})

    def checked(receipt: Receipt) -> Receipt:
        digest = held[receipt.id].digest if receipt.id in held else ""
        if not receipt.registers or digest == receipt.replaces:
            return receipt
        if digest == receipt.digest:
            return receipt._replace(outcome=Outcome.KNOWN, reason="another writer made the same change")
        return receipt._replace(outcome=Outcome.SKIPPED, reason=OVERTAKEN)

    own = list(map(checked, night.receipts))
    # A work must keep its old id if it cannot have the new one.
    overtaken = {receipt.file for receipt in own if receipt.reason == OVERTAKEN}
    return [receipt for receipt in own if not (receipt.outcome == Outcome.RENAMED and receipt.file in overtaken)]


def _catch_up(night: Night, job: NightlyJob, snapshot: Snapshot, runner: Runner, progress: Progress) -> None:
    """Write any hits on works that joined the catalog since the night was screened. Its own files stay as they are."""
    records = [night.record, *map(Record.read, night.late_folders())]
    last = max(records, key=lambda record: record.started)
    before = _screened_against(last, snapshot)
    if before and {shard.folder for shard in snapshot.shards} <= {shard.folder for shard in before.shards}:
        return
    watch, settings = Stopwatch(), night.record.screening.settings()
    screening = night.screen(snapshot, settings, job.results, runner, progress)
    if hits_digest(screening) == last.hits_digest or not (arrivals := _arrivals(screening, before)):
        return
    watch.lap("screening")
    screening = nights.only(screening, arrivals)
    folder = night.folder / f"{nights.LATE}{len(records)}"
    with nights.publishing(folder, job.results) as draft:
        write_evidence(screening, draft, runner, progress)
        watch.lap("report")
        counts = nights.count_hits(screening)
        record = record_of(job, folder, snapshot, screening, settings=settings, counts=counts, watch=watch)
        record.model_copy(update={"only_works": arrivals}).write(draft)


def _screened_against(record: Record, snapshot: Snapshot) -> Snapshot | None:
    """The version that a record names. None if it has expired, or was lost when a backup was restored."""
    with suppress(CatalogError):
        return record.open_catalog(snapshot.path)
    return None


def _arrivals(screening: Screening, before: Snapshot | None) -> list[str]:
    """The ids of the works with hits that were neither in the earlier version nor among the night's own."""
    found = {(hit.work_id, hit.work.digest) for hit in screening.hits}
    earlier = before.find({id for id, _ in found}).values() if before else []
    known = {(work.id, work.digest) for work in (*earlier, *(one.query for one in screening.queries))}
    return sorted({id for id, _ in found - known})
