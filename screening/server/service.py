"""What the routes of one server share."""

import secrets
from functools import cached_property
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from screening.cases.logins import Logins, User
from screening.cases.lookup import has_cases
from screening.cases.store import Cases
from screening.catalog.snapshot import Snapshot
from screening.search.hits import Screening
from screening.server.options import Options
from screening.server.workers import Workers
from screening.workflows.results import RECORD_FILE

KEPT_SCREENINGS, KEPT_NOTES = 200, 5_000_000
"""The desk's screenings stay in memory until newer ones pass either limit. So many notes take about 100 MB."""


class Service:
    """A catalog, as it is served."""

    def __init__(self, catalog: Path, options: Options) -> None:
        with Snapshot.open(catalog) as snapshot:
            self.catalog, self.options = snapshot.path, options
            if has_cases(snapshot):  # A database that cannot be reached is an error at once.
                self.cases = Cases.open(self.catalog)
        self.logins = Logins(self.catalog, options.token)
        self.workers = Workers(self.catalog, options.workers, options.job_seconds)
        self.cookie = f"melscreen-{options.port}"
        """Its name. Browsers do not keep the cookies of two ports apart."""
        self._screenings: dict[str, tuple[Screening, int]] = {}

    @cached_property
    def cases(self) -> Cases:
        """They are set up on first use, so a catalog without cases can be screened against on read-only storage."""
        return Cases.open(self.catalog)

    def keep(self, screening: Screening) -> str:
        """Remember a screening for its pages, and return its name. Only the event loop's thread calls this."""
        works = {one.query for one in screening.queries} | {hit.work for hit in screening.hits}
        kept = self._screenings
        while len(kept) >= KEPT_SCREENINGS or sum(notes for _, notes in kept.values()) > KEPT_NOTES:
            del kept[next(iter(kept))]
        kept[name := secrets.token_hex(8)] = screening, sum(len(line) for work in works for line in work.lines)
        return name

    def screening(self, name: str) -> Screening:
        if not (kept := self._screenings.get(name)):
            raise HTTPException(404, "this screening is no longer kept: screen the piece again")
        return kept[0]

    def nights(self) -> dict[str, Path]:
        """The nightly job's dated folders by name, the newest first."""
        records = self.options.nights.glob(f"[0-9]*/{RECORD_FILE}") if self.options.nights else ()
        return {path.parent.name: path.parent for path in sorted(records, reverse=True)}

    def night(self, name: str | None) -> Path | None:
        if name and name not in self.nights():
            raise HTTPException(422, f"the server knows no night {name!r}: its --nights names the results folder")
        return self.nights()[name] if name else None


async def _service(request: Request) -> Service:
    return request.app.state.service  # type: ignore[no-any-return]


async def _user(request: Request) -> User:
    return request.state.user  # type: ignore[no-any-return]


async def _operator(user: Annotated[User, Depends(_user)]) -> User:
    if not user.operator:
        raise HTTPException(403, "only an operator may do this: `melscreen login --operator` makes such a login")
    return user


Served = Annotated[Service, Depends(_service)]
Caller = Annotated[User, Depends(_user)]
Operator = Annotated[User, Depends(_operator)]
