"""What screening and adding need of the cases. SQLAlchemy is loaded only for a catalog that has some."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from screening.cases import released
from screening.cases.location import has_database
from screening.catalog import versions
from screening.catalog.snapshot import Snapshot
from screening.search.decisions import Decisions
from screening.works import Work


def has_cases(snapshot: Snapshot) -> bool:
    """Whether anything has been filed or decided."""
    return has_database(snapshot.path) or released.RECORD_KIND in snapshot.manifest.records


def decisions(snapshot: Snapshot, queries: Sequence[Work]) -> Decisions:
    """The cases of these queries on which reviewers have said something, as they are now. It writes nothing."""
    if not has_database(snapshot.path):
        return released.decisions(snapshot, queries)
    from screening.cases.store import Cases

    return Cases(snapshot.path).decisions(snapshot, queries)


def move_in_released(catalog: Path) -> None:
    """Give the decisions of an earlier release their cases, before the works that they are about get other notes."""
    if not versions.retained(catalog):
        return
    with Snapshot.open(catalog) as snapshot:
        if released.RECORD_KIND not in snapshot.manifest.records:
            return
    from screening.cases.store import Cases

    Cases.open(catalog)


def restate(catalog: Path, ids: Iterable[str]) -> None:
    """Bring the cases up to date with works that may just have got other metadata."""
    if has_database(catalog):
        from screening.cases.store import Cases

        Cases.open(catalog).restate(ids)


def restate_updated(catalog: Path, version: int) -> None:
    """The same for all the works that a version stored."""
    if has_database(catalog):
        with Snapshot.open(catalog, version - 1) as before, Snapshot.open(catalog, version) as after:
            known = {shard.folder for shard in before.shards}
            new = (shard for shard in after.shards if shard.folder not in known)
            restate(catalog, [id for shard in new for id in shard.columns("id")["id"].to_pylist()])


def refile_replaced(catalog: Path) -> None:
    """Bring the cases up to date with works that have just got other notes."""
    if has_database(catalog):
        from screening.cases.refiling import refile

        refile(catalog)
