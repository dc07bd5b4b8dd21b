"""Kills `add`, `compact` and the nightly job at random moments, and looks for works lost, doubled or unscreened.

Half of the moments are drawn from the command's running time. The others are drawn from its file operations, because
the steps of a commit are too brief for a clock to hit. Only kills that land are counted.
"""

import csv
import os
import random
import shutil
import sys
import time
from collections import Counter
from functools import partial
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

import pyarrow.parquet as pq

from screening.cases.location import has_database
from screening.cases.store import Cases
from screening.catalog import changes, integrity
from screening.catalog.snapshot import Snapshot
from screening.cli.main import app
from screening.report.review_key import parse_review_key
from tests.benchmarks.forks import in_new_process, run_forked, serve
from tests.benchmarks.page import print_rows
from tests.catalogs import add, listed, litter, songs, stored
from tests.music import borrow, tune, work, write_midi, write_table

KILLS = 200
JOB = 'job = "nightly"\ncatalog = "catalog"\ninbox = "inbox"\nresults = "results"\nsettle_seconds = 0\n'
COMMANDS = {
    "add": ["add", "catalog", "new.parquet", "--replace"],
    "compact": ["compact", "catalog", "--purge"],
    "nightly": ["run", "job.toml"],
}
OLD = songs(range(1, 60))
NEW = [work("song-1", tune(999)), *songs(range(60, 120))]
COPIES = {f"copy-{k}": f"song-{k}" for k in range(2, 6)}
ARRIVALS = [work(copy, borrow(tune(200 + k), tune(k), notes=30)) for k, copy in enumerate(COPIES, 2)]
AFTER = {"add": [*OLD[1:], *NEW], "compact": OLD, "nightly": [*OLD, *ARRIVALS]}


def prepare(folder):
    """A catalog of three shards with a removed work, and the inputs of the commands."""
    with patch.object(changes, "tidy", return_value=()):
        for first in (0, 20, 40):
            add(folder / "catalog", songs(range(first, first + 20)))
        changes.remove(folder / "catalog", ["song-0"])
    write_table(folder / "new.parquet", {one.id: one.lines[0] for one in NEW})
    for one in ARRIVALS:
        write_midi(folder / "inbox" / f"{one.id}.mid", one.lines[0])
    (folder / "job.toml").write_text(JOB)


def run(command):
    assert not app(COMMANDS[command], standalone_mode=False), f"{command} failed"


def rows_of(pattern):
    for path in Path("results").glob(f"[0-9]*/{pattern}"):
        with path.open(encoding="utf-8-sig", newline="") as stream:
            yield from csv.DictReader(stream)


def filing_faults(*, finished):
    """Each pair that a night has listed must have one case, filed once. Before the end, it may have none yet."""
    listed_pairs = {parse_review_key(row["review_key"]).pair for row in rows_of("hits.csv")}
    cases = Cases(Path("catalog").resolve()).queue().cases if has_database(Path("catalog")) else []
    if sorted(case.pair for case in cases) != sorted(listed_pairs) and (finished or cases):
        yield "cases are lost or doubled"
    yield from (f"case {case.number} was filed twice" for case in cases if len(case.history) != 1)


def faults(command, *, finished):
    """What is wrong with the catalog and the nights' folders in the working directory."""
    catalog = Path("catalog")
    with Snapshot.open(catalog) as snapshot:
        yield from integrity.check(snapshot)
    works = stored(catalog)
    if works != listed(AFTER[command]) and (finished or works != listed(OLD)):
        yield "works are lost or doubled"
    registered = dict(works).keys() & COPIES.keys()
    screened = Counter(row["id"] for row in rows_of("receipts.csv") if row["outcome"] == "screened")
    hits = {(row["query_id"], row["work_id"]) for row in rows_of("hits.csv")}
    yield from (f"{id} was screened {times} times" for id, times in screened.items() if times > 1)
    yield from (
        f"{id} is registered unscreened" for id in registered if not (screened[id] and (id, COPIES[id]) in hits)
    )
    if command == "nightly":
        yield from filing_faults(finished=finished)
    if finished:
        yield from (f"{path} is left over" for path in [*litter(catalog), *Path("results").glob(".draft-*")])
    if finished and command == "compact":
        ids = [id for path in catalog.rglob("works.parquet") for id in pq.read_table(path)["id"].to_pylist()]
        yield from ["a purged work is still on disk"] * ("song-0" in ids)


def trials(kills, scratch):
    """For each kill: the command, and the faults seen after it and after running the command again."""
    rng, costs = random.Random(0), {}
    prepare(scratch / "template")

    def start_afresh():
        os.chdir(scratch)
        shutil.rmtree("trial", ignore_errors=True)
        os.chdir(shutil.copytree("template", "trial"))

    for command in COMMANDS:
        start_afresh()
        run(command)
        start_afresh()
        start = time.perf_counter()
        costs[command] = run_forked(partial(run, command)), time.perf_counter() - start
    for number, command in zip(range(kills), cycle(COMMANDS)):
        steps, seconds = costs[command]
        landed = False
        while not landed:
            start_afresh()
            moment = {"kill_at_step": rng.randrange(steps)}
            if number % 2:
                moment = {"kill_after_seconds": rng.uniform(0.001, seconds)}
            landed = run_forked(partial(run, command), **moment) is None
        found = list(faults(command, finished=False))
        run(command)
        yield command, [f"{moment}: {fault}" for fault in [*found, *faults(command, finished=True)]]


def outcomes(kills):
    return in_new_process(__spec__.name, kills)


def rows(kills=KILLS):
    results = outcomes(kills)
    counts = ", ".join(f"{times} of `{name}`" for name, times in Counter(name for name, _ in results).items())
    harmful = sum(bool(found) for _, found in results)
    what = f"Kills that lost or doubled a work or a case, or registered a work unscreened ({counts})"
    return [(what, f"{harmful} of {kills}", "0")]


if __name__ == "__main__":
    if not serve(lambda kills: list(trials(kills, Path.cwd()))):
        print_rows(rows(*map(int, sys.argv[1:])))
