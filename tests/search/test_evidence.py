"""Evidence can be quoted: its bars, extent, links and prior art are right, in made-up and in real scores."""

import csv
import json
import zipfile
from collections import defaultdict
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import groupby, pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

from screening import Catalog, Cluster, compare, read
from screening.notes import Line, Timeline
from screening.report import wording
from screening.report.notation.rhythm import write_bars
from screening.report.rolls import WIDTH, Roll
from screening.search import holders
from screening.similarity.default import copies
from tests.music import borrow, line, tune, work
from tests.naive import copies as naive

OLD = {"registered": date(1880, 1, 1), "public_domain": True}
RECENT = {"registered": date(1990, 1, 1)}
STEPS = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}


def catalog_of(folder, works):
    catalog = Catalog.create(folder / "catalog", cluster=Cluster(workers=1))
    catalog.add(works)
    return catalog


def joined(*lines):
    return line(np.concatenate([one.pitch for one in lines]), np.concatenate([one.duration for one in lines]))


def excerpt(source, first, stop):
    """These notes, each lasting until the next."""
    return line(source.pitch[first:stop], np.append(np.diff(source.onset), 1)[first:stop])


def song(seed, form="AABABCBB"):
    return joined(*(tune(100 * seed + ord(section), 24) for section in form))


def moved(piece):
    """In another key and at another tempo."""
    pace = np.float32(1.37)
    return replace(piece, lines=tuple(Line("", a.pitch + 3, a.onset * pace, a.duration * pace) for a in piece.lines))


def write_score(path, seed):
    """A score with a repeat, two endings and a da capo al fine. Returns its runs of bars as they are played."""
    rng = np.random.default_rng(seed)
    start, ending, fine, last = np.cumsum(rng.integers(2, 6, 4) + 1).tolist()
    marks = {
        start: '<barline location="left"><repeat direction="forward"/></barline>{}',
        ending: '<barline location="left"><ending number="1" type="start"/></barline>{}'
        '<barline><ending number="1" type="stop"/><repeat direction="backward"/></barline>',
        ending + 1: '<barline location="left"><ending number="2" type="start"/></barline>{}'
        '<barline><ending number="2" type="stop"/></barline>',
        fine: '{}<direction><direction-type><words>Fine</words></direction-type><sound fine="yes"/></direction>',
        last: "{}<direction><direction-type><words>D.C. al Fine</words></direction-type>"
        '<sound dacapo="yes"/></direction>',
    }
    note = "<note><pitch><step>{}</step><octave>4</octave></pitch><duration>1</duration></note>"
    time = "<attributes><divisions>1</divisions><time><beats>{}</beats><beat-type>4</beat-type></time></attributes>"
    bars = ""
    for number in range(1, last + 1):
        beats = 3 if number == 2 else 4
        notes = time.format(beats) + "".join(map(note.format, rng.choice(list(STEPS), beats)))
        bars += f'<measure number="{number}">{marks.get(number, "{}").format(notes)}</measure>'
    parts = '<part-list><score-part id="P"><part-name>Voice</part-name></score-part></part-list>'
    path.write_text(f'<score-partwise version="3.1">{parts}<part id="P">{bars}</part></score-partwise>')
    return ((1, ending), (start, ending - 1), (ending + 1, last), (1, ending - 1), (ending + 1, fine))


def printed_bars(path):
    """The pitch classes that each numbered bar of a score holds, straight from its XML."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            (name,) = (name for name in archive.namelist() if not name.startswith("META-INF"))
            root = ElementTree.fromstring(archive.read(name))
    else:
        root = ElementTree.parse(path)
    bars = defaultdict(list)
    for bar in root.find("part").iter("measure"):
        pitches = [STEPS[pitch.findtext("step")] + int(pitch.findtext("alter", "0")) for pitch in bar.iter("pitch")]
        bars[int(bar.get("number").strip("X"))] += [pitch % 12 for pitch in pitches]
    return bars


@pytest.fixture(scope="module", params=["made up", "real"])
def scores(request, tmp_path_factory):
    """Each score's file and its work."""
    if request.param == "real":
        paths = sorted((request.getfixturevalue("data") / "scores").glob("*.mxl"))
    else:
        paths = [tmp_path_factory.mktemp("scores") / f"{seed}.musicxml" for seed in range(8)]
        for seed, path in enumerate(paths):
            write_score(path, seed)
    return {path: read(path)[0] for path in paths}


