from pathlib import Path
from typing import Annotated

import typer

from screening import __version__
from screening.cli.cluster_options import with_cluster_options
from screening.cli.console import Exit, progress_bars, say
from screening.cluster import Cluster, Runner
from screening.report import wording


@with_cluster_options
def replay(
    night: Annotated[Path, typer.Argument(help="A dated folder of the nightly job, or its record.json.")],
    out: Annotated[Path, typer.Option(help="The folder for the hits and the report.")],
    cluster: Cluster,
    catalog: Annotated[Path | None, typer.Option(help="The catalog, if it has moved since that night.")] = None,
) -> None:
    """Produce a night's hits again, against the catalog as it was then."""
    from screening.workflows.nightly.replay import replay
    from screening.workflows.results import HITS_FILE, hits_digest

    with Runner(cluster) as runner, progress_bars() as progress:
        screening, record = replay(night, out, catalog=catalog, runner=runner, progress=progress)
    print(wording.summary(screening))
    if hits_digest(screening) != record.hits_digest:
        versions = f"That was melscreen {record.product_version}, and this is {__version__}"
        say(f"error: the hits in {out / HITS_FILE} differ from those of the night. {versions}.")
        raise typer.Exit(Exit.FAILED)
    print(
        f"{out / HITS_FILE} has the same hits as the night had, from version {record.catalog_version} of the catalog."
    )
