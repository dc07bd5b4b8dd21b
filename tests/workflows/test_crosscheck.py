import csv
import shutil

import numpy as np
import pytest

from screening import Catalog
from screening.catalog.snapshot import Snapshot
from screening.cluster import Cluster, Runner
from screening.similarity.default.query import QueryWindow
from screening.similarity.published import paper
from screening.workflows.crosscheck import crosscheck, networkx_total
from tests.music import borrow, tune, write_archive, write_midi, write_table
from tests.naive.published import best_total


@pytest.fixture(scope="module")
def screened(tmp_path_factory, melscreen):
    """Hits of two queries with one file name, and a catalog that has changed since."""
    folder = tmp_path_factory.mktemp("screened")
    melscreen("add", folder / "catalog", write_table(folder / "old.parquet", {f"w{k}": tune(k) for k in range(12)}))
    for k in (1, 2):
        write_midi(folder / "new" / str(k) / "song.mid", borrow(tune(50 + k, 30), tune(k)))
    for method in ("default", "paper", "tfidf"):
        options = ("--method", method, "--top", 3, "--max-evalue", "inf", "--out", folder / f"{method}.csv")
        melscreen("screen", folder / "catalog", folder / "new", *options)
    melscreen("remove", folder / "catalog", "w1")
    return folder


def check(folder, hits, **options):
    with Snapshot.open(folder / "catalog") as snapshot, Runner(Cluster(workers=1)) as runner:
        return crosscheck(snapshot, hits, runner=runner, **options)


def edited(hits, target, **changes):
    """A copy of a hits CSV with cells of its first row changed, each by a function."""
    rows = list(csv.DictReader(hits.read_text(encoding="utf-8-sig").splitlines()))
    rows[0] |= {name: change(rows[0][name]) for name, change in changes.items()}
    with target.open("w", newline="") as stream:
        csv.writer(stream).writerows([rows[0].keys(), *(row.values() for row in rows)])
    return target


@pytest.mark.parametrize(("method", "matchings"), [("default", 6), ("paper", 6), ("tfidf", 0)])
def test_true_hits_pass_even_after_the_catalog_has_changed(screened, method, matchings):
    found = check(screened, screened / f"{method}.csv")
    assert (found.hits, found.matchings, found.faults) == (6, matchings, ())
    assert min(matchings, 2) <= found.with_edges <= matchings


def test_queries_are_read_again_from_their_archive(screened, tmp_path):
    archive = write_archive(tmp_path / "new.tgz", {f"{k}/song.mid": borrow(tune(50 + k, 30), tune(k)) for k in (3, 2)})
    Catalog.open(screened / "catalog").screen(archive, top=1).write_csv(tmp_path / "hits.csv")
    found = check(screened, tmp_path / "hits.csv")
    assert (found.hits, found.faults) == (2, ())


@pytest.mark.parametrize("method", ["default", "paper", "tfidf"])
def test_a_changed_score_is_found(screened, tmp_path, method):
    hits = edited(screened / f"{method}.csv", tmp_path / "hits.csv", score=lambda text: float(text) * 1.0001)
    (fault,) = check(screened, hits).faults
    assert "line 2" in fault and "the score is" in fault


@pytest.mark.parametrize(
    ("column", "text", "message"),
    [("work_id", "w11", "no work with this id"), ("work_line_number", "0", "not there"), ("method", "x", "no method")],
)
def test_a_row_that_names_the_wrong_thing_is_found(screened, tmp_path, column, text, message):
    (fault,) = check(screened, edited(screened / "paper.csv", tmp_path / "hits.csv", **{column: lambda _: text})).faults
    assert message in fault


def test_a_solver_that_misses_the_best_matching_is_caught_by_networkx(screened, tmp_path, monkeypatch):
    monkeypatch.setattr(paper, "best_assignment", lambda weights: np.arange(len(weights)))
    wrong = check(screened, screened / "paper.csv").faults[0].split("the score is ")[1].split(",")[0]
    hits = edited(screened / "paper.csv", tmp_path / "hits.csv", score=lambda _: wrong)
    assert "NetworkX" in check(screened, hits).faults[0]


def test_a_kernel_that_weighs_segments_wrongly_is_caught_though_it_agrees_with_itself(screened, tmp_path, monkeypatch):
    measure, distances = QueryWindow.measure, paper.whole_distances
    monkeypatch.setattr(QueryWindow, "measure", lambda *given: measure(*given) * np.array([[1], [1.1], [1], [1]]))
    monkeypatch.setattr(paper, "whole_distances", lambda *given, unit: distances(*given, unit=True))
    for method in ("default", "paper"):
        Catalog.open(screened / "catalog", version=1).screen(screened / "new", method=method).write_csv(
            tmp_path / "h.csv"
        )
        faults = check(screened, tmp_path / "h.csv").faults
        assert faults and all("NetworkX" in fault for fault in faults)


def test_a_score_from_another_model_is_listed_as_unchecked(screened, tmp_path):
    hits = edited(screened / "default.csv", tmp_path / "hits.csv", score=lambda _: 99, model=lambda _: "v0-00000000")
    found = check(screened, hits)
    assert (found.faults, ["another model" in item.reason for item in found.skipped]) == ((), [True])


def test_queries_that_have_moved_are_found_by_their_notes(screened, tmp_path):
    moved = (screened / "new").rename(tmp_path / "moved")
    try:
        assert "--queries" in check(screened, screened / "paper.csv").faults[0]
        assert check(screened, screened / "paper.csv", queries=[moved]).faults == ()
    finally:
        moved.rename(screened / "new")


def test_the_command_fails_on_a_changed_hit_or_file(screened, tmp_path, melscreen):
    assert "confirms 6 matchings" in melscreen("verify", screened / "catalog", screened / "paper.csv").stdout
    hits = edited(screened / "paper.csv", tmp_path / "hits.csv", score=lambda _: 99)
    assert "not 99" in melscreen("verify", screened / "catalog", hits, expect=1).stderr
    damaged = next(shutil.copytree(screened / "catalog", tmp_path / "catalog").rglob("lines.parquet"))
    damaged.chmod(0o600)
    damaged.write_bytes(damaged.read_bytes()[::-1])
    assert "lines.parquet" in melscreen("verify", tmp_path / "catalog", expect=1).stderr


def test_leaving_out_light_edges_never_changes_networkxs_total():
    rng = np.random.default_rng(0)
    for _ in range(50):
        weights = rng.random(rng.integers(0, 7, 2)).round(1) ** 9
        assert networkx_total(weights) == pytest.approx(best_total(weights))
