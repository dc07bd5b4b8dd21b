import json

from screening.cli.tables import show_hit, show_screening
from screening.report.hits_json import hit_json
from tests.hits import hit, screening


def test_the_table_says_plainly_when_nothing_was_found(capsys):
    show_screening(screening(clear=["a", "b"]))
    assert capsys.readouterr().out == "Screened 2 queries against 36,520 works. Nothing was found.\n"


def test_a_big_run_prints_a_screenful_within_80_columns(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    show_screening(screening(*(hit(f"inbox/{k}", "a/long/id" * 5, title="[red]Air\x1b[2J") for k in range(300))))
    *table, summary = capsys.readouterr().out.splitlines()
    assert len(table) < 200
    assert max(map(len, table)) <= 80
    assert "[red]Air\ufffd[2J" in "".join(table)
    assert "300 hits for 300 queries" in summary


def test_a_compared_pair_shows_its_bars_and_is_valid_json(capsys):
    found = hit()
    show_hit(found)
    assert "{}-{}".format(*found.passages[0].query.bars) in capsys.readouterr().out
    assert json.loads(json.dumps(hit_json(found)))["passages"][0]["query"]["notes"] == [20, 40]
