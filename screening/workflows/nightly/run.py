"""Runs the nightly job.

A night's folder is published first, and its works and receipts are then committed as one version of the catalog.
Last, its cases are filed. A run that is killed before the first step leaves nothing, and one killed later is finished
by the next.
"""

import logging
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from screening.cases import lookup
from screening.catalog import changes, versions
from screening.catalog.files import unique_name
from screening.catalog.snapshot import Snapshot
from screening.catalog.writer import writing
from screening.cluster import Runner
from screening.errors import CatalogError
from screening.progress import Progress, silent
from screening.workflows.jobs import NightlyJob
from screening.workflows.nightly import explained
from screening.workflows.nightly import night as nights
from screening.workflows.nightly.inbox import look, require_inbox
from screening.workflows.nightly.intake import Intake, take_in
from screening.workflows.nightly.night import Night
from screening.workflows.nightly.receipts import History, listed_once
from screening.workflows.nightly.registration import register
from screening.workflows.results import RECORD_FILE, Stopwatch, alone, record_of, write_evidence
from screening.workflows.spot_check import spot_check
from screening.works import Skipped

LOCK = "nightly.lock"
"""In the catalog's folder, so that the nights of several inboxes take turns and are screened against each other."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Nightly:
    """What a run did or, for a dry run, would do."""

    resumed: list[Night]
    """The nights that earlier runs screened and left unregistered."""
    intake: Intake
    folder: Path | None
    """This run's dated folder. None if nothing was new or waiting."""
    skipped: list[Skipped]
    """What is listed this once, besides what is waiting."""


def plan_nightly(job: NightlyJob, *, progress: Progress = silent) -> Nightly:
    """What a run would do. Nothing is written."""
    inbox, folder = look(job, remember=False), nights.next_folder(job.results, date.today())
    snapshot = Snapshot.open(job.catalog) if _has_catalog(job) else None
    resumed = nights.unregistered(job.results, job.catalog)
    with Runner(job.cluster.cluster()) as runner:
        intake = take_in(job, inbox, snapshot, folder.name, runner, progress)
    pending = {(receipt.file, receipt.sha256) for night in resumed for receipt in night.receipts}
    intake = replace(intake, receipts=[r for r in intake.receipts if (r.file, r.sha256) not in pending])
    return Nightly(resumed, intake, folder if intake.receipts or intake.waiting else None, listed_once(intake.receipts))


def run_nightly(job: NightlyJob, *, progress: Progress = silent) -> Nightly:
    """Finish what a killed run left, and then screen and register whatever is new in the inbox."""
    require_inbox(job)
    if not _has_catalog(job):
        changes.create(job.catalog)
    job.results.mkdir(parents=True, exist_ok=True)
    with alone(job.catalog / LOCK), Runner(job.cluster.cluster()) as runner:
        _expire(job)
        lookup.move_in_released(job.catalog)
        nights.clear_drafts(job.results)
        resumed, skipped = nights.unregistered(job.results, job.catalog), []
        for night in resumed:
            skipped += listed_once(night.receipts) + register(night, job, runner, progress)
        intake, folder = _screen(job, runner, progress)
        if folder:
            skipped += listed_once(intake.receipts) + register(Night(folder), job, runner, progress)
    return Nightly(resumed, intake, folder, skipped)


def _has_catalog(job: NightlyJob) -> bool:
    """Whether there is one. A first night may start it, but a later night without it would find nothing, wrongly."""
    if versions.retained(job.catalog):
        return True
    if earlier := next(job.results.glob(f"[0-9]*/{RECORD_FILE}"), None):
        raise CatalogError(
            f"there is no catalog at {job.catalog}, though {earlier.parent} is an earlier night's. "
            "Mend the path or restore the catalog; to start afresh, name another results folder"
        )
    log.warning("There is no catalog at %s, so this night starts an empty one.", job.catalog)
    return False


def _expire(job: NightlyJob) -> None:
    """Give the catalog the job's retention, which all its writers then obey, and let old versions go."""
    with writing(job.catalog) as writer:
        if (days := job.retention_days) is not None:
            writer.commit("retention", lambda snapshot: replace(snapshot.manifest, retain_days=float(days)))


def _screen(job: NightlyJob, runner: Runner, progress: Progress) -> tuple[Intake, Path | None]:
    """Screen what is new, and publish its folder."""
    watch, settings = Stopwatch(), job.screening.settings()
    inbox, folder = look(job, remember=True), nights.next_folder(job.results, watch.started.date())
    with Snapshot.open(job.catalog) as snapshot:
        intake = take_in(job, inbox, snapshot, folder.name, runner, progress)
        watch.lap("reading")
        if not intake.receipts and not intake.waiting:
            return intake, None
        with nights.publishing(folder, job.results) as draft:
            if intake.reopened:
                intake.reopened = nights.as_screened(intake.reopened, History(snapshot), job.results)
            night = Night.keep(draft, intake, unique_name())
            night.keep_decisions(snapshot)
            screening = night.screen(snapshot, settings, job.results, runner, progress)
            night.keep_found(screening, draft)
            before = explained.recorded(snapshot)
            after = intake.explained | explained.followed(explained.among(screening), intake.renamed)
            night.keep_pairs(nights.EXPLAINED, after - before)
            night.keep_pairs(nights.UNEXPLAINED, before - after)
            watch.lap("screening")
            write_evidence(screening, draft, runner, progress)
            watch.lap("report")
            check = spot_check(snapshot, runner, progress)
            watch.lap("spot_check")
            counts = (
                nights.count_outcomes(night.receipts) | {"waiting": len(intake.waiting)} | nights.count_hits(screening)
            )
            record = record_of(job, folder, snapshot, screening, settings=settings, counts=counts, watch=watch)
            record.model_copy(update={"spot_check": check}).write(draft)
    return intake, folder
