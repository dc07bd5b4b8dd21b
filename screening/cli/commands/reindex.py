from screening.cli.arguments import CatalogArgument
from screening.cli.cluster_options import with_cluster_options
from screening.cli.console import progress_bars
from screening.cluster import Cluster, Runner


@with_cluster_options
def reindex(catalog: CatalogArgument, cluster: Cluster) -> None:
    """Rebuild a catalog's indexes from its tables."""
    from screening.catalog import upkeep

    with Runner(cluster) as runner, progress_bars() as progress:
        version = upkeep.reindex(catalog, runner=runner, progress=progress)
    print(f"The indexes of version {version} are rebuilt.")
