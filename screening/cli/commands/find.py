from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.console import Exit
from screening.cli.period_options import with_period_options
from screening.cli.research_output import Listing, VersionOption, with_listing_options
from screening.search.period import Period


@with_listing_options
@with_period_options
def find(
    catalog: CatalogArgument,
    period: Period,
    listing: Listing,
    notes: Annotated[str | None, typer.Option(help='Note names: "G4 E4 D4 C4", "G E D C", "Bb3 F#4".')] = None,
    abc: Annotated[str | None, typer.Option(help='The phrase in ABC: "K:G GABc d2B2".')] = None,
    work: Annotated[str | None, typer.Option(metavar="ID", help="A work of the catalog, or a file.")] = None,
    bars: Annotated[str | None, typer.Option(help="Its bars: 5-8, or 7-8,1-2 across a repeat.")] = None,
    seconds: Annotated[str | None, typer.Option(help="Or its times, as in a recording: 12-18.5, 1:02-1:10.")] = None,
    line: Annotated[int, typer.Option(min=1, help="Its line. The first is the melody.")] = 1,
    rhythm: Annotated[bool, typer.Option("--rhythm", help="The rhythm must be the same too, at any tempo.")] = False,
    differences: Annotated[int, typer.Option(help="How many notes may be changed, added or dropped.")] = 0,
    version: VersionOption = None,
) -> None:
    """List every work that contains a phrase, the oldest first."""
    from screening.catalog.snapshot import Snapshot
    from screening.workflows.research import phrases

    with Snapshot.open(catalog, version) as snapshot:
        found = phrases.find(
            snapshot,
            notes,
            abc=abc,
            work=work,
            bars=bars,
            seconds=seconds,
            line=line - 1,
            rhythm=rhythm,
            differences=differences,
            period=period,
            limit=listing.limit,
        )
    listing.show(found)
    if found.inconclusive:
        raise typer.Exit(Exit.SKIPPED)
