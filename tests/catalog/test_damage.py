import os
import shutil
from collections import Counter
from dataclasses import replace

import pyarrow as pa
import pytest

from screening import Catalog, Cluster
from screening.cases.released import DECISIONS
from screening.catalog import changes, guard, index, upkeep
from screening.catalog.keeping import Keeper
from screening.catalog.shard import TABLES
from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.errors import CatalogError
from screening.search import ranking
from screening.search.settings import Settings
from screening.workflows.verbs import screen
from tests.catalog.first_format import FIXTURE
from tests.catalogs import add, flip_a_byte, hits_of, songs
from tests.music import borrow, tune, work

QUERY = work("query", borrow(tune(90), tune(2), notes=30))


@pytest.fixture(autouse=True)
def old_files(monkeypatch, tmp_path):
    """Files count as old enough for their stamps to be trusted, as they are in a catalog in use."""
    monkeypatch.setattr(guard, "TICK_SECONDS", 0)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def catalog(tmp_path):
    decisions = pa.Table.from_pylist([dict.fromkeys(DECISIONS.names[:-1], "x") | {"time": 0}], DECISIONS)
    add(tmp_path / "catalog", songs(range(6)), records={"decisions": decisions})
    return Catalog.open(tmp_path / "catalog")


@pytest.fixture
def hashed(monkeypatch):
    """How often each checksum is taken of each file."""
    counts = Counter()
    for name in ("checksum", "quick_checksum"):
        real = getattr(guard, name)
        monkeypatch.setattr(guard, name, lambda path, n=name, real=real: counts.update([(n, path)]) or real(path))
    return counts


def zero_half(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(path.stat().st_size - file.tell()))


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def swap(path):
    other = path.with_name("other")
    other.write_bytes(path.read_bytes()[::-1])
    other.replace(path)


def unnoticed(damage, path):
    """Damage a file, and give it back its modification time."""
    before = path.stat()
    damage(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("damage", [flip_a_byte, truncate, swap])
@pytest.mark.parametrize("origin", ["new", "released"])
def test_an_open_catalog_names_any_file_that_is_damaged_later_and_recovers(catalog, tmp_path, origin, damage):
    if origin == "released":
        catalog = Catalog.open(shutil.copytree(FIXTURE, tmp_path / "released"))
    before, snapshot = hits_of([catalog.check(QUERY)]), catalog.snapshot
    assert before
    paths = [snapshot.shards[0].folder / file.name for file in snapshot.shards[0].files]
    paths += [snapshot.path / "records" / file.name for file in snapshot.manifest.records.get("decisions", ())]
    for path in paths:
        backup = path.read_bytes()
        unnoticed(damage, path)
        remedy = "backup" if path.name in TABLES or path.parent.name == "records" else "melscreen reindex"
        with pytest.raises(CatalogError, match=f"{path.name} does not match.*{remedy}"):
            catalog.check(QUERY)
        path.write_bytes(backup)
        assert hits_of([catalog.check(QUERY)]) == before


@pytest.mark.parametrize("name", ["contours-notes.npy", "parts-work.npy"])
def test_reindex_mends_a_catalog_that_stays_open(catalog, name):
    before = hits_of([catalog.check(QUERY)])
    zero_half(catalog.snapshot.shards[0].folder / name)
    with pytest.raises(CatalogError, match=name):
        catalog.check(QUERY)
    upkeep.reindex(catalog.snapshot.path)
    assert hits_of([catalog.check(QUERY)]) == before


def test_workers_refuse_a_file_that_was_damaged_after_they_read_it(catalog):
    queries, path = [replace(QUERY, id=str(k)) for k in range(4)], catalog.snapshot.shards[0].folder / "parts-work.npy"
    with Runner(Cluster(workers=2)) as runner:
        assert screen(catalog.snapshot, queries, Settings(), runner=runner).hits
        unnoticed(zero_half, path)
        with pytest.raises(CatalogError, match=r"parts-work\.npy.*reindex"):
            screen(catalog.snapshot, queries, Settings(), runner=runner)


def test_a_file_that_is_damaged_while_it_is_searched_gives_no_answer(catalog, monkeypatch):
    search = ranking._Search.run

    def damaging(self):
        search(self)
        zero_half(self.index.shard.folder / self.index.shard.files[-1].name)

    monkeypatch.setattr(ranking._Search, "run", damaging)
    with pytest.raises(CatalogError, match="damaged"):
        catalog.check(QUERY, evidence=False)


def test_further_queries_take_no_checksum_again_until_trust_runs_out(catalog, hashed, monkeypatch):
    for _ in range(3):
        catalog.check(QUERY)
        catalog.screen([QUERY, *songs([50])])
    assert set(hashed.values()) == {1}
    monkeypatch.setattr(guard, "_STARTED", guard._STARTED - guard.TRUST_SECONDS)
    catalog.check(QUERY)
    assert set(hashed.values()) == {2}


def test_a_released_catalog_pays_for_its_slow_checksums_once_and_still_notices_damage(tmp_path, hashed, monkeypatch):
    monkeypatch.setattr(guard, "NOTED_BYTES", 0)
    first, second = (Catalog.open(shutil.copytree(FIXTURE, tmp_path / name)) for name in ("first", "second"))
    first.check(QUERY)
    hashed.clear()
    second.check(QUERY)
    assert {name for name, _ in hashed} == {"quick_checksum"}
    flip_a_byte(second.snapshot.shards[0].folder / "postings-parts.npy")
    with pytest.raises(CatalogError, match="postings-parts"):
        second.check(QUERY)


def test_queries_over_more_shards_than_are_kept_still_reuse_those_that_are(tmp_path, monkeypatch):
    monkeypatch.setattr(changes, "tidy", lambda writer: ())
    monkeypatch.setattr(index, "_kept", Keeper(3))
    for seed in range(8):
        add(tmp_path / "catalog", songs([seed]))
    shards = Snapshot.open(tmp_path / "catalog").shards

    def reused(some):
        *_, before, after = ([index.open_index(shard, keep=True) for shard in some] for _ in range(3))
        return sum(a is b for a, b in zip(before, after, strict=True))

    assert (reused(shards[:5]), reused(shards[4:])) == (3, 3)
