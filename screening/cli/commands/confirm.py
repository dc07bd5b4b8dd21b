from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.console import printable


def confirm(
    catalog: CatalogArgument,
    ids: Annotated[list[str], typer.Argument(help="The works' ids.")],
    reject_date: Annotated[bool, typer.Option("--reject-date", help="Keep the day of arrival.")] = False,
    reject_public_domain: Annotated[
        bool,
        typer.Option("--reject-public-domain", help="The work is protected, even if it was stored as public domain."),
    ] = False,
) -> None:
    """Confirm what these works' senders claim, so that it counts in later screenings."""
    from screening.reading.text import path_text
    from screening.workflows.claims import rule_on_claims

    kinds = {"dates": not reject_date, "public_domain": not reject_public_domain}
    for work in rule_on_claims(catalog, list(map(path_text, ids)), **kinds):
        day, free = work.metadata.registered or "on no known day", work.metadata.public_domain
        print(printable(f"{work.id} is registered {day}, and is {'' if free else 'not '}in the public domain."))
