"""Copying outside the melody."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from screening import Catalog, Cluster, compare, judge, read
from screening.cli.tables import show_screening
from screening.reading.pieces import together
from screening.report import wording
from tests.arrangements import accompaniment, arranged, sung, work_of, write_parts
from tests.benchmarks.accompaniments import part, played, scaled, spoilt, stock

RNG = np.random.default_rng


def catalog_of(folder, works):
    catalog = Catalog.create(folder, cluster=Cluster(workers=1))
    catalog.add(works)
    return catalog


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    works = [arranged(f"song-{k}", k, writers=(f"Writer {k}",), registered=date(2000 + k, 1, 1)) for k in range(6)]
    return catalog_of(tmp_path_factory.mktemp("catalog"), works)


def copied(seed=1, semitones=3):
    source = accompaniment(seed)
    return part(source.pitch + semitones, source.onset + 8, source.duration)


def flags(screened):
    return [(hit.work_id, hit.arrangement) for hit in screened.hits if hit.flagged]


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param([copied()], id="alone"),
        pytest.param([scaled(copied(), 0.5)], id="in halved values"),
        pytest.param([scaled(copied(), 2)], id="in doubled values"),
        pytest.param([played(copied(), RNG(0))], id="in real time"),
        pytest.param([spoilt(copied(), RNG(0))], id="with a tenth of its notes wrong"),
        pytest.param([sung(50), copied(), accompaniment(51)], id="among other parts"),
        pytest.param([together([sung(50), copied()])], id="in one track with a new melody"),
        pytest.param([copied().take(np.arange(len(copied())) % 3 == k) for k in range(3)], id="dealt out to tracks"),
    ],
)
def test_an_accompaniment_is_found(catalog, parts):
    screened = catalog.check(work_of("new", *parts))
    assert flags(screened) == [("song-1", True)]
    assert screened.hits[0].passages[0].transposition == 3
    assert judge(screened).flagged


def test_the_hit_says_which_notes_match_and_where(catalog):
    (hit,) = catalog.check(work_of("new", scaled(copied(), 2))).hits
    (passage,), query, work = hit.passages, hit.query.lines[hit.query_line], hit.work.lines[hit.work_line]
    ours, theirs = np.array(passage.same).T
    np.testing.assert_array_equal(query.pitch[ours], work.pitch[theirs] + 3)
    np.testing.assert_array_equal(query.onset[ours], 2 * (work.onset[theirs] + 8))
    assert (passage.query.bars, passage.work.bars, passage.tempo_ratio) == ((5, 36), (1, 16), 2)
    assert hit.query_covered == set(range(len(query)))
    assert 0.7 < hit.work_share < 0.9
    assert hit.work.digest == catalog.work("song-1").digest


def test_other_accompaniments_are_not_flagged(catalog):
    assert not catalog.screen([arranged(str(seed), seed) for seed in range(20, 30)], max_evalue=0.01).hits


def test_a_single_line_is_found_in_a_texture(tmp_path):
    rng = RNG(1)
    bass = part(rng.integers(30, 42, 96), np.cumsum(rng.choice([0.25, 0.5, 1], 96)), 0.25)
    work = work_of("band", sung(1), bass)
    catalog = catalog_of(tmp_path, replace(work, lines=work_of("band", sung(1)).lines))
    assert flags(catalog.check(work_of("bass", bass))) == [("band", True)]


def test_a_piece_with_no_melody_is_searched_by_its_chords(catalog, tmp_path):
    chords = copied()
    path = write_parts(tmp_path / "chords.mid", together([part([100], [0], 200), chords]))
    assert flags(catalog.check(path)) == [("song-1", True)]
    block = part([100, *[48, 55, 64, 48, 57, 64] * 4], [0, *np.repeat(np.arange(1, 9), 3)], [20, *[1] * 24])
    assert read(write_parts(path, block))[0].lines[0].pitch.tolist() == [100, *[64] * 8]


def test_a_pair_has_one_hit_and_the_melodic_ones_come_first(catalog):
    query = work_of("new", sung(1), accompaniment(1))
    assert flags(catalog.check(query)) == [("song-1", False)]
    (unlisted,) = catalog.check(query, unlisted_arrangements=True).unlisted_arrangements
    assert (unlisted.work_id, unlisted.query_share) == ("song-1", 1)
    quoted = sung(2).take(np.arange(24))
    results = catalog.screen([work_of("a", copied(3)), work_of("b", quoted, copied())], max_evalue=0.01)
    rows = results.table().select(["query_id", "rank", "found_in"]).to_pylist()
    assert rows[0] == {"query_id": "b", "rank": 1, "found_in": "melody"}
    assert {tuple(row.values()) for row in rows[1:]} == {("a", 1, "arrangement"), ("b", 2, "arrangement")}


def test_an_unflagged_melodic_hit_gives_way(catalog):
    hits = catalog.check(work_of("new", sung(50), copied()), at_least=6, max_evalue=np.inf).hits
    assert [hit.arrangement for hit in hits if hit.work_id == "song-1"] == [True]
    assert [hit.rank for hit in hits] == list(range(1, len(hits) + 1))


def test_relations_dates_and_settings_apply(catalog):
    query = work_of("new", copied(), writers=("Writer 1",))
    (hit,) = catalog.check(query).hits
    assert (hit.relations, hit.open) == (("shared writer",), False)
    assert not flags(catalog.check(query, since=2002))
    assert not flags(catalog.check(query, arrangements=False))
    assert catalog.check(query, exhaustive=True).hits[0].score == hit.score


def test_a_prompt_can_be_left_out(catalog):
    fresh = accompaniment(60)
    query = work_of("new", accompaniment(1), part(fresh.pitch, fresh.onset + 64, fresh.duration))
    assert flags(catalog.check(query)) == [("song-1", True)]
    assert not flags(catalog.check(replace(query, texture=query.texture.since(64))))


@pytest.mark.parametrize("kind", ["alberti", "boogie", "arpeggio", "strum", "drums"])
def test_a_stock_pattern_does_not_count_even_if_only_one_work_has_it(tmp_path, kind):
    catalog = catalog_of(tmp_path, work_of("old", sung(1), stock(kind, "1564")))
    assert ("old", True) not in flags(catalog.check(work_of("new", sung(2), stock(kind, "1564", key=2))))


def test_real_drums_do_not_count(tmp_path):
    drums = replace(accompaniment(1), drums=True)
    catalog = catalog_of(tmp_path, work_of("old", sung(1), drums))
    assert not flags(catalog.check(work_of("new", sung(2), drums)))


def test_what_many_songs_have_counts_less_but_many_versions_of_one_song_are_one(tmp_path):
    def hits(name, melodies):
        works = [work_of(str(k), sung(seed), accompaniment(1)) for k, seed in enumerate(melodies)]
        return catalog_of(tmp_path / name, works).check(work_of("new", copied())).hits

    alone, versions, songs = hits("a", [1]), hits("b", [1] * 20), hits("c", range(12))
    assert alone[0].score == pytest.approx(versions[0].score)
    assert len(versions) + sum(hit.left_out for hit in versions) == 20
    assert songs[0].score < 0.7 * alone[0].score
    assert not hits("d", range(20))


def test_results_say_which_works_have_no_texture(tmp_path):
    work, query = arranged("old", 1), work_of("new", copied())
    catalog = catalog_of(tmp_path, replace(work, texture=None))
    assert "1 work is stored as melody alone" in wording.summary(catalog.screen(query))
    assert catalog.check(query).unknown_textures == 1
    assert "stored" not in wording.summary(catalog.screen(work_of("tune", sung(9))))
    catalog.add(work)
    results = catalog.screen(query)
    assert (flags(results.queries[0]), results.unknown_textures) == ([("old", True)], 0)


def test_compare_turns_to_the_arrangement_where_the_melodies_differ():
    old = replace(arranged("old", 1), lines=arranged("old", 1).kept_lines)
    assert compare(work_of("new", sung(50), copied()), old).arrangement
    assert not compare(arranged("new", 1), old).arrangement
    assert not compare(arranged("new", 2), old).arrangement


def test_the_terminal_and_the_report_mark_the_hit_and_draw_every_matching_note(catalog, tmp_path, capsys):
    results = catalog.screen(work_of("new", copied()))
    show_screening(results)
    assert "[arrangement]" in capsys.readouterr().out
    assert '<span class="badge">arrangement</span>' in results.write_report(tmp_path).read_text()
    page = next(tmp_path.glob("*/pair-*.html")).read_text()
    assert page.count(' same" d="M') == 2 * len(copied())
