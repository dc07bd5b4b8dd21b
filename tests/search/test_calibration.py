"""An evalue is a promise about this catalog."""

import json
import math
from statistics import fmean

import numpy as np
import pytest

from screening import Catalog, Cluster
from screening.catalog import upkeep
from screening.search import engine
from screening.search.settings import Settings
from screening.similarity.default.calibration import Standing, levelled, tempered
from screening.similarity.model import Caution
from screening.workflows import spot_check
from tests.benchmarks import evalues
from tests.catalogs import flip_a_byte
from tests.music import borrow, line, tune, work

CAUTION = Caution(shift=0, slope_doubt=1e-9, tail=1, small_tail=0, plain_tail=0, weak=0)
DUE = np.log2(5000 / (np.arange(1, 41) - 0.5) - 1)
FORMULAS = [tune(7000 + k, 6) for k in range(60)]


def formulaic(seed):
    """A tune of a narrow style: any two share several of its formulas."""
    chosen = [FORMULAS[k] for k in np.random.default_rng(seed).choice(len(FORMULAS), 12, replace=False)]
    return line(*(np.concatenate([getattr(one, name) for one in chosen]) for name in ("pitch", "duration")))


def made(folder, works):
    catalog = Catalog.create(folder, cluster=Cluster(workers=1))
    catalog.add(works)
    return catalog


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    return made(tmp_path_factory.mktemp("narrow") / "catalog", [work(f"w{k}", formulaic(k)) for k in range(300)])


@pytest.mark.parametrize(("shift", "slope"), [(0, 1), (4, 1), (-2, 1.5)])
def test_a_cohort_that_lies_higher_or_falls_faster_is_brought_back_to_its_due(shift, slope):
    cohort = DUE[1:16].mean() + shift + slope * (DUE - DUE[1:16].mean())
    assert levelled(cohort, Standing.of(cohort, 5000), CAUTION) == pytest.approx(DUE, abs=0.3)


def test_relatives_in_the_cohort_change_nothing():
    assert Standing.of(np.r_[DUE, 40 + np.arange(15)], 5000) == Standing.of(DUE, 5000)


def test_only_bits_beyond_the_cohort_are_tempered_and_more_so_for_a_plain_query():
    bits, caution = np.array([DUE[5], DUE[1], DUE[1] + 12]), CAUTION._replace(tail=2, plain_tail=2)
    assert tempered(bits, 5000, 0, caution) == pytest.approx([*bits[:2], DUE[1] + 6])
    assert tempered(bits, 5000, 1, caution) == pytest.approx([*bits[:2], DUE[1] + 3])


def test_a_cohort_that_lies_high_throughout_is_believed_in_full_and_a_few_high_songs_are_not():
    crowd, few = DUE + 14, np.r_[DUE[:14] + 9, DUE[14:]]
    assert levelled(crowd, Standing.of(crowd, 5000), CAUTION) == pytest.approx(DUE, abs=1)
    standing, bits = Standing.of(few, 5000), np.array([30.0])
    assert levelled(bits, standing, CAUTION) > levelled(bits, standing._replace(crowded=True), CAUTION) + 1


@pytest.mark.xfail(strict=True, reason="a figure keeps 70% of its bits, so about a tenth of these are flagged")
def test_strangers_are_seldom_flagged_in_a_catalog_made_of_sixty_loops(narrow):
    found = evalues.chance_hits(narrow, [work(f"q{k}", formulaic(1000 + k)) for k in range(200)])
    assert evalues.false_alarms(found) <= 0.03


def test_a_borrowing_is_flagged_in_a_catalog_made_of_sixty_loops(narrow):
    hit = narrow.check(work("q", borrow(formulaic(2000), formulaic(5), notes=40))).hits[0]
    assert (hit.work_id, hit.flagged) == ("w5", True)


def test_versions_of_the_source_and_of_other_songs_do_not_hide_a_borrowing(tmp_path):
    songs = [work(f"w{k}", tune(k, 100)) for k in range(60)]
    crowded = made(
        tmp_path / "catalog", evalues.with_versions(songs) + evalues.with_versions([work("x", tune(3, 100))])
    )
    hits = crowded.check(work("q", borrow(tune(99, 100), tune(3, 100), notes=20))).hits
    assert hits[0].flagged
    assert {hit.work_id.split("/")[0] for hit in hits if hit.flagged} <= {"w3", "x"}


