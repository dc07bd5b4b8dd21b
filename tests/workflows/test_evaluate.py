import json

import pytest

from screening.cluster import Runner
from screening.errors import InputError
from screening.workflows.evaluate import Evaluation, QueryResult, evaluate
from tests.music import borrow, midi_bytes, tune, write_archive, write_data_set, write_midi, write_table


def run(labelled, *background, **options):
    with Runner() as runner:
        return evaluate(labelled, background, runner=runner, **{"method": "align"} | options)


def version(seed, host):
    return borrow(tune(host, 25), tune(seed), notes=40)


def test_the_measures_follow_from_the_ranks():
    results = (
        QueryResult("first", 2, (1, 4), True, False, (0.001, 3.0)),
        QueryResult("tenth", 3, (10, 101), False, True, (0.005,)),
        QueryResult("missed", 1, (), False, False, ()),
        QueryResult("outsider", 0, (), False, True, (0.01, 0.9, 1.1)),
        QueryResult("clean outsider", 0, (), False, False, (4.0,)),
    )
    assert Evaluation(results, 500, 200).measures() == pytest.approx(
        {
            **{"queries": 3, "missed": 1, "mean_rank": (1 + 10 + 201) / 3, "first": 1 / 3, "top_ten": 2 / 3},
            **{"map": ((1 + 2 / 4) / 2 + 1 / 10 / 3) / 3, "flagged": 1 / 3},
            **{"outsiders": 2, "false_alarms": 0.5, "chance_hits": 1},
        }
    )


def test_a_relative_in_the_background_is_a_right_hit(tmp_path, melscreen):
    labelled = write_table(tmp_path / "set.parquet", {"a": tune(1), "b": version(1, 50)}, group=["x", "x"])
    one = write_table(tmp_path / "one.parquet", {"c": version(1, 51), "d": tune(2)}, group=["x", None])
    two = write_table(tmp_path / "two.parquet", {"e": tune(3), "f": tune(4)})
    found = json.loads(melscreen("evaluate", labelled, "--background", one, two, "--method", "align", "--json").stdout)
    assert (found["catalog_works"], found["first"], found["map"], found["flagged"]) == (6, 1, 1, None)
    assert [result.right_ranks for result in run(labelled, one, two).results] == [(1, 2), (1, 2)]


def test_an_archive_has_its_groups_in_a_csv_and_a_data_set_in_a_column(tmp_path):
    files = {"set/a.mid": tune(1), "set/b.mid": version(1, 50), "set/groups.csv": b"file,group\na.mid,x\nb.mid,x"}
    rows = [{"midi": midi_bytes(version(1, 51)), "group": "x"}, {"midi": midi_bytes(tune(2)), "group": None}]
    found = run(write_archive(tmp_path / "set.tgz", files), write_data_set(tmp_path / "more.jsonl", rows))
    assert ([result.right_ranks for result in found.results], found.skipped) == ([(1, 2), (1, 2)], ())


def test_borrowings_and_outsiders_are_sought_in_the_background_alone(tmp_path):
    lines = {"copy": version(1, 50), "said to be new": version(2, 51)}
    labelled = write_table(tmp_path / "set.parquet", lines, group=["1", "77"])
    background = write_table(tmp_path / "all.parquet", {f"w{k}": tune(k) for k in range(30)}, group=list(range(30)))
    found = run(labelled, background, method="default")
    assert found.catalog_works == 30
    assert [found.measures()[name] for name in ("queries", "flagged", "outsiders", "false_alarms")] == [1, 1, 1, 1]
    assert run(labelled, background, among_themselves=True).catalog_works == 32


def test_a_folder_is_labelled_by_the_csv_in_it(tmp_path):
    for name, melody in {"a": tune(1), "deep/b": version(1, 50), "unlabelled": tune(2)}.items():
        write_midi(tmp_path / f"{name}.mid", melody)
    with pytest.raises(InputError, match="columns file and group"):
        run(tmp_path)
    (tmp_path / "Labels.CSV").write_text("File;Group\na.mid;1\ndeep/b.mid;1\ngone.mid;2\n", encoding="utf-8-sig")
    found = run(tmp_path)
    assert [(result.query_id, result.rank) for result in found.results] == [("a", 1), ("deep/b", 1)]
    assert [item.reason for item in found.skipped] == ["line 4: 'gone.mid' matches no file"]


def test_a_catalog_that_is_already_built_gives_the_same_results(tmp_path, melscreen):
    lines = {"a": tune(1), "b": version(1, 50), "c": tune(2), "d": tune(3)}
    labelled = write_table(tmp_path / "set.parquet", lines, group=list("xxyy"))
    melscreen("add", tmp_path / "catalog", labelled)
    assert run(labelled, catalog=tmp_path / "catalog") == run(labelled)


@pytest.mark.parametrize(
    ("name", "method", "first", "mean_rank"),
    [("set1", "paper", 17 / 18, 1.11), ("set2", "paper length=5 overlap=0.8", 31 / 41, 4.27)],
)
def test_the_papers_sets_rank_as_by_the_authors_program(data, name, method, first, mean_rank):
    found = run(data / "paper" / f"{name}.parquet", method=method).measures()
    assert (found["first"], round(found["mean_rank"], 2)) == (first, mean_rank)
