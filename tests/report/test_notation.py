import re
from dataclasses import replace

import numpy as np
import pytest

from screening.notes import Line, Timeline
from screening.report.notation import spelling
from screening.report.notation.engraving import engrave
from screening.report.notation.mei import Staff, to_mei
from screening.report.notation.rhythm import write_bars
from tests import hits
from tests.music import line, tune, work
from tests.naive.notation import sight_read


def bars_of(melody, bar_length=4.0):
    return write_bars(melody, Timeline((0.0,), (bar_length,), (1,)), range(len(melody)))


def mei_of(melody, bars, key=0):
    return to_mei(Staff("query", melody.pitch.tolist(), {}, key, "treble"), [bars])


def values(bar):
    """A bar's note values in quarter notes, with rests below 0."""
    return [s.ticks / 24 * (-1 if s.note is None else 1) for group in bar.groups for s in group.symbols]


def timed(onset, duration):
    return Line("melody", np.full(len(onset), 60, np.int16), np.float32(onset), np.float32(duration))


@pytest.mark.parametrize("seed", range(26))
def test_a_musician_reads_back_the_notes_in_any_key_and_metre(seed):
    rng = np.random.default_rng(seed)
    figures = [
        [1],
        [0.5, 0.5],
        [0.75, 0.25],
        [0.25, 0.5, 0.25],
        [1 / 3] * 3,
        [2 / 3] * 3,
        [0.5, 1, 0.5],
        [1.5, 0.5],
        [5],
    ]
    duration = np.concatenate([[3]] + [figures[k] for k in rng.integers(len(figures), size=20)])
    melody = line(rng.integers(55, 80, len(duration)), duration)
    read = sight_read(mei_of(melody, bars_of(melody, (4.0, 2.0, 5.0)[seed % 3]), key=seed % 13 - 6))
    np.testing.assert_allclose(read, np.stack((melody.pitch, melody.onset, melody.duration), axis=1), atol=1e-3)


@pytest.mark.parametrize("seed", range(60))
def test_any_timing_fills_its_bars_and_loses_no_note(seed):
    rng = np.random.default_rng(seed)
    onset = np.cumsum(rng.exponential(rng.choice([0.05, 0.5, 9]), 40) * (rng.random(40) > 0.1)).astype(np.float32)
    melody = Line("", rng.integers(40, 90, 40).astype(np.int16), onset, rng.exponential(1, 40).astype(np.float32))
    timeline = Timeline(
        (0.3, 9.0, 20.0), tuple(rng.choice([0.001, 0.1, 0.875, 1.5, 3, 3.5, 4, 4.5, 6, 900], 3)), (1, 50, 99)
    )
    read = sight_read(mei_of(melody, write_bars(melody, timeline, range(40))))
    assert [pitch for pitch, _, _ in read] == melody.pitch.tolist()


def test_played_timing_is_written_as_it_was_meant():
    melody = line([60] * 12, [1, 0.5, 0.5, 1.5, 0.5] * 2 + [2, 2])
    uneven = np.random.default_rng(0).uniform(-0.09, 0.09, 12)
    played = timed(melody.onset + 4 + uneven, melody.duration * 0.85)
    assert [values(bar) for bar in bars_of(played)] == [values(bar) for bar in bars_of(melody)]


def test_a_note_over_the_middle_of_the_bar_is_tied_and_rests_are_written():
    first, second = bars_of(timed([0, 1.5, 5], [1.5, 1.5, 1]))
    assert (values(first), values(second)) == ([1.5, 0.5, 1, -1], [-1, 1, -2])


def test_a_jig_is_in_six_eight_and_a_waltz_in_three_four():
    assert bars_of(line([60] * 16, [1, 0.5] * 8), 3.0)[0].metre == (6, 8)
    assert bars_of(line([60] * 16, [2, 1] * 8), 3.0)[0].metre == (3, 4)


def test_a_long_silence_is_one_rest_and_bars_keep_their_numbers():
    bars = bars_of(timed([0, 40000], [1, 1]))
    assert len(bars) <= 3
    assert (bars[-1].number, sum(bar.stands_for for bar in bars)) == (10001, 10001)


@pytest.mark.parametrize(("semitones", "sharps"), [(0, 0), (2, 2), (3, -3), (5, -1), (11, 5)])
def test_a_major_tune_gets_its_key_signature(semitones, sharps):
    pitch = np.array([60, 62, 64, 65, 67, 64, 69, 67, 71, 72]) + semitones
    assert spelling.key_signature(pitch, pitch) == sharps


def test_a_chromatic_note_is_spelled_by_where_it_leads():
    assert spelling.name(68, 69, 0) == spelling.Name("g", 1, 4)
    assert spelling.name(68, 67, 0) == spelling.Name("a", -1, 4)
    assert spelling.name(59, 61, -6) == spelling.Name("c", -1, 4)


def test_a_transposed_copy_stands_on_the_same_lines_as_its_source():
    hit = hits.hit()
    places = [
        [drawing.heads[note][1] - drawing.middle for note in notes]
        for system in engrave(hit, hit.passages[0], most_notes=99).systems
        for partners in [
            [(a, b) for a, b in hit.passages[0].same if a in system.query.heads and b in system.work.heads]
        ]
        for drawing, notes in zip((system.query, system.work), zip(*partners, strict=True), strict=True)
    ]
    assert sum(map(len, places[::2])) >= 16
    assert places[::2] == places[1::2]


def test_same_changed_and_added_notes_have_heads_of_different_shapes():
    piece = work("a", line(range(60, 68)))
    passage = hits.passage(piece, piece, at=0, start=0, notes=8, semitones=0)
    passage = replace(passage, same=passage.same[2:], changed=((1, 1),), added=(0,), dropped=(0,))
    (system,) = engrave(hits.hit(query=piece, work=piece), passage, most_notes=99).systems
    shapes = set(re.findall(r'class="note (\w+) query-\d+".*?href="#(\w+)"', system.query.svg))
    assert len(shapes) == len({role for role, _ in shapes}) == len({shape for _, shape in shapes}) == 3


def test_a_very_long_passage_is_engraved_in_part_and_says_so():
    piece = work("a", tune(0, 5000))
    engraved = engrave(
        hits.hit(query=piece, work=piece), hits.passage(piece, piece, at=0, start=0, notes=5000), most_notes=100
    )
    heads = {note for system in engraved.systems for note in system.query.heads}
    assert not engraved.whole
    assert set(range(100)) <= heads < set(range(120))


def test_a_note_that_is_held_into_the_first_bar_keeps_its_accidental():
    melody = line([60, 66, 67, 69], [3, 2, 1, 2])
    bars = write_bars(melody, Timeline((0.0,), (4.0,), (1,)), range(2, 4))
    assert [pitch for pitch, _, _ in sight_read(mei_of(melody, bars))] == [66, 67, 69]
    assert 'accid="s"' in mei_of(melody, bars)
