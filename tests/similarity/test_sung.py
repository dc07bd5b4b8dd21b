"""A tune is found as people sing it. The kernel for that agrees with its twin."""

from dataclasses import replace

import numpy as np
import pytest

from screening import Catalog, Cluster, compare
from screening.notes import Line
from screening.similarity.default.sung import Singer
from screening.similarity.model import shipped
from screening.similarity.side import Side
from tests import music
from tests.benchmarks.disguises import as_sung
from tests.naive import sung as naive
from tests.similarity.test_default_kernels import RARITY, encoded, melody, outline_notes

ROWS = ("repeats", "pitch", "skip", "time1", "time2", "time3", "gain", "slope", "floor", "on_time", "as_often")
ROWS += ("slope1", "slope2", "slope3")


def sung(seed, first=10, stop=45):
    tune = music.tune(seed)
    return music.work(
        f"sung {seed}", as_sung(tune.pitch[first:stop], tune.onset[first:stop], np.random.default_rng(seed))
    )


def singer(work, *, produced=False):
    return Singer.of(Side(work, RARITY).sung_probes[0], shipped().sung(produced=produced)[0])


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    catalog = Catalog.create(tmp_path_factory.mktemp("sung") / "catalog", cluster=Cluster(workers=1))
    catalog.add([music.work(f"w{seed}", music.tune(seed)) for seed in range(300)])
    return catalog


@pytest.mark.parametrize("seed", range(6))
def test_the_alignment_is_the_twin_s_and_its_passage_earns_its_score(seed):
    query = singer(sung(seed), produced=seed % 2 == 1)
    lines = [music.tune(seed), music.line([60] * 9), melody(seed), melody(seed + 20)]
    notes = [
        dict(zip(ROWS, column, strict=True)) for column in query.features.T[: len(query.probe.sung.pitch)].tolist()
    ]
    twins = [naive.align(notes, outline_notes(line), query.weights) for line in lines]
    assert query.measure(encoded(*lines), np.arange(4)) == pytest.approx(twins, abs=1e-2)
    assert query.matches(encoded(*lines), 0)[0].score == pytest.approx(twins[0], abs=1e-2)


def test_a_tune_that_drifts_in_key_and_tempo_is_flagged_where_it_lies(catalog):
    for seed, one in enumerate(catalog.screen([sung(seed) for seed in range(8)]).queries):
        assert (one.hits[0].work_id, one.hits[0].flagged) == (f"w{seed}", True)
        first, stop = one.hits[0].passages[0].work.notes
        assert len(set(range(first, stop)) & set(range(10, 45))) >= 25


def test_sung_strangers_get_about_as_many_hits_as_their_evalues_say(catalog):
    found = catalog.screen([sung(seed) for seed in range(1000, 1100)], max_evalue=1, evidence=False)
    assert sum(one.flagged for one in found.queries) <= 3
    assert 10 <= len(found.hits) <= 200


def test_a_melody_in_a_mix_is_flagged_though_runs_of_it_are_lost_and_stray_notes_are_heard(catalog):
    tune, rng = music.tune(5), np.random.default_rng(0)
    kept, strays = np.arange(60) % 7 < 5, rng.uniform(0, tune.onset[-1], 8)
    pitch, onset = np.append(tune.pitch[kept], rng.integers(50, 80, 8)), np.append(tune.onset[kept], strays) * 0.43
    order, cents, doubt = np.argsort(onset), np.zeros(len(pitch), np.int8), np.full(len(pitch), 30, np.int8)
    heard = Line("melody", np.int16(pitch[order]), np.float32(onset[order]), np.full(len(pitch), 0.2, np.float32))
    mixed, taken_for_humming = (
        catalog.check(music.work("mix", replace(heard, cents=cents, doubt=own))).hits[0] for own in (doubt, doubt // 3)
    )
    assert (mixed.work_id, mixed.flagged) == ("w5", True)
    assert mixed.score > taken_for_humming.score


def test_fractions_of_a_semitone_count():
    tune = music.line(2 * (music.tune(0).pitch // 2), music.tune(0).duration)  # No rounding can merge whole tones.

    def score(line):
        return compare(music.work("sung", line), music.work("tune", tune)).score

    exact = replace(tune, cents=np.zeros(60, np.int8), doubt=np.zeros(60, np.int8))
    halfway = np.int8(np.where(exact.pitch % 4, 48, -48))  # Rounded, every other interval is wrong.
    between = replace(exact, pitch=exact.pitch + (halfway < 0), cents=halfway)
    assert score(between) == pytest.approx(score(exact), rel=0.02)
    assert score(replace(between, cents=exact.cents)) < score(exact) - 5


def test_a_verse_that_is_sung_again_adds_little():
    tune, rng = music.tune(0, 30), np.random.default_rng(0)
    often = music.line(np.tile(tune.pitch, 8), np.tile(tune.duration, 8))
    once, again = (singer(music.work("", as_sung(line.pitch, line.onset, rng))) for line in (tune, often))
    assert again.measure(encoded(often), np.array([0])) < 2 * once.measure(encoded(tune), np.array([0]))
