"""What the default method finds, through the API, in a catalog large enough to need its prefilter."""

import math
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from screening import Catalog, Cluster, compare
from screening.catalog.index import open_index
from screening.search import prefilter
from screening.search.cohort import cohort_of
from screening.search.scope import Scope
from screening.search.settings import Settings
from screening.similarity.encoding import patterns
from screening.similarity.encoding.rarity import learned
from screening.similarity.side import Side
from tests.music import borrow, line, tune, work

IN_PROCESS = Cluster(workers=1)
SIZE = 1500
SCALE = [60, 62, 64, 65, 67, 69, 71, 72, 71, 69, 67, 65, 64, 62]


def catalog_of(folder, works):
    catalog = Catalog.create(folder / "catalog", cluster=IN_PROCESS)
    catalog.add(works)
    return catalog


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    return catalog_of(tmp_path_factory.mktemp("screening"), [work(f"w{k}", tune(k)) for k in range(SIZE)])


@pytest.fixture(autouse=True)
def narrow_prefilter(monkeypatch):
    """Keep the share of candidates that a catalog of a million works would."""
    monkeypatch.setattr(prefilter, "CANDIDATES", 5)


def host(seed=0):
    return tune(10**6 + seed, 80)


def test_a_borrowing_is_flagged_and_placed(catalog):
    source = tune(7)
    query = borrow(host(), line(source.pitch, 2 * source.duration), at=30, start=10, notes=20, semitones=3)
    hit = catalog.check(work("new", query)).hits[0]
    (passage,) = hit.passages
    assert (hit.work_id, hit.rank, hit.flagged) == ("w7", 1, True)
    assert passage.query.notes == pytest.approx((30, 50), abs=1)
    assert passage.work.notes == pytest.approx((10, 30), abs=1)
    assert (passage.transposition, passage.tempo_ratio) == (3, 2)
    assert passage.work.bars[0] == source.onset[passage.work.notes[0]] // 4 + 1
    assert passage.work.seconds[0] == source.onset[passage.work.notes[0]] / 2


@pytest.mark.parametrize(("semitones", "pace"), [(5, 1), (-13, 1), (0, 2), (0, 1 / 3), (7, 1.37)])
def test_a_transposed_or_slower_copy_scores_as_the_original_does(semitones, pace):
    query, source = borrow(host(), tune(7)), work("source", tune(7))
    moved = line(query.pitch + semitones, query.duration * pace)
    assert compare(work("q", moved), source).score == pytest.approx(compare(work("q", query), source).score, abs=1e-6)


def test_split_merged_and_changed_notes_are_named():
    source = tune(11, 40)
    pitch, duration = source.pitch.tolist(), source.duration.tolist()
    pitch[30] += 1
    duration[19:21], pitch[19:21] = [sum(duration[19:21])], [pitch[19]]
    duration[9:10], pitch[9:10] = [duration[9] / 2] * 2, [pitch[9], pitch[9] + 6]
    (passage,) = compare(work("q", line(pitch, duration)), work("w", source)).passages
    assert (passage.added, passage.dropped, passage.changed) == ((10,), (20,), ((30, 30),))


def test_a_variant_is_one_passage_that_ends_on_shared_notes_but_a_chance_likeness_is_a_short_one():
    source = tune(12)
    variant = line(source.pitch + np.resize([2, 0, 0], len(source)), source.duration)
    hit = compare(work("q", variant), work("w", source))
    first, stop = hit.passages[0].query.notes
    assert hit.query_share > 0.8
    assert {first, stop - 1} <= {note for note, _ in hit.passages[0].same}
    assert compare(work("q", host()), work("w", source)).query_share < 0.3


def test_pieces_in_another_order_add_up(catalog):
    query = host(1)
    for at, start in ((70, 0), (50, 30), (30, 10), (10, 20)):
        query = borrow(query, tune(21), at=at, start=start, notes=9)
    hit = catalog.check(work("new", query)).hits[0]
    assert (hit.work_id, hit.flagged) == ("w21", True)
    assert len(hit.passages) >= 3
    assert (
        compare(hit.query, hit.work).score
        > compare(work("one", borrow(host(1), tune(21), notes=9)), hit.work).score + 3
    )


