"""Measures the tables of docs/accuracy.md.

python -m tests.benchmarks.accuracy [SECTION...]
"""

import math
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import pyarrow.parquet as pq

from screening import Catalog, Cluster, read
from screening.catalog.index import StoredFigures
from screening.catalog.segments import SegmentIndex
from screening.cluster import Runner
from screening.search import prefilter
from screening.similarity.default import significance
from screening.similarity.default.calibration import Standing
from screening.similarity.default.method import Default
from screening.similarity.default.query import QueryWindow
from screening.similarity.encoding.rarity import learned, prior
from screening.similarity.methods import METHODS
from screening.workflows.evaluate import measure
from screening.workflows.groups import read_groups
from tests.benchmarks import evalues, hidden, reading, recordings, workflows
from tests.benchmarks.page import TARGETS, regenerate, table
from tests.benchmarks.styles import first_notes
from tests.conftest import DATA

SCRATCH = TemporaryDirectory(prefix="melscreen-accuracy-")
AMONG_THEMSELVES = ("court", "families", "versions")
PAPER_SETS = ("set1", "set2")
SAMPLES = {"court": 1, "families": 3, "versions": 10, "borrowings": 7}
"""Every how many queries are used where many settings are compared."""
SECOND_PAPER = {"mcic:002": "Heim v. Universal", "mcic:020": "Bright Tunes v. Harrisongs", "mcic:028": "Selle v. Gibb"}
SECOND_PAPER_WORKS = 1650


def path(name):
    return DATA / ("paper" if name in PAPER_SETS else "melodies") / f"{name}.parquet"


@cache
def works(name):
    return read(path(name))


@cache
def catalog_of(*names):
    catalog = Catalog.create(Path(SCRATCH.name, "+".join(names)))
    catalog.add(list(map(path, names)))
    return catalog


def sets_for(name):
    return (name,) if name in PAPER_SETS else ("background", name) if name in AMONG_THEMSELVES else ("background",)


@cache
def groups_for(name):
    return read_groups(list(map(path, {name, *sets_for(name)})))[0]


def evaluated(name, *, every=1, workers=None, depth=None, **options):
    with Runner(Cluster(workers=workers)) as runner:
        snapshot, depth = catalog_of(*sets_for(name)).snapshot, 10 if name == "borrowings" else depth
        return measure(snapshot, works(name)[::every], groups_for(name), runner=runner, depth=depth, **options)


@cache
def planted():
    return {
        row["id"]: row
        for row in pq.read_table(path("borrowings"), columns=["id", "kind", "source_id", "query_notes"]).to_pylist()
    }


def paper_firsts(**options):
    return sum(result.rank == 1 for name in PAPER_SETS for result in evaluated(name, **options).results)


def passage_f1():
    """Of the planted notes against those in the source's passages, with the default cut-offs."""
    right = reported = wanted = 0
    for screened in catalog_of("background").screen(works("borrowings")).queries:
        row = planted()[screened.query.id]
        truth = {note for span in np.reshape(row["query_notes"], (-1, 2)) for note in range(*span)}
        passages = [passage for hit in screened.hits if hit.work_id == row["source_id"] for passage in hit.passages]
        found = {note for passage in passages for note in range(*passage.query.notes)}
        right, reported, wanted = right + len(truth & found), reported + len(found), wanted + len(truth)
    return 2 * right / (reported + wanted)


def prefilter_recall(catalog, queries):
    """How many of the exhaustive search's flagged top-ten hits the prefilter keeps, and of how many."""
    found = [
        {
            (hit.query_id, hit.work_id)
            for hit in catalog.screen(queries, max_evalue=0.01, evidence=False, exhaustive=whole).hits
        }
        for whole in (True, False)
    ]
    return np.array([len(found[0] & found[1]), len(found[0])])


def targets():
    court, families, versions, outsiders = (evaluated(name).measures() for name in (*AMONG_THEMSELVES, "outsiders"))
    borrowings, by_kind = evaluated("borrowings"), defaultdict(list)
    for result in borrowings.results:
        by_kind[planted()[result.query_id]["kind"]].append(result)
    kept, of = sum(
        prefilter_recall(catalog_of(*sets_for(name)), works(name)[:: min(n, 3)]) for name, n in SAMPLES.items()
    )
    rows = [
        ("court, first / top ten", f"{court['first']:.3f} / {court['top_ten']:.3f}", "0.28 / 0.42"),
        ("families, MAP", f"{families['map']:.3f}", "0.75"),
        ("versions, MAP", f"{versions['map']:.3f}", "0.88"),
        ("borrowings, top ten", f"{borrowings.measures()['top_ten']:.3f}", "0.98"),
        ("borrowings flagged", f"{borrowings.measures()['flagged']:.3f}", "0.95"),
        *(
            (f"of them `{kind}`", f"{fmean(one.flagged for one in own):.2f}", "0.80" * kind.startswith("scattered"))
            for kind, own in sorted(by_kind.items())
        ),
        ("outsiders with a false alarm", f"{outsiders['false_alarms']:.3f}", "at most 0.015"),
        ("hits per outsider at evalue ≤ 1", f"{outsiders['chance_hits']:.2f}", "0.3 to 2"),
        ("planted notes against reported passages, F1", f"{passage_f1():.3f}", "0.85"),
        ("the first paper's two sets, first of 59", paper_firsts(), "50"),
        (
            "flagged top-ten hits of `--exhaustive` that the prefilter keeps",
            f"{kept / of:.3f} ({kept} of {of})",
            "0.99",
        ),
    ]
    return table(TARGETS, rows)


