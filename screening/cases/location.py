"""Where a catalog's cases are. The catalog itself says so, so that all its clients use one database."""

from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import msgspec

from screening.catalog.files import sync
from screening.errors import CatalogError, UsageError

POINTER, SQLITE_FILE = "cases.json", "cases.sqlite"
SQLITE = "sqlite"
URL_OPTIONS = ("host", "port", "sslmode", "sslrootcert")
"""A catalog may come from a stranger, so its URL may name a server and nothing else."""


class Location(msgspec.Struct, frozen=True):
    """The content of `POINTER`."""

    database: str
    """`SQLITE`, or a PostgreSQL URL without a password."""
    token: str
    """The database holds it too. So an empty one, or another catalog's, is never taken for this catalog's."""

    def write(self, catalog: Path) -> None:
        """The caller holds the lock for setting up."""
        draft = catalog / f"{POINTER}.new"
        draft.write_bytes(msgspec.json.encode(self) + b"\n")
        sync(draft)
        draft.replace(catalog / POINTER)
        sync(catalog)


def has_database(catalog: Path) -> bool:
    return (catalog / POINTER).exists() or (catalog / SQLITE_FILE).exists()


def read_location(catalog: Path) -> Location | None:
    try:
        location = msgspec.json.decode((catalog / POINTER).read_bytes(), type=Location)
        require_database(location.database)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UsageError) as error:
        raise CatalogError(f"{catalog / POINTER} is damaged ({error}): restore it from a backup") from error
    return location


def require_database(database: str) -> None:
    """Refuse what must not be stored. No message repeats the URL, which may hold a password."""
    if database == SQLITE:
        return
    expected = f"the database must be `{SQLITE}` or a URL such as postgresql://HOST:PORT/NAME"
    try:
        url = urlsplit(database)
        options = {name for name, _ in parse_qsl(url.query)}
        if url.password is not None or "password" in options:
            raise UsageError("the URL is stored in the catalog, so leave its password out and put that in ~/.pgpass")
        if url.scheme not in ("postgresql", "postgres") or not url.path[1:] or "@" in url.path or url.port == 0:
            raise UsageError(expected)
    except ValueError:
        raise UsageError(expected) from None
    if url.fragment or not options <= set(URL_OPTIONS):
        raise UsageError(f"the URL may have only the options {', '.join(URL_OPTIONS)}")
