import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import faiss
import numpy as np
import pyarrow as pa
import pytest

from screening import Catalog
from screening.catalog import changes, integrity, shard, staging, upkeep
from screening.catalog.snapshot import Snapshot
from screening.errors import CatalogError
from screening.notes import Timeline
from screening.search import prefilter
from screening.works import LINES, WORKS, Batch, Metadata
from tests.catalogs import add, listed, litter, songs, stored
from tests.music import tune, work, write_table


@pytest.fixture
def catalog(tmp_path):
    add(tmp_path / "catalog", songs(range(5), title="Old", writers=("Writer A",)))
    return tmp_path / "catalog"


def metadata_of(catalog, id):
    return Snapshot.open(catalog).find([id])[id].metadata


def meanwhile(action):
    """A progress callback that lets another writer commit between a change's checks and its commit."""
    pending = [action]
    return lambda stage, done, total: pending.pop()() if pending and stage != "Reading" else None


def test_any_rows_of_a_shard_are_the_works_that_were_written(tmp_path, monkeypatch):
    monkeypatch.setattr(shard, "WORKS_PER_GROUP", 7)
    monkeypatch.setattr(shard, "LINES_PER_GROUP", 5)
    works = [work(f"第{k}", *(tune(9 * k + n, 5 + k) for n in range(1 + k % 3)), title=f"T{k}") for k in range(40)]
    written = shard.write_tables(tmp_path / "shard", Batch.of(works))
    assert (written.works, written.notes) == (40, sum(len(line) for one in works for line in one.lines))
    for rows in ([], [39, 0, 39], *np.random.default_rng(0).integers(0, 40, (10, 6))):
        taken = written.take(rows)
        assert [(one.id, one.digest, one.metadata) for one in taken] == [
            (works[row].id, works[row].digest, works[row].metadata) for row in rows
        ]
        assert (taken.works.schema, taken.lines.schema) == (WORKS, LINES)


def test_adding_the_same_works_again_makes_no_version(catalog):
    change = add(catalog, songs(range(5)))
    assert change == changes.Change(version=1, unchanged=5)
    assert metadata_of(catalog, "song-0").title == "Old"
    assert litter(catalog) == []


def test_other_notes_under_a_taken_id_are_refused_and_the_rest_go_on(catalog):
    change = add(catalog, [work("song-1", tune(50)), *songs([7])])
    assert [(item.id, "--replace" in item.reason) for item in change.skipped] == [("song-1", True)]
    assert stored(catalog) == listed(songs([0, 1, 2, 3, 4, 7]))


def test_replacing_changes_the_notes_and_keeps_metadata_that_is_not_given(catalog):
    new = work("song-1", tune(50), title="New")
    assert add(catalog, [new], replace=True).replaced == 1
    assert stored(catalog) == listed([new, *songs([0, 2, 3, 4])])
    assert metadata_of(catalog, "song-1") == Metadata("New", ("Writer A",))


def test_late_metadata_fills_blanks_but_overrules_nothing_unasked(catalog):
    late = songs([2, 9], title="New", registered=date(2001, 2, 3), public_domain=True)
    change = add(catalog, late)
    assert (change.added, change.updated, change.skipped) == (1, 1, ())
    assert "'song-2'" in change.warnings[0]
    assert metadata_of(catalog, "song-2") == Metadata("Old", ("Writer A",), "", date(2001, 2, 3), (), True)
    assert add(catalog, late, replace=True).updated == 1
    assert metadata_of(catalog, "song-2").title == "New"
    assert add(catalog, late, replace=True).unchanged == 2


def test_replacing_takes_a_corrected_tempo(catalog):
    slower = replace(songs([3])[0], timeline=Timeline(tempo_onset=(0.0,), tempo_qpm=(60.0,)))
    assert add(catalog, [slower], replace=True).updated == 1
    assert Snapshot.open(catalog).find(["song-3"])["song-3"].timeline == slower.timeline


