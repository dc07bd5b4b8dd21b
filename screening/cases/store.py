"""The cases of one catalog: all that can be read of them and done to them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import msgspec
import sqlalchemy as sa

from screening.cases import facts, filing, queue, released, tables
from screening.cases.case import SELECT, Case, naming, read_cases, read_evidence, save, with_pair
from screening.cases.correction import Correction
from screening.cases.database import transaction
from screening.cases.evidence import Evidence, Found, evidence_of
from screening.cases.history import Event, Kind
from screening.cases.moving_in import move_in, moved_in
from screening.cases.opinions import Entry, events_for, require_name
from screening.cases.precedents import precedents, registered
from screening.cases.queue import Filter, Page
from screening.catalog.snapshot import Snapshot
from screening.errors import UsageError
from screening.search.decisions import Decisions, Pair, View
from screening.search.hits import Screening
from screening.works import Work

MOST_CASES = 2**31 - 1


class NoSuchCase(UsageError):
    """No case has this number."""


@dataclass(frozen=True)
class Stored:
    """What a decision or a comment did."""

    case: Case
    """As it is now."""
    before: str
    """The decision that stood until then."""
    events: tuple[Event, ...]
    """What was added. Nothing for a retry."""
    conflict: Event | None
    """Set if the decision, now or at its first try, was kept as a conflict that nobody has settled."""


@dataclass(frozen=True)
class Cases:
    """A catalog's cases. It holds no state, so threads may share it. Each call is one transaction."""

    catalog: Path

    @classmethod
    def open(cls, catalog: PathLike[str] | str) -> Self:
        """Make the database if there is none, and move in any decisions that an earlier release stored."""
        move_in(path := Path(catalog).resolve())
        return cls(path)

    def queue(self, *, offset: int = 0, limit: int | None = None, **filters: Any) -> Page:
        """The ranked cases that pass the filters, which are the fields of `Filter`."""
        with transaction(self.catalog) as connection:
            return queue.page(connection, Filter.of(filters), offset, limit)

    def of_work(self, work: Work, limit: int) -> Page:
        """The cases of a registered work, without those of other music that has asked for its id."""
        stored = tables.cases.c
        own = (
            (stored[f"{side}_id"] == work.id)
            & (stored[f"{side}_registered"] | (stored[f"{side}_digest"] == work.digest))
            for side in filing.SIDES
        )
        with transaction(self.catalog) as connection:
            return queue.page(connection, Filter(), 0, limit, sa.or_(*own))

    def neighbours(self, case: Case, **filters: Any) -> tuple[int | None, int | None]:
        """The numbers of the cases before and after this one in that queue."""
        with transaction(self.catalog) as connection:
            return queue.neighbours(connection, Filter.of(filters), case)

    def get(self, number: int) -> Case:
        with transaction(self.catalog) as connection:
            return self._numbered(connection, number)

    def find(self, pairs: Iterable[Pair]) -> dict[Pair, Case]:
        """The cases that have, or once had, these ids and notes."""
        with transaction(self.catalog) as connection:
            return {pair: case for pair in pairs if (case := with_pair(connection, pair))}

    def evidence(self, cases: Sequence[Case]) -> list[Evidence | None]:
        """Each case's hit, with its present ids, decision and history. None for a case without notes."""
        with transaction(self.catalog) as connection:
            found = read_evidence(connection, [case.evidence for case in cases])
        return [_as_now(found[case.evidence], case) if case.evidence in found else None for case in cases]

    def seen_at(self, event: Event) -> Evidence | None:
        """The hit that a case showed at one of its events."""
        with transaction(self.catalog) as connection:
            return read_evidence(connection, [event.evidence]).get(event.evidence)

    def decide(self, view: View, reviewer: str, decision: str = "", comment: str = "", *, request: str = "") -> Stored:
        """Store a decision, a comment or both, for the case as the reviewer saw it."""
        return self.record([Entry(view, reviewer, decision, comment, request)])[0]

    def record(self, entries: Sequence[Entry]) -> list[Stored]:
        """Store all of these, or none. A pair that has no case gets one, without notes."""
        done = []
        with transaction(self.catalog, write=True) as connection:
            for entry in entries:
                before = with_pair(connection, entry.view.pair)
                case = before or filing.new_case(connection, entry.view.pair, {})
                events = events_for(entry, case.history, case.pair, case.evidence)
                after = save(connection, case.after(*events), before)
                conflict = next((event for event in after.history.conflicts if event.request == entry.key), None)
                done.append(Stored(after, case.decision, tuple(events), conflict))
        return done

    def assign(self, number: int, assignee: str, *, by: str, seen: str | None = None) -> Case:
        """Give a case to somebody, or with "" to nobody. If `seen` is not its assignee, it is left as it is."""
        for name in (by, assignee or by):
            require_name(name)
        with transaction(self.catalog, write=True) as connection:
            case = self._numbered(connection, number)
            if case.assignee == assignee or seen not in (None, case.assignee):
                return case
            return save(connection, replace(case, assignee=assignee).noting(Kind.ASSIGNED, assignee, by), case)

    def claim(self, number: int, reviewer: str) -> Case:
        """Take a case unless somebody has it. The case's `assignee` says who does."""
        return self.assign(number, reviewer, by=reviewer, seen="")

    def file(self, screening: Screening) -> list[Case]:
        """Give each of a screening's pairs a case, unless it has one."""
        return self.file_found([Found(evidence) for evidence in evidence_of(screening)])

    def file_found(self, found: Sequence[Found], corrections: Sequence[Correction] = (), once: str = "") -> list[Case]:
        """File hits, and follow corrected works. Nothing is done if the token `once` has been used before."""
        with transaction(self.catalog, write=True) as connection, Snapshot.open(self.catalog) as snapshot:
            if once and connection.scalar(tables.filings.select().where(tables.filings.c.token == once)):
                return []
            if once:
                connection.execute(tables.filings.insert().values(token=once))
            filing.follow(connection, corrections)
            filed = filing.file_hits(connection, found, snapshot)
            filing.follow(connection, corrections)  # The hits may be on works as they were before.
            facts.restate(connection, snapshot, (one.new_id for one in corrections))
            return filed

    def restate(self, ids: Iterable[str]) -> None:
        """Bring the cases of these works up to date with their metadata in the catalog."""
        with transaction(self.catalog, write=True) as connection, Snapshot.open(self.catalog) as snapshot:
            facts.restate(connection, snapshot, ids)

    def decisions(self, snapshot: Snapshot, queries: Sequence[Work]) -> Decisions:
        """What a screening of these queries shows. It writes nothing."""
        ids, digests = [query.id for query in queries], [query.digest for query in queries]
        with transaction(self.catalog) as connection:
            reviewed = naming(connection, ids, digests, tables.cases.c.revision > 0)
            # A hit that has a case of its own, though nobody has looked at it, must not be given its neighbour's.
            names = {name for case in reviewed for name in case.pair}
            near = [query.digest for query in queries if names & {query.id, query.digest}]
            untouched = naming(connection, (), near, tables.cases.c.revision == 0)
            found = precedents(connection, reviewed + untouched, snapshot)
            earlier = Decisions() if moved_in(connection) else released.decisions(snapshot, queries)
        return Decisions((*earlier.precedents, *found.precedents))

    def erase_removed(self) -> int:
        """Erase the notes in the cases of works that have been removed from the catalog. Returns how many cases."""
        stored, count = tables.cases.c, 0
        with transaction(self.catalog, write=True) as connection, Snapshot.open(self.catalog) as snapshot:
            ids = {
                id
                for side in filing.SIDES
                for id in connection.scalars(sa.select(stored[f"{side}_id"]).where(stored[f"{side}_registered"]))
            }
            for case in naming(connection, ids - registered(snapshot, ids).keys(), (), stored.evidence.is_not(None)):
                numbers = {case.evidence, *(event.evidence for event in case.history)} - {None}
                erase = tables.evidence.update().where(tables.evidence.c.number.in_(numbers))
                connection.execute(erase.values(content=None))
                text = "its notes were erased, since one of its works has been removed and purged"
                save(connection, replace(case, evidence=None).noting(Kind.CHANGED, text), case)
                count += 1
        return count

    def _numbered(self, connection: sa.Connection, number: int) -> Case:
        wanted = SELECT.where(tables.cases.c.number == min(max(number, 0), MOST_CASES))
        if not (found := read_cases(connection, wanted)):
            raise NoSuchCase(f"{self.catalog} has no case {number}: `melscreen cases` lists them")
        return found[0]


def _as_now(evidence: Evidence, case: Case) -> Evidence:
    hit, history = evidence.hit, case.history
    query = replace(hit.query, id=case.query_id, metadata=replace(hit.query.metadata, title=case.query_title))
    work = replace(hit.work, id=case.work_id, metadata=replace(hit.work.metadata, title=case.work_title))
    hit = replace(hit, query=query, work=work, explained=case.explained, decision=case.decision)
    hit = replace(hit, comment=history.comment, history=history.lines, revision=history.revision)
    return msgspec.structs.replace(evidence, hit=hit)
