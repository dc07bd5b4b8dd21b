"""Each kernel of the default method against its slow twin."""

import networkx as nx
import numpy as np
import pytest

from screening.similarity.default import alignment, exact, features, plain
from screening.similarity.default.query import QueryWindow
from screening.similarity.encoding import figures, histograms, patterns, rarity
from screening.similarity.encoding.contours import WINDOW_NOTES, WINDOW_OVERLAP
from screening.similarity.encoding.outlines import outlines
from screening.similarity.encoding.probe import Probe
from screening.similarity.encoding.windows import Windows
from screening.similarity.model import shipped
from screening.similarity.side import Side
from tests import music
from tests.naive import default_method as naive

SEEDS = range(12)
RARITY, FITTED = rarity.learned(), (shipped().edits, shipped().weights)


def melody(seed):
    """A tune of any length, with chords, wide leaps and a repeat now and then."""
    rng = np.random.default_rng(seed)
    tune = music.tune(seed, int(rng.choice([5, 7, 16, 17, 33, 48, 70])))
    pitch, duration = tune.pitch.copy(), tune.duration.copy()
    pitch[rng.random(len(pitch)) < 0.04] = rng.choice([0, 127])
    duration[rng.random(len(pitch)) < 0.04] = rng.choice([0, 40])
    again = slice(0, int(rng.choice([0, 9])))
    return music.line(np.r_[pitch, pitch[again]], np.r_[duration, duration[again]])


def related(seed):
    """A melody, and a disguised piece of it in another."""
    source = melody(seed)
    copy = music.borrow(melody(seed + 100), source, at=3, start=0, notes=30, semitones=0)
    keep = np.random.default_rng(seed).random(len(copy)) > 0.08
    return type(copy)("copy", copy.pitch[keep], copy.onset[keep] * 2, copy.duration[keep] * 2), source


def encoded(*lines):
    return Windows.of_lines(lines).contours


def asked(line, rarity=RARITY):
    return QueryWindow(Probe(encoded(line), 0, rarity), shipped())


def performed(line):
    return Side(music.work("", line), RARITY).performed_probes[0]


def outline_notes(line):
    start, rows = outlines((lines := encoded(line)).start, lines.notes)
    return rows[:, : start[-1]].T.tolist()


def sides(*lines):
    """Each line as the kernels have it, and as the twins do."""
    stock = encoded(*(music.tune(seed) for seed in range(200, 500)))
    table = figures.count(stock.start, stock.notes, np.arange(len(stock), dtype=np.int32))
    windows = [asked(line, RARITY._replace(figures=[table])) for line in lines]
    bits = [(one.probe.bits, one.probe.figure_bits) for one in windows]
    return windows, [naive.Side(naive.encode(line), *own) for line, own in zip(lines, bits, strict=True)]


@pytest.mark.parametrize("seed", SEEDS)
def test_notes_and_their_bits_are_the_twins(seed):
    line = melody(seed)
    notes = naive.encode(line)
    assert encoded(line).window(0).T.tolist() == [list(note) for note in notes]
    bits = asked(line).probe.bits
    assert bits == pytest.approx(
        naive.surprisal(notes, naive.fresh_chances(notes, RARITY.chances), RARITY.listener), abs=0.01
    )
    defining = asked(line, rarity.Rarity(rarity.prior(), rarity.SIZE_LISTENER)).probe.bits
    assert encoded(line).size[0] == pytest.approx(np.log2(defining.sum() + 8), abs=1e-3)


def test_a_long_line_is_cut_into_windows_that_overlap():
    line = music.tune(1, 2 * WINDOW_NOTES)
    windows = encoded(line, music.tune(2, WINDOW_NOTES))
    assert windows.line.tolist() == [0, 0, 0, 1]
    assert windows.window(0)[0, -WINDOW_OVERLAP:].tolist() == windows.window(1)[0, :WINDOW_OVERLAP].tolist()
    assert windows.window(2)[0].tolist() == line.pitch[windows.first_note[2] :].tolist()


