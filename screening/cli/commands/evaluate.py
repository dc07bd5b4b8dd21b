import json
from pathlib import Path
from typing import Annotated

import typer

from screening.cli.cluster_options import with_cluster_options
from screening.cli.console import finish, progress_bars
from screening.cli.method_options import with_method_options
from screening.cluster import Cluster, Runner
from screening.errors import UsageError

LABELS = {
    "queries": "queries with a relative",
    "mean_rank": "mean rank",
    "first": "first",
    "top_ten": "top ten",
    "map": "MAP",
    "flagged": "flagged",
    "outsiders": "queries without one",
    "false_alarms": "with a false alarm",
    "chance_hits": "their hits at evalue <= 1",
}


@with_cluster_options
@with_method_options
def evaluate(
    labelled: Annotated[
        Path, typer.Argument(help="A table with a group column, or a folder or archive with a CSV of file and group.")
    ],
    # An option takes one value, so the paths after the first one of --background arrive as arguments.
    more: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="--background PATH")] = None,
    *,
    background: Annotated[
        list[Path] | None, typer.Option(metavar="PATH...", help="Other works to hide the labelled ones among.")
    ] = None,
    groups: Annotated[Path | None, typer.Option(metavar="CSV", help="The CSV of groups, if it is elsewhere.")] = None,
    catalog: Annotated[
        Path | None, typer.Option(help="Search this catalog as it is. --background then only gives its works' groups.")
    ] = None,
    among_themselves: Annotated[
        bool | None,
        typer.Option(
            "--among-themselves/--background-only",
            help="Search the labelled works too. By default they are, unless most have no relative among them.",
        ),
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, help="Hits to judge for each query. By default 100, or all in a small set.")
    ] = None,
    exhaustive: Annotated[bool, typer.Option("--exhaustive", help="Score every work, with no prefilter.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the measures as JSON.")] = False,
    method: str,
    cluster: Cluster,
) -> None:
    """Measure how well a method finds works that are known to be related."""
    if not background and (more or among_themselves is False):
        raise UsageError("name one labelled table or folder, and put the other works after --background")
    from screening.workflows import evaluate as workflow

    with Runner(cluster) as runner, progress_bars() as progress:
        found = workflow.evaluate(
            labelled,
            [*(background or ()), *(more or ())],
            groups_csv=groups,
            catalog=catalog,
            among_themselves=among_themselves,
            method=method,
            exhaustive=exhaustive,
            depth=top,
            runner=runner,
            progress=progress,
        )
    measures = found.measures()
    if as_json:
        print(json.dumps({"method": method, "catalog_works": found.catalog_works, "depth": found.depth} | measures))
    else:
        print(f"Method {method}, in a catalog of {found.catalog_works:,} works")
        _show(measures, found.depth)
    finish(found.skipped)


def _show(measures: dict[str, float | None], depth: int) -> None:
    for name, label in LABELS.items():
        value = measures[name]
        if isinstance(value, float):
            print(f"  {label:25}{value:8.{2 if name == 'mean_rank' else 4}f}")
        elif value:
            print(f"{label:27}{value:8,}")
    if measures["missed"]:
        print(f"{measures['missed']:,} queries have no right hit in the top {depth}, and count as rank {depth + 1}.")
