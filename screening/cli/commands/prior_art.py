from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument, TrackOption
from screening.cli.research_output import (
    Listing,
    NightOption,
    QueryArgument,
    VersionOption,
    WorkArgument,
    with_listing_options,
)
from screening.search.settings import Settings


@with_listing_options
def prior_art(
    catalog: CatalogArgument,
    query: QueryArgument,
    work_id: WorkArgument,
    listing: Listing,
    passage: Annotated[int, typer.Option(min=1, help="Its number on the pair's page. 1 is the strongest.")] = 1,
    night: NightOption = None,
    version: VersionOption = None,
    method: Annotated[str, typer.Option(help="The screening's method, as the hits CSV gives it.")] = Settings.method,
    track: TrackOption = None,
) -> None:
    """List the works behind a passage's prior-art count."""
    from screening.catalog.snapshot import Snapshot
    from screening.workflows.research import pairs

    with Snapshot.open(catalog, version) as snapshot:
        settings, limit = Settings(method=method), listing.limit
        found = pairs.prior_art(
            snapshot, query, work_id, settings, passage=passage - 1, night=night, track=track, limit=limit
        )
    listing.show(found)
