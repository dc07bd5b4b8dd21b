"""Files a registered night's hits as cases, and tells the cases what became of their works."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from screening.cases.correction import Correction
from screening.cases.lookup import has_cases
from screening.catalog.snapshot import Snapshot
from screening.workflows.nightly.night import Night
from screening.workflows.nightly.receipts import Outcome, Receipt, successions


def file_night(night: Night, committed: Sequence[Receipt], catalog: Path) -> None:
    """All of it is one transaction, which is marked with the run's token. So a second try changes nothing."""
    found, corrections = night.found(), list(_corrections(night, committed))
    with Snapshot.open(catalog) as snapshot:
        if not found and not (corrections and has_cases(snapshot)):
            return
    from screening.cases.store import Cases

    Cases.open(catalog).file_found(found, corrections, once=night.receipts[0].run)


def _corrections(night: Night, committed: Sequence[Receipt]) -> Iterator[Correction]:
    titles = {work.id: work.metadata.title for work in night.works}
    for old, new in successions(committed):
        changes = [f"the id {new.id}"] * (new.id != old.id) + ["other notes"] * (new.digest != old.replaces)
        what = f"got {' and '.join(changes) or 'other metadata'}"
        text = f"{old.id} {'was withdrawn' if old.outcome == Outcome.WITHDRAWN else what}"
        yield Correction(old.id, old.replaces, f"{text} in the night {night.folder.name}", new.id, titles.get(new.id))
