from fractions import Fraction

import pytest

from screening.errors import UsageError
from screening.workflows.demo import run_demo
from screening.workflows.demo_tunes import load_tunes


def test_every_tune_is_sound_abc_with_full_bars():
    for tune in load_tunes("tunes") + load_tunes("new"):
        assert not tune.piece.repairs, tune.id
        assert tune.piece.timeline.bar_length == (4 * Fraction(tune.metre),), tune.id


def test_the_planted_borrowings_are_flagged_and_nothing_else_is(tmp_path):
    demo = run_demo(tmp_path)
    planted = {(piece.id, source) for piece in demo.pieces for source in piece.borrows}
    assert {(hit.query_id, hit.work_id) for hit in demo.screening.hits if hit.flagged and hit.passages} >= planted
    assert sum(hit.flagged for hit in demo.screening.hits) == len(planted)
    assert [hit.query_id for hit in demo.screening.hits if hit.explained] == ["ode-to-swing"]


def test_the_demo_can_be_run_again_and_keeps_what_the_user_added(tmp_path, melscreen):
    first, folder = melscreen("demo", cwd=tmp_path).stdout, tmp_path / "melscreen-demo"
    (folder / "new" / "mine.mid").write_text("mine")
    assert melscreen("demo", cwd=tmp_path).stdout == first
    assert "Greensleeves" in first and "index.html" in first
    assert (folder / "report" / "index.html").is_file() and (folder / "new" / "mine.mid").read_text() == "mine"


def test_a_folder_of_the_users_own_is_left_alone(tmp_path):
    (tmp_path / "hits.csv").write_text("mine")
    with pytest.raises(UsageError, match="not made by the demo"):
        run_demo(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
