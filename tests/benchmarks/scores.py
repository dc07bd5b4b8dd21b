"""How well and how fast scores are read.

python -m tests.benchmarks.scores GATHERED [TWINS]

GATHERED is the folder that the evaluation data's `gather` fills. TWINS is a folder of MuseScore files, each beside the
.mxl that MuseScore exported from it, such as the OpenScore Lieder corpus.
"""

import random
import sys
import tempfile
from pathlib import Path
from xml.etree.ElementTree import tostring

import numpy as np
import pyarrow.parquet as pq

from screening.errors import InputError
from screening.reading.formats import tunes_in
from screening.reading.melody import find_lines
from screening.reading.score_file import open_xml
from tests.benchmarks.page import print_rows
from tests.benchmarks.reading import count_row, per_second
from tests.conftest import DATA
from tests.naive.scores import CORPUS, music21_notes, struck
from tests.reading.odd_files import read_right


def piece_of(path):
    [parse] = tunes_in(path, path.read_bytes()).values()
    return parse()


def sample(paths, count):
    paths = sorted(paths)
    return random.Random(0).sample(paths, min(count, len(paths)))


def speed_row(what, paths, target=""):
    return f"{what}, from file to lines on one core", f"{per_second(paths):.0f} a second", target


def without_repeats(path):
    """A score's text without the signs that steer the playing, which music21 often follows wrongly."""
    if path.suffix == ".krn":
        lines = [line for line in path.read_text("latin-1").splitlines() if not line.startswith(("*>", "!"))]
        return "\n".join(line.replace(":", "") if line.startswith("=") else line for line in lines)
    root = open_xml(path.read_bytes(), "note", (".xml", ".musicxml"))
    for measure in root.iter("measure"):
        measure[:] = [item for item in measure if item.tag not in ("barline", "direction", "sound")]
    return tostring(root, "unicode")


def music21_row(what, paths):
    outcomes = []
    with tempfile.TemporaryDirectory() as folder:
        for path in paths:
            plain = Path(folder, "score.krn" if path.suffix == ".krn" else "score.musicxml")
            plain.write_text(without_repeats(path), "utf-8")
            outcomes.append(struck(piece_of(plain)) == music21_notes(plain, repeats=False))
    return count_row(f"{what} in which every note agrees with music21, repeats aside", outcomes, "")


def has_melody(path, row):
    try:
        line = find_lines(piece_of(path))[0].line
    except (InputError, IndexError):
        return False
    return line.pitch.tolist() == row["pitch"] and np.allclose(
        [line.onset, line.duration], [row["onset"], row["duration"]], atol=0.01
    )


def recorded_row(folder):
    rows = pq.read_table(DATA / "melodies" / "recorded.parquet").to_pylist()
    outcomes = [has_melody(folder / f"{row['id'].removeprefix('record:')}.mscz", row) for row in rows]
    return count_row("MuseScore files whose melody is that of recorded.parquet, note for note", outcomes, "39")


def twins_row(folder):
    paths = sample((path for path in folder.rglob("*.mscz") if path.with_suffix(".mxl").exists()), 200)
    outcomes = [struck(piece_of(path)) == struck(piece_of(path.with_suffix(".mxl"))) for path in paths]
    return count_row("MuseScore files in which every note agrees with their MusicXML export", outcomes, "")


def rows(gathered, twins=None):
    sheets, scores = sorted((gathered / "lead-sheets").iterdir()), sorted((DATA / "scores").iterdir())
    odd = [right for name, right in read_right(DATA).items() if name.endswith(".musicxml")]
    return [
        speed_row("MusicXML lead sheets of Billboard songs", sheets, "50 a second"),
        count_row("Odd MusicXML files read note for note", odd),
        music21_row("MusicXML lead sheets", sample(sheets + scores, 60)),
        music21_row("MusicXML chorales", sample(CORPUS.glob("bach/*.mxl"), 40)),
        music21_row("Humdrum masses", sample(CORPUS.glob("palestrina/*.krn"), 20)),
        recorded_row(gathered / "musescore"),
        *([twins_row(twins)] if twins else []),
    ]


if __name__ == "__main__":
    print_rows(rows(*map(Path, sys.argv[1:])))
