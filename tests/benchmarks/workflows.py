"""How well the audit's rates follow planted ones, and how well duplicates are grouped.

    python -m tests.benchmarks.workflows [audit | duplicates] [CATALOG]

A ready catalog saves building one. The audit's holds the background alone; that for duplicates also holds the versions.
"""

import sys
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from screening.catalog import changes
from screening.reading.sources import find_sources
from screening.workflows.audit.run import run_audit
from screening.workflows.duplicates.run import GROUPS_FILE, run_duplicates
from screening.workflows.jobs import AuditJob, DuplicatesJob
from tests.benchmarks.page import print_rows
from tests.conftest import DATA
from tests.workflows.results import read

MELODIES = DATA / "melodies"
PLANTED = (0.0, 0.1, 0.5)
MIX_PIECES = 200


def build_catalog(folder, *tables):
    changes.add(folder / "catalog", find_sources([MELODIES / f"{name}.parquet" for name in tables])[0])
    return folder / "catalog"


def write_mix(path, share):
    """Outsiders, with this share of them swapped for borrowings of all kinds."""
    rng, planted, tables = np.random.default_rng(0), round(share * MIX_PIECES), []
    for name, count in (("outsiders", MIX_PIECES - planted), ("borrowings", planted)):
        table = pq.read_table(MELODIES / f"{name}.parquet")
        tables.append(table.take(rng.permutation(table.num_rows)[:count]))
    pq.write_table(pa.concat_tables(tables, promote_options="permissive"), path)
    return str(path)


def audit_rows(catalog=None):
    """`catalog` holds the background alone."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        mixes = [write_mix(folder / f"planted-{share}.parquet", share) for share in PLANTED]
        job = AuditJob(
            job="audit",
            catalog=catalog or build_catalog(folder, "background"),
            results=folder / "audit",
            generated=[*mixes, DATA / "generated" / "*.mid"],
            baseline=[MELODIES / "families.parquet"],
            report_pieces=1,
            find_closest=False,
        )
        found = [standing.estimates["flag_rate"] for standing in run_audit(job).sets]
    sets = [(f"outsiders with {share:.0%} borrowings", f"follows {share:.0%}") for share in PLANTED]
    sets += [("folk-rnn's tunes", ""), ("human baseline (Dutch folk tunes)", "")]
    rates = ["{:.1%} of {} ({:.1%} to {:.1%})".format(one.value, one.pieces, *one.interval) for one in found]
    return [(f"audit's flag rate: {name}", rate, target) for (name, target), rate in zip(sets, rates, strict=True)]


def pair_scores(groups):
    """Pairwise precision and recall among the labelled versions, from each work's group."""
    labels = pq.read_table(MELODIES / "versions.parquet", columns=["id", "group"]).to_pydict()
    truth = dict(zip(labels["id"], labels["group"], strict=True))
    true = {(a, b) for a, b in combinations(truth, 2) if truth[a] == truth[b]}
    found = {(a, b) for a, b in combinations((id for id in truth if id in groups), 2) if groups[a] == groups[b]}
    return len(true & found) / max(len(found), 1), len(true & found) / len(true)


def duplicates_rows(catalog=None):
    """`catalog` holds the background and the versions. All of it is screened against itself."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        catalog = catalog or build_catalog(folder, "background", "versions")
        run_duplicates(DuplicatesJob(job="duplicates", catalog=catalog, results=folder / "out", report_works=1))
        precision, recall = pair_scores({row["id"]: row["group"] for row in read(folder / "out" / GROUPS_FILE)})
    return [
        ("duplicates: pairwise precision among the versions", f"{precision:.3f}", "0.95"),
        ("duplicates: pairwise recall among the versions", f"{recall:.3f}", "0.78"),
    ]


def accuracy_rows(background=None, with_versions=None):
    """Each argument is the path of a ready catalog, if there is one."""
    return audit_rows(background) + duplicates_rows(with_versions)


if __name__ == "__main__":
    benchmark, *catalog = sys.argv[1:] or ["all"]
    print_rows({"audit": audit_rows, "duplicates": duplicates_rows, "all": accuracy_rows}[benchmark](*catalog))
