"""The options that limit a search to the works of some dates."""

from typing import Annotated

import typer

from screening.cli.option_groups import option_group
from screening.search.period import Period


def _period(
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Only works registered on or after this.")] = None,
    before: Annotated[str | None, typer.Option(metavar="DATE", help="Only works registered before this.")] = None,
    dated_only: Annotated[
        bool, typer.Option("--dated-only", help="Leave out undated works, which --since and --before keep.")
    ] = False,
) -> Period:
    return Period.of(since, before, dated_only)


with_period_options = option_group("period", _period)
"""Gives a command with a ``period: Period`` parameter these options."""
