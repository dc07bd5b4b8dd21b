"""Screening by catalog id and by date."""

from datetime import date

import pytest

from screening import Catalog, Cluster, MelscreenError
from screening.search import prefilter
from screening.search.period import Period
from tests.music import borrow, tune, work

MINE = tune(0)


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    """My song of 1990, sixty older copies, two later borrowings, and an undated one."""
    catalog = Catalog.create(tmp_path_factory.mktemp("period") / "catalog", cluster=Cluster(workers=1))
    catalog.add(
        [work("mine", MINE, registered=date(1990, 1, 1))]
        + [work(f"copy{k}", MINE, registered=date(1900 + k, 1, 1)) for k in range(60)]
        + [work(f"other{k}", tune(k), registered=date(1900 + k % 120, 1, 1)) for k in range(1, 300)]
        + [work(f"y{year}", borrow(tune(year), MINE), registered=date(year, 6, 1)) for year in (2000, 2010)]
        + [work("undated", borrow(tune(999), MINE))]
    )
    return catalog


def flagged(catalog, **settings):
    return {hit.work_id: hit.evalue for hit in catalog.check(catalog.work("mine"), **settings).hits if hit.flagged}


def test_older_copies_take_no_place_from_the_works_of_the_dates_asked_for(catalog, monkeypatch):
    monkeypatch.setattr(prefilter, "CANDIDATES", 1)
    assert "y2000" not in flagged(catalog, top=3)
    assert flagged(catalog, top=3, since="1990-01-02").keys() == {"y2000", "y2010", "undated"}


def test_since_takes_in_its_day_and_before_leaves_its_day_out(catalog):
    assert flagged(catalog, since=date(2000, 6, 1), before="2010-06-01", dated_only=True).keys() == {"y2000"}


@pytest.mark.parametrize("exhaustive", [False, True])
def test_a_pair_has_the_same_evalue_whatever_the_dates(catalog, exhaustive, monkeypatch):
    monkeypatch.setattr(prefilter, "CANDIDATES", 5)
    later = flagged(catalog, since=1995, exhaustive=exhaustive)
    assert len(later) == 3 and later.items() < flagged(catalog, top=100).items()


def test_a_query_from_outside_the_dates_is_still_known_as_an_entry(catalog):
    assert catalog.check(catalog.work("mine"), since=2005).itself.work_id == "mine"


def test_dates_are_read_as_people_write_them():
    assert Period.of("3 May 1950", "2999-01-01") == Period(date(1950, 5, 3), date(2999, 1, 1))
    for since, before, cause in (("3/5/1950", None, "ambiguous"), ("soon", None, "not a date"), (2000, 1990, "no day")):
        with pytest.raises(MelscreenError, match=cause):
            Period.of(since, before)


def test_the_command_screens_several_ids_and_says_what_it_looked_for(catalog, melscreen):
    done = melscreen("screen", catalog.snapshot.path, "--id", "mine", "y2000", "--since", "2005", "--out", "-")
    assert "Screened 2 queries" in done.stderr and "on or after 2005-01-01, and undated ones" in done.stderr
    assert "y2010" in done.stdout and ",copy1," not in done.stdout
    assert "'nobody'" in melscreen("screen", catalog.snapshot.path, "--id", "nobody", expect=1).stderr
