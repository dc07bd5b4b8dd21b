from pathlib import Path
from typing import Annotated

import typer


def run(
    job: Annotated[Path, typer.Argument(metavar="JOB.toml", help="A job file. The jobs folder has one of each kind.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")] = False,
) -> None:
    """Run a nightly screening, an audit of generated music, or a search for duplicates."""
    from screening.cli import job_results
    from screening.workflows.jobs import AuditJob, DuplicatesJob, NightlyJob, load_job

    match load_job(job):
        case NightlyJob() as nightly:
            job_results.nightly(nightly, dry_run=dry_run)
        case AuditJob() as audit:
            (job_results.audit_plan if dry_run else job_results.audit)(audit)
        case DuplicatesJob() as duplicates:
            (job_results.duplicates_plan if dry_run else job_results.duplicates)(duplicates)