@pytest.mark.parametrize("figure", [[60], [60, 62], [60, 67, 64, 67], SCALE, range(50, 90)], ids=str)
def test_scales_drones_and_ostinatos_are_no_evidence(figure):
    stock = line(np.resize(figure, 40), [0.5] * 40)
    a, b = (work(str(seed), borrow(host(seed), stock, start=0, notes=40)) for seed in (1, 2))
    assert compare(a, b).evalue * 36_000 > 0.01
    assert compare(work("a", stock), work("b", stock)).evalue * 36_000 > 0.01


def test_a_repeated_passage_counts_little_more_than_once_but_is_shown_each_time():
    once = borrow(host(), tune(7), at=60, notes=14)
    thrice = borrow(borrow(once, tune(7), at=40, notes=14), tune(7), at=20, notes=14)
    one, three = (compare(work("q", query), work("w", tune(7))) for query in (once, thrice))
    assert three.score < one.score + 3
    assert len(three.passages) == 3


def test_unrelated_tunes_get_about_as_many_hits_as_their_evalues_say(catalog):
    results = catalog.screen([work(str(k), host(k)) for k in range(40)], max_evalue=1, exhaustive=True)
    assert 0.05 < len(results.hits) / 40 < 3
    assert sum(hit.flagged for hit in results.hits) <= 2


@pytest.mark.parametrize("steps", [(-4, -2, -1, 1, 2, 3), range(-9, 10)], ids=str)
def test_a_style_that_the_prior_never_heard_does_not_flood_a_small_catalog(tmp_path, steps):
    rng = np.random.default_rng(0)
    walks = [
        line(40 + np.abs(np.cumsum(rng.choice(steps, 80)) % 90 - 45), rng.choice([0.5, 1], 80)) for _ in range(140)
    ]
    works = [work(str(k), walk) for k, walk in enumerate(walks)]
    assert sum(hit.flagged for hit in catalog_of(tmp_path, works[:100]).screen(works[100:]).hits) <= 2


def test_a_query_s_hits_do_not_depend_on_the_others_in_its_batch(catalog):
    queries = [work(str(k), borrow(host(k), tune(k))) for k in range(6)]
    alone = [catalog.check(query, max_evalue=math.inf) for query in queries]
    together = catalog.screen(queries, max_evalue=math.inf).queries
    assert [[(h.work_id, h.evalue) for h in s.hits] for s in alone] == [
        [(h.work_id, h.evalue) for h in s.hits] for s in together
    ]


def test_an_exhaustive_search_skips_no_pair_that_matters(catalog):
    query, scope = work("new", borrow(host(3), tune(5), notes=9)), Scope.of(catalog.snapshot, Settings())
    ours = scope.side(query)
    cohorts, works = [cohort_of(scope, one) for one in scope.method.questions(ours)], next(catalog.snapshot.batches())
    scores = {
        w.id: scope.method.best(ours, scope.side(w), cohort_of=lambda one: cohorts[one.kind]).score for w in works
    }
    hits = catalog.check(query, top=5, max_evalue=math.inf, exhaustive=True).hits
    assert [(hit.work_id, hit.score) for hit in hits] == sorted(scores.items(), key=lambda item: -item[1])[:5]


def test_a_verbatim_passage_of_sixteen_notes_is_always_a_candidate_whatever_its_rhythm(catalog, monkeypatch):
    monkeypatch.setattr(prefilter, "POSTINGS", 0)
    monkeypatch.setattr(prefilter, "LEAST_POSTINGS", 0)
    index, rng = open_index(catalog.snapshot.shards[0], keep=False), np.random.default_rng(0)
    for seed in rng.integers(0, SIZE, 150):
        source, start = tune(seed), int(rng.integers(0, 45))
        assert all(len(set(source.pitch[at : at + 12])) >= patterns.SURE_PITCHES for at in range(start, start + 5))
        query = borrow(host(seed), line(source.pitch), at=int(rng.integers(0, 81)), start=start, notes=16)
        candidates = prefilter.candidates(Side(work("q", query), learned()).probes[0], index, 1, 1)
        assert seed in candidates
        assert len(candidates) < SIZE / 2


