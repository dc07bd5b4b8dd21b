"""What is commonplace is judged by how many songs have it."""

import numpy as np
import pytest

from screening.search.cohort import closest_songs
from screening.similarity.encoding import figures, rarity
from screening.similarity.encoding.songs import songs
from screening.similarity.encoding.windows import Windows
from screening.similarity.side import Side
from screening.works import Batch
from tests.music import borrow, line, tune, work
from tests.naive import commonplace as naive
from tests.naive.default_method import encode

FIGURE = line([60, 67, 61, 70, 64, 63, 72, 66, 58, 69, 65, 71], [1, 0.5, 0.5, 1.5, 0.5, 1, 1, 0.25, 0.75, 2, 1, 1])


def varied(melody, seed, changes):
    pitch, rng = melody.pitch.copy(), np.random.default_rng(seed)
    pitch[rng.integers(len(pitch), size=changes)] += 2
    return line(pitch + seed % 5, melody.duration)


def windows(*works):
    return Windows.of(Batch.of([work(str(k), *lines) for k, lines in enumerate(works)]))


def table(*works):
    own = windows(*works)
    return figures.count(own.contours.start, own.contours.notes, songs(own))


def probe(melody, *tables):
    return Side(work("query", melody), rarity.learned()._replace(figures=tables)).probes[0]


def kept_share(*works):
    """The share of its bits that the figure keeps in a catalog of these works."""
    asked = probe(FIGURE, table(*works))
    return asked.figure_bits.sum() / asked.bits.sum()


def quoting(seed):
    return borrow(tune(seed, 120), FIGURE, start=0, notes=len(FIGURE))


@pytest.mark.parametrize("seed", range(6))
def test_songs_are_the_twin_s(seed):
    rng = np.random.default_rng(seed)
    lines = [varied(tune(k % 9, int(rng.choice([6, 14, 80]))), k, rng.integers(6)) for k in range(60)]
    numbers, founders = songs(windows(*zip(lines))), naive.founders(map(encode, lines))
    assert 9 < len(set(founders)) < len(lines)
    assert numbers.tolist() == numbers[founders].tolist()
    assert len(set(numbers)) >= len(set(founders)) - 8  # Short excerpts of one tune may hash to its number.


def test_versions_are_one_song_in_every_shard_and_a_quotation_or_a_shared_bass_line_joins_none():
    numbers = songs(windows([tune(1, 90)], [varied(tune(1, 90), 3, 3)], [borrow(tune(2, 90), tune(1, 90))]))
    assert numbers[0] == numbers[1] == songs(windows([tune(5)], [tune(1, 90)]))[1] != numbers[2]
    assert len(set(songs(windows([tune(1), tune(9)], [tune(2), tune(9)])))) == 2


@pytest.mark.parametrize("seed", range(4))
def test_revised_chances_are_the_twin_s(seed):
    rng = np.random.default_rng(seed)
    lines = [line(60 + rng.choice([0, 2, 4], 50), rng.choice([0.5, 1], 50)) for _ in range(90)]
    shards = [lines[1:60] + lines[1:5], lines[60:]]
    labelled = [list(zip(songs(windows(*zip(own))), map(encode, own), strict=True)) for own in shards]
    asked, plain = probe(lines[0], *(table(*zip(own)) for own in shards)), probe(lines[0]).figure_chances
    assert np.abs(asked.figure_chances - plain).max() > 0.1
    assert asked.figure_chances == pytest.approx(naive.revised(plain, encode(lines[0]), labelled), abs=1e-5)


def test_a_figure_that_many_songs_have_loses_some_of_its_bits_but_keeps_most():
    assert 0.7 < kept_share(*([quoting(seed)] for seed in range(40))) < 0.95


def test_a_bass_line_that_many_songs_have_loses_them_too():
    assert kept_share(*([tune(seed), FIGURE] for seed in range(40))) < 0.95


def test_a_figure_keeps_its_bits_in_three_songs_or_in_any_number_of_versions_of_them():
    assert kept_share(*([varied(quoting(k % 3), k, 2)] for k in range(300))) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("seed", range(12))
def test_the_closest_songs_are_the_twin_s(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([0, 3, 40, 400]))
    closeness, song = rng.integers(0, 30, (rows, 2)).astype(float), rng.integers(0, 25, rows).astype(np.int32)
    assert np.flatnonzero(closest_songs(closeness, song, 8)).tolist() == naive.closest_songs(closeness, song, 8)
