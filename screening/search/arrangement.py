"""Searches the catalog's textures, and adds the hits of the arrangement to those of the melody."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np

from screening.arrays import Float64s
from screening.catalog.index import Index, searching
from screening.catalog.shard import count_textures
from screening.search import listing
from screening.search.arrangement_pair import Arranged
from screening.search.decisions import Decisions
from screening.search.hits import Hit, Screened
from screening.search.ranking import MOST_NEW_WORKS
from screening.search.relations import is_same_work, relate
from screening.search.scope import Scope
from screening.similarity.texture.postings import FEWEST_WORKS
from screening.works import Work

Address = tuple[int, int]
"""Where a work is stored: its shard's number in the scope, and its row there."""
Candidate = tuple[float, int, int]
"""A work's votes, and its address."""

LEAST_VOTES, VOTES_PER_DOUBLING = 1.5, 0.25
"""A candidate has two rare fingerprints of one stretch of the query. A larger catalog flags only longer stretches, so
it asks for more."""
MOST_FAILURES = 3
"""Candidates are compared from the most votes down, until this many have not been flagged."""
FAR_STRONGER = 1e-3
"""A hit of the arrangement replaces a flagged one of the melody if its evalue is at most this share of that."""
FIRM_EVALUE = 1e-12
"""A hit of the melody that is as significant as this always stands, so the textures need no comparing."""


def with_arrangements(
    scope: Scope, results: Sequence[Screened], flagged: Sequence[Collection[Address]], decisions: Decisions
) -> list[Screened]:
    """Screened queries with their hits of the arrangement. `flagged` has the works that each one's melody flags."""
    if not (scope.settings.arrangements and scope.calibrated):
        return list(results)
    stored, unknown = count_textures(scope.shards[: scope.registered])
    results = [replace(one, unknown_textures=unknown) if one.query.texture else one for one in results]
    if not count_textures(scope.shards).stored:
        return results
    least = LEAST_VOTES + VOTES_PER_DOUBLING * np.log2(max(stored / FEWEST_WORKS, 1))
    queries, found = [Arranged(one.query) for one in results], [list[Candidate]() for _ in results]
    for number, shard in enumerate(scope.shards):
        if count_textures([shard]).stored:
            with searching(shard, keep=len(queries) == 1) as index:
                eligible = scope.eligible(index, (query.work for query in queries))
                for query, own, windows in zip(queries, found, eligible, strict=True):
                    votes = np.where(windows[index.first_window], _votes(scope, number, index, query), -1)
                    rows = np.flatnonzero(votes >= (0 if scope.settings.exhaustive else least))
                    own += [(float(votes[row]), number, row) for row in rows.tolist()]
    return [
        _joined(scope, one, list(_hits(scope, query, candidates, melodic, _weak_ids(one))), decisions)
        for one, query, candidates, melodic in zip(results, queries, found, flagged, strict=True)
    ]


def hit_of_pair(scope: Scope, query: Work, work: Work) -> Hit | None:
    """The hit that a search would make of one pair, however weak. None if they share no stretch."""
    if not (work.texture and scope.calibrated):
        return None
    arranged = Arranged(query)
    for number, shard in enumerate(scope.shards):
        if count_textures([shard]).stored:
            with searching(shard, keep=True) as index:
                _votes(scope, number, index, arranged)
    stored = count_textures(scope.shards[: scope.registered]).stored
    match = arranged.match(work.texture, stored, stored)
    return arranged.hit(work, match) if match else None


def _votes(scope: Scope, number: int, index: Index, query: Arranged) -> Float64s:
    """The query's votes for each work of a shard. Its songs are counted too, unless they are a night's new works."""
    songs, votes = index.textures.look_up(query.printed.keys, index.work_song, index.work_live)
    if number < scope.registered:
        query.songs += songs
    return votes


def outweighs(arranged: Hit, melodic: Hit) -> bool:
    """Whether a pair's hit of the arrangement is listed in place of that of its melody."""
    if not (arranged.flagged and melodic.flagged):
        return arranged.flagged
    return not is_firm(melodic) and (arranged.evalue or 0.0) <= FAR_STRONGER * (melodic.evalue or 0.0)


def is_firm(melodic: Hit) -> bool:
    """Whether no hit of the arrangement can outweigh it."""
    return melodic.flagged and (melodic.evalue or 0.0) <= FIRM_EVALUE


def _weak_ids(screened: Screened) -> set[str]:
    return {hit.work_id for hit in screened.hits if hit.flagged and not is_firm(hit)}


def _hits(
    scope: Scope, query: Arranged, candidates: list[Candidate], melodic: Collection[Address], weak_ids: Collection[str]
) -> Iterator[tuple[Hit, bool]]:
    """Each hit, and whether the melody flags its work too.

    As for the melody, the search among new works stops once `MOST_NEW_WORKS` of them are flagged.
    """
    settings, failures = scope.settings, 0
    stored, with_new = (count_textures(scope.shards[:stop]).stored for stop in (scope.registered, None))
    new_flagged = sum(shard >= scope.registered for shard, _ in melodic)
    for _, shard, row in sorted(candidates, key=lambda candidate: -candidate[0]):
        is_new, twice = shard >= scope.registered, (shard, row) in melodic
        if is_new and new_flagged >= MOST_NEW_WORKS:
            continue
        needless = twice and not settings.unlisted_arrangements
        if needless and not (weak_ids and scope.shards[shard].take_works(np.array([row]))["id"][0].as_py() in weak_ids):
            continue
        if not (texture := scope.shards[shard].texture(row)):
            continue
        match = query.match(texture, stored, with_new if is_new else stored)
        if match and match.evalue <= settings.max_evalue:
            (work,) = scope.shards[shard].take([row])
            hit = replace(query.hit(work, match), flag_evalue=settings.flag_evalue)
            yield hit, twice or is_same_work(query.work, work)
        if match and match.evalue <= settings.flag_evalue:
            new_flagged += is_new and not twice
        elif not twice and (failures := failures + 1) == MOST_FAILURES and not settings.exhaustive:
            return


def _joined(scope: Scope, screened: Screened, found: list[tuple[Hit, bool]], decisions: Decisions) -> Screened:
    """A pair has one hit: that of the melody, unless that of the arrangement `outweighs` it."""
    registered = screened.itself.work if screened.itself else None
    melodic = {_identity(hit.work): hit for hit in screened.hits}
    ranked, unlisted = [], []
    for hit, twice in sorted(found, key=lambda one: (one[0].evalue, -one[0].score, one[0].work_id)):
        rival = melodic.get(_identity(hit.work))
        if not outweighs(hit, rival) if rival else twice:
            unlisted.append(hit)
        else:
            ranked.append(decisions.apply(relate(hit, registered)))
    listed = listing.choose(ranked, attrgetter("passages"), replace(scope.settings, at_least=0))
    taken = {_identity(hit.work) for hit in listed}
    kept = [hit for hit in screened.hits if _identity(hit.work) not in taken]
    lost = {_identity(hit.work): hit.left_out for hit in screened.hits}
    hits = [*kept, *(replace(hit, left_out=hit.left_out + lost.get(_identity(hit.work), 0)) for hit in listed)]
    return replace(
        screened,
        hits=tuple(replace(hit, rank=rank) for rank, hit in enumerate(hits, 1)),
        unlisted_arrangements=tuple(unlisted) if scope.settings.unlisted_arrangements else (),
    )


def _identity(work: Work) -> tuple[object, ...]:
    return work.id, work.digest, work.metadata.writers
