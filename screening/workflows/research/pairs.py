"""One pair in a search, today's or a night's: why it is listed or not, and the whole of its prior art."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from screening.cases import lookup
from screening.catalog.snapshot import Snapshot
from screening.errors import InputError, UsageError
from screening.reading.pieces import Reading
from screening.report import wording
from screening.search import explanation
from screening.search.arrangement import Address
from screening.search.engine import screen_pairs
from screening.search.explanation import Explanation, Reason
from screening.search.found import LIMIT, Found, checked_limit
from screening.search.hits import Hit
from screening.search.prior_art import all_prior_art
from screening.search.scope import Scope
from screening.search.settings import Settings
from screening.similarity.methods import spell
from screening.similarity.model import shipped
from screening.workflows.nightly.night import Night
from screening.workflows.nightly.replay import night_at
from screening.workflows.research.naming import named, registered, work_of
from screening.workflows.verbs import OneWork, PathText
from screening.works import Work


def explain(
    snapshot: Snapshot,
    query: OneWork,
    work_id: str,
    settings: Settings,
    *,
    night: PathText | None = None,
    track: str | None = None,
) -> Explanation:
    """With a `night`, its version of the catalog, its settings and its other new works are used."""
    with _search(snapshot, settings, night) as search:
        return search.explain(query, work_id, track)


def prior_art(
    snapshot: Snapshot,
    query: OneWork,
    work_id: str,
    settings: Settings,
    *,
    passage: int = 0,
    night: PathText | None = None,
    track: str | None = None,
    limit: int | None = LIMIT,
) -> Found:
    """The works behind the prior-art count of one of a pair's passages."""
    with _search(snapshot, settings, night) as search:
        hit = search.explain(query, work_id, track).hit
        return prior_art_of(search.snapshot, hit, passage, limit, search.scope)


def prior_art_of(
    snapshot: Snapshot, hit: Hit, passage: int, limit: int | None = LIMIT, scope: Scope | None = None
) -> Found:
    """The same, for a hit that is at hand."""
    if hit.arrangement:
        raise UsageError("prior art is sought only for melodies, and this pair's hit is of the arrangement")
    if not 0 <= passage < len(hit.passages):
        passages = wording.counted(len(hit.passages), "passage")
        raise UsageError(f"{hit.query_id!r} and {hit.work_id!r} share {passages}, so there is no number {passage + 1}")
    own = hit.passages[passage]
    sought = (
        f"the passage that {hit.query_id} ({wording.in_bars(own.query)}) shares with {hit.work_id} "
        f"({wording.in_bars(own.work)}), or much of it"
    )
    return all_prior_art(hit, own, scope or Scope.of(snapshot, Settings()), snapshot, sought, checked_limit(limit))


@contextmanager
def _search(snapshot: Snapshot, settings: Settings, folder: PathText | None) -> Iterator["_Search"]:
    with Snapshot.open(snapshot.path) as latest:
        if folder is None:
            yield _Search(snapshot, latest, Scope.of(snapshot, replace(settings, method=spell(settings.method))))
            return
        if replace(settings, method=spell(settings.method)) != Settings():
            raise UsageError("a night is looked at with its own method and settings: leave the others out")
        _, night, record = night_at(Path(folder))
        with record.open_catalog(snapshot.path) as then, tempfile.TemporaryDirectory() as scratch:
            scope = Scope.of(then, record.screening.settings(), night.new_works(Path(scratch)))
            yield _Search(then, latest, scope, night, record.model, record.only_works)


@dataclass(frozen=True)
class _Search:
    snapshot: Snapshot
    latest: Snapshot
    """Works that joined the catalog later are still found by their ids."""
    scope: Scope
    night: Night | None = None
    model: str = ""
    only_works: list[str] | None = None

    def explain(self, given: OneWork, work_id: str, track: str | None) -> Explanation:
        if self.only_works is not None and work_id not in self.only_works:
            raise InputError(f"the night's late hits are on other works than {work_id!r}: name the night's own folder")
        sent = self.night.all_queries() if self.night else []
        found = next((one for one in sent if one.id == given), None)
        read = found or named(given, [self.snapshot, self.latest], track=track)
        query = work_of(read)
        same = sorted((one for one in sent if one.digest == query.digest), key=lambda one: one.id != query.id)
        query = found or next(iter(same), query)
        work, address = self._locate(work_id, query)
        decisions = self.night.decisions(self.snapshot) if self.night else lookup.decisions(self.snapshot, [query])
        result = explanation.explain(self.scope, decisions, self.snapshot.version, query, work, address)
        result = replace(result, reading=read if isinstance(read, Reading) else None)
        return self._in_night(result, query, self.night) if self.night else result

    def _in_night(self, result: Explanation, query: Work, night: Night) -> Explanation:
        other_model = "" if self.model == shipped().name else self.model or "that of 0.1.0"
        hit = night.relate(result.hit)
        result = replace(result, hit=hit, night=night.folder.name, other_model=other_model)
        if opened := [pair for pair in night.reopened if (pair[0].id, pair[1].id) == (hit.query_id, hit.work_id)]:
            hits = screen_pairs(self.snapshot, opened[:1], self.scope.settings)[0].hits
            return replace(result, reason=Reason.LISTED, hit=night.decisions(self.snapshot).apply(hits[0]), listed=hits)
        if query in night.queries():
            return result
        return replace(result, reason=Reason.NOT_SCREENED, candidate=False, scored=False, listed=())

    def _locate(self, id: str, query: Work) -> tuple[Work, Address | None]:
        """A night may bring a work under an id that the catalog has too. Then the catalog's is meant."""
        for shard, rows, _ in self.snapshot.locate(pa.array([id])):
            return next(iter(shard.take(rows))), (self.scope.shards.index(shard), int(rows[0]))
        for shard in self.scope.shards[self.scope.registered :]:
            namesakes = [(one, (self.scope.registered, row)) for row, one in enumerate(shard.read()) if one.id == id]
            if namesakes:
                return min(namesakes, key=lambda one: one[0].source == query.source)
        return registered(self.latest, [id])[0], None
