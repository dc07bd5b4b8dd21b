"""A summary of a catalog."""

from dataclasses import dataclass

from screening.catalog import versions
from screening.catalog.snapshot import Snapshot


@dataclass(frozen=True)
class Info:
    """What one version of a catalog holds."""

    path: str
    format: int
    version: int
    created: str
    """When the version was made, in ISO 8601."""
    works: int
    notes: int
    shards: int
    removed_works: int
    """Removed works that its shards still hold."""
    bytes: int
    """The size of its files. Older versions may hold more."""
    retain_days: float
    retained_versions: tuple[int, ...]


def describe(snapshot: Snapshot) -> Info:
    """Summarise a version from its manifest alone."""
    return Info(
        path=str(snapshot.path),
        format=snapshot.manifest.format,
        version=snapshot.version,
        created=snapshot.manifest.created.isoformat(timespec="seconds"),
        works=snapshot.works,
        notes=snapshot.notes,
        shards=len(snapshot.shards),
        removed_works=sum(len(shard.removed) for shard in snapshot.shards),
        bytes=sum(file.size for _, file in snapshot.manifest.files(snapshot.path)),
        retain_days=snapshot.manifest.retain_days,
        retained_versions=tuple(versions.retained(snapshot.path)),
    )
