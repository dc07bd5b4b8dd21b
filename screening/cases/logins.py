"""Who may use the server. They are kept with the cases, and of each token and cookie only a hash is stored."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from screening.cases.database import transaction
from screening.cases.location import has_database
from screening.cases.opinions import require_name
from screening.cases.tables import logins, sessions
from screening.errors import UsageError

SHARED = "shared token"
SESSION_LIFE = timedelta(days=14)


@dataclass(frozen=True)
class User:
    """Whoever is behind a request."""

    name: str
    operator: bool
    """They may also settle what waits, and rule on claims."""

    @classmethod
    def sharing(cls, name: str = "") -> "User":
        """One who has the shared token. Their name is only their own word, and the history says so."""
        require_name(full := f"{name.strip()} ({SHARED})" if name.strip() else SHARED)
        return cls(full, True)


@dataclass(frozen=True)
class Logins:
    """A catalog's logins. Nothing is remembered between calls, so a revocation holds at once for every server."""

    catalog: Path
    shared_token: str = ""
    """A token that is nobody's own, and is not stored."""

    def make(self, name: str, *, operator: bool = False) -> str:
        """Make a login, and return its token, which cannot be had again."""
        require_name(name)
        if SHARED in name.casefold():
            raise UsageError(f"a name cannot hold the words {SHARED!r}, which mark those who have no login")
        token = f"mel_{secrets.token_urlsafe(32)}"
        with transaction(self.catalog, write=True) as connection:
            if connection.scalar(sa.select(logins.c.name).where(logins.c.name == name)):
                raise UsageError(f"{name!r} has a login already. For a new token, first `melscreen revoke` the old one")
            row = {"name": name, "secret": _hashed(token), "operator": operator, "made": datetime.now(UTC)}
            connection.execute(logins.insert(), row)
        return token

    def revoke(self, name: str) -> None:
        """End a login, and log its browsers out. What it has decided stays."""
        with transaction(self.catalog, write=True) as connection:
            if not connection.execute(logins.delete().where(logins.c.name == name)).rowcount:
                raise UsageError(f"{name!r} has no login: `melscreen logins` lists those who do")
            connection.execute(sessions.delete().where(sessions.c.name == name))

    def all(self) -> dict[User, datetime]:
        """Each login, and when it was made."""
        if not has_database(self.catalog):
            return {}
        with transaction(self.catalog) as connection:
            rows = connection.execute(logins.select().order_by(logins.c.name))
            return {User(row.name, row.operator): row.made for row in rows}

    def is_shared(self, token: str) -> bool:
        return bool(self.shared_token) and secrets.compare_digest(_hashed(token), _hashed(self.shared_token))

    def with_token(self, token: str) -> User | None:
        return User.sharing() if self.is_shared(token) else self._find(logins, logins.c.secret == _hashed(token))

    def with_cookie(self, cookie: str) -> User | None:
        return self._find(sessions, self._session(cookie) & (sessions.c.ends > datetime.now(UTC)))

    def log_in(self, token: str, name: str = "") -> str | None:
        """A new cookie, or None if the token is wrong. `name` is for one who has the shared token."""
        if not self.with_token(token):
            return None
        cookie, now = secrets.token_urlsafe(32), datetime.now(UTC)
        with transaction(self.catalog, write=True) as connection:
            if self.is_shared(token):  # Such a session ends when the server gets another token.
                user, secret = User.sharing(name), _hashed(cookie, token)
            elif row := connection.execute(logins.select().where(logins.c.secret == _hashed(token))).first():
                user, secret = User(row.name, row.operator), _hashed(cookie)
            else:  # It has just been revoked.
                return None
            connection.execute(sessions.delete().where(sessions.c.ends <= now))
            connection.execute(sessions.insert(), vars(user) | {"secret": secret, "ends": now + SESSION_LIFE})
        return cookie

    def log_out(self, cookie: str) -> None:
        with transaction(self.catalog, write=True) as connection:
            connection.execute(sessions.delete().where(self._session(cookie)))

    def _session(self, cookie: str) -> sa.ColumnElement[bool]:
        return sessions.c.secret.in_([_hashed(cookie), _hashed(cookie, self.shared_token)])

    def _find(self, table: sa.Table, condition: sa.ColumnElement[bool]) -> User | None:
        if not has_database(self.catalog):
            return None
        with transaction(self.catalog) as connection:
            row = connection.execute(sa.select(table.c.name, table.c.operator).where(condition)).first()
        return User(*row) if row else None


def _hashed(*parts: str) -> str:
    """What is stored is made from 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
