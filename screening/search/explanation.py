"""Why a pair was, or was not, listed. The query is screened by the search itself, which is watched as it runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from typing import Any, cast

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.catalog.index import Index
from screening.catalog.shard import Shard
from screening.reading.pieces import Reading
from screening.search.arrangement import Address, hit_of_pair, is_firm, outweighs, with_arrangements
from screening.search.cohort import cohort_of
from screening.search.decisions import Decisions
from screening.search.evidence import Evidence
from screening.search.hits import Hit, Screened
from screening.search.pair import ScoredPair
from screening.search.ranking import Ranking
from screening.search.relations import is_same_work, relate
from screening.search.scope import Scope
from screening.search.settings import Settings
from screening.similarity.method import Bounds, Method, Question, Works
from screening.similarity.side import Side
from screening.works import Batch, Work


class Reason(StrEnum):
    """The first of these that is true of a pair."""

    NOT_SCREENED = "not screened"
    """The night did not screen the query."""
    ABSENT = "absent"
    """The work was not in that version of the catalog."""
    LISTED = "listed"
    ITSELF = "itself"
    """The work is the query's own entry."""
    OUTSIDE_PERIOD = "outside the dates"
    TOO_WEAK = "too weak"
    """Its evalue is above `Settings.max_evalue`."""
    OUTRANKED = "outranked"
    """It is not flagged, and better works took all the places."""
    NO_CANDIDATE = "no candidate"
    """The prefilter did not pass on the window in which it scores best."""
    NOT_SCORED = "not scored"
    """That window was a candidate, but other candidates used up the allowance."""
    LEFT_OUT = "left out"
    """It is flagged, but better works match the same notes, and it is counted on one of those."""


@dataclass(frozen=True, eq=False)
class Explanation:
    reason: Reason
    hit: Hit
    """The hit as it was listed. Otherwise what the pair scores when it is compared directly, with the rank 0."""
    candidate: bool
    """The prefilter passed on a window of the work."""
    scored: bool
    """The search scored one."""
    listed: tuple[Hit, ...]
    """All the query's hits."""
    settings: Settings
    catalog_version: int
    catalog_works: int
    """How many works the evalue is for."""
    reading: Reading | None = None
    """How the query was read, if it came from a file."""
    night: str = ""
    """The name of the night's folder."""
    other_model: str = ""
    """The model that the night's scores rest on, if it is not today's. The night's own numbers may then differ."""


def explain(
    scope: Scope, decisions: Decisions, version: int, query: Work, work: Work, address: Address | None
) -> Explanation:
    """`address` is where the scope holds the work, if it does."""
    trace, shards = _Trace(*((scope.shards[address[0]], address[1]) if address else (None, 0))), len(scope.shards)
    watched = replace(scope, method=cast(Method, _WatchedMethod(scope.method, trace)))
    screened = Evidence(scope, [query], Ranking(watched, range(shards), Batch.of([query]))(), decisions)()[0]
    works = scope.works[address[0]] if address else max(scope.works[: scope.registered], default=1)
    known = partial(Explanation, settings=scope.settings, catalog_version=version, catalog_works=works)
    known = partial(known, candidate=bool(trace.candidates), scored=bool(trace.scored), listed=screened.hits)
    if address and (hit := _hit_on(work, screened)):
        return known(Reason.LISTED, hit, candidate=True, scored=True)
    sides = scope.side(query), scope.side(work)
    pair = ScoredPair(*sides, scope.method, scope.method.best(*sides, cohort_of=partial(cohort_of, scope)))
    hit = replace(pair.hit(works), flag_evalue=scope.settings.flag_evalue, passages=pair.passages())
    best = pair.pairing.query_window, pair.pairing.work_window
    stages = {"candidate": best in trace.candidates, "scored": best in trace.scored}
    if not is_firm(hit) and (other := _of_arrangement(scope, query, work)) and outweighs(other, hit):
        roomy = replace(scope, settings=replace(scope.settings, top=sum(shard.works for shard in scope.shards) + 1))
        compared = _hit_on(work, with_arrangements(roomy, [Screened(query, ())], [()], decisions)[0]) is not None
        hit, stages = other, dict.fromkeys(stages, compared)
        known = partial(known, candidate=compared, scored=compared)
    hit = decisions.apply(relate(hit, screened.itself.work if screened.itself else None))
    reason = _reason(hit, screened, scope.settings, **stages)
    return known(reason if address else Reason.ABSENT, hit)


