from pathlib import Path
from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.console import printable
from screening.report.wording import counted


def waiting(
    catalog: CatalogArgument,
    out: Annotated[Path | None, typer.Option(metavar="CSV", help="Write the list here.")] = None,
) -> None:
    """List what the nightly job could not carry out, and why."""
    from screening.catalog.snapshot import Snapshot
    from screening.report.csv_file import write_csv
    from screening.workflows.nightly.waiting import shown, unsettled

    with Snapshot.open(catalog) as snapshot:
        found = unsettled(snapshot)
    if out:
        write_csv(shown([item for item, _ in found]), out)
    for item, answer in () if out else found:
        request = item.request
        lines = [f"{item.key}  {request.file}{f' ({request.work.id})' * bool(request.work.id)}, since {item.since}"]
        lines += [item.reason, *[f"It was screened: any hits are in {item.screened}."] * bool(item.screened)]
        lines += [f"Answered: {answer.choice} {answer.id}".strip() + ", for the next night."] * bool(answer.choice)
        print(printable("\n    ".join(lines)))
    print(
        f"{counted(len(found), 'item')} waiting. `melscreen settle` answers them." if found else "Nothing is waiting."
    )
