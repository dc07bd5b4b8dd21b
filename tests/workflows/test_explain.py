"""Why a pair is listed or not, and the works behind a prior-art count."""

import html
import json
import re
import shlex
from datetime import date

import pytest

from screening import Catalog, Cluster, MelscreenError
from screening.search import holders, prefilter
from tests.arrangements import accompaniment, arranged, work_of
from tests.music import borrow, line, tune, work, write_midi
from tests.workflows.office import Office, copy_of
from tests.workflows.results import read


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    """Unrelated tunes, five copies of one, and five works that quote another, of which two are one song."""
    catalog = Catalog.create(tmp_path_factory.mktemp("explain") / "catalog", cluster=Cluster(workers=1))
    hosts = enumerate((2001, 2002, 2003, 2004, 2004))
    catalog.add(
        [work(f"w{k}", tune(k), registered=date(1950, 1, 1)) for k in range(400)]
        + [work(f"copy{k}", tune(0), registered=date(1960 + k, 1, 1)) for k in range(5)]
        + [work(f"quote{k}", borrow(tune(host), tune(7)), registered=date(1900 + k, 1, 1)) for k, host in hosts]
        + [work("cover", line(tune(7).pitch + 1, tune(7).duration), registered=date(1999, 1, 1))]
    )
    return catalog


@pytest.mark.parametrize("settings", [{}, {"top": 2, "max_evalue": 30}, {"method": "align", "top": 3}])
def test_it_agrees_with_the_screening_on_every_pair(catalog, settings, monkeypatch):
    monkeypatch.setattr(prefilter, "CANDIDATES", 1)
    settings, reasons = settings | {"prior_art": False}, set()
    for seed in (0, 2):
        query = work("new", borrow(tune(5000 + seed), tune(seed), notes=20 - 5 * seed))
        listed = {hit.work_id: hit for hit in catalog.check(query, **settings).hits}
        everything = settings | {"top": 12, "max_evalue": float("inf"), "exhaustive": True, "evidence": False}
        for hit in catalog.check(query, **everything).hits:
            result = catalog.explain(query, hit.work_id, **settings)
            reasons.add(result.reason)
            assert (result.reason == "listed") == (hit.work_id in listed)
            assert result.hit.score == pytest.approx(hit.score) and result.hit.evalue == pytest.approx(hit.evalue)
            assert result.hit.rank == (listed[hit.work_id].rank if hit.work_id in listed else 0)
            assert result.candidate >= result.scored >= (result.reason in ("listed", "left out"))
            assert (result.reason == "too weak") == ((hit.evalue or 0) > settings.get("max_evalue", 0.1))
    assert "listed" in reasons and len(reasons) > 1


def test_each_reason_is_given_and_its_remedy_lists_the_pair(catalog):
    query = work("new", borrow(tune(5000), tune(0), notes=30))
    for work_id, settings, reason, remedy in [
        ("copy4", {}, "left out", {"top": 10}),
        ("w0", {"since": 1955}, "outside the dates", {}),
        ("w300", {}, "too weak", {"max_evalue": float("inf"), "top": 500}),
        ("w300", {"max_evalue": float("inf")}, "outranked", {"max_evalue": float("inf"), "top": 500}),
    ]:
        assert catalog.explain(query, work_id, prior_art=False, **settings).reason == reason
        assert catalog.explain(query, work_id, prior_art=False, evidence=False, **remedy).reason == "listed"
    assert catalog.explain("w9", "w9").reason == "itself"


@pytest.mark.parametrize(("stage", "reason"), [("candidates", "no candidate"), ("promising", "not scored")])
def test_a_work_that_the_prefilter_loses_is_said_to_be_lost(catalog, monkeypatch, stage, reason):
    real = getattr(prefilter, stage)
    lose = {"candidates": lambda windows: windows[windows != 9], "promising": lambda marks: marks & False}[stage]
    monkeypatch.setattr(prefilter, stage, lambda *given, **named: lose(real(*given, **named)))
    query = work("new", tune(9))
    result = catalog.explain(query, "w9")
    assert (result.reason, result.candidate, result.hit.flagged) == (reason, stage == "promising", True)
    assert catalog.explain(query, "w9", exhaustive=True).reason == "listed"


