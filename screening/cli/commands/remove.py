from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.catalog_output import report_change
from screening.cli.console import progress_bars


def remove(catalog: CatalogArgument, ids: Annotated[list[str], typer.Argument(help="The works' ids.")]) -> None:
    """Remove works from a catalog.

    They leave the hits at once, and the disk when the old versions expire or `compact --purge` drops those.
    """
    from screening.catalog import changes
    from screening.reading.text import path_text

    with progress_bars() as progress:
        change = changes.remove(catalog, map(path_text, ids), progress=progress)
    report_change(catalog, change)
