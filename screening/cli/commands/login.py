from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.console import say


def login(
    catalog: CatalogArgument,
    name: Annotated[str, typer.Argument(help="The reviewer or the program, as histories will name them.")],
    operator: Annotated[bool, typer.Option("--operator", help="They may also settle intake and claims.")] = False,
) -> None:
    """Make a login for the desk and the API, and print its token."""
    from screening.cases.logins import Logins
    from screening.cases.store import Cases

    print(Logins(Cases.open(catalog).catalog).make(name.strip(), operator=operator))
    say(f"This is the token of {name.strip()}. It is not stored, so it cannot be shown again.")
