"""Runs an audit. Pieces stream from the files to the CSV, and only counts and the closest few stay in memory."""

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from screening.cluster import Runner
from screening.errors import CatalogError
from screening.progress import Progress, silent
from screening.report.csv_file import write_csv
from screening.report.files import replacing
from screening.report.pages import INDEX, check_folder
from screening.report.templating import render
from screening.workflows.audit import tables
from screening.workflows.audit.listing import Listing
from screening.workflows.audit.sets import Tally, find_sets
from screening.workflows.audit.verdict import Verdict, audit_settings, judge
from screening.workflows.jobs import AuditJob
from screening.workflows.ledger import Ledger, open_ledger
from screening.workflows.results import Stopwatch, record_of, write_evidence
from screening.workflows.verbs import screen_works
from screening.works import Skipped, Work


@dataclass(frozen=True)
class Audit:
    """What an audit found."""

    tallies: list[Tally]
    skipped: list[Skipped]
    failed: list[Tally]
    """The sets that are over the job's threshold."""
    page: Path


def list_sets(job: AuditJob) -> list[Listing]:
    """What an audit would screen."""
    return list(map(Listing, find_sets(job)))


def run_audit(job: AuditJob, *, progress: Progress = silent) -> Audit:
    """Screen every piece that an earlier run has not, and write the results."""
    watch, listings = Stopwatch(), list_sets(job)
    check_folder(job.results)
    settings = audit_settings(job.flag_evalue, exhaustive=job.exhaustive)
    with open_ledger(job, settings) as ledger, Runner(job.cluster.cluster()) as runner:
        if not ledger.snapshot.works:
            raise CatalogError(f"{job.catalog} has no works, so every piece would pass: `melscreen add` some first")
        run = _Run(job, ledger, runner, progress)
        rows = (row for listing in listings for row in run.rows(listing))
        write_csv(tables.pieces_tables(rows), job.results / "pieces.csv")
        watch.lap("screening")
        closest = [piece for _, _, piece in sorted(run.closest, reverse=True)]
        shown = replace(settings, prior_art=True)
        screening = screen_works(ledger.snapshot, closest, shown, runner, progress, skipped=run.skipped)
        write_evidence(screening, job.results, runner, progress)
        _write_summary(job, run.tallies, ledger, len(closest))
        watch.lap("report")
        generated = [tally for tally in run.tallies if not tally.baseline]
        counts = {n: sum(getattr(t, n) for t in generated) for n in ("judged", "flagged", "degenerate", "skipped")}
        record = record_of(job, job.results, ledger.snapshot, screening, settings=settings, counts=counts, watch=watch)
        record.write(job.results)
    return Audit(
        run.tallies, run.skipped, [t for t in run.tallies if t.failure(job.max_flag_rate)], job.results / INDEX
    )


@dataclass
class _Run:
    job: AuditJob
    ledger: Ledger
    runner: Runner
    progress: Progress
    tallies: list[Tally] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    closest: list[tuple[float, int, Work]] = field(default_factory=list)
    """A heap of the most significant flagged pieces, as (-evalue, -position, piece), so that the weakest is dropped
    first."""
    places: Iterator[int] = field(default_factory=itertools.count)

    def rows(self, listing: Listing) -> Iterator[dict[str, Any]]:
        """Judge and count one set's pieces."""
        pieces = listing.set
        tally = Tally(pieces.name, pieces.baseline)
        # In the report, a piece's name says which set it is from.
        prefix = "" if pieces.baseline else f"{pieces.name}: "

        for piece, summary in self.ledger.screen(
            (replace(work, id=prefix + work.id) for work in listing.works(self.runner)),
            # A baseline may be drawn from the catalog, so its pieces are not their own hits.
            lambda screened: vars(judge(replace(screened, itself=None) if pieces.baseline else screened)),
            total=listing.count,
            runner=self.runner,
            progress=self.progress,
            stage=pieces.name,
        ):
            verdict = Verdict(**summary)
            tally.count(verdict)
            if verdict.flagged and not pieces.baseline:
                self._keep_if_closest(piece, verdict)
            yield tables.piece_row(tally, piece.id.removeprefix(prefix), piece, verdict)
        tally.count_skipped(listing.skipped)
        self.tallies.append(tally)
        self.skipped += listing.skipped

    def _keep_if_closest(self, piece: Work, verdict: Verdict) -> None:
        push = heapq.heappush if len(self.closest) < self.job.report_pieces else heapq.heappushpop
        push(self.closest, (-(verdict.evalue or 0.0), -next(self.places), piece))


def _write_summary(job: AuditJob, tallies: list[Tally], ledger: Ledger, shown: int) -> None:
    write_csv(tables.rates_table(tallies, job.max_flag_rate), job.results / "rates.csv")
    write_csv(tables.most_copied_table(tallies), job.results / "most-copied.csv")
    for name in ("rates.svg", INDEX):
        with replacing(job.results / name) as stream:
            values = {"job": job, "tallies": tallies, "snapshot": ledger.snapshot, "shown": shown}
            stream.write(render(f"workflows/audit/{name}", **values))
