import json
from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.console import printable
from screening.report.wording import counted


def info(
    catalog: CatalogArgument, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False
) -> None:
    """Show what a catalog holds."""
    from rich.filesize import decimal

    from screening.catalog.info import describe
    from screening.catalog.snapshot import Snapshot

    with Snapshot.open(catalog) as snapshot:
        about = describe(snapshot)
    if as_json:
        print(json.dumps(vars(about), indent=2))
        return
    retained = about.retained_versions
    rows = {
        "Catalog": printable(about.path),
        "Works": f"{about.works:,}",
        "Notes": f"{about.notes:,}",
        "Stored": f"{decimal(about.bytes)} in {counted(about.shards, 'shard')}, format {about.format}",
        "Version": f"{about.version}, made {about.created}",
        "Retained": f"{counted(len(retained), 'version')} from {retained[0]} on, for {about.retain_days:g} days",
    }
    for name, value in rows.items():
        print(f"{name:<10}{value}")
