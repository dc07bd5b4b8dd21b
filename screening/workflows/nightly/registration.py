"""Registers a night's works and receipts as one version of the catalog, whatever other writers have done meanwhile."""

import itertools
import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from screening.catalog import changes
from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.errors import CatalogError
from screening.progress import Progress
from screening.search.hits import Screening
from screening.workflows.jobs import NightlyJob
from screening.workflows.nightly import explained, receipts, waiting
from screening.workflows.nightly import night as nights
from screening.workflows.nightly.filing import file_night
from screening.workflows.nightly.intake import is_own, new_item
from screening.workflows.nightly.night import Night
from screening.workflows.nightly.receipts import ARRIVAL, History, Outcome, Receipt
from screening.workflows.nightly.requests import Action, Request
from screening.workflows.nightly.waiting import Waiting
from screening.workflows.results import Record, Stopwatch, hits_digest, record_of, write_evidence
from screening.works import Batch, Skipped

MAX_CATCH_UPS = 3
"""A writer that never pauses must not keep a night from ending. What it adds after these counts as later."""
OVERTAKEN = "another writer added, changed or removed the work with this id before the night could register it"

log = logging.getLogger(__name__)


def register(night: Night, job: NightlyJob, runner: Runner, progress: Progress) -> list[Skipped]:
    """Register and file a published night, unless that is done. Returns what another writer kept it from doing."""
    committed: list[Receipt] = []
    for attempt in itertools.count() if night.receipts else ():
        with Snapshot.open(job.catalog) as snapshot:
            if committed := History(snapshot).matching("run", [night.receipts[0].run]):
                break
            if attempt < MAX_CATCH_UPS:
                _catch_up(night, job, snapshot, runner, progress)
            own, version = _still_valid(night, snapshot), snapshot.version
            states = _states(night, own, job, snapshot)
        with suppress(changes.VersionConflict):
            _commit(night, own, states, job, version, runner, progress)
    file_night(night, committed, job.catalog)
    (night.folder / nights.UNREGISTERED).unlink(missing_ok=True)
    return [Skipped(receipt.file, OVERTAKEN, receipt.id) for receipt in committed if receipt.reason == OVERTAKEN]


def _commit(
    night: Night,
    own: list[Receipt],
    states: dict[str, pa.Table],
    job: NightlyJob,
    version: int,
    runner: Runner,
    progress: Progress,
) -> None:
    ids = {receipt.id for receipt in own if receipt.registers}
    change = changes.add(
        job.catalog,
        [Batch.of([work for work in night.works if work.id in ids])],
        replace=True,  # Each receipt names what it may replace, and the version vouches that this is still so.
        inherit=False,
        remove=[receipt.id for receipt in own if receipt.outcome in (Outcome.RENAMED, Outcome.WITHDRAWN)],
        records={receipts.RECORD_KIND: receipts.to_table(own)},
        fresh_records=states,
        expect_version=version,
        runner=runner,
        progress=progress,
    )
    for warning in change.warnings:
        log.warning("warning: %s", warning)


def _still_valid(night: Night, snapshot: Snapshot) -> list[Receipt]:
    """The night's receipts. A request changes nothing if one of its ids no longer holds what the night found there."""
    held = snapshot.find({receipt.id for receipt in night.receipts if receipt.registers})
    overtaken = {
        receipt.request or receipt.file
        for receipt in night.receipts
        if receipt.registers and not receipt.may_replace(held.get(receipt.id))
    }
    return [
        receipt._replace(outcome=Outcome.SKIPPED, reason=OVERTAKEN)
        if receipt.registers and (receipt.request or receipt.file) in overtaken
        else receipt
        for receipt in night.receipts
    ]


def _states(night: Night, own: list[Receipt], job: NightlyJob, snapshot: Snapshot) -> dict[str, pa.Table]:
    """The tables of what waits and what is explained, as the night leaves them."""
    if night.waiting is None:
        return {}
    others = [item for item in waiting.stored(snapshot) if not is_own(item, job)]
    before = explained.recorded(snapshot)
    return {
        waiting.RECORD_KIND: waiting.to_table([*others, *night.waiting, *_put_back(night, own, job)]),
        explained.RECORD_KIND: explained.to_table(
            before - night.pairs(nights.UNEXPLAINED) | night.pairs(nights.EXPLAINED)
        ),
    }


def _put_back(night: Night, own: list[Receipt], job: NightlyJob) -> Iterator[Waiting]:
    """New music that was overtaken waits, since the inbox may no longer have it."""
    works = {work.id: work for work in night.works}
    for planned, receipt in zip(night.receipts, own, strict=True):
        if planned.outcome == Outcome.SCREENED != receipt.outcome:
            arrival = {name: getattr(receipt, name) for name in ARRIVAL}
            item = new_item(Request(Action.REGISTER, receipt.file, works[receipt.id], **arrival), job, receipt.night)
            yield replace(item, reason=OVERTAKEN, screened=receipt.night)


def _catch_up(night: Night, job: NightlyJob, snapshot: Snapshot, runner: Runner, progress: Progress) -> None:
    """Write any hits on works that joined the catalog since the night was screened. Its own files stay as they are."""
    records = [night.record, *map(Record.read, night.late_folders())]
    last = max(records, key=lambda record: record.started)
    before = _screened_against(last, snapshot)
    if before and {shard.folder for shard in snapshot.shards} <= {shard.folder for shard in before.shards}:
        return
    watch, settings = Stopwatch(), night.record.screening.settings()
    screening = night.screen(snapshot, settings, job.results, runner, progress)
    if hits_digest(screening) == last.hits_digest or not (arrivals := _arrivals(screening, before, night)):
        return
    watch.lap("screening")
    screening = nights.only(screening, arrivals)
    folder = night.folder / f"{nights.LATE}{len(records)}"
    with nights.publishing(folder, job.results) as draft:
        write_evidence(screening, draft, runner, progress)
        Night(draft).keep_pairs(nights.EXPLAINED, explained.among(screening))
        night.keep_found(screening, draft)
        watch.lap("report")
        counts = nights.count_hits(screening)
        record = record_of(job, folder, snapshot, screening, settings=settings, counts=counts, watch=watch)
        record.model_copy(update={"only_works": arrivals}).write(draft)


def _screened_against(record: Record, snapshot: Snapshot) -> Snapshot | None:
    """The version that a record names. None if it has expired, or was lost when a backup was restored."""
    with suppress(CatalogError):
        return record.open_catalog(snapshot.path)
    return None


def _arrivals(screening: Screening, before: Snapshot | None, night: Night) -> list[str]:
    """The ids of the works with hits that were neither in the earlier version nor among the night's own."""
    found = {(hit.work_id, hit.work.digest) for hit in screening.hits}
    earlier = before.find({id for id, _ in found}).values() if before else []
    own = *(one.query for one in screening.queries), *night.waiting_from_before()
    known = {(work.id, work.digest) for work in (*earlier, *own)}
    return sorted({id for id, _ in found - known})
