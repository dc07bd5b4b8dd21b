from pathlib import Path
from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.console import Exit, printable, say
from screening.report.wording import counted


def review(
    catalog: CatalogArgument,
    hits: Annotated[Path, typer.Argument(help="A CSV of hits or cases, with decisions filled in.")],
    reviewer: Annotated[str | None, typer.Option(help="Who decided.", show_default="your login name")] = None,
) -> None:
    """Store reviewers' decisions in their cases, so that later screenings show them."""
    from screening.workflows.review import Review, store_review

    done = store_review(catalog, hits, reviewer=reviewer)
    for update in done.updates:
        if update.before not in ("", (case := update.case).decision):
            print(printable(f"{case.query_id} and {case.work_id}: was {update.before}, now {case.decision or 'open'}"))
    for line in done.outdated_lines:
        say(f"line {line} repeats a decision that has since been changed; the later one stands")
    for stored in done.conflicts:
        case = stored.case
        say(f"{case.query_id} and {case.work_id}: {stored.conflict and stored.conflict.summary}")
        say(f"  It stays {case.decision or 'open'}. To settle it: melscreen case {catalog} {case.number} --decide ...")
    for rows in done.disagreements:
        both = " but ".join(f"{decision} on line {line}" for decision, line in rows.lines.items())
        pair = f"{rows.pair.query_id} and {rows.pair.work_id}"
        say(f"not stored: {pair} are {both} of {hits}; keep one decision and store the file again")
    if done == Review():
        print("Stored nothing: no row has a decision or a comment.")
    else:
        conflicts = f"; {counted(len(done.conflicts), 'conflict')}" if done.conflicts else ""
        print(f"Stored {counted(len(done.updates), 'decision')}; {done.unchanged:,} already there{conflicts}.")
    if done.conflicts or done.disagreements:
        raise typer.Exit(Exit.SKIPPED)
