import csv
from dataclasses import replace

import numpy as np
import pytest

from screening.errors import UsageError
from screening.notes import Line, Timeline
from screening.reading.one_file import read
from screening.similarity.methods import METHODS, parse, spell
from screening.similarity.published import edits, paper
from screening.similarity.published.representations import duration_symbols, pitch_symbols
from screening.similarity.published.segments import cut, whole_distances
from screening.works import Batch, Work
from tests.music import borrow, line, notes, tune
from tests.naive import published as naive

PAPER = [
    "",
    "length=5 overlap=0.8 weight=linear",
    "length=1 weight=inverse",
    "length=12 overlap=0 cost=unit",
    "length=70",
    "pitch=contour duration=contour duration-weight=0.3",
    "pitch=signed duration=absolute duration-weight=0.1 weight=inverse",
    "pitch=absolute cost=consonance duration-weight=0.2 downbeat-weight=1.2 weight=linear",
    "downbeat-weight=1.7 duration-weight=0.5",
    "whole=true",
    "whole=true cost=consonance downbeat-weight=2",
]
ALIGN = [
    "",
    "rests=false cost=unit mismatch=1 gap=2 duration-weight=0",
    "pitch=exact duration=absolute normalise=shorter",
    "pitch=modulo duration=contour normalise=mean",
    "pitch=directed cost=consonance normalise=chance",
    "passing-weight=0.5 peak-weight=1.5 chord-weight=2 downbeat-weight=3 gap=0.3",
]
SPECS = [*(f"paper {p}" for p in PAPER), *(f"align {p}" for p in ALIGN), "sum-common", "ukkonen", "tfidf", "tversky"]


def song(seed, length):
    """A tune with rests, marked downbeats and chords."""
    rng, plain = np.random.default_rng(seed), tune(seed, length)
    sounding = plain.duration * rng.choice([1, 1, 1, 0.5], length).astype(np.float32)
    return replace(plain, duration=sounding, downbeat=rng.random(length) < 0.3, chord=rng.choice([0, 145, 545], length))


def in_bars(*lines):
    return Batch.of([Work(str(k), (one,), Timeline((0.0,), (4.0,), (1,))) for k, one in enumerate(lines)]).notes()


def scores(method, query, lines, keep=10**6):
    return method.scorer(lines)(query, np.arange(len(lines)), keep)


@pytest.mark.parametrize("spec", SPECS[:-4])
def test_each_option_scores_as_the_papers_state_it(spec):
    method, query = parse(spec), song(0, 23)
    works = [query, *(song(seed, 5 + seed * 7 % 27) for seed in range(1, 19))]
    slow = naive.paper_score if spec.startswith("paper") else naive.align_score
    expected = [slow(query, work, method) for work in works]
    assert scores(method, in_bars(query), in_bars(*works)) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", SPECS[-4:])
@pytest.mark.parametrize("length", [1, 3, 9])
def test_each_baseline_scores_as_its_formula_does(name, length):
    works = [tune(seed, 5 + 9 * seed) for seed in range(8)]
    query = borrow(tune(99), works[5])
    method = parse(f"{name} length={length}").fitted(0, [notes(*works[:3]), notes(*works[3:])])
    expected = [naive.baseline_score(name, query, work, works, length) for work in works]
    assert scores(method, notes(query), notes(*works)) == pytest.approx(expected)


@pytest.mark.parametrize("length", [1, 2, 7, 8, 63])
@pytest.mark.parametrize("unit", [False, True])
def test_segment_distances_are_right_for_the_widest_leaps(length, unit):
    rng = np.random.default_rng(length)
    query, work = (rng.choice([-127, -126, -1, 0, 1, 2, 126, 127], size).astype(np.int8) for size in (66, 150))
    ours, theirs = cut(np.array([0, 66]), length, 32)[1], cut(np.array([0, 5, 150]), length, 2)[1]
    a, b = ([s[i : i + n].tolist() for i, n in zip(*cuts, strict=True)] for s, cuts in ((query, ours), (work, theirs)))
    expected = [[naive.edit_distance(x, y, lambda p, q: p != q if unit else abs(p - q)) for y in b] for x in a]
    assert whole_distances(query, ours, work, theirs, unit=unit).tolist() == expected


@pytest.mark.parametrize("spec", SPECS)
def test_the_best_scores_do_not_depend_on_bounds_or_on_how_lines_are_split(spec, monkeypatch):
    monkeypatch.setattr(paper, "EDGES_AT_ONCE", 500)
    monkeypatch.setattr(paper, "SEGMENTS_AT_ONCE", 1)
    works = [song(seed % 70, 5 + seed % 70) for seed in range(90)]
    query, method = in_bars(works[15]), parse(spec).fitted(0, [in_bars(*works)])
    every = scores(method, query, in_bars(*works))
    batches = [scores(method, query, in_bars(*works[a:b])) for a, b in ((0, 1), (1, 38), (38, 90))]
    assert np.concatenate(batches).tolist() == every.tolist()
    rows = np.random.default_rng(0).permutation(90)[:80]
    for keep in (1, 5):
        bounded = method.scorer(in_bars(*works))(query, rows, keep)
        needed = np.isfinite(bounded) | (every[rows] >= np.sort(every[rows])[-keep])
        assert bounded[needed].tolist() == every[rows][needed].tolist()
    assert len(method.scorer(in_bars(*works))(query, rows[:0], 5)) == 0


def test_bounds_spare_most_matchings():
    found = scores(parse("paper"), notes(tune(0)), notes(*map(tune, range(1, 300))), keep=3)
    assert 3 <= np.isfinite(found).sum() < 60


