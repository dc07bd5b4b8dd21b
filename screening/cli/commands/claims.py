from pathlib import Path
from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.console import printable
from screening.report.wording import counted


def claims(
    catalog: CatalogArgument,
    out: Annotated[Path | None, typer.Option(metavar="CSV", help="Write the list here.")] = None,
) -> None:
    """List the works whose senders claim an earlier date or the public domain."""
    from screening.catalog.snapshot import Snapshot
    from screening.report.csv_file import write_csv
    from screening.workflows.claims import open_claims

    with Snapshot.open(catalog) as snapshot:
        table = open_claims(snapshot)
    if out:
        write_csv(table, out)
    for row in () if out else table.to_pylist():
        said = ["the public domain"] * row["claimed_public_domain"]
        said += [f"the date {row['claimed_date']}"] * bool(row["claimed_date"])
        print(
            printable(f"{row['id']}, registered {row['registered'] or 'on no known day'}, claims {' and '.join(said)}")
        )
    print(f"{counted(len(table), 'work')} with claims. `melscreen confirm` rules on them." if table else "No claims.")
