"""What senders say in their works' favour, an earlier date or the public domain, until the operator rules on it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from screening.cases import lookup
from screening.catalog import changes
from screening.catalog.snapshot import Snapshot
from screening.errors import UsageError
from screening.works import WORKS, Batch, Metadata, Work

CLAIMS = pa.schema(
    WORKS.field(name) for name in ("id", "title", "writers", "registered", "claimed_date", "claimed_public_domain")
)


def open_claims(snapshot: Snapshot) -> pa.Table:
    """The works that have a claim, by id, with the schema `CLAIMS`."""
    found = [CLAIMS.empty_table()]
    for shard in snapshot.shards:
        works = shard.read_works().select(CLAIMS.names).filter(shard.live())
        found.append(works.filter(pc.or_(works["claimed_date"].is_valid(), works["claimed_public_domain"])))
    return pa.concat_tables(found).sort_by("id")


def rule_on_claims(catalog: Path, ids: Sequence[str], *, dates: bool, public_domain: bool) -> list[Work]:
    """Confirm these kinds of claim for these works and reject any other. Returns the works as they now are."""
    while True:
        with Snapshot.open(catalog) as snapshot:
            works = snapshot.find(ids)
        for id in ids:
            facts = works[id].metadata if id in works else Metadata()
            if not (facts.claimed_date or facts.claimed_public_domain or (facts.public_domain and not public_domain)):
                raise UsageError(f"no work with the id {id!r} has a claim: `melscreen claims` lists those that do")
        ruled = [replace(work, metadata=_ruled(work.metadata, dates, public_domain)) for work in works.values()]
        try:
            changes.add(catalog, [Batch.of(ruled)], replace=True, inherit=False, expect_version=snapshot.version)
        except changes.VersionConflict:
            continue
        lookup.restate(catalog, ids)
        return ruled


def _ruled(metadata: Metadata, dates: bool, public_domain: bool) -> Metadata:
    return replace(
        metadata,
        registered=(dates and metadata.claimed_date) or metadata.registered,
        public_domain=public_domain and (metadata.public_domain or metadata.claimed_public_domain),
        claimed_date=None,
        claimed_public_domain=False,
    )
