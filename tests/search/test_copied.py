import numpy as np
import pytest

from screening.catalog import changes
from screening.catalog.snapshot import Snapshot
from screening.cluster import Cluster, Runner
from screening.search.copied import Query, copied_from, find_copied
from screening.search.copied_scan import scan
from screening.similarity.encoding.rows import PITCH_ROW, RHYTHM_ROW
from screening.similarity.encoding.windows import Windows
from screening.works import Batch
from tests.music import line, tune, work
from tests.naive import copied as naive


def excerpt(melody, first, stop, *, semitones=0, tempo=1):
    return line(melody.pitch[first:stop] + semitones, melody.duration[first:stop] * tempo)


def longest(stretches):
    return max((stretch.notes for stretch in stretches), default=0)


@pytest.mark.parametrize("seed", range(6))
def test_the_scan_finds_what_trying_every_pair_of_places_finds(seed):
    rng = np.random.default_rng(seed)

    def plain():
        notes = int(rng.integers(5, 70))
        return line(60 + 2 * (rng.random(notes) < 0.25), rng.choice([1, 1.08, 2], notes, p=[0.85, 0.1, 0.05]))

    ours, theirs = (Windows.of_lines([plain() for _ in range(count)]).contours for count in (3, 5))
    barred, works, live = np.array([-1, 1, -1], np.int32), np.arange(5, dtype=np.int32), np.arange(5) != 3
    lengths, sources = scan(ours.notes, ours.start, barred, theirs.notes, theirs.start, works, live)

    expected = np.zeros_like(lengths), np.full_like(sources, -1)
    for query in range(3):
        for other in (k for k in range(5) if live[k] and k != barred[query]):
            sides = (one[[PITCH_ROW, RHYTHM_ROW]].T.tolist() for one in (ours.window(query), theirs.window(other)))
            for kind, found in enumerate(naive.stretches(*sides)):
                for first, stop in found:
                    if stop - first > expected[0][kind, (at := ours.start[query] + first)]:
                        expected[0][kind, at], expected[1][kind, at] = stop - first, other
    assert lengths.any()
    np.testing.assert_array_equal((lengths, sources), expected)


@pytest.mark.parametrize(("notes", "found"), [(7, 0), (8, 8), (31, 31), (64, 64)])
def test_a_copy_in_another_key_and_tempo_is_verbatim(notes, found):
    source = tune(0, 100)
    assert longest(copied_from([excerpt(source, 9, 9 + notes, semitones=5, tempo=0.5)], [source]).verbatim) == found


def test_the_same_pitches_in_another_rhythm_are_no_copy():
    assert copied_from([line(tune(0).pitch)], [tune(0)]) == ([], [])


def test_a_near_stretch_goes_on_past_a_changed_an_added_and_a_dropped_note():
    source = tune(0)
    pitch, duration = source.pitch + (np.arange(60) == 10), source.duration
    varied = line(np.delete(np.insert(pitch, 25, 90), 45), np.delete(np.insert(duration, 25, 1), 45))
    found = copied_from([varied], [source])
    assert (longest(found.verbatim), longest(found.near)) == (pytest.approx(19, abs=1), 60)


@pytest.mark.parametrize(("figure", "notes"), [([60], 0), ([60, 62], 8), ([60, 67, 64, 67], 16)])
def test_a_figure_that_goes_round_is_no_long_copy(figure, notes):
    loop = line(figure * 50)
    assert longest(copied_from([loop], [loop]).verbatim) == notes


def test_64_notes_are_found_wherever_long_lines_are_cut_into_windows():
    source, host = tune(0, 2000), tune(1, 2000)
    for first in (930, 960, 961, 1000):
        parts = excerpt(host, 0, 990), excerpt(source, first, first + 64), excerpt(host, 990, 2000)
        piece = line(np.concatenate([one.pitch for one in parts]), np.concatenate([one.duration for one in parts]))
        best = max(copied_from([piece], [source]).verbatim, key=lambda stretch: stretch.notes)
        assert best.first <= 990 < 990 + 64 <= best.stop


def test_every_shard_is_read_but_not_a_removed_work_nor_the_query_itself(tmp_path):
    changes.add(tmp_path / "c", [Batch.of([work(f"old-{k}", tune(k)) for k in range(30)])])
    changes.add(tmp_path / "c", [Batch.of([work("part", excerpt(tune(0), 0, 20))])])
    changes.remove(tmp_path / "c", ["old-1"])
    queries = [Query([tune(50), tune(0)]), Query([tune(0)], "old-0"), Query([tune(1)])]
    found = find_copied(Snapshot.open(tmp_path / "c").shards, queries, Runner(Cluster(workers=1)))
    assert [one.verbatim for one in found] == [[(1, 0, 60, 60, "old-0")], [(0, 0, 20, 20, "part")], []]
