import json
from dataclasses import asdict
from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.cluster_options import with_cluster_options
from screening.cli.console import printable, progress_bars
from screening.cluster import Cluster, Runner
from screening.reading.text import first_few
from screening.report.wording import counted, spot_check_lines


@with_cluster_options
def info(
    catalog: CatalogArgument,
    cluster: Cluster,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Leave out the check of the evalues.")] = False,
) -> None:
    """Show what a catalog holds, and how well its evalues hold."""
    from rich.filesize import decimal

    from screening.catalog.snapshot import Snapshot
    from screening.workflows import verbs

    with Snapshot.open(catalog) as snapshot, Runner(cluster) as runner, progress_bars() as progress:
        about = verbs.info(snapshot, quick=quick, runner=runner, progress=progress)
    if as_json:
        print(json.dumps(asdict(about), indent=2))
        return
    retained = about.retained_versions
    rows = {
        "Catalog": printable(about.path),
        "Works": f"{about.works:,}",
        "Notes": f"{about.notes:,}",
        "Textures": f"{about.textures:,} stored, {about.unknown_textures:,} not known",
        "Stored": f"{decimal(about.bytes)} in {counted(about.shards, 'shard')}, format {about.format}",
        "Version": f"{about.version}, made {about.created}",
        "Retained": f"{counted(len(retained), 'version')} from {retained[0]} on, for {about.retain_days:g} days",
    }
    if about.recordings:
        unheard = f", {len(about.inconclusive):,} poorly heard: {first_few(list(about.inconclusive))}"
        rows["Audio"] = printable(counted(about.recordings, "recording") + unheard * bool(about.inconclusive))
    if about.outdated_shards:
        rows["Outdated"] = f"{counted(about.outdated_shards, 'shard')}: searching is slow until `melscreen reindex`"
    if not quick:
        rows["Evalues"] = f"\n{'':10}".join(spot_check_lines(about.spot_check))
    for name, value in rows.items():
        print(f"{name:<10}{value}")
