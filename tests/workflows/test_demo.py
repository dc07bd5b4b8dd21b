import pytest

from screening.errors import UsageError
from screening.workflows.demo import run_demo
from screening.workflows.demo_tunes import NOTE, TICKS_PER_QUARTER, load_tunes


def test_every_written_bar_is_full():
    for tune in (tune for tunes in load_tunes().values() for tune in tunes):
        assert all(NOTE.fullmatch(word) for word in tune.notes.replace("|", " ").split()), tune.id
        bar = tune.metre[0] * 4 * TICKS_PER_QUARTER // tune.metre[1]
        assert {sum(ticks for _, ticks in notes) % bar for notes in tune.bars()[1:-1]} == {0}, tune.id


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