def test_counts_are_the_twins_and_copies_add_nothing():
    lines = [melody(seed) for seed in range(4)]
    copies = encoded(*lines * 100)
    counts = rarity.count(copies.start, copies.notes)
    assert {tuple(at): counts[tuple(at)] for at in np.argwhere(counts).tolist()} == naive.count(
        map(naive.encode, lines)
    )
    assert rarity.learned(counts).chances.sum(axis=-1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_both_alignments_are_the_twins_and_their_paths_earn_their_scores(seed):
    (query, work), (q, w) = sides(*related(seed))
    table = alignment.new_table(q.count, w.count)
    score, i, j = alignment.align(query.gains, work.features, table, alignment.STRICT, 0.0, *FITTED)
    assert score == pytest.approx(naive.strict(q, w), abs=1e-3)
    path = alignment.trace(table, alignment.width(work.features), i, j)[::-1]
    steps = [naive.strict_step(q, i, w, j, *step) for (i, j), step in zip(path[1:], np.diff(path, axis=0), strict=True)]
    assert sum(steps) == pytest.approx(score, abs=1e-3)
    for shift, tempo in ((seed, 0.0), (q.interval(3, 3) % 12, 0.5)):
        score = alignment.align(query.gains, work.features, table, shift, tempo, *FITTED)[0]
        assert score == pytest.approx(naive.loose(q, w, shift, tempo), abs=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_measures_are_the_twins_with_the_work_backwards_too(seed):
    (query, work), (q, w) = sides(*related(seed))
    strict, _, loose, backwards = query.measure(work.probe.contours, np.array([0]))[:, 0]
    table = alignment.new_table(q.count, w.count)
    _, i, j = alignment.align(query.gains, work.features, table, alignment.STRICT, 0.0, *FITTED)
    path = alignment.trace(table, alignment.width(work.features), i, j)
    paces = sorted(q.time(i) - w.time(j) for i, j in path[:-1]) or [0]
    hypotheses = [((q.interval(i, i) - w.interval(j, j)) % 12, paces[len(paces) // 2])]
    usual = naive.best_shift(query.probe.contours.keys[0], work.probe.contours.keys[0]), 0
    assert usual[0] == features.best_shift(query.profile.key, work.probe.contours.keys, 0)
    hypotheses += [usual] * (usual[0] != hypotheses[0][0] or abs(hypotheses[0][1]) > 0.13)
    shift, tempo = max(hypotheses, key=lambda hypothesis: naive.loose(q, w, *hypothesis))
    assert (strict, loose) == pytest.approx((naive.strict(q, w), naive.loose(q, w, shift, tempo)), abs=1e-3)
    turned_shift = shift + w.interval(w.count - 1, w.count - 1)
    assert backwards == pytest.approx(naive.loose(q, w.backwards(), turned_shift, tempo), abs=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_segment_edges_are_the_twins_and_their_matching_is_networkx_s(seed):
    source = np.resize(music.tune(seed, 30).pitch, 45), np.resize(music.tune(seed, 30).duration, 45)
    copy = music.borrow(melody(seed + 100), music.line(*source), at=3, start=0, notes=30, semitones=0)
    lines = music.borrow(copy, copy, at=12, start=24, notes=9, semitones=0), music.line(*source)
    (query, work), twins = sides(*lines)
    table = alignment.new_table(*(twin.count for twin in twins))
    alignment.align(query.gains, work.features, table, alignment.STRICT, 0.0, *FITTED)
    edges = exact.segment_edges(
        table, alignment.width(work.features), *(twin.count for twin in twins), FITTED[0].segment_floor
    )
    total = query.measure(work.probe.contours, np.array([0]))[1, 0]
    assert np.count_nonzero(edges, axis=1).max() > 1  # Segments compete for partners.
    assert edges == pytest.approx(naive.segment_edges(*twins), abs=1e-3)
    rebuilt = plain.segment_edges(*((line.pitch, line.onset) for line in lines), query.probe.figure_chances, shipped())
    assert edges == pytest.approx(rebuilt, abs=plain.TOLERANCE)
    graph = nx.Graph([(a, -1 - b, {"weight": edges[a, b]}) for a, b in np.argwhere(edges).tolist()])
    assert total == pytest.approx(sum(graph.edges[pair]["weight"] for pair in nx.max_weight_matching(graph)))


@pytest.mark.parametrize("seed", range(4))
def test_the_cheap_alignment_is_the_twin_s_whatever_lies_beside_a_window(seed):
    copy, source = related(seed + 4)
    lines = [source, copy, *(melody(20 * seed + k) for k in range(6))]
    works, query = encoded(*lines), asked(copy)
    shifts = [naive.best_shift(query.probe.contours.keys[0], keys) for keys in works.keys]
    twins = [naive.scan(query.profile.rows, naive.encode(one), s) for one, s in zip(lines, shifts, strict=True)]
    windows = np.random.default_rng(seed).integers(0, len(lines), 300)
    assert query.profile.scan(works, windows).T.tolist() == [list(twins[window]) for window in windows]


def test_each_window_gets_one_vote_for_each_pattern_that_it_shares_beyond_the_first_block_too():
    lines = [melody(seed) for seed in SEEDS]
    works = encoded(*[music.line([60] * 5)] * (patterns.BLOCK - 5), *lines)
    lists = patterns.postings(works.start, works.notes)
    for seed in SEEDS:
        copy = related(seed)[0]
        hashes, votes = asked(copy).probe.seeds[0], np.zeros(len(works), np.float32)
        patterns.vote(hashes, np.ones(len(hashes), np.float32), *lists, 10**9, votes)
        sought = naive.patterns(naive.encode(copy), patterns.KINDS[:5], listed=False)
        shared = [len(sought & naive.patterns(naive.encode(line), patterns.KINDS, listed=True)) for line in lines]
        assert votes[-len(lines) :].tolist() == shared


def test_an_outline_s_patterns_vote_too():
    def of(line, *, listed):
        probe = performed(line)
        notes, own = (naive.encode(line), [outline_notes(line)]) if listed else (probe.notes.T, probe.outlines)
        found = [naive.patterns(one if listed else one.T.tolist(), patterns.KINDS[5:], listed=listed) for one in own]
        rough = naive.patterns(np.array(notes).tolist(), patterns.KINDS[2:4], listed=listed)
        return rough | {("outline", *one) for one in set().union(*found)}

    works = encoded(*(lines := [melody(seed) for seed in SEEDS]))
    for copy, _ in map(related, SEEDS):
        hashes, votes = performed(copy).seeds[0], np.zeros(len(works), np.float32)
        patterns.vote(
            hashes, np.ones(len(hashes), np.float32), *patterns.postings(works.start, works.notes), 9999, votes
        )
        assert votes.tolist() == [len(of(copy, listed=False) & of(line, listed=True)) for line in lines]


@pytest.mark.parametrize("seed", SEEDS)
def test_segment_codes_are_the_twin_s(seed):
    line = melody(seed)
    notes, lines, twins = naive.encode(line), encoded(line), {}
    for first in range(0, len(notes) - 4, 4):
        twins.setdefault(naive.segment(notes[first : first + 5]), first)
    first, intervals, rhythms = histograms.cut(lines.start, lines.notes, histograms.SEGMENT_STRIDE)
    assert first.tolist() == list(twins.values())
    assert list(zip(map(tuple, intervals), map(tuple, rhythms), strict=True)) == list(twins)
    assert list(map(bytes, histograms.fold(intervals, rhythms))) == [naive.code(*segment) for segment in twins]
