"""What every job leaves in its results folder: the hits, the report, and a record of the run."""

import fcntl
import hashlib
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from screening import __version__
from screening.catalog.info import SpotCheck
from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.errors import CatalogError
from screening.progress import Progress
from screening.report import wording
from screening.report.files import replacing
from screening.report.hits_csv import write_hits, write_skipped
from screening.report.pages import write_report
from screening.search.hits import Hit, Screening
from screening.search.settings import Settings
from screening.workflows.jobs import AnyJob, Model, ScreeningKeys

HITS_FILE, SKIPPED_FILE, RECORD_FILE, REPORT = "hits.csv", "skipped.csv", "record.json", "report"

log = logging.getLogger(__name__)


class Record(Model):
    """What a run of a job did, and with what."""

    job: str
    """nightly, audit or duplicates."""
    product_version: str = __version__
    """The version of melscreen."""
    model: str = ""
    """The fitted numbers that the scores rest on. Empty in the records of 0.1.0."""
    started: datetime
    """When the run began."""
    catalog: str
    """The catalog's folder, relative to this record's."""
    catalog_version: int
    """The version that was searched."""
    catalog_created: datetime
    """When that version was made, which tells it from another catalog's of the same number."""
    catalog_works: int
    """The works in that version."""
    screening: ScreeningKeys
    """The method and the cut-offs."""
    parameters: dict[str, Any]
    """The job file's other keys, defaults included."""
    counts: dict[str, int]
    """How many works, hits and so on there were."""
    seconds: dict[str, float]
    """The wall-clock time of each stage."""
    hits_digest: str
    """A hash of the ids, ranks, scores and evalues of the hits."""
    spot_check: SpotCheck | None = None
    """For a night: how well the evalues hold in the catalog. None if it has under ten works."""
    only_works: list[str] | None = None
    """For a night's late hits: the works that joined the catalog after the night was screened."""

    def open_catalog(self, path: Path) -> Snapshot:
        """The very version that was searched."""
        snapshot = Snapshot.open(path, self.catalog_version)
        if snapshot.manifest.created != self.catalog_created:
            raise CatalogError(f"version {snapshot.version} of {snapshot.path} is not the one that this run searched")
        return snapshot

    def write(self, folder: Path) -> None:
        with replacing(folder / RECORD_FILE) as stream:
            stream.write(self.model_dump_json(indent=2) + "\n")

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / RECORD_FILE).read_bytes(), strict=False)


class Stopwatch:
    """Times the stages of a run."""

    def __init__(self) -> None:
        self.started = datetime.now().astimezone()
        self.seconds: dict[str, float] = {}
        self._last = time.monotonic()

    def lap(self, stage: str) -> None:
        """End a stage, and start the next."""
        now = time.monotonic()
        self.seconds[stage], self._last = round(now - self._last, 3), now


def keep_hits(screening: Screening, wanted: Callable[[Hit], bool]) -> Screening:
    """A screening with only some of its hits."""
    queries = (replace(one, hits=tuple(filter(wanted, one.hits))) for one in screening.queries)
    return replace(screening, queries=tuple(queries))


def write_evidence(screening: Screening, folder: Path, runner: Runner, progress: Progress) -> None:
    """Write the hits CSV, the skipped inputs and the report."""
    if kept := write_hits(screening, folder / HITS_FILE):
        log.warning(wording.set_aside(folder / HITS_FILE, kept))
    write_skipped(screening.skipped, folder / SKIPPED_FILE)
    write_report(screening, folder / REPORT, runner=runner, progress=progress)


def record_of(
    job: AnyJob,
    folder: Path,
    snapshot: Snapshot,
    screening: Screening,
    *,
    settings: Settings,
    counts: dict[str, int],
    watch: Stopwatch,
) -> Record:
    """The record that belongs in a folder with this screening's hits."""
    return Record(
        job=job.job,
        model=screening.model,
        started=watch.started,
        catalog=os.path.relpath(job.catalog, folder),
        catalog_version=snapshot.version,
        catalog_created=snapshot.manifest.created,
        catalog_works=snapshot.works,
        screening=ScreeningKeys(**{key: getattr(settings, key) for key in ScreeningKeys.model_fields}),
        parameters=job.model_dump(mode="json", exclude={"job", "catalog", "screening"}),
        counts=counts,
        seconds=watch.seconds,
        hits_digest=hits_digest(screening),
    )


def hits_digest(screening: Screening) -> str:
    """A hash that is equal for screenings with the same hits, to the digits that the CSV shows."""
    found = (hit for screened in screening.queries for hit in screened.hits)
    hits = sorted((h.query_id, h.rank, h.work_id, f"{h.score:.6g} {h.evalue or 0:.6g}") for h in found)
    return hashlib.sha256(repr(hits).encode()).hexdigest()[:24]


@contextmanager
def alone(lock: Path) -> Iterator[None]:
    """Wait until no other run holds this lock. The system releases it however its process ends."""
    with lock.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            log.warning("Another run holds %s. Waiting for it to finish.", lock)
            fcntl.flock(file, fcntl.LOCK_EX)
        yield
