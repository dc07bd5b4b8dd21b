"""A catalog that the first release wrote, with enough works to use the prefilter, and the hits that it found there.

It is never made again. It was made by running this file as a module in a checkout of that release.
"""

import csv
import json
import os
import shutil
import tempfile
from datetime import date
from pathlib import Path
from unittest.mock import patch

from screening import Catalog
from screening.catalog import changes, manifest, upkeep
from screening.cli.main import app
from tests.catalogs import add
from tests.music import borrow, tune, work, write_midi

FIXTURE = Path(__file__).resolve().parents[1] / "fixtures" / "catalog-v1-large"
GOLDEN = FIXTURE.with_suffix(".json")
JOB = 'job = "nightly"\ncatalog = "catalog"\ninbox = "inbox"\nresults = "results"\nsettle_seconds = 0\n'
ARRIVALS = {f"arrival-{k}": borrow(tune(500 + k), tune(k), notes=30) for k in (1, 2)}


def songs():
    """Thirty songs among many short phrases, which take little room."""
    described = [work(f"song-{k}", tune(k), title=f"Song {k}", registered=date(1990 + k, 1, 1)) for k in range(30)]
    return [*described, work("long", tune(40, 1100), tune(41)), *(work(f"p{k}", tune(k, 6)) for k in range(1000, 4700))]


def queries():
    """Each is long enough to get fewer candidates than the catalog has works."""
    sources = {"whole": (tune(3), 40), "short": (tune(4), 16), "second line": (tune(41), 24), "removed": (tune(0), 40)}
    borrowers = [
        work(name, borrow(tune(900 + k, 190), source, notes=notes))
        for k, (name, (source, notes)) in enumerate(sources.items())
    ]
    return [*borrowers, work("late", borrow(tune(950, 190), tune(40, 1100), start=1050, notes=30))]


def flagged(catalog):
    return {f"{hit.query_id}, {hit.work_id}": hit.score for hit in catalog.screen(queries()).hits if hit.flagged}


def make():
    """In the working folder: an addition, a removal, a night and a review."""
    with patch.object(changes, "tidy", return_value=()):
        add("catalog", songs())
        changes.remove("catalog", ["song-0"])
        for name, line in ARRIVALS.items():
            write_midi(Path("inbox", f"{name}.mid"), line)
        Path("job.toml").write_text(JOB)
        app(["run", "job.toml"], standalone_mode=False)
    [hits] = Path("results").glob("*/hits.csv")
    rows = list(csv.DictReader(hits.read_text(encoding="utf-8-sig").splitlines()))
    with hits.open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(row | {"decision": "licensed", "comment": "Accord signé"} for row in rows)
    app(["review", "catalog", str(hits), "--reviewer", "Reviewer A"], standalone_mode=False)
    upkeep.expire("catalog", purge=True)


if __name__ == "__main__":
    assert manifest.FORMAT == 1, "only the first release can write this catalog"
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        make()
        shutil.copytree("catalog", FIXTURE)
    GOLDEN.write_text(json.dumps({"release": flagged(Catalog.open(FIXTURE))}, indent=2) + "\n")