@pytest.mark.parametrize("name", [name for name in METHODS if name != "default"])
def test_a_transposed_and_slowed_copy_scores_as_the_original_does(name):
    original = tune(1)
    copy = Line("copy", original.pitch + 5, original.onset * 2, original.duration * 2)
    same, disguised, other = scores(parse(name), notes(original), notes(original, copy, tune(2)))
    assert same == disguised > other


@pytest.mark.parametrize("name", [name for name in METHODS if name != "default"])
def test_the_strongest_match_is_the_borrowed_passage(name):
    source = tune(1)
    pairs = parse(name).line_matches(notes(borrow(tune(2), source, at=20, start=10, notes=25)), notes(source))[0].pairs
    assert (np.diff(pairs, axis=0) > 0).all()
    assert len(set(map(tuple, pairs.tolist())) & {(20 + k, 10 + k) for k in range(25)}) >= 20


@pytest.mark.parametrize("spec", ["align", "paper whole=true"])
def test_a_long_alignment_is_traced_in_strips_to_the_same_notes(spec, monkeypatch):
    method, query, work = parse(spec), notes(borrow(tune(2), tune(1), notes=40)), notes(tune(1))
    (whole,) = method.line_matches(query, work)
    monkeypatch.setattr(edits, "TRACED_CELLS", 400)
    (in_strips,) = method.line_matches(query, work)
    assert in_strips.pairs.tolist() == whole.pairs.tolist()
    assert in_strips.score == whole.score == scores(method, query, work)[0]


@pytest.mark.parametrize("name", ["paper", "align", "ukkonen"])
def test_a_very_long_piece_and_one_repeated_note_find_their_like(name):
    works = notes(tune(1), tune(2), line([60] * 100))
    assert scores(parse(name), notes(borrow(tune(3, 50_000), tune(2), start=0, notes=60)), works).argmax() == 1
    assert scores(parse(name), notes(line([64] * 50_000)), works).argmax() == 2


def test_a_graph_too_large_for_memory_is_refused():
    long = notes(tune(0, 20_000))
    with pytest.raises(UsageError, match="less overlap"):
        scores(parse("paper length=5 overlap=0.8"), long, long)


def test_melodies_are_spelled_as_in_the_papers_examples():
    def spelled(pitch, spelling):
        return pitch_symbols(np.array(pitch, np.int16), np.array([0, len(pitch)]), spelling).tolist()

    first, second = [67, 72, 72, 69, 72, 67, 67, 67], [71, 71, 72, 67, 76, 69, 67]
    assert spelled(first, "relative") == [0, 5, 0, -3, 3, -5, 0, 0]
    assert spelled(first, "signed") == [7, 0, 0, -9, 0, -7, 7, 7]
    assert spelled(first, "contour")[1:] == [1, 0, -1, 1, -1, 0, 0]
    assert spelled(second, "exact")[1:] == [0, 1, 5, 9, 7, 2]
    assert spelled(second, "modulo")[1:] == [0, 1, 5, 3, 5, 2]
    assert spelled(second, "directed")[1:] == [0, 1, -5, 3, -5, -2]
    lengths = np.array([1, 1, 1, 1, 1, 0.5, 0.5, 2], np.float32)
    assert duration_symbols(lengths, np.array([0, 8]), "absolute").tolist() == [4, 4, 4, 4, 4, 2, 2, 8]


@pytest.mark.parametrize("spec", SPECS)
def test_chords_and_notes_without_duration_have_finite_scores(spec):
    odd = notes(line([0, 127, 0, 127, 60, 60], [0, 0, 1, 0, 1000, 0]), line([60] * 5, [0] * 5))
    assert np.isfinite(scores(parse(spec), odd.line(0), odd)).all()


def test_all_scores_are_those_of_the_authors_program(data):
    works = {work.id: work for k in (1, 2) for work in read(data / "paper" / f"set{k}.parquet")}
    lines = {id: Batch.of([work]).notes() for id, work in works.items()}
    rows = list(csv.DictReader((data / "paper" / "scores.csv").read_text().splitlines()))
    methods = {row["set"]: parse(f"paper length={row['segment_length']} overlap={row['overlap']}") for row in rows}
    ours = [scores(methods[row["set"]], lines[row["a"]], lines[row["b"]])[0] for row in rows]
    assert len(rows) == 973
    assert ours == pytest.approx([float(row["score"]) for row in rows], abs=1e-4)


@pytest.mark.parametrize("spec", ["default", *SPECS])
def test_a_spec_spelled_in_full_names_the_same_method(spec):
    assert parse(spell(spec)) == parse(spec)
    assert spell(spell(spec)) == spell(spec)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("", "no method"),
        ("blast", "choose from default, paper"),
        ("default length=5", "it is for --method paper"),
        ("paper gap=1", "it is for --method align"),
        ("tfidf counted=1", "it has length"),
        ("paper length=0", "whole number from 1"),
        ("paper length=2.5", "whole number from 1"),
        ("paper overlap=1", "below 1"),
        ("paper duration-weight=nan", "number from 0"),
        ("align peak-weight=0", "number from 0.001"),
        ("paper weight=square", "one of log-exponential"),
        ("paper pitch=contour cost=consonance", "absolute or relative"),
    ],
)
def test_a_wrong_spec_is_explained(spec, message):
    with pytest.raises(UsageError, match=message):
        parse(spec)


def test_a_method_that_has_counted_another_catalog_is_another_method():
    one, again, other = (parse("tfidf").fitted(0, [notes(tune(1), tune(seed))]) for seed in (2, 2, 3))
    assert len({one, again, other}) == 2
