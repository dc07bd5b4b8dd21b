"""One case, as it is read from the database and added to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from datetime import date
from typing import Any

import sqlalchemy as sa

from screening.cases import tables
from screening.cases.evidence import Evidence, decode, encode
from screening.cases.history import Event, History, Kind, Status
from screening.cases.opinions import hashed
from screening.search.decisions import Pair, View
from screening.search.relations import folded

STATUSES = list(Status)
NO_EVALUE = 1e300
"""Ranks a case without an evalue after the others."""


@dataclass(frozen=True)
class Case:
    """A pair under review. Its ids and notes are the latest that the case has been told of."""

    number: int
    query_id: str
    query_digest: str
    work_id: str
    work_digest: str
    day: date
    """When it was filed, or last filed again with other evidence."""
    query_title: str = ""
    work_title: str = ""
    query_registered: bool = False
    """Whether the catalog had the query then."""
    work_registered: bool = False
    evalue: float | None = None
    score: float | None = None
    flagged: bool = False
    explained: bool = False
    relation: str = ""
    night: str = ""
    """The name of the dated folder, if a night filed it."""
    sender: str = ""
    """The inbox's folder that the query came from."""
    assignee: str = ""
    evidence: int | None = None
    """The number of its hit. None if its notes could not be found."""
    history: History = History()  # noqa: RUF009

    @property
    def pair(self) -> Pair:
        return Pair(self.query_id, self.query_digest, self.work_id, self.work_digest)

    @property
    def status(self) -> Status:
        return self.history.status(explained=self.explained)

    @property
    def decision(self) -> str:
        return self.history.decision

    @property
    def view(self) -> View:
        """What a decision on the case as it is now must be stored with."""
        return View(self.pair, self.decision, self.history.revision)

    def after(self, *events: Event, **changes: Any) -> "Case":
        return replace(self, history=self.history.plus(events), **changes)

    def noting(self, kind: Kind, text: str, who: str = "") -> "Case":
        """With an event that is no opinion."""
        return self.after(Event(kind, who, text=text, revision=self.history.revision, evidence=self.evidence))

    def row(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COLUMNS} | {
            "decision": self.decision,
            "revision": self.history.revision,
            "place": STATUSES.index(self.status),
            "weakness": NO_EVALUE if self.evalue is None else self.evalue,
            "words": folded("\n".join((self.query_id, self.query_title, self.work_id, self.work_title))),
        }


_COLUMNS = [field.name for field in fields(Case) if field.name != "history"]
_EVENT = [tables.events.c[field.name] for field in fields(Event)]
SELECT = sa.select(*(tables.cases.c[name] for name in _COLUMNS))


def read_cases(connection: sa.Connection, select: sa.Select[Any]) -> list[Case]:
    """The cases that a narrowed `SELECT` gives, with their histories."""
    rows, events = connection.execute(select).all(), tables.events.c
    histories = defaultdict(list)
    for numbers in tables.chunks(row.number for row in rows):
        own = sa.select(events.case, *_EVENT).where(events.case.in_(numbers)).order_by(events.case, events.number)
        for case, kind, *values in connection.execute(own):
            histories[case].append(Event(Kind(kind), *values))
    return [Case(**row._asdict(), history=History(histories[row.number])) for row in rows]


def with_pair(connection: sa.Connection, pair: Pair) -> Case | None:
    """The case that has, or once had, these ids and notes."""
    number = sa.select(tables.pairs.c.case).where(tables.pairs.c.key == hashed(pair.undirected())).scalar_subquery()
    return next(iter(read_cases(connection, SELECT.where(tables.cases.c.number == number))), None)


def naming(connection: sa.Connection, ids: Iterable[str], digests: Iterable[str] = (), *also: Any) -> list[Case]:
    """The cases with a work that has one of these ids or digests."""
    found: dict[int, Case] = {}
    for kind, names in (("id", ids), ("digest", digests)):
        for some in tables.chunks(set(names)):
            either = sa.or_(*(tables.cases.c[f"{side}_{kind}"].in_(some) for side in ("query", "work")))
            found |= {case.number: case for case in read_cases(connection, SELECT.where(either, *also))}
    return list(found.values())


def read_evidence(connection: sa.Connection, numbers: Sequence[int | None]) -> dict[int | None, Evidence]:
    """Those of these hits that have not been erased."""
    stored = tables.evidence.c
    return {
        number: decode(content, Evidence)
        for some in tables.chunks(set(numbers) - {None})
        for number, content in connection.execute(sa.select(tables.evidence).where(stored.number.in_(some)))
        if content
    }


def save_evidence(connection: sa.Connection, evidence: Evidence) -> int:
    """Store a hit, and return its number."""
    number = tables.next_number(connection, tables.evidence)
    connection.execute(tables.evidence.insert(), {"number": number, "content": encode(evidence)})
    return number


def save(connection: sa.Connection, case: Case, before: Case | None = None) -> Case:
    """Store a new case, or what has been added to one."""
    if before is None:
        connection.execute(tables.cases.insert(), case.row())
    elif case != before:
        connection.execute(tables.cases.update().where(tables.cases.c.number == case.number), case.row())
    if not before or case.pair.undirected() != before.pair.undirected():
        key = hashed(case.pair.undirected())
        connection.execute(tables.pairs.delete().where(tables.pairs.c.key == key))
        connection.execute(tables.pairs.insert(), {"key": key, "case": case.number})
    added = list(enumerate(case.history, 1))[len(before.history) if before else 0 :]
    if added:
        rows = [asdict(event) | {"case": case.number, "number": number} for number, event in added]
        connection.execute(tables.events.insert(), rows)
    return case