def test_a_passage_across_repeats_has_the_same_runs_of_bars_in_every_view(tmp_path, melscreen):
    path = tmp_path / "song.musicxml"
    runs = write_score(path, 0)
    text = ", ".join(f"{first} to {last}" for first, last in runs)
    catalog = catalog_of(tmp_path, [replace(read(path)[0], id="registered")])
    (row,) = catalog.screen(path).table().to_pylist()
    assert row["query_bars"] == row["work_bars"] == text
    shown = melscreen("compare", path, path, "--json", "--report", tmp_path / "report")
    span = json.loads(shown.stdout)["passages"][0]["work"]
    assert (span["bar_runs"], span["bars"]) == (list(map(list, runs)), [1, runs[-1][1]])
    (page,) = (tmp_path / "report").rglob("pair*.html")
    assert "Query bars " + text.replace(" to ", "\N{EN DASH}") in page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("timeline", "text"),
    [
        (Timeline((0, 8, 14), (4, 3, 4), (1, 3, 5)), "1 to 6"),
        (Timeline((0, 8), (4, 4), (1, 2)), "1 to 2, 2 to 5"),
        (Timeline((0, 7, 8), (4, 4, 4), (1, 2, 3)), "1 to 6"),
    ],
    ids=["a change of metre", "one bar repeated", "a bar printed in two"],
)
def test_only_a_jump_starts_a_new_run_of_bars(timeline, text):
    piece = replace(work("a", line(tune(1, 22).pitch)), timeline=timeline)
    assert wording.bars(compare(piece, piece).passages[0].query) == text


def test_a_vamp_of_hundreds_of_repeats_is_named_in_few_words():
    timeline = Timeline(tuple(range(0, 2400, 8)), (4,) * 300, (1,) * 300)
    piece = replace(work("vamp", line(np.tile(tune(1, 8).pitch, 300))), timeline=timeline)
    assert wording.bars(compare(piece, piece).passages[0].query) == "1 to 2, " * 10 + "then 289 more runs, 1 to 2"


def test_playing_the_printed_bars_that_are_named_gives_the_passage(scores):
    rng = np.random.default_rng(0)
    for path, piece in scores.items():
        melody, printed = piece.lines[0], printed_bars(path)
        for first, stop in [(0, len(melody)), *np.sort(rng.integers(0, len(melody) - 20, (3, 2))) + np.array([0, 20])]:
            span = compare(work("q", excerpt(melody, first, stop)), piece).passages[0].work
            bars = [printed[bar] for start, last in span.bar_runs for bar in range(start, last + 1)]
            notes = (melody.pitch[slice(*span.notes)] % 12).tolist()
            played = iter(pitch for bar in bars for pitch in bar)
            assert all(pitch in played for pitch, _ in groupby(notes)), path
            assert (notes[0] in bars[0], notes[-1] in bars[-1]) == (True, True), path
            assert sum(map(len, bars[1:-1])) < 1.6 * len(notes), path


def test_the_notation_and_the_piano_roll_number_their_bars_as_printed(scores):
    for path, piece in scores.items():
        melody, printed = piece.lines[0], printed_bars(path)
        for bar in write_bars(melody, piece.timeline, range(len(melody))):
            assert {melody.pitch[note] % 12 for note in bar.notes} <= set(printed[bar.number]), path
        roll = Roll(melody, piece.timeline)
        places = np.array([float(stroke.split()[0]) for stroke in roll.path().split("M")[1:]])
        for x, label in roll.ticks:
            on_bar_line = melody.pitch[np.abs(places - x) < WIDTH / 5000] % 12
            assert set(on_bar_line.tolist()) <= set(printed[int(label.removeprefix("bar ").split()[0])]), path


