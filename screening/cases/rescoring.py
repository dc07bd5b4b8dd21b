"""Works out the hit of a pair that was decided without its notes being kept."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from screening.cases.evidence import Evidence, evidence_of
from screening.catalog import versions
from screening.catalog.snapshot import Snapshot
from screening.errors import CatalogError
from screening.search.decisions import Pair
from screening.search.hits import Screening
from screening.search.settings import Settings
from screening.works import Metadata, Work


def rescored(snapshot: Snapshot, pairs: Sequence[Pair], others: Sequence[Work] = ()) -> dict[Pair, Evidence]:
    """The hits of those pairs whose notes are in the catalog, or among some other works."""
    stored = snapshot.find({id for pair in pairs for id in (pair.query_id, pair.work_id)}).values()
    return _scored(snapshot, pairs, {(work.id, work.digest): work for work in (*stored, *others)})


def recovered(snapshot: Snapshot, pairs: Sequence[Pair]) -> dict[Pair, Evidence]:
    """The same, from any version that is retained. A query with its work's digest had that work's notes."""
    wanted = {side for pair in pairs for side in (pair[:2], pair[2:])}
    works = {(work.id, work.digest): work for work in snapshot.find({id for id, _ in wanted}).values()}
    for version in sorted(set(versions.retained(snapshot.path)) - {snapshot.version}, reverse=True):
        if lacking := {id for id, _ in wanted - works.keys()}:
            with suppress(CatalogError), Snapshot.open(snapshot.path, version) as then:  # It may expire meanwhile.
                works = {(work.id, work.digest): work for work in then.find(lacking).values()} | works
    for pair in pairs:
        if pair.query_digest == pair.work_digest and (work := works.get(pair[2:])):
            works.setdefault(pair[:2], replace(work, id=pair.query_id, metadata=Metadata(), source="", texture=None))
    return _scored(snapshot, pairs, works)


def _scored(snapshot: Snapshot, pairs: Sequence[Pair], works: dict[tuple[str, str], Work]) -> dict[Pair, Evidence]:
    both = [(works[pair[:2]], works[pair[2:]]) for pair in pairs if pair[:2] in works and pair[2:] in works]
    if not both:
        return {}
    from screening.search.engine import screen_pairs

    settings = Settings()
    found = tuple(screen_pairs(snapshot, both, settings))
    screening = Screening(found, (), settings.method, snapshot.version, snapshot.works)
    return {Pair.of(evidence.hit): evidence for evidence in evidence_of(screening)}
