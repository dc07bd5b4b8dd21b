from datetime import date

import pytest

from screening.search.hits import Hit
from screening.search.relations import relate
from tests.music import line, tune, work

OLD, NEW = date(1990, 1, 1), date(2020, 1, 1)


def related(query, source, lines=None):
    lines = lines or (tune(1), tune(2))
    return relate(Hit(work("new", lines[0], **query), work("old", lines[1], **source), 1, 50.0, 1e-9, 0, 0, ()))


@pytest.mark.parametrize(
    ("query", "source", "relation"),
    [
        ({"iswc": "T0000000010"}, {"iswc": "T0000000010"}, "same ISWC"),
        ({"writers": ("Writer É", "Writer B")}, {"writers": ("E., WRITER",)}, "shared writer"),
        ({"derived_from": ("old",)}, {}, "declared derivative"),
        ({"derived_from": ("T-000.000.001-0",)}, {"iswc": "T0000000010"}, "declared derivative"),
        ({}, {"derived_from": ("new",)}, "declared derivative"),
        ({}, {"public_domain": True}, "public-domain source"),
    ],
)
def test_a_declared_relation_explains_a_hit(query, source, relation):
    hit = related(query, source)
    assert (hit.relations, hit.explained, hit.open) == ((relation,), True, False)


@pytest.mark.parametrize(
    ("query", "source"),
    [
        ({}, {}),
        ({"writers": ("Writer A",)}, {"writers": ("Writer B",)}),
        ({"writers": ("Trad.", "N/A", "Unknown writer", "-")}, {"writers": ("trad", "n/a", "Unknown writer", "-")}),
        ({"derived_from": ("another", "-")}, {}),
        *(({"iswc": iswc}, {"iswc": iswc}) for iswc in ("T0000000000", "T0000000009", "T1234567894", "T0345246802")),
        ({"derived_from": ("T0000000000",)}, {"iswc": "T0000000000"}),
    ],
)
def test_blanks_and_placeholders_explain_nothing(query, source):
    hit = related(query, source)
    assert (hit.relations, hit.open) == ((), True)


@pytest.mark.parametrize(
    ("query", "source", "relation"),
    [
        ({"public_domain": True, "registered": OLD}, {"registered": NEW}, "query claims public domain"),
        ({"claimed_date": OLD}, {}, "query claims the date 1990-01-01"),
        ({}, {"claimed_public_domain": True}, "work claims public domain"),
    ],
)
def test_a_claim_is_shown_and_explains_nothing(query, source, relation):
    hit = related(query, source)
    assert (hit.relations, hit.open) == ((relation,), True)


def test_an_iswc_that_strangers_share_is_pointed_out():
    hit = related(*({"iswc": "T0345246801", "writers": (writer,)} for writer in ("Writer A", "Writer B")))
    assert hit.relations == ("same ISWC", "other writers")


def test_an_older_query_that_the_catalog_holds_as_public_domain_explains_a_hit():
    query = work("hymn", tune(1), public_domain=True, registered=OLD)
    hit = relate(Hit(query, work("song", tune(2), registered=NEW), 1, 50.0, 1e-9, 0, 0, ()), query)
    assert (hit.relations, hit.open) == (("public-domain source",), False)


def test_an_identical_melody_in_another_key_and_tempo_is_labelled_and_stays_open():
    original = tune(1)
    hit = related({}, {}, (line(original.pitch + 5, original.duration * 2), original))
    assert (hit.relations, hit.open) == (("identical melody",), True)


def test_the_same_pitches_in_another_rhythm_are_not_identical():
    assert related({}, {}, (line(tune(1).pitch), tune(1))).relations == ()


@pytest.mark.parametrize(
    ("query", "source", "earlier"), [(OLD, NEW, "query"), (NEW, OLD, "work"), (OLD, OLD, "same day"), (None, OLD, "")]
)
def test_the_earlier_work_is_named_where_both_dates_are_known(query, source, earlier):
    assert related({"registered": query}, {"registered": source}).earlier == earlier
