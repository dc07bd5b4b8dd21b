"""Deciding what becomes of each incoming work, given those that the catalog has. All of it works on columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from screening.arrays import Bools, Int32s, Int64s
from screening.catalog.shard import Shard
from screening.catalog.snapshot import Snapshot
from screening.notes import Timeline
from screening.reading.stream import REPEATED_ID
from screening.works import RECORDING, WORKS, Metadata, Skipped

METADATA = [f.name for f in fields(Metadata)]
READING = [*(f.name for f in fields(Timeline)), "recording"]
"""What a newer reader may change while the digest stays."""


@dataclass
class Plan:
    """What an addition does to one version."""

    store: Bools
    """For each incoming work, whether it is written."""
    amended: list[tuple[Int32s, pa.Table]] = field(default_factory=list)
    """Incoming works that inherit metadata: their indexes in the input, and their rows as they are to be stored."""
    textures: dict[int, bytes] = field(default_factory=dict)
    """The stored textures that incoming works inherit, packed, by those works' indexes in the input."""
    superseded: dict[Shard, Int64s] = field(default_factory=dict)
    """For each shard, the rows of the works that incoming ones replace."""
    unchanged: int = 0
    replaced: int = 0
    updated: int = 0
    disputed: list[str] = field(default_factory=list)
    """The ids of works whose stored metadata stands, though the input says otherwise."""
    skipped: list[Skipped] = field(default_factory=list)


def reconcile(
    snapshot: Snapshot, incoming: pa.Table, textures: pa.ChunkedArray, *, replace: bool, inherit: bool
) -> Plan:
    """Plan the addition of these rows of a works table, whose textures have these digests."""
    ids = incoming["id"]
    plan = Plan(pc.index_in(ids, value_set=ids).to_numpy() == np.arange(len(ids)))
    _skip(plan, incoming.filter(~plan.store), REPEATED_ID)
    for shard, rows, places in snapshot.locate(ids):
        old, new = shard.take_works(rows), incoming.take(places)
        merged = _with_metadata(new, *((new, old if inherit else new) if replace else (old, new)))
        other_texture, gains, lacks = _compare_textures(shard.texture_digests().take(rows), textures.take(places))
        other_lines = _differ(old, new, ["digest"])
        store = _reconcile_known(plan, old, new, merged, other_lines | other_texture, gains, replace=replace)
        if (heirs := store & lacks & ~other_lines).any() and (stored := shard.take_textures(rows[heirs])):
            plan.textures |= zip(places[heirs].tolist(), stored.to_pylist(), strict=True)
        plan.store[places] = store
        plan.superseded[shard] = rows[store]
        plan.amended.append((places[store], merged.filter(store)))
    return plan


def _compare_textures(old: pa.ChunkedArray, new: pa.ChunkedArray) -> tuple[Bools, Bools, Bools]:
    """By their digests: where the new has other notes, where only it is known, and where the old stands."""
    old_known, new_known = old.is_valid().to_numpy(), new.is_valid().to_numpy()
    new_notes, differ = (pc.not_equal(_text(new), other).to_numpy() for other in ("", _text(old)))
    return old_known & new_notes & differ, new_known & ~old_known, old_known & ~new_notes


def _reconcile_known(
    plan: Plan, old: pa.Table, new: pa.Table, merged: pa.Table, other_notes: Bools, gains: Bools, *, replace: bool
) -> Bools:
    """Count what happens to works whose ids are taken, given their rows with merged metadata. Marks those to store.

    `gains` marks those whose texture the catalog lacks and the input has.
    """
    if not replace:
        _skip(plan, new.filter(other_notes), "the catalog has other notes under this id; --replace replaces them")
        disputed = _differ(merged, _with_metadata(new, new, old), METADATA) & ~other_notes
        plan.disputed += new["id"].filter(disputed).to_pylist()
    updated = (gains | _differ(old, merged, METADATA + READING if replace else METADATA)) & ~other_notes
    replaced = other_notes & replace
    plan.updated += int(updated.sum())
    plan.replaced += int(replaced.sum())
    plan.unchanged += int((~updated & ~other_notes).sum())
    return np.asarray(updated | replaced)


def _with_metadata(works: pa.Table, first: pa.Table, second: pa.Table) -> pa.Table:
    """The works with the first table's metadata, and the second's where that is blank."""
    merged = {name: pc.if_else(pc.equal(_text(first[name]), ""), second[name], first[name]) for name in METADATA}
    return pa.Table.from_arrays([merged.get(name, works[name]) for name in WORKS.names], schema=WORKS)


def _differ(a: pa.Table, b: pa.Table, names: Sequence[str]) -> Bools:
    return np.asarray(np.any([pc.not_equal(_text(a[name]), _text(b[name])).to_numpy() for name in names], axis=0))


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column as text, empty where nothing is declared. Arrow cannot compare lists as they are."""
    if column.type == RECORDING:  # The same audio differs only in how it was heard.
        column = pc.struct_field(column, "model")
    if pa.types.is_list(column.type):
        return pc.binary_join(column.cast(pa.list_(pa.string())), "\0")
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "yes", "")
    return column.cast(pa.string()).fill_null("")


def _skip(plan: Plan, works: pa.Table, reason: str) -> None:
    plan.skipped += [Skipped(row["source"], reason, row["id"]) for row in works.select(["source", "id"]).to_pylist()]
