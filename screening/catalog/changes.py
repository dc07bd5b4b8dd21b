"""Adding and removing works. Each call makes one version, or none if it changes nothing."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from screening.arrays import Bools, Int64s
from screening.catalog.files import StoredFile, unique_name
from screening.catalog.manifest import RECORDS, Manifest
from screening.catalog.reconcile import Plan, reconcile
from screening.catalog.shard import SHARD_NOTES, Shard, write_tables
from screening.catalog.snapshot import Snapshot
from screening.catalog.staging import stage
from screening.catalog.tables import write_table
from screening.catalog.upkeep import tidy
from screening.catalog.writer import Group, Writer, create, new_folder, writing
from screening.cluster import Runner
from screening.errors import CatalogError
from screening.progress import Progress, silent
from screening.reading.sources import Source
from screening.reading.text import first_few
from screening.works import TEXTURE, WORKS, Batch, Skipped

__all__ = ["Change", "VersionConflict", "add", "add_records", "create", "remove"]

RECORD_FILES = 16
"""A side table is rewritten as one file when it has this many."""


class VersionConflict(CatalogError):
    """The catalog is no longer at the version that a change was made for. Nothing was changed."""


@dataclass(frozen=True)
class Change:
    """What a change did."""

    version: int
    """The version that has it. Compaction may have made a later one, with the same works."""
    added: int = 0
    unchanged: int = 0
    replaced: int = 0
    """Works that got other notes."""
    updated: int = 0
    """Works that kept their notes and got new metadata, or the texture that they were stored without."""
    removed: int = 0
    skipped: tuple[Skipped, ...] = ()
    warnings: tuple[str, ...] = ()
    inconclusive: tuple[str, ...] = ()
    """The ids of the recordings that it stored though they were poorly heard."""


def add(
    path: Path | str,
    inputs: Iterable[Source | Batch],
    *,
    replace: bool = False,
    inherit: bool = True,
    runner: Runner | None = None,
    progress: Progress = silent,
    records: Mapping[str, pa.Table] | None = None,
    fresh_records: Mapping[str, pa.Table] | None = None,
    remove: Iterable[str] = (),
    expect_version: int | None = None,
) -> Change:
    """Add works, making the catalog if there is none.

    A work whose id is taken by other notes is skipped. Its metadata fills in blanks and never erases anything.

    Args:
        replace: Let the input's notes and metadata take the place of those stored under the same id.
        inherit: With `replace`, let stored metadata stand where the input's is blank.
        records: Rows to append to side tables, by kind, in the same version.
        fresh_records: Side tables to write anew, by kind, in the same version.
        remove: Works to remove in the same version, if the catalog has them and the input does not.
        expect_version: Raise `VersionConflict` unless the catalog is still at this version.
    """
    create(path)
    leaving = pa.array(list(remove), pa.string())
    with writing(path, runner=runner, progress=progress) as writer:
        staged, unread = stage(writer, inputs)
        incoming = pa.concat_tables([WORKS.empty_table(), *(shard.read_works() for shard in staged)])
        textures = pa.chunked_array([part for shard in staged for part in shard.texture_digests().chunks], pa.string())
        plan, removed = Plan(np.zeros(0, np.bool_)), 0

        def edit(snapshot: Snapshot) -> Manifest:
            nonlocal plan, removed
            if expect_version not in (None, snapshot.version):
                raise VersionConflict(f"{snapshot.path} has gone from version {expect_version} to {snapshot.version}")
            plan = reconcile(snapshot, incoming, textures, replace=replace, inherit=inherit)
            gone = _rows(snapshot, leaving.filter(~_among(leaving, incoming["id"])))
            removed = sum(map(len, gone.values()))
            groups = _packed(_planned(writer, staged, plan))
            shards = (*_without(snapshot.shards, plan.superseded, gone), *writer.build(groups, "Indexing"))
            tables = _recorded(snapshot, records or {}, fresh_records or {})
            return dataclasses.replace(snapshot.manifest, shards=shards, records=tables)

        version = writer.commit("add", edit)
        changed = bool(plan.store.any() or removed)
        warnings = (*_disputes(plan.disputed), *(tidy(writer) if changed else ()))
    added = int(plan.store.sum()) - plan.replaced - plan.updated
    counts = added, plan.unchanged, plan.replaced, plan.updated, removed
    poorly_heard = pc.not_equal(pc.struct_field(incoming["recording"], "unheard"), "")
    unheard = incoming["id"].filter(pc.and_(poorly_heard, pa.array(plan.store))).to_pylist()
    return Change(version, *counts, (*unread, *plan.skipped), warnings, tuple(unheard))


def remove(
    path: Path | str, ids: Iterable[str], *, runner: Runner | None = None, progress: Progress = silent
) -> Change:
    """Remove works. Ids that the catalog lacks are skipped; if it lacks them all, that is an error."""
    wanted = list(dict.fromkeys([ids] if isinstance(ids, str) else ids))
    missing: list[str] = []

    def edit(snapshot: Snapshot) -> Manifest:
        found = snapshot.locate(pa.array(wanted, pa.string()))
        present = {place for _, _, places in found for place in places.tolist()}
        missing[:] = [id for place, id in enumerate(wanted) if place not in present]
        if missing and not present:
            raise CatalogError(f"{snapshot.path} has no work with the id {first_few(missing, 5)}")
        shards = _without(snapshot.shards, {shard: rows for shard, rows, _ in found})
        return dataclasses.replace(snapshot.manifest, shards=tuple(shards))

    with writing(path, runner=runner, progress=progress) as writer:
        version = writer.commit("remove", edit)
        warnings = tidy(writer)
    skipped = tuple(Skipped(id, "the catalog has no work with this id") for id in missing)
    return Change(version, removed=len(wanted) - len(missing), skipped=skipped, warnings=warnings)


def add_records(path: Path | str, kind: str, table: pa.Table) -> Change:
    """Append rows to a side table."""

    def edit(snapshot: Snapshot) -> Manifest:
        return dataclasses.replace(snapshot.manifest, records=_recorded(snapshot, {kind: table}, {}))

    with writing(path) as writer:
        return Change(writer.commit(kind, edit))


def _planned(writer: Writer, staged: Sequence[Shard], plan: Plan) -> Iterator[Shard]:
    """The staged shards as the plan wants them: without the works that are not stored, and with what others inherit."""
    places = np.concatenate([np.zeros(0, np.int64), *(places for places, _ in plan.amended)])
    amended = pa.concat_tables([WORKS.empty_table(), *(works for _, works in plan.amended)])
    first = 0
    for shard in staged:
        store = plan.store[first : first + shard.works]
        own = (first <= places) & (places < first + shard.works)
        if own.any():
            textures = {place - first: plan.textures[place] for place in plan.textures.keys() & places[own].tolist()}
            shard = _amend(writer, shard, places[own] - first, amended.filter(own), textures)
        if store.any():
            yield shard.without(np.flatnonzero(~store))
        first += shard.works


def _amend(writer: Writer, shard: Shard, rows: Int64s, works: pa.Table, textures: Mapping[int, bytes]) -> Shard:
    batch, order = shard.read(), np.arange(shard.works)
    order[rows] = shard.works + np.arange(len(rows))
    packed = [textures.get(row, own) for row, own in enumerate(batch.texture_column().to_pylist())]
    works = pa.concat_tables([batch.works, works]).take(order)
    amended = Batch(works, batch.lines, textures=pa.chunked_array([packed], TEXTURE.type))
    return write_tables(new_folder(writer.path), amended)


def _packed(staged: Iterable[Shard]) -> list[Group]:
    """The staged shards in order, cut into runs that each fit a shard."""
    runs: list[list[Shard]] = []
    room = 0
    for shard in staged:
        if shard.live_notes > room or not runs:
            runs.append([])
            room = SHARD_NOTES
        runs[-1].append(shard)
        room -= shard.live_notes
    return [tuple(run) for run in runs]


def _among(ids: pa.Array, others: pa.ChunkedArray) -> Bools:
    return np.asarray(pc.is_in(ids, value_set=others)) if len(ids) else np.zeros(0, np.bool_)


def _rows(snapshot: Snapshot, ids: pa.Array) -> dict[Shard, Int64s]:
    return {shard: rows for shard, rows, _ in snapshot.locate(ids)}


def _without(shards: Iterable[Shard], *removals: Mapping[Shard, Int64s]) -> Iterator[Shard]:
    """The shards less these rows. One that has nothing left is dropped."""
    for shard in shards:
        rows = np.concatenate([removal.get(shard, np.zeros(0, np.int64)) for removal in removals])
        if len(shard.removed) + len(rows) < shard.works:
            yield shard.without(rows)


def _recorded(
    snapshot: Snapshot, additions: Mapping[str, pa.Table], fresh: Mapping[str, pa.Table]
) -> dict[str, tuple[StoredFile, ...]]:
    """The snapshot's side tables with rows added to some, and others written anew."""
    records = {**snapshot.manifest.records, **dict.fromkeys(fresh, ())}
    for kind, table in {**additions, **fresh}.items():
        if not table.num_rows:
            continue
        files = records.get(kind, ())
        if len(files) >= RECORD_FILES:
            files, table = (), pa.concat_tables([snapshot.records(kind), table], promote_options="default")
        path = snapshot.path / RECORDS / unique_name(".parquet")
        write_table(path, table)
        records[kind] = (*files, StoredFile.seal(path))
    return records


def _disputes(ids: Sequence[str]) -> list[str]:
    warning = f"kept the stored metadata of {first_few(ids, 5)} where the input differs; --replace takes the input's"
    return [warning] if ids else []
