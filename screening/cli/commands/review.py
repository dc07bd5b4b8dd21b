from pathlib import Path
from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.console import Exit, printable, say
from screening.report.wording import counted


def review(
    catalog: CatalogArgument,
    hits: Annotated[Path, typer.Argument(help="A hits CSV with decisions, from a spreadsheet or the report.")],
    reviewer: Annotated[str | None, typer.Option(help="Who decided.", show_default="your login name")] = None,
) -> None:
    """Store reviewers' decisions in the catalog, so that later screenings show them."""
    from screening.workflows.review import store_review

    done = store_review(catalog, hits, reviewer=reviewer)
    for update in done.updates:
        if update.before.decision not in ("", update.after.decision):
            change = f"was {update.before.decision}, now {update.after.decision or 'open'}"
            print(printable(f"{update.pair.query_id} and {update.pair.work_id}: {change}"))
    for line in done.outdated_lines:
        say(f"line {line} repeats a decision that has since been changed; edit its comment to store it again")
    for conflict in done.conflicts:
        both = " but ".join(f"{decision} on line {line}" for decision, line in conflict.lines.items())
        pair = f"{conflict.pair.query_id} and {conflict.pair.work_id}"
        say(f"not stored: {pair} are {both} of {hits}; keep one decision and store the file again")
    if done.updates or done.unchanged or done.outdated_lines or done.conflicts:
        print(f"Stored {counted(len(done.updates), 'decision')}; {done.unchanged:,} already there.")
    else:
        print("Stored nothing: no row has a decision or a comment.")
    if done.conflicts:
        raise typer.Exit(Exit.SKIPPED)
