"""Dropping old versions, and the files that only they needed."""

import shutil
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from screening.catalog import versions
from screening.catalog.files import UNIQUE_NAME
from screening.catalog.manifest import MANIFESTS, RECORDS, SHARDS, Manifest, decode, manifest_path
from screening.catalog.snapshot import Snapshot

CLOCK_DOUBT = timedelta(days=1)
"""Writes within this time of each other may have been dated by the same wrong clock."""


@dataclass(frozen=True)
class Expiry:
    """The old versions that were due to go."""

    dropped: tuple[int, ...]
    held: tuple[int, ...]
    """Those that stay for now, because a reader has them open."""


def expire(path: Path | str, *, purge: bool = False) -> Expiry:
    """Drop the versions that are past the catalog's retention, or with `purge` all old ones. Waits for writers."""
    with Snapshot.open(path) as snapshot:
        catalog = snapshot.path
    with versions.lock(catalog, alone=True):
        return expire_alone(catalog, purge=purge)


def expire_alone(catalog: Path, *, purge: bool = False) -> Expiry:
    """`expire`, for a caller that has locked the writers out."""
    newest = _read(catalog, versions.current(catalog))
    numbers = versions.retained(catalog)
    manifests = {} if purge else {version: _read(catalog, version) for version in numbers}
    retention = timedelta(0 if purge else min(newest.retain_days, timedelta.max.days))
    due = numbers[: _past_retention([m.created for m in manifests.values()], retention) if retention else -1]
    dropped = [version for version in due if versions.drop(catalog, version)]
    _sweep(catalog, [manifests.get(version) or _read(catalog, version) for version in versions.retained(catalog)])
    return Expiry(tuple(dropped), tuple(sorted(set(due) - set(dropped))))


def _past_retention(made: list[datetime], retention: timedelta) -> int:
    """How many versions are past their retention, the oldest first, given when each was made.

    A version was in use until the next one was made, so its retention counts from then. Any write's clock may be
    wrong, this one's too. So age is not measured up to now, but up to the newest version that is at least
    `CLOCK_DOUBT` old. A version that is dated before one of its predecessors has a wrong date, which is ignored.
    """
    earlier = datetime.now(UTC) - min(CLOCK_DOUBT, retention)
    reached = next((time for time in reversed(made) if time <= earlier), None)
    count, latest = 0, datetime.min.replace(tzinfo=UTC)
    for place, time in enumerate(made):
        if reached and latest <= time <= reached:
            latest = time
            if reached - time >= retention:
                count = place
    return count


def _sweep(catalog: Path, manifests: list[Manifest]) -> None:
    """Delete what none of these versions names, which includes all that failed and killed writers have left."""
    needed = {shard.folder.name for manifest in manifests for shard in manifest.shards}
    needed |= {file.name for manifest in manifests for files in manifest.records.values() for file in files}
    for folder in (catalog / SHARDS, catalog / RECORDS, catalog / MANIFESTS):
        # A linked folder could be another catalog's, whose files this one does not name.
        for path in [] if folder.is_symlink() else list(folder.glob("*")):
            if UNIQUE_NAME.fullmatch(path.name) and path.name not in needed:
                _delete(path)


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _read(catalog: Path, version: int) -> Manifest:
    return decode(manifest_path(catalog, version).read_bytes(), catalog, version)
