from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.console import printable


def database(
    catalog: CatalogArgument,
    to: Annotated[
        str | None, typer.Argument(help="An empty database, as postgresql://HOST/NAME with no password, or sqlite.")
    ] = None,
) -> None:
    """Say which database has a catalog's cases, or move them to another."""
    from screening.cases.database import describe, move
    from screening.cases.location import SQLITE, read_location
    from screening.catalog.snapshot import Snapshot

    with Snapshot.open(catalog) as snapshot:
        if to:
            move(snapshot.path, to)
        location = read_location(snapshot.path)
    print(printable(f"The cases are kept in {describe(snapshot.path, location.database if location else SQLITE)}"))