def assert_covers_itself(hit):
    (passage,) = hit.passages
    assert (hit.query_share, hit.work_share) == (1, 1), hit.work_id
    assert passage.same == tuple((note, note) for note in range(len(hit.work.lines[hit.work_line]))), hit.work_id


def test_a_score_covers_all_of_itself_in_any_key_and_tempo(scores, tmp_path):
    catalog = catalog_of(tmp_path, list(scores.values()))
    for piece in scores.values():
        assert_covers_itself(compare(piece, piece))
        assert_covers_itself(catalog.check(replace(moved(piece), id="copy")).hits[0])


@pytest.mark.parametrize(
    "melody",
    [
        tune(1, 5),
        line([60] * 3000),
        line(np.resize([60, 67, 64], 2500)),
        song(1),
        song(2, "AABA" * 40),
        joined(*[tune(3, 700)] * 6),
        tune(4, 1025),
    ],
    ids=["five notes", "drone", "ostinato", "song", "forty verses", "six long verses", "just over a window"],
)
def test_a_long_or_repetitive_line_covers_all_of_itself(melody):
    assert_covers_itself(compare(moved(work("q", melody)), work("w", melody)))


def test_a_near_copy_is_shown_whole_and_in_order(scores):
    rng = np.random.default_rng(0)
    for source in [*(piece.lines[0] for piece in scores.values()), song(1), song(2, "AABABC" * 25)]:
        whole, changed = excerpt(source, 0, len(source)), rng.random(len(source)) < 0.04
        changed[:5] = changed[-5:] = False
        # By a tritone: a note changed by a step may equal its neighbour, and then has two right readings.
        copy = joined(line([40, 52, 41] * 4), line(whole.pitch + 6 * changed, whole.duration))
        hit = compare(work("q", copy), work("w", source))
        assert hit.work_share == 1
        assert {(note + 12, note) for note in np.flatnonzero(~changed)} <= set(hit.passages[0].same)


def test_a_copy_that_changes_key_has_a_passage_for_each_key():
    source = song(3)
    copy = line(source.pitch + 2 * (np.arange(len(source)) >= 120), source.duration)
    passages = compare(work("q", copy), work("w", source)).passages
    assert sorted((p.work.notes, p.transposition, len(p.same)) for p in passages) == [
        ((0, 120), 0, 120),
        ((120, 192), 2, 72),
    ]


ROUND_RHYTHM = [0.5, 0.5, 0.5, 0.5, 1, 0.5, 0.5, 1, 1, 1, 1]
FIRST_BAR = line([67, 67, 67, 67, 69, 69, 69, 67, 64, 67, 64], ROUND_RHYTHM)
SECOND_BAR = line([64, 64, 64, 64, 65, 65, 65, 64, 60, 64, 60], ROUND_RHYTHM)


@pytest.mark.parametrize(
    "fill", [[66, 65, 64, 63, 62], [63, 64, 65, 66, 65, 64, 63, 62, 61, 62, 63], [65, 64, 65, 65, 66, 66, 65, 64, 61]]
)
def test_two_quoted_bars_are_linked_and_the_fill_between_them_is_not(fill):
    source = work("round", joined(FIRST_BAR, SECOND_BAR, tune(1, 15)))
    riff = work("riff", joined(FIRST_BAR, line(fill, ROUND_RHYTHM[: len(fill)]), SECOND_BAR))
    quoted = {(note + len(fill) * (note >= 11), note) for note in range(22)}
    assert {pair for p in compare(riff, source).passages for pair in p.same + p.changed} == quoted
    assert {pair[::-1] for p in compare(source, riff).passages for pair in p.same + p.changed} == quoted


@pytest.mark.parametrize("seed", range(30))
def test_a_verbatim_run_inside_a_loose_variant_is_linked_to_its_own_source(seed):
    source = tune(seed, 90)
    variant = line(source.pitch + np.resize([0, 0, 0, 2], 90), source.duration)
    query = joined(excerpt(variant, 0, 20), excerpt(source, 70, 80), excerpt(variant, 30, 60))
    same = {pair for p in compare(work("q", query), work("w", source)).passages for pair in p.same}
    assert {(20 + note, 70 + note) for note in range(10)} <= same


