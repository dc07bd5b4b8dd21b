"""The database's tables. A change to them needs a new file in migrations/versions, named in `SCHEMA`."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa

SCHEMA = "0002"
NAMES_AT_ONCE = 2000
"""Databases limit the values in one statement."""
Value = TypeVar("Value")


class Words(sa.TypeDecorator[str]):
    """Any text. PostgreSQL cannot store the character 0, and no database half of a surrogate pair."""

    impl, cache_ok = sa.Text, True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no zone, so none is stored."""

    impl, cache_ok = sa.DateTime, True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def _required(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _number() -> sa.Column[int]:
    """Writers take turns, and count on from the highest. So rows can be copied to another database as they are."""
    return sa.Column("number", sa.Integer, primary_key=True, autoincrement=False)


metadata = sa.MetaData()

# One row. Each writer begins by raising `writes`, which makes the others wait. `released` counts the rows of the
# catalog's side table that have been moved here.
store = sa.Table("store", metadata, *_required(Words, "token"), *_required(sa.BigInteger, "writes released"))

# The nights that have been filed.
filings = sa.Table("filings", metadata, sa.Column("token", Words, primary_key=True))

# Hits as they were seen. `content` is null once it has been erased.
evidence = sa.Table("evidence", metadata, _number(), sa.Column("content", sa.LargeBinary))

# What the queue shows of each case. `place` is its status, as an index in `Status`; `weakness` is the evalue, or for
# a hit without one a number above all evalues; `words` are its ids and titles in lower case, without accents.
cases = sa.Table(
    "cases",
    metadata,
    _number(),
    *_required(Words, "query_id query_digest query_title work_id work_digest work_title"),
    *_required(Words, "decision assignee relation night sender words"),
    *_required(sa.Boolean, "query_registered work_registered flagged explained"),
    *_required(sa.Integer, "place revision"),
    *_required(sa.Double, "weakness"),
    *_required(sa.Date, "day"),
    sa.Column("evalue", sa.Double),
    sa.Column("score", sa.Double),
    sa.Column("evidence", sa.ForeignKey(evidence.c.number)),
    sa.Index("cases_queue", "place", "weakness", "number"),
    *(sa.Index(f"cases_{name}", name) for name in ("day", "assignee")),
    *(
        sa.Index(f"cases_{name}", name, postgresql_using="hash")  # Its other kind of index refuses long text.
        for name in ("query_id", "query_digest", "work_id", "work_digest", "night", "sender")
    ),
)

# A hash of each pair of ids and digests that a case has had.
pairs = sa.Table(
    "pairs",
    metadata,
    sa.Column("key", Words, primary_key=True),
    sa.Column("case", sa.ForeignKey(cases.c.number), nullable=False),
)

# The histories. Rows are only ever added.
events = sa.Table(
    "events",
    metadata,
    sa.Column("case", sa.ForeignKey(cases.c.number), primary_key=True),
    _number(),
    *_required(Words, "kind who decision text request"),
    *_required(sa.Integer, "revision seen"),
    *_required(Moment, "time"),
    sa.Column("evidence", sa.ForeignKey(evidence.c.number)),
)

# Who may use the server. `secret` is the SHA-256 of their token.
logins = sa.Table(
    "logins",
    metadata,
    sa.Column("name", Words, primary_key=True),
    sa.Column("secret", Words, nullable=False, unique=True),
    *_required(sa.Boolean, "operator"),
    *_required(Moment, "made"),
)

# The browsers that are logged in. `secret` is a SHA-256 of their cookie.
sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("secret", Words, primary_key=True),
    *_required(Words, "name"),
    *_required(sa.Boolean, "operator"),
    *_required(Moment, "ends"),
)


def next_number(connection: sa.Connection, table: sa.Table) -> int:
    return int(connection.scalar(sa.select(sa.func.max(table.c.number))) or 0) + 1


def chunks(values: Iterable[Value]) -> Iterator[list[Value]]:
    left = iter(values)
    while chunk := list(islice(left, NAMES_AT_ONCE)):
        yield chunk
