"""How well real recordings find their melodies in the background. Sections of docs/accuracy.md.

The recordings are sought in the folder that MELSCREEN_GATHERED names. The model is fitted on those of every second
singer and every second case, and the others are held out.
"""

import csv
import re
from functools import cache
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq

from screening import read
from screening.errors import InputError
from screening.works import Work
from tests import music
from tests.benchmarks.disguises import as_sung
from tests.benchmarks.evalues import BANDS, catalog_of, chance_hits, false_alarms
from tests.benchmarks.page import table
from tests.benchmarks.styles import BACKGROUND
from tests.conftest import DATA

TABLES = [DATA / "melodies" / f"{name}.parquet" for name in ("hummed", "recorded")]
SETS = {"humming": "0.88 / 0.45", "mixes": "0.45 / 0.20", "stems": "0.50"}
LONG_SECONDS, COPY_EVALUE = 20, 0.1


class Take(NamedTuple):
    set: str
    group: str
    fitted: bool
    work: Work | None
    """None if no melody was heard."""


@cache
def melodies():
    """The true melody of each group."""
    groups = (group for path in TABLES for group in pq.read_table(path)["group"].to_pylist())
    return dict(zip(groups, (work for path in TABLES for work in read(path)), strict=True))


def heard(row):
    try:
        return read(BANDS.parent / row["set"] / row["file"])[0]
    except InputError:
        return None


@cache
def takes():
    """Singers and cases have even numbers in the gathered files."""
    with (DATA / "gathered.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["set"] in SETS]
    numbers = (int(re.search(r"-(\d+)|^(\d\d)[ab]", row["file"]).group().strip("-ab")) for row in rows)
    return [Take(row["set"], row["group"], n % 4 == 0, heard(row)) for row, n in zip(rows, numbers, strict=True)]


def hits_of(catalog, own, **settings):
    found = iter(catalog.screen([take.work for take in own if take.work], evidence=False, **settings).queries)
    return [next(found).hits if take.work else () for take in own]


def recordings():
    """A copy of the true melody is a work that it lists by default. Flags on those are no false alarms."""
    catalog, own = catalog_of(BACKGROUND, *TABLES), takes()
    flagging = catalog.screen(melodies().values(), top=1000, max_evalue=COPY_EVALUE, evidence=False).queries
    copies = {group: {hit.work_id for hit in one.hits} for group, one in zip(melodies(), flagging, strict=True)}
    outcomes = []
    for take, hits in zip(own, hits_of(catalog, own, top=10, max_evalue=float("inf")), strict=True):
        true = melodies()[take.group].id
        right = [hit for hit in hits if hit.work_id == true]
        wrong = [hit for hit in hits if hit.flagged and hit.work_id not in {true, *copies[take.group]}]
        outcomes.append((take, any(hit.rank <= 10 for hit in right), any(hit.flagged for hit in right), bool(wrong)))

    def row(label, chosen, target):
        rates = [f"{fmean(one[k] for one in chosen):.2f}" if chosen else "" for k in (1, 2)]
        alarms = f"{fmean(one[3] for one in chosen):.3f}" if chosen else ""
        return label, len(chosen), *rates, alarms, target

    rows = []
    for name, target in SETS.items():
        of_set = [one for one in outcomes if one[0].set == name]
        rows.append(row(f"{name}, held out", [one for one in of_set if not one[0].fitted], target))
        rows.append(row(f"{name}, all", of_set, ""))
    long = [one for one in outcomes if one[0].work and one[0].work.recording.seconds >= LONG_SECONDS]
    rows.append(row(f"{LONG_SECONDS} s or more", long, ""))
    rows.append(row("of those, conclusive", [one for one in long if not one[0].work.recording.unheard], "flagged 0.80"))
    return table(("Recordings", "Number", "Top ten", "Flagged", "False alarms", "Target"), rows)


def recorded_catalogs():
    """Evalues for long recordings, and for recordings in the catalog."""
    rng, songs = np.random.default_rng(0), read(DATA / "melodies" / "outsiders.parquet")
    long = [music.work(song.id, as_sung(song.lines[0].pitch, song.lines[0].onset, rng)) for song in songs[::3]]
    hums = [take for take in takes() if take.set == "humming" and take.work]
    groups = sorted({take.group for take in hums})
    held = [take for take in hums if take.group in groups[::2] and take.fitted]
    catalog, group_of = catalog_of(*(take.work for take in held)), {take.work.id: take.group for take in held}

    def row(label, found):
        return label, len(found), f"{false_alarms(found):.3f}", f"{fmean(map(len, found)):.2f}"

    def flagging(queries):
        found = zip(queries, chance_hits(catalog, [work for work, _ in queries]), strict=True)
        return (
            f"{fmean(any(h.flagged and group_of[h.work_id] == group for h in hits) for (_, group), hits in found):.2f}"
        )

    others = [take for take in hums if not take.fitted]
    written = [(melodies()[group], group) for group in sorted(set(group_of.values()))]
    rows = [
        (
            *row("Whole songs, sung in simulation, against the background", chance_hits(catalog_of(BACKGROUND), long)),
            "",
        ),
        (
            *row(
                f"Humming against {len(held)} hummed clips",
                chance_hits(catalog, [t.work for t in others if t.group in groups[1::2]]),
            ),
            flagging([(take.work, take.group) for take in others if take.group in group_of.values()]),
        ),
        (*row("Written songs against those clips", chance_hits(catalog, songs)), flagging(written)),
    ]
    return table(("Queries", "Unrelated ones", "False alarms", "Hits at evalue ≤ 1", "Related ones flagged"), rows)