@pytest.mark.parametrize("seed", range(25))
def test_the_kernels_for_runs_and_copies_agree_with_their_plain_twins(seed):
    rng = np.random.default_rng(seed)
    source = line(rng.choice([60, 62, 64], 30), rng.choice([0.5, 1, 1, 1], 30))
    kept = rng.random(30) > 0.1
    query = line((source.pitch + (rng.random(30) < 0.1))[kept], source.duration[kept])
    ours, theirs = (copies.Steps.of(one, np.zeros(len(one))).rows for one in (query, source))
    for i, (notes, j) in enumerate(zip(*copies.longest_runs(ours, theirs), strict=True)):
        runs = [naive.run_ending(query, i, source, end) for end in range(30)]
        assert notes == max(runs) == runs[j]
    score, pairs = copies.closest_copy(ours, theirs, 0)
    along = sum(naive.earned(query, i, source, j, i - a, j - b) for (a, b), (i, j) in pairwise(pairs.tolist()))
    assert score == along == naive.closest_copy_score(query, source)


def planted(seed, passage):
    return borrow(tune(10**6 + seed, 60), passage, at=30, start=0, notes=len(passage), semitones=seed % 5)


def prior_art(catalog, query, work_id="matched"):
    hits = catalog.check(work("new", query), max_evalue=1, top=1000).hits
    return next(hit for hit in hits if hit.work_id == work_id).passages[0].prior_art


@pytest.mark.parametrize("notes", [12, 20, 50])
def test_an_old_tune_that_holds_the_shared_notes_is_named(scores, tmp_path, notes):
    rng, works, passages = np.random.default_rng(notes), [], []
    for k, piece in enumerate(scores.values()):
        first = rng.integers(0, max(len(piece.lines[0]) - notes, 1))
        passages.append(excerpt(piece.lines[0], first, first + notes))
        works += [work(f"old{k}", *piece.lines, **OLD), work(f"recent{k}", planted(k, passages[k]), **RECENT)]
    catalog = catalog_of(tmp_path, works)
    for k, passage in enumerate(passages):
        assert f"old{k}" in [one.id for one in prior_art(catalog, planted(100 + k, passage), f"recent{k}").earliest]


PLAIN = line([60, 60, 60, 60, 62, 62, 62, 62, 64, 64, 64, 64, 62, 62, 62, 62, 60, 60, 60, 60])
PHRASE = tune(7, 20)


@pytest.mark.parametrize(
    ("shared", "holder"),
    [
        (joined(PLAIN, line([71, 58], [0.25, 3])), planted(2, PLAIN)),
        (tune(7, 7), planted(2, tune(7, 7))),
        (tune(7, 1500), borrow(tune(8, 900), tune(7, 1500), at=700, start=0, notes=1500)),
        (PHRASE, PHRASE),
        (PHRASE, planted(2, line(PHRASE.pitch))),
    ],
    ids=["plain, with a rare end", "short", "long", "the whole of the holder", "in another rhythm"],
)
def test_a_work_that_holds_the_shared_notes_is_never_passed_over(tmp_path, shared, holder):
    catalog = catalog_of(tmp_path, [work("matched", planted(0, shared)), work("holder", holder, public_domain=True)])
    assert [one.id for one in prior_art(catalog, planted(1, shared)).earliest] == ["holder"]


def test_an_undated_tune_that_is_just_the_passage_is_no_version_of_the_longer_work(tmp_path):
    catalog = catalog_of(tmp_path, [work("matched", planted(0, PHRASE)), work("jingle", PHRASE)])
    assert prior_art(catalog, planted(1, PHRASE)).count == 1


def test_another_work_with_the_query_s_id_is_prior_art(tmp_path):
    catalog = catalog_of(tmp_path, [work("matched", planted(0, PHRASE)), work("new", planted(2, PHRASE))])
    assert prior_art(catalog, planted(1, PHRASE)).count == 1


