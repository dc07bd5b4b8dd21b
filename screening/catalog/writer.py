"""What every change of a catalog shares: building shards, committing with retries, and clearing up."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from screening.catalog import versions
from screening.catalog.expiry import expire_alone
from screening.catalog.files import sync, unique_name
from screening.catalog.manifest import MANIFESTS, RECORDS, SHARDS, Manifest
from screening.catalog.shard import Shard, require_visible, write_shard
from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.errors import CatalogError
from screening.progress import Progress, silent
from screening.works import Batch

Group = tuple[Shard, ...]
"""Shards whose live works are to become one shard."""

SECONDS_PER_NOTE = 1.3e-6
"""The cost of building a shard, which only decides whether a cluster starts."""


class Writer:
    """Changes a catalog. Nothing that it writes counts until `commit` publishes a manifest that names it."""

    def __init__(self, path: Path, runner: Runner, progress: Progress) -> None:
        self.path = path
        self.runner = runner
        self.progress = progress
        self._built: dict[Group, Shard] = {}

    def commit(self, operation: str, edit: Callable[[Snapshot], Manifest]) -> int:
        """Publish what `edit` makes of the current version, unless that is no change. Returns the version reached.

        If another writer gets there first, `edit` is asked again, so that all its checks hold for what is committed.
        """
        while True:
            with Snapshot.open(self.path) as snapshot:
                edited = edit(snapshot)
            if edited == snapshot.manifest:
                return snapshot.version
            edited = replace(edited, version=snapshot.version + 1, operation=operation, created=datetime.now(UTC))
            for folder in (self.path / SHARDS, self.path / RECORDS, self.path):
                sync(folder)
            if versions.publish(self.path, edited):
                return edited.version

    def build(self, groups: Sequence[Group], stage: str) -> list[Shard]:
        """A new shard for each group, made by the workers. A retry reuses those that it can."""
        wanted = [group for group in groups if group not in self._built]
        for group, shard in zip(wanted, self.each(_build, wanted, stage), strict=True):
            self._built[group] = shard
        return [self._built[group] for group in groups]

    def each(self, task: Callable[[Path, Group], Shard], groups: Sequence[Group], stage: str) -> Iterator[Shard]:
        """The shard that a task makes of each group."""
        if not groups:
            return
        notes = [sum(shard.live_notes for shard in group) for group in groups]
        shared_seconds = (sum(notes) - max(notes)) * SECONDS_PER_NOTE  # A lone task gains nothing from a cluster.
        self.progress(stage, 0, len(groups))
        for done, shard in enumerate(self.runner.map(partial(task, self.path), groups, seconds=shared_seconds), 1):
            require_visible(shard.folder)
            self.progress(stage, done, len(groups))
            yield shard


@contextmanager
def writing(path: Path | str, *, runner: Runner | None = None, progress: Progress = silent) -> Iterator[Writer]:
    """A writer for an existing catalog. Afterwards old versions expire, and files that no version names go."""
    path = Path(path).resolve()
    Snapshot.open(path).close()
    try:
        with _explained(path), versions.lock(path, alone=False), Runner() as own_runner:
            for folder in (SHARDS, RECORDS):
                (path / folder).mkdir(exist_ok=True)
            yield Writer(path, runner or own_runner, progress)
    finally:
        # Clearing up must not hide how the change went. If others are writing, the last of them does it.
        with suppress(OSError, CatalogError), versions.lock(path, alone=True, wait=False):
            expire_alone(path)


def create(path: Path | str) -> None:
    """Make an empty catalog, unless there is one. A folder that holds anything else is left alone."""
    path = Path(path).resolve()
    with _explained(path):
        if versions.is_vacant(path):
            (path / MANIFESTS).mkdir(parents=True, exist_ok=True)
            # Holding the lock, look again: a rival may have made the catalog, and even expired its version 0.
            with versions.lock(path, alone=False):
                if not versions.retained(path):
                    versions.publish(path, Manifest())
        elif not versions.retained(path):
            raise CatalogError(f"{path} is not a catalog and is not empty: name a catalog, or a new folder")


def new_folder(catalog: Path) -> Path:
    """Where a task may write a shard. Each attempt gets its own, so a worker given up for dead can do no harm."""
    require_visible(catalog / SHARDS)
    return catalog / SHARDS / unique_name()


def _build(catalog: Path, group: Group) -> Shard:
    return write_shard(new_folder(catalog), Batch.concat([shard.read_live() for shard in group]))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CatalogError(
            f"cannot write to the catalog {path}: {error.strerror or error}. "
            "It is unharmed: check the disk's free space and the folder's permissions, then try again"
        ) from error
