import json
import os

import pytest

from screening.catalog import changes
from screening.works import Batch
from tests.music import tune, work, write_midi

TITLE = "茉莉花"


@pytest.fixture
def screen(melscreen, tmp_path):
    """Screen a copy of the catalog's one work."""
    changes.add(tmp_path / "catalog", [Batch.of([work("old", tune(0), title=TITLE)])])
    write_midi(tmp_path / "new.mid", tune(0))
    return lambda *options, **keys: melscreen("screen", "catalog", "new.mid", *options, cwd=tmp_path, **keys)


def test_a_forgotten_name_after_out_overwrites_no_music(screen, tmp_path):
    before = write_midi(tmp_path / "other.mid", tune(1)).read_bytes()
    assert "named as music" in screen("--out", "other.mid", expect=2).stderr
    assert (tmp_path / "other.mid").read_bytes() == before


def test_the_hits_can_go_into_a_new_folder(screen, tmp_path):
    screen("--out", "results/hits.csv")
    assert TITLE in (tmp_path / "results" / "hits.csv").read_text("utf-8-sig")


def test_a_title_in_any_script_is_printed_in_any_locale(screen):
    assert TITLE in screen("--out", "-", env=os.environ | {"PYTHONIOENCODING": "latin-1"}).stdout


def test_json_has_the_hits_and_what_was_skipped_and_a_flag_outranks_a_skip(screen, tmp_path):
    write_midi(tmp_path / "own.mid", tune(1))
    (tmp_path / "broken.mid").write_text("not music")
    found = json.loads(screen("own.mid", "broken.mid", "--json", "--fail-on-flag", expect=4).stdout)
    assert [(hit["query_id"], hit["work_title"]) for hit in found["hits"] if hit["flagged"]] == [("new", TITLE)]
    assert {query["id"]: query["flagged"] for query in found["queries"]} == {"new": True, "own": False}
    assert [item["source"].endswith("broken.mid") for item in found["skipped"]] == [True]


def test_a_piece_that_is_not_flagged_passes_the_gate(screen, tmp_path):
    write_midi(tmp_path / "new.mid", tune(1))
    screen("--fail-on-flag")
    assert "needs evalues" in screen("--fail-on-flag", "--method", "paper", expect=2).stderr
