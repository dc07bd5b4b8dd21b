"""A tune is found in another mode, swung, or with other syllables. The kernels for that agree with their twins."""

from dataclasses import replace

import numpy as np
import pytest

from screening import Catalog, Cluster, compare
from screening.search import prefilter
from screening.search.scope import Scope
from screening.search.settings import Settings
from screening.similarity.default.method import Default
from screening.similarity.default.performed import Outline
from screening.similarity.default.questions import PERFORMED
from screening.similarity.encoding.swing import timings
from screening.similarity.model import shipped
from screening.similarity.side import Side
from tests import music
from tests.benchmarks import disguises
from tests.naive import performed as naive
from tests.naive.default_method import encode
from tests.similarity.test_default_kernels import RARITY, SEEDS, encoded, melody, outline_notes, performed, related

SOURCE = music.tune(0)
"""The minor mode lowers half of the notes that are taken from it."""
DISGUISES = {
    "minor": lambda notes, rng: disguises.in_minor(*notes),
    "harmonic minor": lambda notes, rng: disguises.in_minor(*notes, (4, 9)),
    "syllables": lambda notes, rng: disguises.with_other_syllables(*notes, rng, 0.7),
    "minor and dotted": lambda notes, rng: disguises.swung(*disguises.in_minor(*notes), 0.75),
    "minor and ornamented": lambda notes, rng: disguises.ornamented(*disguises.in_minor(*notes), rng),
    "everything": lambda notes, rng: disguises.humanised(
        *disguises.swung(*disguises.in_minor(*disguises.with_other_syllables(*notes, rng))), rng
    ),
}


def performance(name, source=SOURCE):
    """Notes 10 to 42 of a tune."""
    pitch, onset = DISGUISES[name]((source.pitch[10:42], np.float64(source.onset[10:42])), np.random.default_rng(0))
    return music.work(name, replace(music.line(pitch + 2, np.full(len(pitch), 0.1)), onset=np.float32(onset)))


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    catalog = Catalog.create(tmp_path_factory.mktemp("performed") / "catalog", cluster=Cluster(workers=1))
    catalog.add([music.work(f"w{seed}", music.tune(seed)) for seed in range(600)])
    return catalog


@pytest.mark.parametrize("seed", SEEDS)
def test_an_outline_is_the_twin_s_to_within_rounding(seed):
    assert np.array(outline_notes(melody(seed))) == pytest.approx(
        np.array(naive.outline(encode(melody(seed)))), abs=1.5
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_alignment_is_the_twin_s_whatever_lies_beside_a_window_and_its_passage_earns_its_score(seed):
    copy, source = related(seed + 4)
    lines = [source, copy, music.line([60] * 9), *(melody(20 * seed + k) for k in range(5))]
    works, query = encoded(*lines), Outline.of(performed(copy), shipped().performance)
    twins = [naive.align(query.rows.tolist(), outline_notes(line), 255) for line in lines]
    windows = np.random.default_rng(seed).integers(0, len(lines), 300)
    assert query.scan(works, windows).tolist() == [twins[window] for window in windows]
    for window in (0, 1):
        whole = naive.align(query.rows.tolist(), outline_notes(lines[window]))
        assert [2 * match.score for match in query.matches(works, window)[:1]] == [whole] * (whole > 0)


@pytest.mark.parametrize(("late", "period"), [(2 / 3, 1), (0.6, 1), (2 / 3, 0.5)])
def test_swing_is_taken_out_of_a_passage_and_the_straight_notes_around_it_stay(late, period):
    onset = period * np.cumsum(np.random.default_rng(0).choice([0.5, 0.5, 0.5, 1, 1.5], 150))
    played = np.r_[onset[:50], disguises.swung(None, onset[50:100], late, period)[1], onset[100:]]
    assert np.mean(timings(np.float32(played))[0] == onset) > 0.93 > np.mean(played == onset)


def test_dotted_even_and_triplet_rhythms_are_not_taken_for_swing():
    for durations in ([0.75, 0.25], [0.5, 0.25, 0.25], [1 / 3], [1 / 3] * 3 + [0.5] * 6):
        onset = music.line([60] * 60, np.resize(durations, 60)).onset
        assert timings(onset)[0].tolist() == onset.tolist()


@pytest.mark.parametrize("name", DISGUISES)
def test_a_disguised_passage_is_flagged_and_shown_where_it_lies(catalog, name):
    hit = catalog.check(performance(name)).hits[0]
    assert (hit.work_id, hit.evalue < 1e-6) == ("w0", True)
    first, stop = min(p.work.notes[0] for p in hit.passages), max(p.work.notes[1] for p in hit.passages)
    assert 10 <= first <= 14 and stop >= 38
    assert (SOURCE.pitch[41:stop] == SOURCE.pitch[41]).all()  # Its last note may be split as the source's is.


def test_a_swung_work_is_found_by_a_straight_query_in_minor_at_the_same_tempo():
    even = music.line(SOURCE.pitch, np.resize([0.5, 0.5, 1, 0.5, 0.5, 0.5, 0.5, 1.5, 0.5], len(SOURCE)))
    swung = replace(even, onset=np.float32(disguises.swung(even.pitch, even.onset)[1]))
    plain, hit = (compare(performance("minor", even), music.work("source", line)) for line in (even, swung))
    assert hit.score > 0.8 * plain.score > 20
    assert hit.passages[0].tempo_ratio == pytest.approx(1, abs=0.06)


def test_the_notes_that_the_mode_lowers_are_shown_as_changed():
    query = performance("minor")
    (passage,) = compare(query, music.work("source", SOURCE)).passages
    shifts = query.lines[0].pitch - SOURCE.pitch[10:42]
    assert all(theirs == ours + 10 for ours, theirs in passage.same + passage.changed)
    assert {shifts[ours] for ours, _ in passage.same} == {passage.transposition}
    assert (
        {abs(shifts[ours] - passage.transposition) for ours, _ in passage.changed} == {abs(passage.mode_shift)} == {1}
    )


def test_the_prefilter_keeps_it_among_a_handful(catalog):
    scope = Scope.of(catalog.snapshot, Settings())
    index = prefilter.Index(scope.shards[0])
    for seed in range(20):
        (probe,) = scope.side(performance("everything", music.tune(seed))).performed_probes
        kept = prefilter.candidates(probe, index, 1e-4, 1)
        assert seed in kept and len(kept) <= 6


def test_two_long_loops_earn_no_more_than_two_short_ones():
    def bits(times):
        loop = Side(music.work("loop", music.line([60, 64, 62, 67] * times, [1, 0.5, 0.5, 2] * times)), RARITY)
        question = next(one for one in Default().questions(loop) if one.kind == PERFORMED)
        return question.outline.scan(loop.windows.contours, np.array([0]))[0]

    assert bits(200) == bits(5)
