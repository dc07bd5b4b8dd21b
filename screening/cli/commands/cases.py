import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.console import say
from screening.errors import UsageError
from screening.report import wording

STDOUT = Path("-")


def cases(
    catalog: CatalogArgument,
    status: Annotated[
        list[str] | None, typer.Option(help="conflict, open, decided or explained. It may be given twice.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="CSV", help="Write the ranked queue here; - is stdout.")] = None,
    flagged: Annotated[bool, typer.Option("--flagged", help="Only flagged cases.")] = False,
    decision: Annotated[str | None, typer.Option(help="Only those with this decision.")] = None,
    assignee: Annotated[str | None, typer.Option(help="Only this reviewer's; '' is nobody's.")] = None,
    night: Annotated[str | None, typer.Option(help="Only those of the night with this dated folder.")] = None,
    since: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Filed on or after this day.")] = None,
    until: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Filed on or before this day.")] = None,
    sender: Annotated[str | None, typer.Option(help="Only those from this folder of the inbox.")] = None,
    relation: Annotated[str | None, typer.Option(help="Only those with this relation.")] = None,
    work: Annotated[str | None, typer.Option(metavar="ID", help="Only this work's, on either side.")] = None,
    text: Annotated[str | None, typer.Option(help="Words to find in the ids and titles.")] = None,
) -> None:
    """List the cases of all nights: conflicts and open ones first, the most significant at the top."""
    from screening.cases.store import Cases
    from screening.cli.case_tables import show_queue
    from screening.cli.tables import MAX_ROWS
    from screening.reading.formats import format_of
    from screening.report.cases_csv import write_cases

    if out and (format_of(out) or out.is_dir()):
        raise UsageError(f"--out writes a CSV, which {out} cannot be: give a name such as cases.csv")
    page = Cases.open(catalog).queue(
        limit=None if out else MAX_ROWS,
        status=status,
        flagged=flagged or None,
        decision=decision,
        assignee=assignee,
        night=night,
        since=since and since.date(),
        until=until and until.date(),
        sender=sender,
        relation=relation,
        work=work,
        text=text,
    )
    if not out:
        show_queue(page)
    elif kept := write_cases(page.cases, sys.stdout if out == STDOUT else out):
        say(wording.set_aside(out, kept))
    counts = [f"{count:,} {name}" for name, count in page.counts.items() if count and name in (status or [name])]
    (say if out == STDOUT else print)(f"{wording.counted(page.total, 'case')}{': ' * bool(counts)}{', '.join(counts)}.")