@pytest.mark.parametrize("holders", [5, 20])
def test_a_passage_is_flagged_though_other_works_quote_it(tmp_path, holders):
    source = tune(3, 100)
    quoting = [work(f"quote{k}", borrow(tune(500 + k, 150), source, notes=24)) for k in range(holders)]
    catalog = made(tmp_path / "catalog", [*quoting, *(work(f"w{k}", tune(k, 100)) for k in range(200))])
    hits = catalog.check(work("q", borrow(tune(999, 100), source, notes=24)), top=50).hits
    assert {hit.work_id for hit in hits if hit.flagged} == {"w3", *(one.id for one in quoting)}


def test_loose_variants_of_the_source_do_not_hide_a_borrowing(tmp_path):
    source, rng = tune(3, 100), np.random.default_rng(0)
    variants = [work(f"v{k}", line(source.pitch + 2 * (rng.random(100) < 0.2), source.duration)) for k in range(10)]
    catalog = made(tmp_path / "catalog", [*variants, *(work(f"w{k}", tune(k, 100)) for k in range(200))])
    hit = catalog.check(work("q", borrow(tune(999, 100), source, notes=24))).hits[0]
    assert (hit.work_id, hit.flagged) == ("w3", True)


def test_no_setting_and_no_other_query_changes_an_evalue(tmp_path):
    catalog = made(tmp_path / "catalog", [work(f"w{k}", tune(k, 24)) for k in range(4500)])
    query = work("q", borrow(tune(9000, 190), tune(4, 24), start=2, notes=18))
    usual = catalog.check(query).hits[0]
    for settings in ({"top": 1}, {"top": 1100, "max_evalue": math.inf, "evidence": False}, {"exhaustive": True}):
        assert catalog.check(query, **settings).hits[0].evalue == usual.evalue
    assert catalog.screen([work("other", tune(4, 24)), query]).queries[1].hits[0].evalue == usual.evalue
    [alone] = engine.screen_pairs(catalog.snapshot, [(query, usual.work)], Settings())
    assert alone.hits[0].evalue == usual.evalue


def test_info_says_that_the_evalues_hold_and_does_not_count_versions(tmp_path, melscreen):
    made(tmp_path / "catalog", [work(f"w{k}", tune(k % 50)) for k in range(60)])
    check = json.loads(melscreen("info", tmp_path / "catalog", "--json").stdout)["spot_check"]
    assert (check["sampled"], check["with_versions"], check["holds"]) == (60, 20, True)
    assert check["low"] <= check["flag_rate"] <= 0.04 < check["high"]
    assert "They hold" in melscreen("info", tmp_path / "catalog").stdout
    assert "Evalues" not in melscreen("info", tmp_path / "catalog", "--quick").stdout
    flip_a_byte(next(tmp_path.rglob("figures.npy")))
    assert "reindex" in melscreen("info", tmp_path / "catalog", expect=1).stderr


def test_info_says_so_when_many_works_quote_others(tmp_path):
    quoting = [work(f"q{k}", borrow(tune(100 + k, 120), tune(k, 120), notes=24)) for k in range(10)]
    check = made(tmp_path / "catalog", [*quoting, *(work(f"w{k}", tune(k, 120)) for k in range(30))]).info().spot_check
    assert (check.flagged, check.holds) == (20, False)


def test_a_check_is_kept_until_the_catalog_has_changed_by_a_fiftieth(tmp_path, monkeypatch):
    monkeypatch.setattr(spot_check, "SAMPLE", 5)
    monkeypatch.setattr(upkeep, "REWRITE_NOTES", 0)
    catalog = made(tmp_path / "catalog", [work(f"w{k}", tune(k)) for k in range(9)])
    assert catalog.info().spot_check is None
    catalog.add([work(f"w{k}", tune(k)) for k in range(9, 100)])
    first = catalog.info().spot_check
    catalog.remove("w1")
    assert catalog.info().spot_check == first
    catalog.remove(["w2", "w3"])
    assert (first.catalog_works, catalog.info().spot_check.catalog_works) == (100, 97)


@pytest.mark.parametrize(("name", "least_flagged"), [("mandopop", 0.92), ("reels", 0.5)])
def test_a_real_style_has_few_false_alarms_and_its_borrowings_are_flagged(data, tmp_path, name, least_flagged):
    roles, groups = evalues.style(name)
    catalog = made(tmp_path / "catalog", roles["catalog"])
    found = evalues.chance_hits(catalog, roles["outsider"])
    assert evalues.false_alarms(found) <= 0.02
    assert 0.3 <= fmean(map(len, found)) <= 2
    assert evalues.flagged(catalog, roles["borrowing"], groups) >= least_flagged