def test_a_pair_that_only_its_arrangement_flags_is_explained_by_that(tmp_path):
    catalog = Catalog.create(tmp_path / "catalog", cluster=Cluster(workers=1))
    catalog.add([arranged(id, seed) for id, seed in (("a", 1), ("b", 1), ("c", 2), ("d", 3))])
    results = [catalog.explain(work_of("new", accompaniment(1)), id, top=1) for id in "abc"]
    assert [(one.reason, one.hit.arrangement, one.scored) for one in results[:2]] == [
        ("listed", True, True),
        ("left out", True, True),
    ]
    assert results[2].reason == "too weak"


def test_a_night_is_explained_as_it_was_screened(tmp_path, melscreen):
    office = Office(tmp_path)
    office.add(work("hymn", copy_of(100, 9)))
    for name, melody in {"a.mid": copy_of(100, 1), "b.mid": copy_of(1, 2), "c.mid": tune(3)}.items():
        office.receive(name, melody)
    night = office.run(screening={"top": 4}).folder
    office.empty_inbox()
    office.add(work("later", tune(3)))
    catalog, rows = Catalog.open(office.catalog), read(night / "hits.csv")
    assert len(rows) >= 2
    for row in rows:
        result = catalog.explain(row["query_id"], row["work_id"], night=night)
        assert (result.reason, result.hit.rank, result.settings.top) == ("listed", int(row["rank"]), 4)
        assert result.hit.evalue == pytest.approx(float(row["evalue"]), rel=1e-5)
    assert catalog.explain("c", "later", night=night).reason == "absent"
    assert catalog.explain("old-1", "old-2", night=night).reason == "not screened"
    assert catalog.explain("c", "later").reason == "listed"
    with pytest.raises(MelscreenError, match="its own method and settings"):
        catalog.explain("a", "old-0", night=night, top=3)
    said = melscreen("explain", office.catalog, "c", "later", "--night", night, "--page", tmp_path / "why.html").stdout
    assert "did not have this work" in said and "did not have this work" in (tmp_path / "why.html").read_text()
    assert "prior-art CATALOG a old-0 --passage 1 --night NIGHT" in "".join(
        map(_text, night.glob("report/*/pair*.html"))
    )


def _text(page):
    return html.unescape(page.read_text())


def quotation():
    return borrow(tune(6000), tune(7), semitones=-2)


def test_a_prior_art_count_opens_into_the_works_that_it_counted(catalog):
    hit = next(hit for hit in catalog.check(work("new", quotation())).hits if hit.work_id == "w7")
    prior, found = hit.passages[0].prior_art, catalog.prior_art(hit)
    songs = [[one.id for one in song] for song in found.songs]
    assert songs == [["quote0"], ["quote1"], ["quote2"], ["quote3", "quote4"]]
    assert (prior.count, prior.versions, [one.id for one in found.versions]) == (4, 1, ["cover"])
    assert found.works[0].places[0].span.notes == (20, 40)


def test_a_count_that_was_cut_short_opens_into_all_its_works(catalog, monkeypatch):
    monkeypatch.setattr(holders.Holders.__init__, "__defaults__", (2,))
    hit = next(hit for hit in catalog.check(work("new", quotation())).hits if hit.work_id == "w7")
    found = catalog.prior_art(hit, limit=None)
    assert hit.passages[0].prior_art.capped and not found.capped and len(found.songs) == 4


def test_the_command_on_a_pairs_page_lists_its_prior_art(catalog, melscreen, tmp_path):
    query = write_midi(tmp_path / "it's new.mid", quotation())
    catalog.screen(query).write_report(tmp_path / "report")
    pages = "".join(map(_text, tmp_path.glob("report/*/pair*.html")))
    command = shlex.split(re.search(r"<code>melscreen (prior-art [^<]* w7 --passage 1[^<]*)</code>", pages)[1])
    done = melscreen(*(catalog.snapshot.path if word == "CATALOG" else word for word in command), "--out", "-")
    assert "5 works have it: 4 songs" in done.stderr and done.stdout.count("quote") == 5
    why = json.loads(melscreen("explain", catalog.snapshot.path, query, "w7", "--json").stdout)
    assert (why["listed"], why["candidate"], why["flagged"]) == (True, True, True)
