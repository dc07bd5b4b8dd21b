import getpass
from pathlib import Path
from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.console import Exit, say
from screening.errors import InputError


def case(
    catalog: CatalogArgument,
    number: Annotated[int, typer.Argument(help="The case's number, as `melscreen cases` lists it.")],
    decide: Annotated[str, typer.Option(metavar="DECISION", help="Decide it, which settles any conflict.")] = "",
    comment: Annotated[str, typer.Option(help="Add a comment.")] = "",
    assign: Annotated[str | None, typer.Option(metavar="NAME", help="Give it to a reviewer; '' is nobody.")] = None,
    reviewer: Annotated[str | None, typer.Option(help="Who you are.", show_default="your login name")] = None,
    report: Annotated[Path | None, typer.Option(metavar="DIR", help="Write its evidence pages here.")] = None,
) -> None:
    """Show a case with its history, or add to it."""
    from screening.cases.store import Cases
    from screening.cli.case_tables import show_case

    cases, conflict = Cases.open(catalog), None
    if decide or comment:
        view = cases.get(number).view
        conflict = cases.decide(view, reviewer or getpass.getuser(), decide.lower(), comment).conflict
    if assign is not None:
        cases.assign(number, assign, by=reviewer or getpass.getuser())
    (evidence,) = cases.evidence([found := cases.get(number)])
    show_case(found, evidence)
    if report:
        from screening.report.pages import write_report

        if not evidence:
            raise InputError(f"case {number} lacks its notes, so it has no pages: screen its query with --file-cases")
        say(f"The report is at {write_report(evidence.screening(), report)}")
    if conflict:
        raise typer.Exit(Exit.SKIPPED)