def _hit_on(work: Work, screened: Screened) -> Hit | None:
    own = work.id, work.digest, work.metadata
    return next((hit for hit in screened.hits if (hit.work.id, hit.work.digest, hit.work.metadata) == own), None)


def _of_arrangement(scope: Scope, query: Work, work: Work) -> Hit | None:
    """The pair's hit of the arrangement, if that is flagged."""
    hit = hit_of_pair(scope, query, work) if scope.settings.arrangements else None
    hit = hit and replace(hit, flag_evalue=scope.settings.flag_evalue)
    return hit if hit and hit.flagged else None


def _reason(hit: Hit, screened: Screened, settings: Settings, *, candidate: bool, scored: bool) -> Reason:
    rank = hit.evalue or 0, -hit.score, hit.work_id
    better = sum(1 + one.left_out for one in screened.hits if (one.evalue or 0, -one.score, one.work_id) < rank)
    tests = {
        Reason.ITSELF: is_same_work(hit.query, hit.work),
        Reason.OUTSIDE_PERIOD: not settings.period.holds(hit.work.metadata.registered),
        Reason.TOO_WEAK: hit.evalue is not None and hit.evalue > settings.max_evalue,
        Reason.OUTRANKED: not hit.flagged and (scored or better >= settings.places),
        Reason.NO_CANDIDATE: not candidate,
        Reason.NOT_SCORED: not scored,
    }
    return next((reason for reason, holds in tests.items() if holds), Reason.LEFT_OUT)


@dataclass(frozen=True)
class _Trace:
    """The pairs of a query's and a work's windows that reach each stage, numbered as in a `Pairing`."""

    shard: Shard | None
    row: int
    candidates: set[tuple[int, int]] = field(default_factory=set)
    scored: set[tuple[int, int]] = field(default_factory=set)

    def own(self, question: Question, works: Works, windows: Int64s) -> set[tuple[int, int]]:
        if not (isinstance(works, Index) and works.shard == self.shard):
            return set()
        first, stop = np.searchsorted(works.windows.work, (self.row, self.row + 1))
        return {(question.probes[0].window, int(one - first)) for one in windows[(windows >= first) & (windows < stop)]}


class _WatchedQuestion:
    """Passes everything on to a question, and notes which windows it is asked about."""

    def __init__(self, question: Question, trace: _Trace) -> None:
        self._question, self._trace = question, trace

    def __getattr__(self, name: str) -> Any:
        return getattr(self._question, name)

    def ceilings(self, works: Works, *rest: Any) -> Bounds:
        bounds = self._question.ceilings(works, *rest)
        self._trace.candidates.update(self._trace.own(self._question, works, bounds.windows))
        return bounds

    def rounds(self, works: Works, *rest: Any) -> Iterator[tuple[Int64s, Float64s, Float64s]]:
        for scored in self._question.rounds(works, *rest):
            self._trace.scored.update(self._trace.own(self._question, works, scored[0]))
            yield scored


class _WatchedMethod:
    """Passes everything on to a method, and watches its questions."""

    def __init__(self, method: Method, trace: _Trace) -> None:
        self._method, self._trace = method, trace

    def __getattr__(self, name: str) -> Any:
        return getattr(self._method, name)

    def questions(self, query: Side) -> Sequence[_WatchedQuestion]:
        return [_WatchedQuestion(question, self._trace) for question in self._method.questions(query)]