def test_faiss_finds_the_segments_of_a_passage(catalog):
    index = open_index(catalog.snapshot.shards[0], keep=False)
    for seed in range(20):
        excerpt = line(tune(seed).pitch[13:30] + 2, tune(seed).duration[13:30])
        assert seed in index.segments.nearest(Side(work("q", excerpt), learned()).probes[0].codes, 1)


def test_a_work_is_not_its_own_hit_unless_its_notes_have_changed(catalog):
    assert "w3" not in [hit.work_id for hit in catalog.check(work("w3", tune(3)), max_evalue=math.inf).hits]
    assert catalog.check(work("w3", borrow(tune(3), host(), notes=2))).hits[0].work_id == "w3"


def test_every_query_gets_its_top_hits_however_dull_it_is(catalog):
    hits = catalog.check(work("drone", line([60] * 5)), top=100, max_evalue=math.inf).hits
    assert [hit.rank for hit in hits] == list(range(1, 101))
    assert catalog.check(work("drone", line([60] * 50_000))).hits == ()


def test_many_copies_of_a_song_neither_hide_it_nor_make_it_commonplace(tmp_path):
    others, query = [work(f"w{k}", tune(k)) for k in range(100)], work("new", borrow(host(), tune(7), notes=14))
    few = catalog_of(tmp_path / "few", others).check(query).hits
    copies = [work(f"copy{k:03}", line(tune(7).pitch + k % 5, tune(7).duration)) for k in range(900)]
    many = catalog_of(tmp_path / "many", others + copies).check(query).hits
    assert [hit.work_id for hit in many] == [f"copy{k:03}" for k in range(3)]
    assert many[0].score >= few[0].score - 0.5
    assert many[0].passages[0].prior_art.count == 0


def test_prior_art_counts_songs_and_marks_the_older_and_the_public_domain(tmp_path):
    def holder(id, seed, year, **metadata):
        return work(id, borrow(host(seed), tune(7), semitones=seed), registered=date(year, 1, 1), **metadata)

    works = [
        work("matched", tune(7), registered=date(1990, 1, 1)),
        holder("hymn", 1, 1850, public_domain=True),
        *(holder(f"cover{year}", 2, year) for year in (2001, 2002, 2003)),
        holder("gone", 3, 1700),
        *(work(f"w{k}", tune(k)) for k in range(10, 40)),
    ]
    catalog = catalog_of(tmp_path, works)
    catalog.remove("gone")
    hits = {hit.work_id: hit for hit in catalog.check(work("new", borrow(host(), tune(7)))).hits}
    art = hits["matched"].passages[0].prior_art
    assert "gone" not in hits
    assert art.count == 2
    assert [(w.id, w.older, w.public_domain) for w in art.earliest] == [
        ("hymn", True, True),
        ("cover2001", False, False),
    ]


def test_a_copy_in_an_inner_line_is_found_named_and_pays_for_the_extra_try():
    source, copy = work("w", tune(7)), replace(borrow(host(), tune(7)), name="riff")
    hit = compare(work("q", host(1), copy), source)
    assert hit.query.lines[hit.query_line].name == "riff"
    assert hit.score == pytest.approx(compare(work("q", copy), source).score - 3)


def test_a_passage_deep_in_a_very_long_piece_is_found_from_either_side(catalog):
    piece = work("long", borrow(tune(10**7, 5000), tune(9), at=3830, notes=25))
    hit = catalog.check(piece).hits[0]
    assert (hit.work_id, hit.passages[0].query.notes) == ("w9", pytest.approx((3830, 3855), abs=2))
    assert compare(hit.work, piece).passages[0].work.notes == pytest.approx((3830, 3855), abs=2)
    assert compare(piece, piece).query_share > 0.99
