"""What every method must do, so that the search, the report and `verify` need not know which it is."""

import math
import pickle
from functools import partial
from itertools import groupby

import numpy as np
import pytest

from screening import Catalog, Cluster, compare
from screening.search.cohort import cohort_of
from screening.search.scope import Scope
from screening.search.settings import Settings
from screening.similarity.default.query import QueryWindow
from screening.similarity.method import HINTS
from screening.similarity.methods import METHODS, parse, spell
from screening.workflows.crosscheck import networkx_total
from tests.music import borrow, line, tune, work

SOURCE = work("source", tune(1, 30), tune(2))
WORKS = [SOURCE, work("long", tune(3, 1100)), *(work(f"w{k}", tune(k, 40)) for k in range(10, 40))]
QUERY = work("query", tune(90, 25), borrow(tune(91, 10), tune(2), at=4, start=5, notes=50))
SPECS = [
    *METHODS,
    "paper cost=consonance duration-weight=0.5 downbeat-weight=2 length=5 overlap=0.8",
    "paper whole=true",
]

pytestmark = pytest.mark.parametrize("spec", SPECS)


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    catalog = Catalog.create(tmp_path_factory.mktemp("methods") / "catalog", cluster=Cluster(workers=1))
    catalog.add(WORKS)
    return catalog


@pytest.fixture
def scope(catalog, spec):
    return Scope.of(catalog.snapshot, Settings(method=spec))


def test_its_spec_spelled_in_full_names_it_and_it_can_be_sent_to_a_worker(spec, scope):
    assert parse(spell(spec)) == parse(spec)
    assert pickle.loads(pickle.dumps(scope.method)) == scope.method


def test_its_questions_of_each_kind_take_in_every_window_once(scope):
    query = scope.side(work("q", tune(1, 1100), tune(2)))
    for _, questions in groupby(scope.method.questions(query), lambda question: question.kind):
        assert [(one.line, probe.window) for one in questions for probe in one.probes] == [(0, 0), (0, 1), (1, 2)]


def test_no_score_is_above_its_ceiling(scope):
    long = scope.side(WORKS[1])
    for question in scope.method.questions(scope.side(QUERY)):
        windows, ceilings, _ = question.ceilings(long, np.arange(2), 2)
        assert len(windows) > 0
        assert (question.scores(long, windows, ceilings)[0] <= ceilings).all()


def test_calibration_raises_no_score(scope):
    long = scope.side(WORKS[1])
    for question in scope.method.questions(scope.side(QUERY)):
        scores, hints = question.scores(long, *question.ceilings(long, np.arange(2), 2)[:2])
        for cohort in (np.zeros((0, HINTS)), np.full((30, HINTS), -20.0), cohort_of(scope, question)):
            assert (question.calibrated(scores, hints, cohort) <= scores).all()


def test_a_search_gives_the_best_of_the_pairs_scored_one_by_one(catalog, spec, scope):
    query, cohort = scope.side(QUERY), partial(cohort_of, scope)
    alone = sorted((-scope.method.best(query, scope.side(one), cohort_of=cohort).score, one.id) for one in WORKS)
    for exhaustive in (True, False):
        hits = catalog.check(QUERY, method=spec, top=5, max_evalue=math.inf, exhaustive=exhaustive).hits
        assert [hit.work_id for hit in hits] == [id for _, id in alone[:5]]
        assert [-hit.score for hit in hits] == pytest.approx([score for score, _ in alone[:5]])


def test_a_near_copy_comes_first_and_its_lines_and_notes_are_named(catalog, spec):
    hit = catalog.check(QUERY, method=spec).hits[0]
    assert (hit.work_id, hit.query_line, hit.work_line) == ("source", 1, 1)
    pairs = np.array([pair for passage in hit.passages for pair in passage.same])
    assert np.count_nonzero(pairs[:, 1] - pairs[:, 0] == 1) >= 20
    assert all((np.diff(passage.same, axis=0) > 0).all() for passage in hit.passages)


def test_a_transposed_copy_scores_as_the_original_does(spec):
    moved = work("moved", *(line(one.pitch + 12, one.duration) for one in QUERY.lines))
    assert compare(moved, SOURCE, method=spec).score == pytest.approx(compare(QUERY, SOURCE, method=spec).score)


def test_evalues_and_least_scores_undo_each_other_or_there_are_neither(scope):
    score = scope.method.least_score(0.01, 1000)
    assert scope.method.evalue(score or 0, 1000) == (None if score is None else pytest.approx(0.01))


def test_its_graph_if_it_has_one_has_edges_and_the_total_that_networkx_finds(spec, scope):
    sides = scope.side(QUERY), scope.side(SOURCE)
    graph = scope.method.graph(*sides, scope.method.best(*sides))
    assert graph or spec not in ("default", "paper")
    if graph:
        assert graph.total > 1
        edges = graph.edges()
        assert networkx_total(edges) == pytest.approx(graph.total, rel=1e-5, abs=graph.tolerance * len(edges))


def test_a_hit_is_not_measured_again_for_its_passages(catalog, spec, monkeypatch):
    def pairs_measured(**settings):
        counts, measure = [], QueryWindow.measure
        with monkeypatch.context() as patch:
            patch.setattr(QueryWindow, "measure", lambda *given: counts.append(len(given[2])) or measure(*given))
            assert catalog.check(QUERY, method=spec, **settings).hits
        return sum(counts)

    assert pairs_measured() == pairs_measured(evidence=False)
