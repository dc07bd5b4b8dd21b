from dataclasses import replace

import numpy as np
import pytest

from screening import Catalog, Cluster, judge
from screening.reading.pieces import together
from screening.search.arrangement_pair import Arranged
from tests.arrangements import accompaniment, arranged, sung, work_of, write_parts
from tests.benchmarks.accompaniments import part, stock
from tests.music import tune, work
from tests.workflows.results import read


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    catalog = Catalog.create(tmp_path_factory.mktemp("catalog"), cluster=Cluster(workers=1))
    catalog.add([*(arranged(f"song-{k}", k) for k in range(6)), work("tune", tune(70))])
    return catalog


def bars(seed, first, stop, *, at):
    whole = accompaniment(seed)
    kept = whole.take((whole.onset >= 4 * first) & (whole.onset < 4 * stop))
    return part(kept.pitch, kept.onset + 4 * (at - first), kept.duration)


def test_a_model_of_accompaniments_that_recites_is_above_the_baseline(catalog):
    model = [work_of(str(k), accompaniment(k)) for k in range(5)] + [arranged("whole song", 5)]
    human = [work_of(str(k), sung(k), accompaniment(k)) for k in range(20, 25)] + [
        work_of("no tune", accompaniment(53, 8))
    ]
    audit = catalog.audit(model, baseline=human, gate={"max": {"arrangement_share": 0.1}})
    assert audit.rates["arrangement_rate"].to_pylist() == [1, 0]
    assert audit.rates["judged"].to_pylist() == [6, 6]
    assert audit.rates["above_baseline"].to_pylist() == [True, None]
    assert audit.pieces["arrangement_work_id"].to_pylist()[:6] == [f"song-{k}" for k in range(6)]
    assert list(audit.failures) == ["generated"]
    assert "1 work of 7 in the catalog came without an arrangement" in audit.summary


def test_a_prompt_and_its_repeats_are_left_out_of_the_arrangement(catalog):
    rests = {
        "fresh": [bars(30, 0, 8, at=8)],
        "echo": [bars(1, 0, 8, at=8), bars(30, 0, 8, at=16), bars(1, 0, 8, at=24)],
        "recited": [bars(1, 8, 16, at=8)],
    }
    pieces = [work_of(id, together([bars(1, 0, 8, at=0), *rest])) for id, rest in rests.items()]
    rows = catalog.audit(pieces, prompt_bars=8).pieces.to_pylist()
    found = [(row["verdict"], row["prompt_source_id"], row["follows_source"]) for row in rows]
    assert found == [("pass", "song-1", False), ("pass", "song-1", False), ("flag", "song-1", True)]
    assert len({row["prompt_id"] for row in rows}) == 1


def test_a_catalog_of_melodies_clears_no_arrangement(tmp_path):
    catalog = Catalog.create(tmp_path)
    catalog.add(work("tune", tune(70)))
    audit = catalog.audit([arranged("new", 1)], gate={"max": {"arrangement_rate": 0.5}})
    assert audit.rates["arrangement_rate"].to_pylist() == [None]
    assert list(audit.failures) == ["generated"]


def test_stretches_of_an_arrangement_are_counted_in_chords(catalog):
    whole = accompaniment(2)
    spoilt = part(whole.pitch + np.isin(whole.onset, [16, 32, 48]) * (whole.pitch == 69), whole.onset, whole.duration)
    pieces = [work_of("exact", whole), work_of("sung over", sung(40), whole), work_of("spoilt", spoilt)]
    audit = catalog.audit(pieces, baseline_sample=0, gate={"max": {"verbatim_32": 0.01, "near_share": 0.02}})
    exact, sung_over, changed = audit.pieces.to_pylist()
    chords = len(set(whole.onset))
    assert (exact["verbatim_notes"], exact["verbatim_share"], exact["verbatim_work_id"]) == (chords, 1, "song-2")
    assert sung_over["verbatim_notes"] == chords
    assert (changed["verbatim_notes"], changed["near_notes"]) == (chords // 4, chords)
    assert "32 or more notes verbatim of 66.67%" in audit.failures["generated"]
    assert "near share" in audit.failures["generated"]


def test_drums_alone_are_degenerate_and_no_copy(catalog, tmp_path):
    write_parts(tmp_path / "drums.mid", replace(stock("drums", "1"), drums=True))
    write_parts(tmp_path / "new.mid", sung(50))
    audit = catalog.audit(tmp_path, baseline_sample=0, max_flag_rate=0.1)
    assert audit.pieces["verdict"].to_pylist() == ["pass", "degenerate"]
    assert (audit.skipped, audit.failures) == ((), {})


def test_a_weak_hit_of_the_melody_does_not_hide_the_arrangement(catalog):
    def hit_with(notes):
        melody = sung(3)
        own = melody.take(np.arange(len(melody)) < notes)
        screened = catalog.check(work_of("new", own, accompaniment(3)), prior_art=False)
        (hit,) = screened.hits
        return hit, judge(screened), catalog.check(work_of("tune alone", own), prior_art=False).hits[0]

    hit, verdict, alone = hit_with(14)
    assert (alone.flagged, alone.arrangement, hit.arrangement, verdict.share_copied > 0.9) == (True, False, True, True)
    assert not hit_with(60)[0].arrangement


def test_a_piece_that_passes_has_no_longest_passage(catalog):
    verdict = judge(catalog.check(work("new", tune(9)), at_least=1))
    assert (verdict.verdict, bool(verdict.closest_id), verdict.longest_notes) == ("pass", True, 0)


def test_arrangements_get_their_share_of_the_evidence(catalog, tmp_path):
    pieces = [work_of(str(k), sung(k) if k < 3 else accompaniment(k, 8)) for k in range(6)]
    catalog.audit(pieces, baseline_sample=0, report_pieces=2).write(tmp_path)
    assert {row["found_in"] for row in read(tmp_path / "hits.csv")} == {"melody", "arrangement"}


def test_the_most_complete_passage_leads(catalog):
    arranged, (song,) = Arranged(work_of("new", accompaniment(1))), catalog.snapshot.find(["song-1"]).values()
    match = arranged.match(song.texture, 1, 1)
    score, whole = match.stretches[0]
    piece = whole._replace(query=whole.query[:40], work=whole.work[:40], total=40)
    hit = arranged.hit(song, match._replace(stretches=[(score + 1, piece), (score, whole)]))
    assert [len(passage.same) for passage in hit.passages] == [len(whole.query)]