def test_hundreds_of_copies_of_the_matched_work_do_not_hide_an_older_tune(tmp_path):
    works = [work(f"copy{k}", planted(0, PHRASE)) for k in range(400)]
    catalog = catalog_of(tmp_path, [*works, work("air", planted(2, PHRASE), **OLD)])
    hit = next(hit for hit in catalog.check(work("new", planted(1, PHRASE))).hits if hit.work_id != "air")
    assert [one.id for one in hit.passages[0].prior_art.earliest] == ["air"]


def test_a_sender_s_claims_make_no_work_older_or_public_domain(tmp_path):
    claims = {"claimed_date": date(1850, 1, 1), "claimed_public_domain": True}
    works = [work("matched", planted(0, PHRASE), **RECENT), work("copy", planted(0, PHRASE), **claims)]
    art = prior_art(catalog_of(tmp_path, [*works, work("other", planted(2, PHRASE), **claims)]), planted(1, PHRASE))
    assert [(one.id, one.registered, one.older, one.public_domain) for one in art.earliest] == [
        ("other", None, False, False)
    ]


@pytest.mark.parametrize(
    ("versions", "searched", "count", "reason", "sentence"),
    [
        (0, True, "0", "none", "No other work"),
        (2, True, "0", "only versions of these two works", "Only versions of these two works"),
        (5, True, "0+", "search cut short", "The search was cut short"),
        (0, False, "", "not searched", "Not searched"),
    ],
)
def test_none_is_said_only_of_a_whole_search_that_found_nothing(
    tmp_path, monkeypatch, versions, searched, count, reason, sentence
):
    monkeypatch.setattr("screening.search.prior_art.Holders", partial(holders.Holders, most=4))
    catalog = catalog_of(tmp_path, [work(f"w{k}", planted(0, PHRASE)) for k in range(1 + versions)])
    results = catalog.screen(work("new", planted(1, PHRASE)), prior_art=searched)
    row = results.table().to_pylist()[0]
    assert (row["prior_art"], row["prior_art_earliest"]) == (count, reason)
    page = next(results.write_report(tmp_path / "report").parent.rglob("pair*.html")).read_text(encoding="utf-8")
    assert sentence in page
    assert ("No other work" in page) == (reason == "none")


def test_the_csv_s_lists_have_one_entry_for_each_passage(tmp_path):
    source = joined(PHRASE, tune(1, 30), tune(8, 20))
    catalog = catalog_of(tmp_path, [work("matched", source), work("air", planted(2, PHRASE), title="Air; a reel")])
    results = catalog.screen(work("new", joined(tune(8, 20), tune(2, 30), PHRASE)))
    hit = next(hit for hit in results.hits if hit.work_id == "matched")
    hit = replace(hit, passages=(replace(hit.passages[0], prior_art=None), *hit.passages))
    replace(results, queries=(replace(results.queries[0], hits=(hit,)),)).write_csv(tmp_path / "hits.csv")
    with (tmp_path / "hits.csv").open(encoding="utf-8-sig", newline="") as stream:
        (row,) = csv.DictReader(stream)
    assert [len(row[name].split("; ")) for name in ("work_bars", "prior_art", "prior_art_earliest")] == [3, 3, 3]
    assert (row["prior_art"][0], row["prior_art_earliest"].split("; ")[0]) == ("?", "not searched")


@pytest.fixture(scope="module", params=["made up", "real"])
def strangers(request):
    if request.param == "real":
        return [piece.lines[0] for piece in read(request.getfixturevalue("data") / "melodies" / "outsiders.parquet")]
    return [tune(seed) for seed in range(200)]


def test_compare_seldom_flags_unrelated_short_tunes_and_never_on_a_few_notes(strangers):
    rng, flagged = np.random.default_rng(0), []
    for _ in range(600):
        a, b = (excerpt(strangers[k], 10, rng.integers(20, 41)) for k in rng.choice(len(strangers), 2, replace=False))
        if (hit := compare(work("a", a), work("b", b))).flagged:
            flagged.append(sum(len(passage.same) for passage in hit.passages))
    assert len(flagged) <= 9
    assert min(flagged, default=8) >= 8
