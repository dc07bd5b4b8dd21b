import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from screening.catalog import changes, expiry, integrity, upkeep, versions, writer
from screening.catalog.layout import current_versions
from screening.catalog.manifest import manifest_path
from screening.catalog.shard import SHARD_NOTES, TABLES, Shard
from screening.catalog.snapshot import Snapshot
from screening.errors import CatalogError, UsageError
from screening.search.engine import screen
from screening.search.settings import Settings
from tests.catalogs import add, flip_a_byte, hits_of, listed, litter, songs, stored
from tests.music import borrow, tune, work


@pytest.fixture
def catalog(tmp_path):
    add(tmp_path, songs(range(6)))
    return tmp_path


@pytest.fixture
def clock(monkeypatch):
    """Sets the clock so many days from today."""

    def set_to(days):
        class Shifted(datetime):
            @classmethod
            def now(cls, zone=None):
                return datetime.now(zone) + timedelta(days)

        for module in (expiry, writer):
            monkeypatch.setattr(module, "datetime", Shifted)

    return set_to


def write_on(days, catalog, clock):
    """Add a work on each of these days. Returns the first version that each addition made."""
    made = []
    for day in days:
        clock(day)
        made.append(add(catalog, songs([100 + versions.current(catalog)])).version)
    return made


def indexed(*fields):
    return Shard(*fields, indexes=current_versions())


def ids_on_disk(catalog):
    return {id for path in catalog.rglob("works.parquet") for id in pq.ParquetFile(path).read()["id"].to_pylist()}


def hits(catalog, version=None):
    query = work("query", borrow(tune(90), tune(2), notes=30))
    return hits_of(screen(Snapshot.open(catalog, version), [query], Settings(max_evalue=math.inf, evidence=False)))


@pytest.mark.parametrize(("notes", "most_small", "most_writes"), [(150_000, 4, 7), (8_000, 5, 12)])
def test_a_year_of_nights_leaves_few_shards_and_rewrites_little(notes, most_small, most_writes):
    shards, written = [], 0
    for night in range(365):
        shards.append(indexed(Path(str(night)), 1, 1, notes))
        for group in upkeep.due_groups(shards):
            merged = indexed(Path(f"merged-{night}"), 1, 1, sum(one.notes for one in group))
            shards, written = [*(one for one in shards if one not in group), merged], written + merged.notes
        assert max(one.notes for one in shards) <= SHARD_NOTES
        assert sum(one.notes < 0.6 * SHARD_NOTES for one in shards) <= most_small
    assert written / (365 * notes) <= most_writes


def test_a_large_shard_gathers_removals_for_a_week_before_it_is_rewritten():
    fresh = indexed(Path("large"), 60_000, 60_000, SHARD_NOTES, (1,), 150, datetime.now(UTC))
    assert upkeep.due_groups([fresh]) == []
    for due in (replace(fresh, removed_since=fresh.removed_since - timedelta(8)), replace(fresh, removed_notes=2e6)):
        assert upkeep.due_groups([due]) == [(due,)]


def test_nightly_additions_give_the_hits_of_one_bulk_load(tmp_path):
    add(tmp_path / "bulk", songs(range(12)))
    for night in range(6):
        add(tmp_path / "grown", songs([2 * night, 2 * night + 1]))
    assert hits(tmp_path / "grown") == hits(tmp_path / "bulk")


def test_a_removed_work_leaves_the_hits_at_once_and_an_old_version_still_gives_them(catalog, monkeypatch):
    monkeypatch.setattr(upkeep, "REWRITE_NOTES", 0)
    monkeypatch.setattr(upkeep, "REWRITE_SHARE", 1)
    before = hits(catalog)
    assert before[0][2] == "song-2"
    changes.remove(catalog, ["song-2"])
    assert Snapshot.open(catalog).shards[0].removed == (2,)
    assert "song-2" not in [hit[2] for hit in hits(catalog)]
    add(catalog, songs(range(10, 20)))
    upkeep.compact(catalog)
    assert hits(catalog, 1) == before


