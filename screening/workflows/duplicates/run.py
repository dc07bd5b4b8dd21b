"""Runs the search for duplicates."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.progress import Progress, silent
from screening.report.csv_file import write_csv
from screening.search.hits import Screening
from screening.search.settings import Settings
from screening.workflows.duplicates.groups import Link, Member, group_versions, link_settings, links_of
from screening.workflows.jobs import DuplicatesJob
from screening.workflows.ledger import Ledger, open_ledger
from screening.workflows.results import Record, Stopwatch, keep_hits, record_of, write_evidence
from screening.workflows.verbs import screen_works
from screening.works import column

GROUPS_FILE = "groups.csv"
GROUPS = pa.schema(
    [
        column("group", pa.int64(), "The group's number, from 1 for the largest. Works with no version are left out."),
        column("works", pa.int64(), "How many works the group has."),
        column("id", pa.string(), "One of them."),
        column("title", pa.string(), "Its title, or empty."),
        column("writers", pa.list_(pa.string()), "Its writers' names."),
        column("iswc", pa.string(), "Its ISWC, or empty."),
        column("registered", pa.date32(), "The day it was registered.", nullable=True),
        column("closest_id", pa.string(), "The work of the group that it is most like."),
        column("evalue", pa.float64(), "The evalue of that pair."),
        column("share", pa.float64(), "The share of this work's notes in that pair's passages, from 0 to 1."),
    ]
)
ROWS_AT_ONCE = 5000


def run_duplicates(job: DuplicatesJob, *, progress: Progress = silent) -> Record:
    """Screen every work that an earlier run has not, and write the groups. The catalog is not changed."""
    settings, watch = link_settings(exhaustive=job.exhaustive), Stopwatch()
    with open_ledger(job, settings) as ledger, Runner(job.cluster.cluster()) as runner:
        snapshot = ledger.snapshot
        groups = group_versions(_links(ledger, runner, progress), snapshot.works)
        watch.lap("screening")
        write_csv(_tables(groups, snapshot), job.results / GROUPS_FILE)
        screening = _evidence(groups, job.report_works, snapshot, settings, runner)
        write_evidence(screening, job.results, runner, progress)
        watch.lap("report")
        counts = {"groups": len(groups), "grouped": sum(map(len, groups))}
        counts |= {"inconclusive": len(screening.unheard_works)} if screening.unheard_works else {}
        record = record_of(job, job.results, snapshot, screening, settings=settings, counts=counts, watch=watch)
        record.write(job.results)
    return record


def _links(ledger: Ledger, runner: Runner, progress: Progress) -> Iterator[Link]:
    works = (work for batch in ledger.snapshot.batches() for work in batch)
    for _, links in ledger.screen(works, links_of, total=ledger.snapshot.works, runner=runner, progress=progress):
        yield from map(Link._make, links)


def _tables(groups: Sequence[list[Member]], snapshot: Snapshot) -> Iterator[pa.Table]:
    members = [(one, {"group": n, "works": len(group)}) for n, group in enumerate(groups, 1) for one in group]
    for first in range(0, max(len(members), 1), ROWS_AT_ONCE):
        some = members[first : first + ROWS_AT_ONCE]
        works = snapshot.find(one.id for one, _ in some)
        yield pa.Table.from_pylist([row | one._asdict() | vars(works[one.id].metadata) for one, row in some], GROUPS)


def _evidence(
    groups: Sequence[list[Member]], count: int, snapshot: Snapshot, settings: Settings, runner: Runner
) -> Screening:
    """The first works of the groups, each with its hit on the closest of its versions. Each pair is shown once."""
    pairs: dict[str, str] = {}
    for member in (member for group in groups for member in group):
        if len(pairs) < count and pairs.get(member.closest_id) != member.id:
            pairs[member.id] = member.closest_id
    shown = replace(settings, prior_art=True)
    screening = screen_works(snapshot, list(snapshot.find(pairs).values()), shown, runner, silent)
    return keep_hits(screening, lambda hit: hit.work_id == pairs[hit.query_id])
