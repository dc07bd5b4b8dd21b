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