def test_a_removed_work_leaves_the_disk_when_its_versions_expire(catalog, clock):
    changes.remove(catalog, ["song-2"])
    assert "song-2" in ids_on_disk(catalog)
    write_on([91, 93], catalog, clock)
    assert "song-2" not in ids_on_disk(catalog)
    with pytest.raises(CatalogError, match="no version 1: it has expired"):
        Snapshot.open(catalog, 1)


def test_retention_counts_from_when_a_version_was_superseded(catalog, clock):
    write_on([500, 502, 589], catalog, clock)
    assert versions.retained(catalog)[0] == 1
    assert stored(catalog, 1) == listed(songs(range(6)))


@pytest.mark.parametrize("error_days", [365, -365, 95, -95, 36500])
def test_a_night_with_a_wrong_clock_expires_nothing_early_and_holds_nothing_long(catalog, clock, error_days):
    wrong = 80 + error_days
    made = write_on([40, wrong, wrong + 0.1, wrong + 0.2, 81, 83, 85], catalog, clock)
    assert versions.retained(catalog) == list(range(versions.current(catalog) + 1))
    write_on([160, 162], catalog, clock)
    assert versions.retained(catalog)[0] == made[0] + 1
    write_on([174, 176], catalog, clock)
    assert versions.retained(catalog)[0] >= made[4]


def test_a_longer_retention_is_remembered(catalog, clock):
    upkeep.compact(catalog, retain_days=365)
    write_on([200, 202], catalog, clock)
    assert stored(catalog, 1)
    with pytest.raises(UsageError):
        upkeep.compact(catalog, retain_days=math.nan)


def test_clearing_up_spares_a_running_writers_files_and_other_peoples(catalog):
    (catalog / "shards" / "README").write_text("mine")

    def another_writer(stage, done, total):
        upkeep.compact(catalog, retain_days=0)

    add(catalog, songs([7]), progress=lambda stage, *counts: stage == "Indexing" and another_writer(stage, *counts))
    assert stored(catalog) == listed(songs([*range(6), 7]))
    assert (len(versions.retained(catalog)), litter(catalog)) == (1, [catalog / "shards" / "README"])


def test_verify_names_each_changed_or_missing_file(catalog):
    add(catalog, songs([7]))
    old, new = (Snapshot.open(catalog, version).shards[0].folder for version in (1, None))
    flip_a_byte(new / "lines.parquet")
    (old / "works.parquet").unlink()
    flip_a_byte(manifest_path(catalog, 0))
    named = [fault.split()[0] for fault in integrity.check(Snapshot.open(catalog))]
    assert named == list(map(str, [new / "lines.parquet", manifest_path(catalog, 0), old / "works.parquet"]))


def test_damaged_and_missing_indexes_are_rebuilt_for_all_versions_that_share_them(catalog):
    before = hits(catalog)
    first, *others = [path for path in Snapshot.open(catalog).shards[0].folder.iterdir() if path.name not in TABLES]
    flip_a_byte(first)
    for path in others:
        path.unlink()
    assert all("reindex" in fault for fault in integrity.check(Snapshot.open(catalog)))
    assert upkeep.reindex(catalog) == 1
    assert (integrity.check(Snapshot.open(catalog)), litter(catalog), hits(catalog)) == ([], [], before)


def test_an_index_that_comes_out_otherwise_makes_a_new_version(catalog, monkeypatch):
    monkeypatch.setattr("screening.catalog.shard.write_indexes", lambda folder, batch: (folder / "new.bin").touch())
    assert upkeep.reindex(catalog) == 2
    assert (stored(catalog), integrity.check(Snapshot.open(catalog))) == (listed(songs(range(6))), [])


def test_damaged_tables_are_never_rewritten_with_a_fresh_checksum(catalog):
    flip_a_byte(Snapshot.open(catalog).shards[0].folder / "lines.parquet")
    with pytest.raises(CatalogError, match=r"lines\.parquet does not match"):
        upkeep.reindex(catalog)
    change = add(catalog, songs([7]))
    assert (change.added, "not compacted" in change.warnings[0]) == (1, True)
    assert len(integrity.check(Snapshot.open(catalog))) == 1