def ranking_cells(**options):
    court, families, versions, borrowings = (
        evaluated(name, every=n, **options).measures() for name, n in SAMPLES.items()
    )
    flagged = "" if borrowings["flagged"] is None else f" / {borrowings['flagged']:.2f}"
    return (
        f"{court['first']:.2f} / {court['top_ten']:.2f}",
        f"{families['map']:.2f}",
        f"{versions['map']:.2f}",
        f"{borrowings['top_ten']:.2f}{flagged}",
        paper_firsts(**options),
    )


RANKING = ("court, first / top ten", "families, MAP", "versions, MAP", "borrowings, top ten / flagged", "paper's sets")


def methods():
    rows = [(f"`{name}`", *ranking_cells(method=name, exhaustive=True)) for name in METHODS]
    return table(("Method", *RANKING), rows)


def without_measure(row):
    measure_all = QueryWindow.measure
    return mock.patch.object(
        QueryWindow, "measure", lambda *given: measure_all(*given) * (np.arange(4) != row)[:, None]
    )


def without_likeness(row):
    both, lowered = significance.strict_and_loose, 1000 * (np.arange(2) == row)[:, None]
    return mock.patch.object(significance, "strict_and_loose", lambda *given: np.array(both(*given)) - lowered)


def components():
    even = learned()._replace(chances=np.full_like(prior(), 1 / 6))
    changes = {
        "nothing": ExitStack,
        "the matching": partial(without_measure, 1),
        "the strict alignment and the matching": partial(without_likeness, 0),
        "the loose alignment": partial(without_likeness, 1),
        "the backwards alignment": partial(without_measure, 3),
        "the figures": partial(mock.patch.object, StoredFigures, "__iter__", lambda self: iter(())),
        "the performed alignment": partial(mock.patch.object, Default, "_performed", lambda *given: []),
        "calibration": partial(mock.patch.object, Standing, "of", lambda songs, works: Standing(0, 0, 0, 0, False)),
        "the catalog's rarity": partial(mock.patch, "screening.search.scope.fit_rarity", lambda shards: even),
        "FAISS": partial(mock.patch.object, SegmentIndex, "nearest", lambda *given: np.zeros(0, int)),
        "the posting lists": partial(mock.patch.object, prefilter.patterns, "vote", lambda *given: None),
    }
    rows = []
    for name, change in changes.items():
        with change():
            rows.append((name, *ranking_cells(workers=1)))
    return table(("Without", *RANKING), rows)


def faiss():
    from tests.benchmarks import segments  # It uses this module's catalogs.

    return table(TARGETS, segments.rows())


def second_paper():
    cases = [work for work in works("court") if work.id[:-1] in SECOND_PAPER]
    others = np.random.default_rng(0).choice(works("background"), SECOND_PAPER_WORKS - len(cases), replace=False)
    catalog, rows = Catalog.create(Path(SCRATCH.name, "second-paper")), []
    catalog.add([*cases, *others])
    for query in cases:
        cells = []
        for method in ("default", "align", "paper"):
            hits = catalog.check(query, method=method, top=len(catalog), max_evalue=math.inf, evidence=False).hits
            hit = next(hit for hit in hits if hit.work_id[:-1] == query.id[:-1])
            cells.append(hit.rank if hit.evalue is None else f"{hit.rank} (evalue {hit.evalue:.2g})")
        rows.append((f"{SECOND_PAPER[query.id[:-1]]}, `{query.id}`", *cells))
    return table(("Query", "`default`", "`align`", "`paper`"), rows)


def excerpt(work, notes):
    return replace(work, lines=(first_notes(work.lines[0], notes),))


def chance_hits(catalog, queries, limits=(10, 1, 0.1, 0.01)):
    evalues = [hit.evalue for hit in catalog.screen(queries, top=100, max_evalue=limits[0], evidence=False).hits]
    return [f"{sum(evalue <= limit for evalue in evalues) / len(queries):.2g}" for limit in limits]


def calibration():
    queries = {f"first {notes} notes": [excerpt(work, notes) for work in works("outsiders")] for notes in (16, 48, 128)}
    rows = [
        (name, *chance_hits(catalog_of("background"), own))
        for name, own in (queries | {"whole": works("outsiders")}).items()
    ]
    return table(("Outsiders", "evalue ≤ 10", "≤ 1", "≤ 0.1", "≤ 0.01"), rows)


def files():
    return table(TARGETS, reading.accuracy_rows())


def audit():
    return table(TARGETS, workflows.audit_rows(catalog_of("background").snapshot.path))


def duplicates():
    return table(TARGETS, workflows.duplicates_rows(catalog_of("background", "versions").snapshot.path))


if __name__ == "__main__":
    sections = [evalues.styles, evalues.catalogs, evalues.arrangements, targets, calibration, methods, components]
    sections += [hidden.hidden, recordings.recordings, recordings.recorded_catalogs]
    regenerate("accuracy.md", [*sections, faiss, second_paper, files, audit, duplicates])
