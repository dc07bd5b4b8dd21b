"""How well and how fast files are read. Run as `python -m tests.benchmarks.reading`."""

import tempfile
from dataclasses import replace

import mido
import numpy as np

from screening.catalog.changes import add
from screening.catalog.snapshot import Snapshot
from screening.reading.midi import read_midi
from screening.reading.one_file import read
from screening.reading.sources import find_sources, read_sources
from screening.search.engine import screen
from screening.search.settings import Settings
from screening.works import Batch, Work
from tests.benchmarks.arrangements import note_f1, true_melodies
from tests.benchmarks.machine import cpu_seconds, time_with_children
from tests.benchmarks.page import print_rows
from tests.conftest import DATA
from tests.music import line
from tests.reading.odd_files import read_right

BACKGROUND = DATA / "melodies" / "background.parquet"
LEAST_SECONDS = 2.0
TOP_TEN = Settings(top=10, max_evalue=np.inf, prior_art=False)


def accuracy_rows():
    melodies = {kind: true_melodies(kind) for kind in ("band", "piano")}
    works = {path: read(path)[0] for files in melodies.values() for path in files}
    rows = []
    for kind, target in (("band", "0.90"), ("piano", "0.85")):
        fitted = "fitted on them" if kind == "band" else "held out"
        f1 = np.mean([note_f1(works[path].lines[0], true) for path, true in melodies[kind].items()])
        rows.append((f"Note F1 of the first line, {len(melodies[kind])} {kind} files ({fitted})", f"{f1:.3f}", target))
    rows.append(("Lines kept for an arrangement", f"{np.mean([len(w.kept_lines) for w in works.values()]):.1f}", ""))
    return [*rows, odd_files_row(), *search_rows(melodies["band"] | melodies["piano"], works)]


def odd_files_row():
    return count_row("Odd files read note for note", list(read_right(DATA).values()))


def count_row(what, outcomes, target="all"):
    return what, f"{sum(outcomes)} of {len(outcomes)}", target


def search_rows(melodies, works):
    """Screen arrangements, scores and ABC tunes against the background, their true melodies and their MIDI twins."""
    truths = [
        Work(f"true/{path.stem}/{k}", (replace(line(pitch, np.diff(onset, append=onset[-1] + 1)), onset=onset),))
        for path, own in melodies.items()
        for k, (pitch, onset) in enumerate(own)
    ]
    tunes = sorted((DATA / "generated").glob("*.abc"))
    twins = [replace(read(path.with_suffix(".mid"))[0], id=f"twin/{path.stem}") for path in tunes]
    with tempfile.TemporaryDirectory() as folder:
        add(folder, [*find_sources([BACKGROUND])[0], Batch.of(truths + twins)])
        snapshot = Snapshot.open(folder)
        arranged, scores, tuned = (
            list(screen(snapshot, queries, TOP_TEN))
            for queries in (
                list(works.values()),
                [read(path)[0] for path in sorted((DATA / "scores").glob("*.mxl"))],
                [read(path)[0] for path in tunes],
            )
        )
    own = [any(h.flagged and h.work_id.startswith(f"true/{s.query.id}/") for h in s.hits) for s in arranged]
    return [
        count_row("Arrangements that flag their own melody in the top ten", own, "98%"),
        count_row("Scores that find their own row, or another version of it, first", [*map(finds_its_tune, scores)]),
        count_row("ABC tunes that find their MIDI twin first", [first_id(s) == f"twin/{s.query.id}" for s in tuned]),
    ]


def first_id(screened):
    return screened.hits[0].work_id if screened.hits else None


def finds_its_tune(screened):
    """The first hit is the row with the score's title, or another version: one that matches most of its notes."""
    first = screened.hits[0]
    return (
        first.work_id.startswith("ewld:") and first.work_id.endswith(f"/{screened.query.id}")
    ) or first.query_share > 0.5


def parse_all(parse, paths):
    for path in paths:
        parse(path)


def per_second(paths):
    """Works read in a second of processor time. A child's time comes in hundredths, so quick sets are read often."""
    sources = find_sources(paths)[0]
    read_sources(sources)  # Starts the reader and loads its kernels.
    works, start = 0, time_with_children()
    while (seconds := time_with_children() - start) < LEAST_SECONDS:
        works += len(read_sources(sources)[0])
    return works / seconds


def speed_rows():
    band = list(true_melodies("band"))
    ours = cpu_seconds(parse_all, lambda path: read_midi(path.read_bytes()), band, repeats=3)
    theirs = cpu_seconds(parse_all, mido.MidiFile, band)
    return [
        ("Parsing band files, against mido", f"{theirs / ours:.0f}x", "20x"),
        ("Band files from file to lines, on one core", f"{per_second(band):.0f} a second", "300 a second"),
        ("Piano files from file to lines", f"{per_second(true_melodies('piano')):.0f} a second", ""),
        ("Compressed MusicXML lead sheets", f"{per_second([DATA / 'scores']):.0f} a second", "50 a second"),
        ("ABC tunes", f"{per_second((DATA / 'generated').glob('*.abc')):.0f} a second", ""),
        ("Rows of a melody table, checked and hashed", f"{per_second([BACKGROUND]):,.0f} a second", ""),
    ]


if __name__ == "__main__":
    print_rows([*speed_rows(), *accuracy_rows()])
