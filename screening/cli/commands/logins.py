from screening.cli.arguments import CatalogArgument
from screening.cli.console import printable


def logins(catalog: CatalogArgument) -> None:
    """List the logins for the desk and the API."""
    from screening.cases.logins import Logins
    from screening.catalog.snapshot import Snapshot

    with Snapshot.open(catalog) as snapshot:
        found = Logins(snapshot.path).all()
    for user, made in found.items():
        print(printable(f"{user.name}: {'operator' if user.operator else 'reviewer'}, since {made:%Y-%m-%d}"))
    if not found:
        print("No logins. `melscreen login` makes one.")
