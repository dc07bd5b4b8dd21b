from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.cluster_options import with_cluster_options
from screening.cli.console import Exit, progress_bars, say
from screening.cluster import Cluster, Runner
from screening.report.wording import counted


@with_cluster_options
def compact(
    catalog: CatalogArgument,
    cluster: Cluster,
    purge: Annotated[
        bool, typer.Option("--purge", help="Drop all old versions now. Their hits can no longer be reproduced.")
    ] = False,
    retain_days: Annotated[
        float | None, typer.Option(metavar="DAYS", help="From now on keep old versions this long (at first, 90).")
    ] = None,
) -> None:
    """Merge a catalog's shards, clear out removed works and drop expired versions."""
    from screening.cases.location import has_database
    from screening.catalog import upkeep
    from screening.catalog.snapshot import Snapshot

    with Runner(cluster) as runner, progress_bars() as progress:
        upkeep.compact(catalog, retain_days=retain_days, runner=runner, progress=progress)
    expiry = upkeep.expire(catalog, purge=purge)
    with Snapshot.open(catalog) as snapshot:
        print(f"The catalog has {counted(snapshot.works, 'work')} in {counted(len(snapshot.shards), 'shard')}.")
    if purge:
        print(f"Purged {counted(len(expiry.dropped), 'old version')}.")
    if purge and has_database(catalog):
        from screening.cases.store import Cases

        if erased := Cases.open(catalog).erase_removed():
            print(f"Erased the notes in {counted(erased, 'case')} of removed works. The histories stay.")
    for version in expiry.held:
        say(f"skipped version {version}: a reader has it open, so it stays on disk; run this again when that is done")
    if purge and expiry.held:
        raise typer.Exit(Exit.SKIPPED)
