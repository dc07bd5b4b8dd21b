"""What is shown of a hit is what was found."""

import io
import zipfile
from dataclasses import replace

import pytest

from screening import Catalog, Cluster, compare, read
from screening.errors import InputError, UsageError
from screening.report.rolls import Roll
from screening.workflows.research.exhibits import exhibit
from tests.arrangements import accompaniment, arranged, sung, work_of
from tests.music import borrow, line, tune, work

SOPRANO, BASS = tune(1, 40), tune(2, 70)


def test_two_copies_of_a_hymn_are_shown_by_their_tune_and_keep_their_score(tmp_path):
    catalog = Catalog.create(tmp_path, cluster=Cluster(workers=1))
    catalog.add(work("hymn", SOPRANO, BASS))
    (hit,), (by_bass,) = (catalog.check(work("new", top, BASS)).hits for top in (SOPRANO, tune(3, 40)))
    assert (hit.query_line, hit.work_line, hit.query_share, by_bass.query_line) == (0, 0, 1, 1)
    assert hit.score == pytest.approx(by_bass.score)


@pytest.mark.parametrize(("top", "shown"), [(borrow(tune(3), SOPRANO, notes=24), 0), (tune(3), 1)])
def test_an_exhibit_shows_the_first_lines_if_they_are_flagged_too(top, shown):
    made = exhibit(work("new", top, BASS), work("hymn", SOPRANO, BASS))
    assert (made.a.excerpt.line, made.b.excerpt.line) == (shown, shown)


def test_a_scrap_that_matches_whole_is_a_small_share_of_its_piece():
    hit = compare(work("new", tune(3, 200), line(BASS.pitch[:20], BASS.duration[:20])), work("old", BASS))
    assert (hit.query_share, hit.line_shares[0]) == (0.1, 1)


def test_a_likeness_of_the_arrangement_gets_no_exhibit_of_chance_notes_and_no_colour_on_them():
    cover, source = work_of("cover", sung(99), accompaniment(7)), arranged("band", 7)
    source = replace(source, lines=source.lines[:1])
    with pytest.raises(UsageError, match="alike in their arrangement"):
        exhibit(cover, source)
    hit = compare(cover, source)
    roll, span = Roll(hit.query.lines[hit.query_line], hit.query.timeline, hit.query_covered), hit.passages[0].query
    assert roll.path(span).count("M") == len(hit.query_covered & set(range(*span.notes))) < len(range(*span.notes))


def test_a_cut_off_score_in_memory_is_called_damaged():
    with zipfile.ZipFile(whole := io.BytesIO(), "w") as archive:
        archive.writestr("song.mscx", "<museScore>" * 100)
    cut = io.BytesIO(whole.getvalue()[:300])
    cut.name = "song.mscz"
    with pytest.raises(InputError, match="damaged"):
        read(cut)