def test_of_two_works_with_one_id_the_second_is_named(tmp_path):
    first, second = work("twin", tune(1)), work("twin", tune(2))
    change = changes.add(tmp_path / "catalog", [Batch.of([first]), Batch.of([second, work("Twin", tune(3))])])
    assert (change.added, [item.id for item in change.skipped]) == (2, ["twin"])
    assert ("twin", first.digest) in stored(tmp_path / "catalog")


def test_a_large_addition_is_cut_into_bounded_shards(tmp_path, monkeypatch):
    for module in (changes, upkeep):
        monkeypatch.setattr(module, "SHARD_NOTES", 600)
    monkeypatch.setattr(staging, "STAGED_NOTES", 120)
    add(tmp_path, songs(range(25)))
    assert [one.notes for one in Snapshot.open(tmp_path).shards] == [600, 600, 300]
    assert stored(tmp_path) == listed(songs(range(25)))
    assert add(tmp_path, songs(range(30), title="Late")).updated == 25
    assert {one.metadata.title for batch in Snapshot.open(tmp_path).batches() for one in batch} == {"Late"}


def test_a_removed_work_is_gone_and_may_come_back(catalog):
    change = changes.remove(catalog, ["song-1", "song-1", "nobody"])
    assert (change.removed, [item.source for item in change.skipped]) == (1, ["nobody"])
    snapshot = Snapshot.open(catalog)
    assert (snapshot.works, snapshot.notes, list(snapshot.find(["song-1", "song-2"]))) == (4, 240, ["song-2"])
    with pytest.raises(CatalogError, match="no work with the id 'song-1'"):
        changes.remove(catalog, ["song-1"])
    assert add(catalog, [work("song-1", tune(50))]).added == 1


def test_a_catalog_may_lose_all_its_works(catalog):
    changes.remove(catalog, [f"song-{k}" for k in range(5)])
    assert (Snapshot.open(catalog).shards, stored(catalog)) == ((), [])


def test_works_records_and_removals_share_one_version(catalog):
    change = add(catalog, songs([7]), records={"receipts": pa.table({"n": [1]})}, remove=["song-0", "song-7", "x"])
    assert stored(catalog, change.version) == listed(songs([1, 2, 3, 4, 7]))
    assert Snapshot.open(catalog, change.version).records("receipts").to_pydict() == {"n": [1]}
    assert Snapshot.open(catalog, change.version - 1).records("receipts") is None


def test_records_keep_their_order_in_few_files(catalog):
    for n in range(40):
        changes.add_records(catalog, "decisions", pa.table({"n": [n]}))
    snapshot = Snapshot.open(catalog)
    assert snapshot.records("decisions")["n"].to_pylist() == list(range(40))
    assert len(snapshot.manifest.records["decisions"]) <= changes.RECORD_FILES


def test_a_reader_keeps_the_version_it_opened(catalog):
    snapshot = Snapshot.open(catalog)
    changes.remove(catalog, ["song-0"])
    upkeep.compact(catalog)
    assert upkeep.expire(catalog, purge=True).held == (1,)
    assert listed(next(snapshot.batches())) == listed(songs(range(5)))
    snapshot.close()
    assert upkeep.expire(catalog, purge=True).dropped == (1,)


