"""The kernels that search textures agree with their slow twins."""

from itertools import groupby, pairwise

import numpy as np
import pytest

from screening.reading.texture import texture_of
from screening.similarity.texture.fingerprints import KEY_BITS, fingerprints
from screening.similarity.texture.following import follow
from screening.similarity.texture.postings import Postings
from screening.similarity.texture.streams import streams
from tests.arrangements import accompaniment, sung
from tests.benchmarks.accompaniments import played, spoilt
from tests.naive import textures as naive

SEEDS = range(8)


def chords_of(own, first, stop):
    places = zip(own.chord[first:stop].tolist(), own.pitch[own.note[first:stop]].tolist(), strict=True)
    return [[pitch for _, pitch in chord] for _, chord in groupby(places, lambda place: place[0])]


@pytest.mark.parametrize("seed", SEEDS)
def test_streams_and_their_fingerprints(seed):
    rng = np.random.default_rng(seed)
    notes = texture_of([sung(seed), played(accompaniment(seed), rng), accompaniment(seed + 1)]).notes()
    own, expected = streams(notes), []
    members = [notes.part == 0, notes.part == 1, notes.part == 2, notes.part >= 0]
    for rows, (first, stop) in zip(members, pairwise(own.start.tolist()), strict=True):
        chords = naive.chords(list(zip(notes.onset[rows].tolist(), notes.pitch[rows].tolist(), strict=True)))
        assert chords_of(own, first, stop) == chords
        expected += [(key, first + anchor, first + last) for key, anchor, last in naive.fingerprints(chords)]
    assert len(expected) > 50
    assert list(zip(*(column.tolist() for column in fingerprints(own)), strict=True)) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_following(seed):
    rng, source = np.random.default_rng(seed), accompaniment(seed)
    ours = streams(texture_of([played(spoilt(source, rng, 0.05 * seed), rng)]).notes())
    theirs, middle = streams(texture_of([source, sung(seed)]).notes()), len(ours.note) // 2
    ratio = np.ptp(source.onset) / np.ptp(ours.onset)
    due = (ours.onset[ours.note[middle]] - ours.onset[0]) * ratio
    partner = int(np.argmin(np.abs(theirs.onset - due) + 100 * (theirs.pitch != ours.pitch[ours.note[middle]])))
    stream = list(zip(ours.onset[ours.note].tolist(), ours.pitch[ours.note].tolist(), strict=True))
    others = list(zip(theirs.onset.tolist(), theirs.pitch.tolist(), strict=True))
    pairs, total = naive.follow(stream, others, middle, partner, ratio, 0.11)
    trace = follow(ours, theirs, middle, partner, ratio, 0.11)
    assert (list(zip(trace.places.tolist(), trace.partners.tolist(), strict=True)), trace.total) == (pairs, total)


@pytest.mark.parametrize("seed", SEEDS)
def test_looking_up(seed):
    rng, count = np.random.default_rng(seed), 1 + 9 * seed
    keys, shares = rng.integers(1 << KEY_BITS, size=25), rng.random(25) ** 3
    works = [keys[rng.random(25) < shares] for _ in range(count)]
    song, live = rng.integers(40, size=count, dtype=np.int32), rng.random(count) < 0.9
    expected = naive.look_up(keys.tolist(), [set(own.tolist()) for own in works], song, live)
    for found, wanted in zip(Postings.of(works).look_up(keys, song, live), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-9)
