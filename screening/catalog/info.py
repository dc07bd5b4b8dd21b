"""A summary of a catalog."""

from dataclasses import dataclass

from screening.catalog import versions
from screening.catalog.shard import count_textures, inconclusive_ids
from screening.catalog.snapshot import Snapshot


@dataclass(frozen=True)
class SpotCheck:
    """What a sample of a catalog's works found when it was screened against the rest, with default settings."""

    catalog_version: int
    """The version that was sampled. A check is kept until the catalog has changed by 2%."""
    catalog_works: int
    """The works in that version."""
    sampled: int
    """How many were screened."""
    with_versions: int
    """How many of those flagged a version of their own song, or a work that their metadata explains. Such hits are
    not counted below."""
    flagged: int
    """How many flagged any other work. Real quotations are among them."""
    flag_rate: float
    """Their share. An evalue of 0.01 promises about 0.01."""
    low: float
    """The lower end of that share's 95% Wilson interval."""
    high: float
    """The upper end."""
    chance_hits: float
    """The hits for each sampled work at an evalue of 1 or less. The promise is about 1."""
    holds: bool
    """False if the share is surely above 0.02."""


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
    textures: int
    """The works that are stored with the notes of all their parts."""
    unknown_textures: int
    """Those of which only the lines are known: they came from a melody table, or were added by the first release."""
    recordings: int
    """The works that were heard in audio."""
    inconclusive: tuple[str, ...]
    """The ids of those that were poorly heard."""
    shards: int
    outdated_shards: int
    """Those whose indexes are of an earlier release. Searching them is slow until they are rewritten."""
    removed_works: int
    """Removed works that its shards still hold."""
    bytes: int
    """The size of its files. Older versions may hold more."""
    retain_days: float
    retained_versions: tuple[int, ...]
    spot_check: SpotCheck | None = None
    """How well its evalues hold. None if that was not asked for, or it has under ten works."""


def describe(snapshot: Snapshot) -> Info:
    """Summarise a version from its manifest and the digests of its textures."""
    textures = count_textures(snapshot.shards)
    return Info(
        path=str(snapshot.path),
        format=snapshot.manifest.format,
        version=snapshot.version,
        created=snapshot.manifest.created.isoformat(timespec="seconds"),
        works=snapshot.works,
        notes=snapshot.notes,
        textures=textures.stored,
        unknown_textures=textures.unknown,
        recordings=sum(len(shard.recordings()) for shard in snapshot.shards),
        inconclusive=inconclusive_ids(snapshot.shards),
        shards=len(snapshot.shards),
        outdated_shards=sum(shard.outdated for shard in snapshot.shards),
        removed_works=sum(len(shard.removed) for shard in snapshot.shards),
        bytes=sum(file.size for _, file in snapshot.manifest.files(snapshot.path)),
        retain_days=snapshot.manifest.retain_days,
        retained_versions=tuple(versions.retained(snapshot.path)),
    )
