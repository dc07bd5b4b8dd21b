import hashlib
import json
import shutil
from datetime import date

import pytest

from screening.catalog import integrity, upkeep
from screening.catalog.manifest import manifest_path
from screening.catalog.snapshot import Snapshot
from screening.errors import CatalogError
from screening.search.engine import screen
from screening.works import Metadata
from tests.catalog.first_format import FIXTURE, make
from tests.catalogs import add, listed, songs, stored
from tests.music import borrow, tune, work


@pytest.fixture
def catalog(tmp_path):
    add(tmp_path, songs(range(3)))
    return tmp_path


def rewrite(catalog, change):
    """Edit the manifest as a stranger could, with a right checksum."""
    content = json.loads(manifest_path(catalog, 1).read_bytes())
    del content["checksum"]
    change(content)
    content["checksum"] = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
    manifest_path(catalog, 1).write_text(json.dumps(content))


@pytest.mark.parametrize("origin", ["kept", "fresh"])
def test_a_copied_catalog_of_the_first_format_opens_screens_and_grows(tmp_path, origin):
    catalog = shutil.copytree(FIXTURE if origin == "kept" else make(tmp_path / "fresh"), tmp_path / "目录 copy")
    shutil.rmtree(tmp_path / "fresh", ignore_errors=True)
    snapshot = Snapshot.open(catalog)
    assert (snapshot.works, len(snapshot.shards), integrity.check(snapshot)) == (3, 2, [])
    assert snapshot.records("example").to_pydict() == {"id": ["c"]}
    found = snapshot.find(["春 1", "gone"])
    assert [one.metadata for one in found.values()] == [Metadata("Spring", ("Writer A",), "", date(2001, 2, 3))]
    [screened] = screen(snapshot, [work("query", borrow(tune(9), found["春 1"].lines[1], notes=30))])
    assert (screened.hits[0].work_id, screened.hits[0].work_line) == ("春 1", 1)
    assert add(catalog, [found["春 1"], *songs([7])]).added == 1
    assert [id for id, _ in stored(catalog)] == ["b", "c", "song-7", "春 1"]


def test_a_newer_format_is_refused_for_reading_and_writing(catalog):
    manifest_path(catalog, 1).write_text('{"format": 99, "all": "else has changed"}')
    before = sorted(catalog.rglob("*"))
    for action in (Snapshot.open, upkeep.compact, lambda path: add(path, songs([7]))):
        with pytest.raises(CatalogError, match=r"format 99.*install a newer"):
            action(catalog)
    assert sorted(catalog.rglob("*")) == before


@pytest.mark.parametrize(
    "change",
    [
        lambda content: content["shards"][0].update(folder="../outside"),
        lambda content: content["shards"][0]["files"][0].update(name="../../outside"),
        lambda content: content["records"].update(decisions=[{"name": "/outside", "size": 0, "sha256": ""}]),
        lambda content: content["shards"][0].update(removed=[3]),
        lambda content: content["shards"][0].update(works="many"),
        lambda content: content.update(shards=None),
        lambda content: content.update(version=0),
    ],
)
def test_a_strangers_manifest_names_nothing_outside_the_catalog(catalog, change):
    rewrite(catalog, lambda content: None)
    assert Snapshot.open(catalog).works == 3
    rewrite(catalog, change)
    with pytest.raises(CatalogError, match=r"00000001\.json is damaged"):
        Snapshot.open(catalog)


def test_tables_that_are_not_the_manifests_are_refused(catalog):
    rewrite(catalog, lambda content: content["shards"][0].update(works=4))
    with pytest.raises(CatalogError, match="holds other tables"):
        stored(catalog)


def test_a_lost_manifest_does_not_pass_for_the_older_version(catalog):
    manifest = manifest_path(catalog, 1)
    backup = manifest.read_bytes()
    manifest.unlink()
    for action in (Snapshot.open, upkeep.compact):
        with pytest.raises(CatalogError, match=r"00000001\.json is missing"):
            action(catalog)
    manifest.write_bytes(backup)
    assert stored(catalog) == listed(songs(range(3)))
