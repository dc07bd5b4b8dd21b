from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.cluster_options import with_cluster_options
from screening.cli.console import Exit, finish, progress_bars, say
from screening.cluster import Cluster, Runner
from screening.report.wording import counted


@with_cluster_options
def verify(
    catalog: CatalogArgument,
    hits: Annotated[Path | None, typer.Argument(help="A hits CSV that was made with this catalog.")] = None,
    *,
    queries: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Where the queries are now, if they have moved.")
    ] = None,
    cluster: Cluster,
) -> None:
    """Check a catalog's checksums, and recompute hits' scores and their matchings with NetworkX."""
    from screening.catalog.integrity import check
    from screening.catalog.snapshot import Snapshot

    with Snapshot.open(catalog) as snapshot:
        with progress_bars() as progress:
            faults = check(snapshot, progress)
        _fail_on(faults)
        print(f"Version {snapshot.version} of the catalog is intact: {counted(snapshot.works, 'work')}.")
        if hits is None:
            return
        from screening.workflows.crosscheck import crosscheck

        with Runner(cluster) as runner, progress_bars() as progress:
            found = crosscheck(snapshot, hits, queries=queries or (), runner=runner, progress=progress)
    _fail_on(found.faults)
    if found.skipped and not found.hits:
        print("No hit could be checked.")
    else:
        matchings = counted(found.matchings, "matching")
        print(f"Checked {counted(found.hits, 'hit')}, and found no wrong score.")
        print(f"NetworkX confirms {matchings}; {found.with_edges:,} of their graphs have edges.")
    finish(found.skipped)


def _fail_on(faults: Sequence[str]) -> None:
    for fault in faults:
        say(f"fault: {fault}")
    if faults:
        raise typer.Exit(Exit.FAILED)
