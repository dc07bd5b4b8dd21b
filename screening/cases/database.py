"""Connections and transactions, and setting a database up or moving it."""

import fcntl
import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path

import sqlalchemy as sa

from screening import __version__
from screening.cases import tables
from screening.cases.location import SQLITE, SQLITE_FILE, Location, read_location, require_database
from screening.errors import CatalogError

LOCK = "cases.lock"
WAIT_SECONDS = 120
"""How long a client of SQLite waits for another's write."""
_VERSION = sa.table("alembic_version", sa.column("version_num"))


@contextmanager
def transaction(catalog: Path, *, write: bool = False) -> Iterator[sa.Connection]:
    """The catalog's database. A reader sees one state of it. Writers take turns, and a commit is on the disk."""
    while True:
        location = read_location(catalog) or set_up(catalog)
        with _connected(catalog, location.database, steady=not write) as connection:
            if write:
                connection.execute(tables.store.update().values(writes=tables.store.c.writes + 1))
            if read_location(catalog) != location:  # It was moved while this client waited.
                continue
            token, schema = connection.execute(sa.select(tables.store.c.token, sa.select(_VERSION).label("v"))).one()
            if token != location.token:
                raise CatalogError(f"{describe(catalog, location.database)} holds another catalog's cases: restore it")
            if schema > tables.SCHEMA:
                raise CatalogError(f"melscreen {__version__} cannot read the cases of {catalog}: install a newer one")
            if schema == tables.SCHEMA:
                yield connection
                return
        set_up(catalog)


def set_up(catalog: Path) -> Location:
    """Make the catalog's database if it has none, and bring its tables up to date."""
    with _alone(catalog):
        known = read_location(catalog)
        database = known.database if known else SQLITE
        if not known:
            (catalog / SQLITE_FILE).touch()
        with _connected(catalog, database) as connection:
            _migrate(connection)
            if not (token := connection.scalar(sa.select(tables.store.c.token))):
                connection.execute(tables.store.insert().values(token=(token := _token()), writes=0, released=0))
        if not known:
            Location(database, token).write(catalog)
        return known or Location(database, token)


def move(catalog: Path, database: str) -> None:
    """Copy the cases to an empty database, and have all clients use that. One that holds them already is just named."""
    require_database(database)
    source = read_location(catalog) or set_up(catalog)
    if database == source.database:
        return
    if database != SQLITE and _token_in(catalog, database) == source.token:
        with _alone(catalog):
            Location(database, source.token).write(catalog)
        return
    source, token = set_up(catalog), _token()
    with _alone(catalog), transaction(catalog, write=True) as old:
        if read_location(catalog) != source:
            raise CatalogError(f"somebody else has just moved the cases of {catalog}")
        if database == SQLITE:
            _set_aside(catalog)
            (catalog / SQLITE_FILE).touch()
        with _connected(catalog, database) as new:
            if sa.inspect(new).get_table_names():
                raise CatalogError(f"{database} is not empty, so nothing was moved: name a new database")
            _migrate(new)
            for table in tables.metadata.sorted_tables:
                with old.execute(table.select().execution_options(yield_per=tables.NAMES_AT_ONCE)) as rows:
                    for some in rows.mappings().partitions():
                        new.execute(table.insert(), [dict(row) for row in some])
            new.execute(tables.store.update().values(token=token))
        Location(database, token).write(catalog)
    if source.database == SQLITE:
        _set_aside(catalog)


def describe(catalog: Path, database: str) -> str:
    return str(catalog / SQLITE_FILE) if database == SQLITE else database


def _token() -> str:
    return secrets.token_hex(16)


def _token_in(catalog: Path, database: str) -> str | None:
    with _connected(catalog, database) as connection:
        has_store = sa.inspect(connection).has_table(tables.store.name)
        return connection.scalar(sa.select(tables.store.c.token)) if has_store else None


def _set_aside(catalog: Path) -> None:
    if (path := catalog / SQLITE_FILE).exists():
        path.replace(catalog / f"{SQLITE_FILE}.old")


def _migrate(connection: sa.Connection) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "screening.cases:migrations")
    command.upgrade(settings, "head")


@contextmanager
def _alone(catalog: Path) -> Iterator[None]:
    """One client at a time sets a database up or moves it."""
    try:
        lock = os.fdopen(os.open(catalog / LOCK, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+b")
    except OSError as error:
        raise CatalogError(f"cannot set up the cases of {catalog}: {error.strerror}. Check its permissions") from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def _connected(catalog: Path, database: str, *, steady: bool = False) -> Iterator[sa.Connection]:
    """A transaction. If it is `steady`, it does not see what others commit meanwhile."""
    name = describe(catalog, database)
    if database == SQLITE and not Path(name).exists():
        raise CatalogError(f"{name}, which holds the reviewers' decisions, is missing: restore it from a backup")
    try:
        engine = _sqlite(Path(name)) if database == SQLITE else _postgresql(database, steady, os.getpid())
        with engine.begin() as connection:
            yield connection
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise CatalogError(f"cannot use the cases in {name}: {cause}. Mend that, and try again") from error


@lru_cache(16)
def _sqlite(path: Path) -> sa.Engine:
    """No file stays open between transactions, so a client may fork, and a backup may be put in its place."""
    engine = sa.create_engine("sqlite://", creator=partial(_open_file, path), poolclass=sa.NullPool)
    sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


def _open_file(path: Path) -> sqlite3.Connection:
    """It keeps SQLite's rollback journal. The write-ahead log works neither over NFS nor on read-only storage."""
    connection = sqlite3.connect(f"{path.as_uri()}?mode=rw", WAIT_SECONDS, isolation_level=None, uri=True)
    for setting in ("synchronous = EXTRA", "foreign_keys = ON", "secure_delete = ON", "trusted_schema = OFF"):
        connection.execute(f"PRAGMA {setting}")
    return connection


@lru_cache(16)
def _postgresql(database: str, steady: bool, process: int) -> sa.Engine:
    """Each process has connections of its own."""
    try:
        return sa.create_engine(
            sa.make_url(database).set(drivername="postgresql+psycopg"),
            isolation_level="REPEATABLE READ" if steady else "READ COMMITTED",
            connect_args={"connect_timeout": 10},
            pool_pre_ping=True,
        )
    except ImportError as error:
        raise CatalogError("PostgreSQL needs a driver: pip install 'melscreen[postgres]'") from error