def test_writers_at_once_all_succeed_even_in_making_the_catalog(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        done = list(pool.map(lambda k: add(tmp_path, songs([k, 10 + k, 99])), range(6)))
    assert sum(change.added for change in done) == 13
    assert not any(change.warnings for change in done)
    assert stored(tmp_path) == listed(songs([*range(6), *range(10, 16), 99]))
    assert integrity.check(Snapshot.open(tmp_path)) == []


@pytest.mark.parametrize("error", [FileExistsError, TimeoutError])
def test_a_commit_whose_answer_nfs_lost_is_reported_as_made(catalog, monkeypatch, error):
    link = os.link

    def link_and_fail(*paths):
        link(*paths)
        raise error

    monkeypatch.setattr(os, "link", link_and_fail)
    assert add(catalog, songs([7]), records={"receipts": pa.table({"n": [1]})}) == changes.Change(version=2, added=1)
    assert Snapshot.open(catalog).records("receipts").to_pydict() == {"n": [1]}


def test_adding_and_screening_leave_the_callers_faiss_threads_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(prefilter, "CANDIDATES", 1)
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(3)
    try:
        catalog = Catalog.create(tmp_path)
        catalog.add(songs(range(200)))
        assert catalog.check(work("copy", tune(1))).hits[0].work_id == "song-1"
        assert faiss.omp_get_max_threads() == 3
    finally:
        faiss.omp_set_num_threads(before)


def test_an_id_taken_meanwhile_is_refused_on_the_retry(catalog):
    rival = work("new", tune(20))
    change = add(catalog, [work("new", tune(21)), *songs([8])], progress=meanwhile(lambda: add(catalog, [rival])))
    assert (change.added, [item.id for item in change.skipped]) == (1, ["new"])
    assert stored(catalog) == listed([rival, *songs([0, 1, 2, 3, 4, 8])])


def test_a_replacement_finds_its_work_after_a_compaction_has_moved_it(catalog):
    new = work("song-3", tune(21))
    add(catalog, [new], replace=True, progress=meanwhile(lambda: changes.remove(catalog, ["song-0"])))
    assert stored(catalog) == listed([new, *songs([1, 2, 4])])


def test_a_compaction_does_not_bring_back_a_work_removed_meanwhile(catalog, monkeypatch):
    monkeypatch.setattr(changes, "tidy", lambda writer: ())
    add(catalog, songs([5]))
    upkeep.compact(catalog, progress=meanwhile(lambda: changes.remove(catalog, ["song-2"])))
    assert stored(catalog) == listed(songs([0, 1, 3, 4, 5]))
    assert [one.removed for one in Snapshot.open(catalog).shards] == [()]


def test_a_change_made_for_one_version_is_not_applied_to_another(catalog):
    with pytest.raises(changes.VersionConflict):
        add(catalog, songs([8]), expect_version=1, progress=meanwhile(lambda: add(catalog, songs([9]))))
    assert stored(catalog) == listed(songs([0, 1, 2, 3, 4, 9]))


@pytest.mark.parametrize("name", ["notes.txt", "manifests/service.yaml", "shards/vase.jpg"])
def test_a_folder_of_other_things_is_never_written_to(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(CatalogError, match="not a catalog"):
        add(tmp_path, songs([1]))
    with pytest.raises(CatalogError, match="no catalog"):
        upkeep.expire(tmp_path, purge=True)
    assert sorted(tmp_path.rglob("*")) == before


def test_a_file_named_in_place_of_the_catalog_is_left_alone(tmp_path):
    (tmp_path / "song.mid").write_text("mine")
    with pytest.raises(CatalogError, match="not a catalog"):
        add(tmp_path / "song.mid", songs([1]))
    assert (tmp_path / "song.mid").read_text() == "mine"


def file_limit(size):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def test_a_full_disk_gives_a_clear_error_and_no_damage(catalog, tmp_path, melscreen):
    table = write_table(tmp_path / "new.parquet", {f"song-{k}": tune(k) for k in range(5, 200)})
    add(tmp_path / "trial", songs(range(5, 200)))
    sizes = [file.size for file in Snapshot.open(tmp_path / "trial").shards[0].files]
    for size in (1000, max(sizes) - 200):
        failed = melscreen("add", catalog, table, expect=1, preexec_fn=file_limit(size))
        assert failed.stderr.startswith(f"error: cannot write to the catalog {catalog}")
        assert stored(catalog) == listed(songs(range(5)))
        assert (integrity.check(Snapshot.open(catalog)), litter(catalog)) == ([], [])
