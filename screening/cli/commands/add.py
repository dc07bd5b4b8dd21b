from pathlib import Path
from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument, PathsArgument, TrackOption
from screening.cli.catalog_output import report_change
from screening.cli.cluster_options import with_cluster_options
from screening.cli.console import progress_bars
from screening.cluster import Cluster, Runner


@with_cluster_options
def add(
    catalog: CatalogArgument,
    paths: PathsArgument,
    cluster: Cluster,
    metadata: Annotated[Path | None, typer.Option(metavar="CSV", help="Ids, titles, writers and dates.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace what is stored under the same id.")] = False,
    track: TrackOption = None,
) -> None:
    """Add works to a catalog, making it if there is none."""
    from screening.workflows import verbs

    with Runner(cluster) as runner, progress_bars() as progress:
        change = verbs.add(
            catalog, paths, metadata=metadata, track=track, replace_taken=replace, runner=runner, progress=progress
        )
    report_change(catalog, change)
