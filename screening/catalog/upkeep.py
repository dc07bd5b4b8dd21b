"""Keeping a catalog quick and whole: merging shards, rewriting outdated ones, and rebuilding indexes."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path

from screening.catalog.expiry import expire
from screening.catalog.files import sync, unique_name
from screening.catalog.manifest import SHARDS, Manifest
from screening.catalog.shard import SHARD_NOTES, TABLES, Shard, write_shard
from screening.catalog.snapshot import Snapshot
from screening.catalog.writer import Group, Writer, new_folder, writing
from screening.cluster import Runner
from screening.errors import MelscreenError, UsageError
from screening.progress import Progress, silent
from screening.reading.validity import stored_faults

__all__ = ["compact", "expire", "reindex", "tidy"]

MERGE_RATIO = 2
"""A shard is merged with all smaller ones once it is at most this many times their size.

Sizes then grow by about 2.6 from one shard to the next. With a thousand works a night, that leaves at most four
shards that are not full, and each note is written about five times.
"""
TINY_NOTES = 50_000
"""A shard this small is merged with the smaller ones whatever their size, which costs next to nothing."""
REWRITE_NOTES = 1_000_000
REWRITE_SHARE = 0.1
REWRITE_AFTER = timedelta(days=7)
"""A shard with removed works is rewritten if it has at most `REWRITE_NOTES`, if `REWRITE_SHARE` of its notes are
removed, or `REWRITE_AFTER` the first removal.

The wait lets a large shard gather removals, since each rewrite leaves a copy on disk while old versions last.
"""

Policy = Callable[[Sequence[Shard]], list[Group]]


def tidy(writer: Writer) -> tuple[str, ...]:
    """Do the compaction that is due after a change. That change stands, so a failure is only returned as a warning."""
    try:
        writer.commit("compact", lambda snapshot: _merged(writer, snapshot.manifest, due_groups))
    except (MelscreenError, OSError) as error:
        return (f"the change is stored, but the catalog was not compacted: {error}",)
    return ()


def compact(
    path: Path | str, *, retain_days: float | None = None, runner: Runner | None = None, progress: Progress = silent
) -> int:
    """Merge the shards into as few as fit, leave removed works out, and set the retention. Returns the version."""
    if retain_days is not None and not 0 <= retain_days <= timedelta.max.days:
        raise UsageError(f"retain-days must be a number of days from 0 up, not {retain_days}")

    def edit(snapshot: Snapshot) -> Manifest:
        manifest = _merged(writer, snapshot.manifest, full_groups)
        return manifest if retain_days is None else replace(manifest, retain_days=float(retain_days))

    with writing(path, runner=runner, progress=progress) as writer:
        return writer.commit("compact", edit)


def reindex(path: Path | str, *, runner: Runner | None = None, progress: Progress = silent) -> int:
    """Rebuild the indexes of the current version from its tables. Returns the version."""
    rebuilt: dict[Shard, Shard] = {}

    def edit(snapshot: Snapshot) -> Manifest:
        groups = [(shard,) for shard in snapshot.shards if shard not in rebuilt]
        for (old,), new in zip(groups, writer.each(_rebuild, groups, "Indexing"), strict=True):
            rebuilt[old] = new
        return replace(snapshot.manifest, shards=tuple(rebuilt[old] for old in snapshot.shards))

    with writing(path, runner=runner, progress=progress) as writer:
        return writer.commit("reindex", edit)


def due_groups(shards: Sequence[Shard]) -> list[Group]:
    """The shards to merge or rewrite now, so that there are few and none is rewritten often."""
    rising = sorted(shards, key=lambda shard: shard.live_notes)
    count = 0
    for place, (shard, total) in enumerate(zip(rising, accumulate(s.live_notes for s in rising), strict=True)):
        if total > SHARD_NOTES:
            break
        if place and shard.live_notes <= max(MERGE_RATIO * (total - shard.live_notes), TINY_NOTES):
            count = place + 1
    rewrites: list[Group] = [(shard,) for shard in rising[count:] if shard.outdated or _rewrite_is_due(shard)]
    return [tuple(rising[:count]), *rewrites] if count else rewrites


def full_groups(shards: Sequence[Shard]) -> list[Group]:
    """The shards to merge or rewrite so that few are left and none is outdated or has removed works: first fit."""
    groups: list[list[Shard]] = []
    for shard in sorted(shards, key=lambda shard: -shard.live_notes):
        fitting = (group for group in groups if sum(s.live_notes for s in (*group, shard)) <= SHARD_NOTES)
        if group := next(fitting, None):
            group.append(shard)
        else:
            groups.append([shard])
    return [tuple(group) for group in groups if len(group) > 1 or group[0].removed or group[0].outdated]


def _rewrite_is_due(shard: Shard) -> bool:
    return shard.removed_since is not None and (
        shard.notes <= REWRITE_NOTES
        or shard.removed_notes >= REWRITE_SHARE * shard.notes
        or datetime.now(UTC) - shard.removed_since >= REWRITE_AFTER
    )


def _merged(writer: Writer, manifest: Manifest, policy: Policy) -> Manifest:
    """The manifest with each of the policy's groups made one shard, in the place of the group's oldest."""
    groups = [tuple(sorted(group, key=manifest.shards.index)) for group in policy(manifest.shards)]
    merged = dict(zip((group[0] for group in groups), writer.build(groups, "Compacting"), strict=True))
    absorbed = {shard for group in groups for shard in group[1:]}
    return replace(manifest, shards=tuple(merged.get(s, s) for s in manifest.shards if s not in absorbed))


def _rebuild(catalog: Path, group: Group) -> Shard:
    """Rebuild a shard's indexes, and return the shard that the new version is to have.

    A rebuilt file with the checksum that the manifest lists is also copied over its damaged original. That mends the
    shard for every version that has it.
    """
    (old,) = group
    batch = old.read()
    if stored_faults(batch):  # What cannot be indexed may have been removed since.
        return write_shard(new_folder(catalog), old.read_live())
    new = write_shard(new_folder(catalog), batch)
    promised, made = ({f.name: f.sha256 for f in shard.files if f.name not in TABLES} for shard in (old, new))
    for file in old.files:
        if made.get(file.name) == file.sha256 and file.fault(old.folder):
            copy = Path(shutil.copyfile(new.folder / file.name, catalog / SHARDS / unique_name()))
            sync(copy)
            copy.replace(old.folder / file.name)
    sync(old.folder)
    if made == promised and not old.outdated:
        return old
    return replace(old, folder=new.folder, files=new.files, indexes=new.indexes)
