"""How well the evalues hold in a catalog: a sample of its works is screened against the rest."""

from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
from platformdirs import user_cache_path

from screening.catalog.info import SpotCheck
from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.progress import Progress
from screening.report.files import replacing
from screening.search.hits import Hit
from screening.search.settings import FLAG_EVALUE, Settings
from screening.similarity.model import shipped
from screening.workflows.rates import wilson
from screening.works import Work

SAMPLE, FEWEST_WORKS = 200, 10
"""With 200 works, a rate of 1% can be told from one of 4%."""
VERSION_SHARE, VERSION_EVALUE = 0.4, 1e-4
"""A hit is on a version of the same song if its passages cover this share of either work, at no higher an evalue.
Chance covers as much of a short work, so the share alone would excuse false alarms."""
CHANGE = 0.02
"""A check stands until the catalog has grown or shrunk by this share."""
TOLERATED = 2 * FLAG_EVALUE
"""Evalues hold unless the share of flagged works is surely above this."""


def spot_check(snapshot: Snapshot, runner: Runner, progress: Progress) -> SpotCheck | None:
    """The check of this version, or of one much like it that the user's cache holds. None if it has too few works."""
    if snapshot.works < FEWEST_WORKS:
        return None
    for shard in snapshot.shards:  # A kept check must not vouch for a damaged index.
        shard.check_index()
    kept = _cache_file(snapshot)
    with suppress(OSError, msgspec.DecodeError):
        check = msgspec.json.decode(kept.read_bytes(), type=SpotCheck)
        if abs(check.catalog_works - snapshot.works) <= CHANGE * snapshot.works:
            return check
    check = _measure(snapshot, runner, progress)
    with suppress(OSError), replacing(kept) as stream:  # Without a cache, it is measured each time.
        stream.write(msgspec.json.encode(check).decode())
    return check


def _cache_file(snapshot: Snapshot) -> Path:
    """A shard's name is unique, so the largest one tells this catalog from any other."""
    largest = max(snapshot.shards, key=lambda shard: shard.notes)
    return user_cache_path("melscreen") / "spot-checks" / f"{largest.folder.name}-{shipped().name}.json"


def _measure(snapshot: Snapshot, runner: Runner, progress: Progress) -> SpotCheck:
    from screening.search import engine

    def checking(stage: str, done: int, total: int) -> None:
        progress("Checking evalues", done, total)

    sample, settings = sample_of(snapshot, SAMPLE), Settings(max_evalue=1.0, prior_art=False)
    with_versions = flagged = hits = 0
    for screened in engine.screen(snapshot, sample, settings, runner=runner, progress=checking):
        others = [hit for hit in screened.hits if not _accounted_for(hit)]
        with_versions += len(others) < len(screened.hits)
        flagged, hits = flagged + any(hit.flagged for hit in others), hits + len(others)
    low, high = wilson(flagged, len(sample))
    return SpotCheck(
        catalog_version=snapshot.version,
        catalog_works=snapshot.works,
        sampled=len(sample),
        with_versions=with_versions,
        flagged=flagged,
        flag_rate=flagged / len(sample),
        low=round(low, 4),
        high=round(high, 4),
        chance_hits=round(hits / len(sample), 2),
        holds=low <= TOLERATED,
    )


def sample_of(snapshot: Snapshot, count: int) -> list[Work]:
    """Works from all over the catalog, the same ones each time."""
    wanted, works = np.random.default_rng(0).choice(snapshot.works, min(count, snapshot.works), replace=False), []
    for shard in snapshot.shards:
        live = np.flatnonzero(shard.live())
        if len(own := np.sort(wanted[(wanted >= 0) & (wanted < len(live))])):
            works += list(shard.take(live[own]))
        wanted -= len(live)
    return works


def _accounted_for(hit: Hit) -> bool:
    """Whether the two works are known to be related, so that the hit is not owed to chance."""
    return (hit.flagged and hit.explained) or is_on_a_version(hit)


def is_on_a_version(hit: Hit) -> bool:
    """Whether the two works are versions of one song, by their notes."""
    covers = max(hit.line_shares) >= VERSION_SHARE
    return hit.flagged and covers and (hit.evalue or 0) <= VERSION_EVALUE
