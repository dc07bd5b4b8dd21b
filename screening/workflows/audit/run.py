"""Runs an audit job. Pieces stream from the files to the CSV, and only counts and the closest few stay in memory."""

from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.progress import Progress, silent
from screening.report.csv_file import write_csv
from screening.report.pages import check_folder
from screening.workflows.audit import tables
from screening.workflows.audit.listing import Listing, Stored, with_baseline
from screening.workflows.audit.pages import PIECES_FILE, write_results
from screening.workflows.audit.results import Audit
from screening.workflows.audit.sets import find_sets
from screening.workflows.jobs import AuditJob
from screening.workflows.ledger import open_ledger
from screening.workflows.results import Stopwatch, record_of


def list_sets(job: AuditJob) -> list[Listing]:
    """The sets that a job names."""
    return list(map(Stored, find_sets(job.generated, job.baseline, job)))


def plan_audit(job: AuditJob) -> list[Listing]:
    """What an audit would screen."""
    with Snapshot.open(job.catalog) as snapshot:
        return with_baseline(list_sets(job), snapshot, job.baseline_sample)


def run_audit(job: AuditJob, *, progress: Progress = silent) -> Audit:
    """Screen every piece that an earlier run has not, and write the results."""
    watch, listings = Stopwatch(), list_sets(job)
    check_folder(job.results, audit=True)
    settings = job.settings()
    with open_ledger(job, settings) as ledger, Runner(job.cluster.cluster()) as runner:
        audit, listings = Audit(ledger.snapshot, job), with_baseline(listings, ledger.snapshot, job.baseline_sample)
        write_csv(tables.pieces_tables(audit.examine(listings, ledger, runner, progress)), job.results / PIECES_FILE)
        watch.lap("screening")
        screening = write_results(audit, job.results, runner, progress)
        watch.lap("report")
        generated = [standing.tally for standing in audit.generated]
        names = ("judged", "flagged", "degenerate", "skipped", "inconclusive")
        counts = {name: sum(getattr(tally, name) for tally in generated) for name in names}
        record = record_of(job, job.results, ledger.snapshot, screening, settings=settings, counts=counts, watch=watch)
        record.write(job.results)
    return audit
