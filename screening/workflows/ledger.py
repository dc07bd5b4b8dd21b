"""Makes a long screening resumable: each work's result is kept in a small database, keyed by the work's content."""

import hashlib
import json
import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from screening import __version__
from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.errors import CatalogError, InputError
from screening.progress import Progress
from screening.report.files import remove_partials
from screening.search.engine import screen
from screening.search.hits import Screened
from screening.search.settings import Settings
from screening.similarity.model import shipped
from screening.workflows.jobs import Job
from screening.workflows.results import alone
from screening.works import Work, digest_notes

LEDGER, LOCK = ".progress.sqlite", ".lock"
WORKS_PER_WORKER = 500
"""The works held in memory at once, for each worker: enough that workers seldom wait for the last task of a round."""
_RESULTS = "create table if not exists results (key blob primary key, summary text) without rowid"

Item = TypeVar("Item")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ledger:
    """The results so far, all from one version of the catalog and one set of settings."""

    database: sqlite3.Connection
    snapshot: Snapshot
    settings: Settings

    def screen(
        self,
        works: Iterable[Work],
        summarise: Callable[[Screened], Any],
        *,
        total: int,
        runner: Runner,
        progress: Progress,
        stage: str = "Screening",
    ) -> Iterator[tuple[Work, Any]]:
        """Each work in order with its summary, as JSON gives it back. Only those with none yet are screened."""

        def summaries(due: list[Work], count: int) -> Iterator[Any]:
            return map(summarise, screen(self.snapshot, iter(due), self.settings, runner=runner, count=count))

        return self.resume(works, key_of, summaries, total=total, runner=runner, progress=partial(progress, stage))

    def resume(
        self,
        items: Iterable[Item],
        key: Callable[[Item], bytes],
        summaries: Callable[[list[Item], int], Iterator[Any]],
        *,
        total: int,
        runner: Runner,
        progress: Callable[[int, int], None],
    ) -> Iterator[tuple[Item, Any]]:
        """As `screen`, for any task. `summaries` is given the items that are due next, and how many are left in all."""
        items, done = iter(items), 0
        while chunk := list(islice(items, WORKS_PER_WORKER * runner.width(0))):
            keys = list(map(key, chunk))
            kept = list(map(self._kept, keys))
            due = [item for item, summary in zip(chunk, kept, strict=True) if summary is None]
            found = summaries(due, max(total - done, len(due)))
            for item, own_key, summary in zip(chunk, keys, kept, strict=True):
                if summary is None:
                    summary = json.dumps(next(found))
                    self.database.execute("replace into results values (?, ?)", (own_key, summary))
                    self.database.commit()
                done += 1
                progress(done, max(total, done))
                yield item, json.loads(summary)

    def _kept(self, key: bytes) -> str | None:
        row = self.database.execute("select summary from results where key = ?", (key,)).fetchone()
        return row[0] if row else None


@contextmanager
def unsaved_ledger(snapshot: Snapshot, settings: Settings) -> Iterator[Ledger]:
    """A ledger in memory, for a run that is not to leave any file."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(_RESULTS)
        yield Ledger(database, snapshot, settings)


@contextmanager
def open_ledger(job: Job, settings: Settings) -> Iterator[Ledger]:
    """Take the job's results folder. An unfinished run keeps the version of the catalog that it began with."""
    snapshot, path = Snapshot.open(job.catalog), job.results / LEDGER
    job.results.mkdir(parents=True, exist_ok=True)
    try:
        with alone(job.results / LOCK), closing(sqlite3.connect(path)) as database:
            remove_partials(job.results)
            database.executescript(
                # Each result is committed, which a kill respects. Waiting for the disk would cost more than the search.
                "pragma synchronous = off; pragma locking_mode = exclusive;"
                f"{_RESULTS};"
                "create table if not exists run (basis text, version integer, finished integer);"
            )
            basis, version, finished = database.execute("select * from run").fetchone() or ("", 0, True)
            if not finished and version != snapshot.version and database.execute("select 1 from results").fetchone():
                snapshot = _pinned(snapshot, version, basis, settings, str(path))
            with database:
                if basis != _basis(snapshot, settings):
                    database.execute("delete from results")
                database.execute("delete from run")
                database.execute("insert into run values (?, ?, 0)", (_basis(snapshot, settings), snapshot.version))
            yield Ledger(database, snapshot, settings)
            with database:
                database.execute("update run set finished = 1")
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: {error}. If it is damaged, delete it to start again") from error


def _pinned(current: Snapshot, version: int, basis: str, settings: Settings, ledger: str) -> Snapshot:
    with suppress(CatalogError):  # It has expired.
        earlier = Snapshot.open(current.path, version)
        if _basis(earlier, settings) == basis:
            message = "Resuming with version %d of the catalog, which is now at %d. To start again, delete %s."
            log.warning(message, version, current.version, ledger)
            return earlier
    return current


def _basis(snapshot: Snapshot, settings: Settings) -> str:
    """All that a result depends on, besides the work."""
    return f"{__version__} {shipped().name} {settings} {snapshot.version} {snapshot.manifest.created.isoformat()}"


def key_of(work: Work, *terms: object) -> bytes:
    """A hash of a work, and of anything else that its result depends on."""
    notes = digest_notes([(line.pitch, line.onset, line.duration) for line in work.lines])  # The further lines too.
    terms += (work.digest, work.recording.model) if work.recording else ()
    return hashlib.sha256(
        repr((work.id, notes, work.texture_digest, work.timeline, work.metadata, *terms)).encode()
    ).digest()[:16]
