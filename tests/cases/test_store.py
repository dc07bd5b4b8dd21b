"""The cases, on SQLite and on PostgreSQL."""

import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from screening import Catalog
from screening.cases import tables
from screening.cases.database import move, transaction
from screening.cases.evidence import Evidence, Found, decode, evidence_of
from screening.cases.store import Cases
from screening.errors import CatalogError, UsageError
from screening.report.hits_csv import hits_table
from screening.search.hits import PriorArt, PriorWork
from tests.benchmarks.cases import deciding_at_once
from tests.cases.reviewing import events, later
from tests.catalogs import add
from tests.hits import hit, screening
from tests.music import tune

HIT = hit("new", "old", title="Été 100%", evalue=1e-9, relations=("identical melody",))
WEAK = hit("other", "weak", seed=5, evalue=0.05)
EXPLAINED = hit("cover", "song", seed=7, evalue=1e-20, explained=True)
STORED_HIT = Path(__file__).parents[1] / "fixtures" / "hit-form-1.bin"


@pytest.fixture
def catalog(tmp_path):
    add(tmp_path / "catalog", [HIT.work])
    return tmp_path / "catalog"


@pytest.fixture
def cases(catalog, database):
    move(catalog, database)
    return Cases.open(catalog)


def test_the_migrations_make_the_tables_that_the_code_uses(cases):
    with transaction(cases.catalog) as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_case_gives_its_hit_back_whole_without_the_notes_of_other_further_lines(cases):
    prior = PriorArt(3, (PriorWork("air", "Air", date(1850, 1, 2), True, True),))
    further = [replace(tune(seed), further=True) for seed in (8, 9)]
    query = replace(HIT.query, lines=(tune(7), further[0], replace(HIT.query.lines[0], further=True), further[1]))
    found = replace(HIT, query=query, query_line=2, passages=(replace(HIT.passages[0], prior_art=prior),))
    (evidence,) = cases.evidence(cases.file(screening(found)))
    assert hits_table(evidence.screening()) == hits_table(screening(found))
    assert evidence.hit.passages == found.passages
    assert [len(line) for line in evidence.hit.query.lines] == [len(tune(7)), 0, len(HIT.query.lines[0]), 0]


def test_a_hit_that_was_stored_in_the_first_form_is_still_read():
    stored = decode(STORED_HIT.read_bytes(), Evidence).hit
    assert (stored.work.digest, stored.work.metadata.title) == (HIT.work.digest, "Été 100%")
    assert stored.passages[0].same == HIT.passages[0].same
    np.testing.assert_array_equal(stored.query.lines[0].pitch, HIT.query.lines[0].pitch)


def test_a_pair_is_filed_once_whichever_is_the_query(cases):
    mirror = replace(HIT, query=HIT.work, work=HIT.query, passages=())
    for hits in ((HIT, mirror), (mirror,), (HIT,)):
        cases.file(screening(*hits))
    assert [kind for kind, *_ in events(cases.catalog)] == ["filed"]


def test_the_queue_is_ranked_and_its_filters_combine(cases):
    uncalibrated = hit("x", "y", seed=9, evalue=None)
    found = evidence_of(screening(HIT, WEAK, EXPLAINED, uncalibrated))
    cases.file_found([Found(one, "2031-05-17_02", "a") if one.hit.flagged else Found(one) for one in found])
    cases.claim(cases.queue(work="weak").cases[0].number, "A")

    def queries(**filters):
        return [case.query_id for case in cases.queue(**filters).cases]

    assert queries() == ["new", "other", "x", "cover"]
    assert queries(offset=1, limit=2) == ["other", "x"]
    assert queries(status="open", flagged=True) == queries(relation="identical") == ["new"]
    assert queries(text="éTÉ 100% NEW") == queries(text="%") == ["new"]
    assert queries(night="2031-05-17_02") == queries(sender="a") == queries(since=date(2031, 5, 17)) == ["new", "cover"]
    assert queries(assignee="A") == ["other"]
    assert queries(assignee="", until=date(2031, 5, 16)) == ["x"]
    page = cases.queue(status="explained", flagged=True)
    assert (page.total, page.counts) == (1, {"conflict": 0, "open": 1, "decided": 0, "explained": 1})
    first, second, third, _ = cases.queue().cases
    assert cases.neighbours(second) == (first.number, third.number)
    assert cases.neighbours(first, assignee="") == (None, third.number)
    cases.decide(first.view, "A", "licensed")
    assert (queries(), queries(decision="licensed")) == (["other", "x", "new", "cover"], ["new"])
    with pytest.raises(UsageError, match="'done' is not a status"):
        cases.queue(status="done")


