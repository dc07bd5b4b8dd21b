from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.console import printable


def revoke(catalog: CatalogArgument, name: Annotated[str, typer.Argument(help="Whose login to end.")]) -> None:
    """End a login at once, also where it is logged in. Its decisions stay."""
    from screening.cases.logins import Logins
    from screening.cases.store import Cases

    Logins(Cases.open(catalog).catalog).revoke(name.strip())
    print(printable(f"{name.strip()} can no longer use the desk or the API."))
