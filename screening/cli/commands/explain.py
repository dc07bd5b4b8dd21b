import json
from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument, TrackOption
from screening.cli.console import printable
from screening.cli.method_options import with_method_options
from screening.cli.period_options import with_period_options
from screening.cli.research_output import (
    NightOption,
    PageOption,
    QueryArgument,
    VersionOption,
    WorkArgument,
    check_page,
    write_page,
)
from screening.search.period import Period
from screening.search.settings import Settings


@with_method_options
@with_period_options
def explain(
    catalog: CatalogArgument,
    query: QueryArgument,
    work_id: WorkArgument,
    method: str,
    period: Period,
    night: NightOption = None,
    version: VersionOption = None,
    top: Annotated[int | None, typer.Option(help="As for screen.")] = Settings.top,
    max_evalue: Annotated[float, typer.Option(help="As for screen.")] = Settings.max_evalue,
    exhaustive: Annotated[bool, typer.Option("--exhaustive", help="As for screen.")] = False,
    track: TrackOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    page: PageOption = None,
) -> None:
    """Say why a pair was, or was not, listed."""
    from screening.catalog.snapshot import Snapshot
    from screening.report.hits_json import explanation_json
    from screening.report.research_wording import steps, verdict
    from screening.workflows.research import pairs

    check_page(page)
    settings = Settings(method=method, top=top, max_evalue=max_evalue, exhaustive=exhaustive, period=period)
    with Snapshot.open(catalog, version) as snapshot:
        result = pairs.explain(snapshot, query, work_id, settings, night=night, track=track)
    if page:
        write_page(page, heading=f"{result.hit.query_id} and {result.hit.work_id}", result=result)
    if as_json:
        print(json.dumps(explanation_json(result)))
        return
    for heading, lines in steps(result):
        print(printable(f"{heading + ':':11}" + f"\n{'':11}".join(lines)))
    print(f"\n{printable(verdict(result))}")