def test_a_stale_decision_is_kept_as_a_conflict_and_a_retry_changes_nothing(cases):
    (case,) = cases.file(screening(HIT))
    for _ in range(2):
        assert not cases.decide(case.view, "A", "escalate", "the chorus\0").conflict
        assert not cases.decide(case.view, "B", "escalate").conflict
        assert cases.decide(case.view, "C", "dismissed", "stock").conflict
    now = cases.get(case.number)
    assert (now.status, now.decision, len(now.history)) == ("conflict", "escalate", 6)
    assert cases.decide(case.view, "B", "dismissed").conflict  # Agreeing with A gave B no right to overrule A unseen.
    assert cases.decide(now.view, "D", "escalate").case.status == "conflict"  # D has not seen that second conflict.
    assert cases.decide(cases.get(case.number).view, "D", "dismissed").case.status == "decided"


def test_a_claim_takes_no_case_from_a_colleague_and_makes_no_view_stale(cases):
    (case,) = cases.file(screening(HIT))
    assert [cases.claim(case.number, name).assignee for name in "AAB"] == ["A"] * 3
    assert cases.assign(case.number, "", by="B").assignee == ""
    assert [event.summary for event in cases.get(case.number).history[1:]] == ["A claimed it", "B released it"]
    assert cases.get(case.number).view == case.view


def test_eight_reviewers_who_are_killed_lose_nothing_that_was_acknowledged(cases):
    found = deciding_at_once(cases.catalog, kills=16)
    assert found["faults"] == []
    assert found["acknowledged"] > 16 and found["conflicts"]


def test_the_cases_move_whole_and_a_running_client_follows_them(catalog, new_postgresql, melscreen):
    cases = Cases.open(catalog)
    cases.decide(cases.file(screening(HIT, WEAK))[0].view, "A", "escalate", "月亮")
    for number, database in enumerate((url := new_postgresql(), "sqlite")):
        before = cases.queue()
        assert database in melscreen("database", catalog, database).stdout
        assert (cases.queue(), (catalog / "cases.sqlite").exists()) == (before, database == "sqlite")
        cases.file(screening(hit(f"late-{number}", seed=20 + number)))
    with pytest.raises(CatalogError, match="not empty"):
        move(catalog, url)
    assert (cases.queue().total, later(catalog, HIT).comment) == (4, "月亮")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://a:secret@/x",
        "postgresql:///x?password=secret",
        "postgresql://a:secret/1@/x",
        "secret",
        "a://secret/x",
    ],
)
def test_a_password_is_neither_stored_nor_repeated(catalog, url):
    with pytest.raises(UsageError) as refusal:
        move(catalog, url)
    assert "secret" not in str(refusal.value)
    assert not (catalog / "cases.json").exists()


def test_a_lost_or_foreign_database_is_an_error_and_a_copied_catalog_has_its_own(catalog, tmp_path):
    cases = Cases.open(catalog)
    (case,) = cases.file(screening(HIT))
    Cases.open(copy := shutil.copytree(catalog, tmp_path / "copy")).decide(case.view, "A", "dismissed")
    assert (later(catalog, HIT).decision, later(copy, HIT).decision) == ("", "dismissed")
    (catalog / "cases.sqlite").unlink()
    with pytest.raises(CatalogError, match="is missing: restore it"):
        Catalog.open(catalog).check(HIT.query)
    add(other := tmp_path / "other", [HIT.work])
    shutil.copy(Cases.open(other).catalog / "cases.sqlite", catalog)
    with pytest.raises(CatalogError, match="another catalog's cases"):
        cases.queue()


def test_reading_writes_nothing(catalog):
    cases = Cases.open(catalog)
    cases.decide(cases.file(screening(HIT))[0].view, "A", "licensed")
    before = {path: path.stat().st_ctime_ns for path in (catalog, *catalog.rglob("*"))}
    assert later(catalog, HIT).decision == Cases.open(catalog).queue().cases[0].decision == "licensed"
    assert {path: path.stat().st_ctime_ns for path in (catalog, *catalog.rglob("*"))} == before


def test_screening_a_catalog_without_cases_makes_none_and_loads_no_database_library(catalog):
    script = "import sys, screening; c = screening.Catalog.open(sys.argv[1]); c.screen(c.work('old')).table()"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'sqlalchemy' not in sys.modules", catalog], check=True)
    assert not list(catalog.glob("cases*"))


def test_a_removed_works_notes_stay_in_its_cases_until_it_is_purged(catalog, melscreen):
    cases = Cases.open(catalog)
    filed = cases.file(screening(HIT, WEAK))
    cases.decide(filed[0].view, "A", "escalate")
    Catalog.open(catalog).remove("old")
    assert all(cases.evidence(filed))
    assert "Erased the notes in 1 case" in melscreen("compact", catalog, "--purge").stdout
    assert [bool(evidence) for evidence in cases.evidence(filed)] == [False, True]
    assert cases.get(filed[0].number).decision == "escalate"
