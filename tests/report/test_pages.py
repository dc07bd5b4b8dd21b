from dataclasses import replace

import mido
import numpy as np
import pytest

from screening.cluster import Cluster, Runner
from screening.errors import UsageError
from screening.notes import Timeline
from screening.report import names, pages
from screening.report.pages import PAGES, write_report
from screening.report.sound import Sound
from screening.report.templating import render
from screening.report.wording import evalue_sentence
from tests.hits import hit, passage, screening
from tests.music import line


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def pair_text(folder, found):
    write_report(screening(found), folder)
    return " ".join((folder / PAGES / names.pair_page(found)).read_text("utf-8").split())


def test_a_rerun_leaves_no_stale_page_and_keeps_the_reviewers_own_files(tmp_path):
    write_report(screening(hit("first"), hit("second")), tmp_path / "again")
    for own in ("hits-reviewed.csv", f"{PAGES}/notes.html"):
        (tmp_path / "again" / own).write_text("mine")
    for folder in ("again", "fresh"):
        write_report(screening(hit("second")), tmp_path / folder)
    again, fresh = contents(tmp_path / "again"), contents(tmp_path / "fresh")
    assert [again.pop(name) for name in again.keys() - fresh.keys()] == [b"mine", b"mine"]
    assert again == fresh


def test_somebody_elses_index_page_is_not_overwritten(tmp_path):
    (tmp_path / "index.html").write_text("my site")
    with pytest.raises(UsageError, match="not a melscreen report"):
        write_report(screening(hit()), tmp_path)
    assert list(contents(tmp_path).values()) == [b"my site"]


def test_an_audits_summary_is_not_overwritten(tmp_path):
    (tmp_path / "index.html").write_text(summary := render("report/templates/base.html"))
    with pytest.raises(UsageError, match="a job's summary"):
        write_report(screening(hit()), tmp_path)
    assert (tmp_path / "index.html").read_text() == summary


def test_ids_that_differ_in_case_or_name_other_folders_get_pages_of_their_own(tmp_path):
    write_report(screening(hit("Song"), hit("song"), hit("../../song")), tmp_path)
    assert len({path.name.lower() for path in (tmp_path / PAGES).glob("pair-*.html")}) == 3


def test_workers_write_the_same_report(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "QUERIES_PER_TASK", 1)
    found = screening(hit("a"), hit("b", seed=5))
    write_report(found, tmp_path / "here")
    with Runner(Cluster(workers=2)) as runner:
        write_report(found, tmp_path / "cluster", runner=runner)
    assert contents(tmp_path / "here") == contents(tmp_path / "cluster")


def test_a_report_too_large_to_read_says_where_it_stops(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "MAX_HITS", 1)
    index = write_report(screening(hit("a"), hit("b")), tmp_path)
    assert "Only the first 1 hits have pages. The exported CSV has all 2." in index.read_text("utf-8")


def test_assumed_bars_and_tempo_are_called_assumed(tmp_path):
    found = hit()
    known = Timeline((0.0,), (4.0,), (1,), (0.0,), (90.0,))
    found = replace(found, query=replace(found.query, timeline=known))
    assert "Bar lines are not given for the work, so 4/4 is assumed" in pair_text(tmp_path, found)
    assert "assumed" not in pair_text(tmp_path, replace(found, work=replace(found.work, timeline=known)))


def test_a_hit_without_passages_or_evalue_still_has_a_page(tmp_path):
    text = pair_text(tmp_path, hit(passages=(), evalue=None))
    assert "No matching passage was found" in text
    assert "has no evalue" in text


def test_every_passage_of_a_scattered_borrowing_is_listed(tmp_path):
    found = hit()
    passages = tuple(passage(found.query, found.work, at=5 * k, start=5 * k, notes=5) for k in range(11))
    assert pair_text(tmp_path, replace(found, passages=passages)).count('id="passage-') == 11


def test_a_large_report_engraves_less_of_each_pair_and_says_so(tmp_path, monkeypatch):
    found = hit(length=200, notes=100)
    assert "only its opening" not in pair_text(tmp_path, found)
    monkeypatch.setattr(pages, "REPORT_NOTES", 10)
    text = pair_text(tmp_path, replace(found, passages=found.passages * 2))
    assert "only its opening" in text
    assert "Weaker passages" in text


def test_the_excerpts_sound_alike_although_the_work_is_lower_and_in_shorter_notes(tmp_path):
    found = hit()
    source = found.work.lines[0]
    quick = replace(found.work, lines=(line(source.pitch, source.duration / 2),))
    query = replace(found.query, timeline=Timeline(tempo_onset=(0.0,), tempo_qpm=(60.0,)))
    found = replace(found, query=query, work=quick, passages=(passage(query, quick, tempo_ratio=2.0),))
    write_report(screening(found), tmp_path)
    for side, copies in (("query", 1), ("work", 1), ("both", 2)):
        (path,) = (tmp_path / PAGES).glob(f"*-{side}.mid")
        file = mido.MidiFile(path)
        assert [m.note for m in file if m.type == "note_on"] == np.repeat(source.pitch[10:30] + 3, copies).tolist()
        assert file.length == pytest.approx(query.lines[0].onset[20] % 4 + source.duration[10:30].sum())


def test_an_excerpt_has_the_querys_metre_and_bar_lines_and_downloads_under_the_works_names(tmp_path):
    found = hit(title='Old/Air: "No. 2"')
    found = replace(found, query=replace(found.query, timeline=Timeline((0.0,), (2.0,), (1,))))
    assert 'download="new and Old Air No 2, passage 1 (both).mid"' in pair_text(tmp_path, found)
    (path,) = (tmp_path / PAGES).glob("*-query.mid")
    messages = {message.type: message for message in reversed(mido.MidiFile(path).merged_track)}
    assert (messages["time_signature"].numerator, messages["time_signature"].denominator) == (2, 4)
    assert messages["note_on"].time == found.query.lines[0].onset[20] % 2 * 480


def test_a_late_first_note_does_not_put_the_two_sides_out_of_step():
    found = hit()
    found.query.lines[0].onset[20] += 0.125
    query, work = Sound.of(found, found.passages[0]).voices.values()
    np.testing.assert_allclose(query.onset[1:], work.onset[1:])


@pytest.mark.parametrize(
    ("evalue", "words"),
    [
        (0.0, "fewer than one screening in a million"),
        (0.0021, "one screening in 500"),
        (1, "most"),
        (12.2, "12 unrelated"),
    ],
)
def test_the_evalue_is_put_in_plain_words(evalue, words):
    assert words in evalue_sentence(evalue, 36520)
