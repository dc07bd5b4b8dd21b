"""How well and how fast MIDI and ABC are parsed. Run as `python -m tests.benchmarks.midi_and_abc [FOLDER...]`.

ABC is compared with abc2midi on the folders of tunes given, or else on collections that come with music21.
"""

import sys
from collections import Counter
from pathlib import Path

from screening.reading.abc import read_abc
from screening.reading.midi import read_midi
from tests.benchmarks.machine import cpu_seconds
from tests.benchmarks.page import print_rows, table
from tests.conftest import DATA
from tests.naive.scores import CORPUS
from tests.reading.abc_oracle import Outcome, compare, tunes_of
from tests.reading.odd_files import read_right

COLLECTIONS = ("ryansMammoth", "oneills1850", "airdsAirs", "miscFolk")
BY_THE_STANDARD = (Outcome.REPEATS, Outcome.BAR_LINES, Outcome.TUPLETS)
SHARES = {
    "Share that agree": (Outcome.SAME,),
    "Share in which the standard is on our side": BY_THE_STANDARD,
    "Both together (target 0.99)": (Outcome.SAME, *BY_THE_STANDARD),
}


def per_second(reader, inputs):
    return f"{len(inputs) / cpu_seconds(lambda: [*map(reader, inputs)], repeats=3):,.0f} a second"


def data_rows():
    right = read_right(DATA)
    for kind, suffixes in (("MIDI", (".mid", ".kar")), ("ABC", (".abc",))):
        own = [good for name, good in right.items() if name.endswith(suffixes)]
        yield f"Odd {kind} files read note for note", f"{sum(own)} of {len(own)}", "all"
    bands = [path.read_bytes() for path in sorted((DATA / "arrangements").glob("band-*.mid"))]
    yield "Band files parsed, on one core", per_second(read_midi, bands), ""
    yield "ABC tunes parsed", per_second(read_abc, tunes_of((DATA / "generated").glob("*.abc")).values()), ""


def agreement(folders):
    counts = [Counter(map(compare, tunes_of(sorted(folder.rglob("*.abc"))).values())) for folder in folders]
    counts.append(sum(counts, Counter()))
    rows = [(outcome.value, *(count[outcome] for count in counts)) for outcome in Outcome]
    for what, kinds in SHARES.items():
        shares = [sum(count[kind] for kind in kinds) / (count.total() - count[Outcome.UNPLAYED]) for count in counts]
        rows.append((what, *(f"{share:.3f}" for share in shares)))
    return table(("Tunes against abc2midi", *(folder.name for folder in folders), "All"), rows)


if __name__ == "__main__":
    print_rows(list(data_rows()))
    print(f"\n{agreement([*map(Path, sys.argv[1:])] or [CORPUS / name for name in COLLECTIONS])}", end="")
