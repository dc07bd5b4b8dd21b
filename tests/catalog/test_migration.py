"""A catalog of the first release, in this one."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from screening import Catalog
from screening.catalog import integrity, layout, upkeep, versions
from screening.catalog.index import open_index
from screening.catalog.snapshot import Snapshot
from screening.errors import CatalogError
from screening.search import prefilter
from screening.similarity.encoding.probe import Probe
from screening.similarity.encoding.rarity import learned
from screening.similarity.encoding.windows import Windows
from screening.similarity.model import shipped
from tests.benchmarks import forks
from tests.catalog import released
from tests.catalogs import add, flip_a_byte, listed, songs, stored
from tests.music import work

SCORES = pytest.approx(json.loads(released.GOLDEN.read_text())[shipped().name], abs=1e-3)
"""A new model needs an entry of its own, with the same hits as the release's."""


@pytest.fixture
def catalog(tmp_path):
    return Catalog.open(shutil.copytree(released.FIXTURE, tmp_path / "catalog"))


def contents(folder):
    """All that a catalog's current version says, of works and in side tables."""
    with Snapshot.open(folder) as snapshot:
        works = {one.id: (one.digest, one.metadata, one.source) for batch in snapshot.batches() for one in batch}
        return works, [snapshot.records(kind).to_pylist() for kind in ("decisions", "receipts")]


def untouched(folder):
    return {path: path.stat().st_ctime_ns for path in (folder, *folder.rglob("*"))}


def test_it_gives_the_hits_of_the_release_through_the_prefilter_and_nothing_is_written(catalog):
    for path in catalog.snapshot.path.rglob("*"):
        path.chmod(0o555)
    before, index = untouched(catalog.snapshot.path), open_index(catalog.snapshot.shards[0], keep=False)
    for query in released.queries():
        asked = Probe(Windows.of_lines(query.lines).contours, 0, learned())
        assert len(prefilter.candidates(asked, index, 1, 10)) < index.live.sum()
    assert released.flagged(catalog) == SCORES
    assert SCORES.expected.keys() == json.loads(released.GOLDEN.read_text())["release"].keys()
    assert catalog.info().outdated_shards == len(catalog.snapshot.shards)
    assert (catalog.info().format, integrity.check(catalog.snapshot)) == (1, [])
    assert untouched(catalog.snapshot.path) == before


def test_its_works_and_decisions_are_as_they_were_stored(catalog):
    arrivals = [work(name, line) for name, line in released.ARRIVALS.items()]
    assert stored(catalog.snapshot.path) == listed([*released.songs()[1:], *arrivals])
    hit = catalog.check(arrivals[0]).hits[0]
    assert (hit.work_id, hit.work.metadata.title, hit.decision) == ("song-1", "Song 1", "licensed")
    assert catalog.snapshot.records("receipts")["id"].to_pylist() == list(released.ARRIVALS)


def test_its_faiss_index_is_searched_as_it_is_stored(catalog):
    segments = open_index(catalog.snapshot.shards[0], keep=False).segments
    for row, song in enumerate(released.songs()[:30]):
        codes = segments.codes(Probe(Windows.of_lines(song.lines).contours, 0, learned()))
        assert segments.nearest(codes, 2)[0] == row


@pytest.mark.parametrize("write", ["add", "remove", "compact", "reindex"])
def test_any_write_of_works_brings_it_up_to_date_and_its_old_version_still_screens(catalog, write):
    folder, old = catalog.snapshot.path, catalog.snapshot.version
    works, records = contents(folder)
    if write == "add":
        assert catalog.add(songs([77])).warnings == ()
    elif write == "remove":
        assert catalog.remove("p1000").warnings == ()
    else:
        getattr(upkeep, write)(folder)
    catalog.refresh()
    after = contents(folder)
    assert dict(works.items() ^ after[0].items()).keys() == {"add": {"song-77"}, "remove": {"p1000"}}.get(write, set())
    assert (after[1], catalog.info(quick=True).format, integrity.check(catalog.snapshot)) == (records, 2, [])
    assert not any(shard.outdated for shard in catalog.snapshot.shards)
    assert released.flagged(catalog).keys() == SCORES.expected.keys()
    assert released.flagged(Catalog.open(folder, version=old)) == SCORES


def test_a_large_shard_that_no_merge_would_touch_is_brought_up_to_date_too(catalog, monkeypatch):
    monkeypatch.setattr(upkeep, "SHARD_NOTES", 1000)
    monkeypatch.setattr(upkeep, "REWRITE_NOTES", 0)
    catalog.add(songs([77]))
    assert [shard.outdated for shard in catalog.snapshot.shards] == [False, False]


def test_reindex_mends_it_for_its_old_version_too(catalog):
    flip_a_byte(catalog.snapshot.shards[0].folder / "contours-notes.npy")
    with pytest.raises(CatalogError, match="reindex"):
        released.flagged(catalog)
    upkeep.reindex(catalog.snapshot.path)
    assert released.flagged(catalog) == SCORES
    catalog.refresh()
    assert (released.flagged(catalog).keys(), integrity.check(catalog.snapshot)) == (SCORES.expected.keys(), [])


def test_an_index_that_a_later_release_adds_is_built_by_readers_and_stored_by_the_next_write(catalog, monkeypatch):
    kind = layout.IndexKind(1, lambda batch, windows: {"lines.npy": batch.works["lines"].to_numpy()})
    monkeypatch.setitem(layout.INDEXES, "example", kind)
    assert open_index(catalog.snapshot.shards[0], keep=False).read("example", "lines.npy")[29:32].tolist() == [1, 2, 1]
    catalog.add(songs([77]))
    assert all(np.load(shard.file("lines.npy")).sum() == shard.lines for shard in catalog.snapshot.shards)
    monkeypatch.undo()
    with pytest.raises(CatalogError, match=r"index 'example'.*install a newer"):
        catalog.refresh()


def test_an_index_that_a_later_release_changes_is_not_misread(catalog, monkeypatch):
    def other_postings(batch, windows):
        files = layout._postings(batch, windows)
        return files | {"postings-parts.npy": files["postings-parts.npy"][::-1].copy()}

    monkeypatch.setitem(layout.INDEXES, "postings", layout.IndexKind(3, other_postings))
    shard = catalog.snapshot.shards[0]
    built = layout.build_index("postings", shard.read())["postings-parts.npy"]
    assert open_index(shard, keep=False).postings.windows.tolist() == built.tolist()
    assert built.tolist() != np.load(shard.file("postings-parts.npy")).tolist()


def killed_migrations(kills):
    """Kill an addition at file operations all through it. Returns the versions that the kills left."""

    def afresh():
        shutil.rmtree("catalog", ignore_errors=True)
        return shutil.copytree(released.FIXTURE, Path("catalog"))

    command, before = partial(add, "catalog", songs([77])), contents(afresh())
    command()
    after, reached = contents("catalog"), []
    afresh()
    for step in np.linspace(0, forks.run_forked(command) - 5, kills, dtype=int):
        folder = afresh()
        forks.run_forked(command, kill_at_step=step)
        assert contents(folder) in (before, after)
        assert integrity.check(Snapshot.open(folder)) == []
        reached.append(versions.current(folder))
        upkeep.compact(folder)
        assert not any(shard.outdated for shard in Snapshot.open(folder).shards)
    return reached


def test_a_migration_that_is_killed_loses_nothing():
    first = versions.current(released.FIXTURE)
    assert set(forks.in_new_process("tests.catalog.test_migration", 10)) == {first, first + 1, first + 2}


if __name__ == "__main__":
    forks.serve(killed_migrations)
