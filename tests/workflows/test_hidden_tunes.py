"""A tune that only a further line holds is found through every way in."""

import json
from dataclasses import replace

import pytest

from screening import Catalog, compare
from screening.cluster import Cluster, Runner
from screening.workflows.crosscheck import crosscheck
from screening.workflows.nightly.replay import replay
from screening.workflows.results import hits_digest
from tests.benchmarks.hidden import write_parts
from tests.music import tune, write_midi
from tests.reading.handmade import part
from tests.workflows.office import Office, copies, open_copies
from tests.workflows.results import read

PAIR = {("W-1", "old-0")}


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


def hiding(path, seed=100):
    """A new melody, with the tune of a registered work on the drum channel."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_parts(path, [part(tune(1)), replace(part(tune(seed)), drums=True)])


def verified(office, hits):
    with Catalog.open(office.catalog) as catalog, Runner(Cluster(workers=1)) as runner:
        checked = crosscheck(catalog.snapshot, hits, runner=runner)
    assert checked.hits
    return [*checked.faults, *(skipped.reason for skipped in checked.skipped)]


def test_screen_check_and_compare_find_it_and_the_report_shows_it(office):
    path, source = hiding(office.folder / "song.mid"), write_midi(office.folder / "source.mid", tune(100))
    with Catalog.open(office.catalog) as catalog:
        results, checked = catalog.screen(path), catalog.check(path)
    for hit in (results.hits[0], checked.hits[0], compare(path, source)):
        assert hit.evalue < 1e-9
        assert hit.query.lines[hit.query_line].further
    assert compare(source, path).evalue < 1e-9
    pages = results.write_report(office.folder / "report").parent.rglob("*.html")
    assert any("line 2 of 2: track 2, channel 10" in page.read_text() for page in pages)


def test_verify_needs_the_file_since_the_catalog_keeps_no_further_line(office):
    path, hits = hiding(office.folder / "song.mid"), office.folder / "hits.csv"
    with Catalog.open(office.catalog) as catalog:
        catalog.screen(path, max_evalue=1e-9).write_csv(hits)
        catalog.add(path)
    assert verified(office, hits) == []
    path.unlink()
    assert verified(office, hits) == ["the catalog does not keep the query's line that it names; give --queries"]


def test_a_night_finds_it_and_is_replayed_and_verified_without_its_inbox(office):
    hiding(office.inbox / "W-1.mid")
    night = office.run().folder
    office.empty_inbox()
    screening, record = replay(night, office.folder / "again", runner=None)
    assert (copies(night), hits_digest(screening)) == (PAIR, record.hits_digest)
    assert verified(office, night / "hits.csv") == []


def test_a_work_that_waited_is_screened_by_it_again_when_it_is_registered(office):
    hiding(office.inbox / "old-1.mid")
    assert copies(office.run().folder) == {("old-1", "old-0")}
    office.empty_inbox()
    office.settle("old-1.mid", "register", "W-1")
    assert copies(office.run().folder) == PAIR


def test_an_explained_hit_on_it_opens_with_its_evidence(office):
    hiding(office.inbox / "a" / "song.mid")
    office.describe("song.mid,W-1,,Writer 0", name="a/works.csv")
    assert open_copies(office.run().folder) == set()
    office.empty_inbox()
    office.instruct("amend,W-1,,Writer A", name="a/changes.csv")
    night = office.run().folder
    assert (open_copies(night), verified(office, night / "hits.csv")) == (PAIR, [])


def test_an_audit_flags_it_though_the_piece_passed_with_other_drums(office, melscreen):
    job = office.folder / "audit.toml"
    job.write_text('job = "audit"\ncatalog = "catalog"\nresults = "audit"\ngenerated = ["model"]\n')
    for seed, verdict in ((2, "pass"), (100, "flag")):
        hiding(office.folder / "model" / "piece.mid", seed)
        melscreen("run", job)
        assert [row["verdict"] for row in read(office.folder / "audit" / "pieces.csv")] == [verdict]


def test_inspect_shows_it_and_accounts_for_the_other_notes(tmp_path, melscreen):
    path = write_parts(tmp_path / "song.mid", [part(tune(1)), part(tune(1), shift=-24), part(tune(2), drums=True)])
    text, shown = melscreen("inspect", path).stdout, json.loads(melscreen("inspect", path, "--json").stdout)
    assert "Further line 2: track 3, channel 10" in text
    assert "track 2, channel 2: 60 left out as repeats or doublings" in text
    assert [line["further"] for line in shown["lines"]] == [False, True]
    assert [(own["kept"], own["repeated"], own["further"]) for own in shown["notes"]] == [
        (60, 0, 0),
        (0, 60, 0),
        (0, 0, 60),
    ]
