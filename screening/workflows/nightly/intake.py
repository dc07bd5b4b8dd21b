"""Decides what a night has to do, from the inbox, the receipts and the catalog. It changes none of them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date

import pyarrow as pa

from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.progress import Progress
from screening.reading import folders
from screening.reading.sources import sources_of
from screening.reading.stream import read_batches
from screening.reading.text import path_text
from screening.workflows.jobs import NightlyJob
from screening.workflows.nightly import receipts
from screening.workflows.nightly.inbox import STILL_COPYING, File, Inbox
from screening.workflows.nightly.receipts import History, Outcome, Receipt, describe
from screening.works import Metadata, Skipped, Work

ID_TAKEN = "a registered work has this id and other notes; give it another id, or set replace = true in the job file"


@dataclass
class Intake:
    """A night's work."""

    receipts: list[Receipt] = field(default_factory=list)
    """Empty if there is nothing new."""
    works: list[Work] = field(default_factory=list)
    """Those to register: the ones to screen first, and those whose metadata is amended."""
    waiting: list[Skipped] = field(default_factory=list)
    """The files that are left for a later run."""
    still_skipped: int = 0
    """How many files an earlier night listed as skipped, and are no better now."""


def take_in(
    job: NightlyJob, inbox: Inbox, snapshot: Snapshot | None, today: date, runner: Runner, progress: Progress
) -> Intake:
    """Read the files that are not done with, and say what is to become of each."""
    stored = receipts.stored(snapshot)
    history = receipts.histories(stored, [file.name for file in inbox.files] + [s.source for s in inbox.refused])
    intake = Intake(waiting=list(inbox.waiting))
    due = []
    for file in inbox.files:
        if history[file.name].is_done(file.sha256, describe(file.entry)):
            continue
        if job.require_metadata and not file.entry and file.found.path.suffix.lower() not in folders.TABLE:
            intake.waiting.append(Skipped(file.name, "the metadata has no row for it"))
        elif file.is_stalled():
            intake.waiting.append(Skipped(file.name, "it ends in mid-track, as an unfinished copy does"))
        else:
            due.append(file)
    contents = _read(due, runner, progress)
    ids = [item.id for items in contents.values() for item in items]
    ids += [id for file in due for id in history[file.name].registered]
    held = snapshot.find(set(ids)) if snapshot else {}
    for file in due:
        _File(job, file, history[file.name], held, today).add_to(intake, contents[path_text(file.found.path)])
    _add_unread(intake, inbox, history, stored)
    return intake


def _add_unread(intake: Intake, inbox: Inbox, history: dict[str, History], stored: pa.Table) -> None:
    """List the refused files and the rows that match no file, unless an earlier night has met them."""
    for item in inbox.refused:
        if history[item.source].receipts:
            intake.still_skipped += 1
        else:
            intake.receipts.append(Receipt(Outcome.SKIPPED, item.source, reason=item.reason))
    met = {receipt.described for receipt in receipts.matching(stored, "described", map(describe, inbox.strays))}
    for row in inbox.strays:
        if describe(row) not in met:
            reason = f"line {row.line}: {row.file!r} matches no file"
            intake.receipts.append(
                Receipt(Outcome.SKIPPED, path_text(row.csv), row.id, reason, described=describe(row))
            )


def _read(files: list[File], runner: Runner, progress: Progress) -> dict[str, list[Work | Skipped]]:
    """What each file holds, by its path."""
    sources, unusable = sources_of([f.found for f in files], {f.found.path: f.entry for f in files if f.entry})
    items: list[Work | Skipped] = list(unusable)
    for batch, skipped in read_batches(sources, runner, progress):
        items += [*batch, *skipped]
    contents = defaultdict(list)
    for item in items:
        contents[item.source].append(item)
    return contents


@dataclass(frozen=True)
class _File:
    """One file that has been read, beside what is known of its name."""

    job: NightlyJob
    file: File
    history: History
    held: dict[str, Work]
    """The catalog's works with the ids in question."""
    today: date

    def add_to(self, intake: Intake, items: list[Work | Skipped]) -> None:
        if self.file.has_changed():
            intake.waiting.append(Skipped(self.file.name, STILL_COPYING))
            return
        former = self._former_ids(items)
        outcomes = [outcome for item in items for outcome in self._outcomes(item, former)]
        if self._skipped_before() and not any(receipt.registers for receipt, _ in outcomes):
            intake.still_skipped += any(receipt.outcome == Outcome.SKIPPED for receipt, _ in outcomes)
            return
        intake.receipts += [r for r, _ in outcomes] or [self._receipt(Outcome.KNOWN, "", "it holds nothing new")]
        intake.works += [work for _, work in outcomes if work]

    def _outcomes(self, item: Work | Skipped, former: dict[str, list[Work]]) -> Iterator[tuple[Receipt, Work | None]]:
        """The receipts for one work, each with what to register."""
        if isinstance(item, Skipped):
            yield self._receipt(Outcome.SKIPPED, item.id, item.reason), None
            return
        held, earlier = self.held.get(item.id), self.history.registered.get(item.id)
        if earlier and earlier.digest == item.digest:
            # It is this file's own work. If it has been removed or replaced since, it must not come back.
            if held and held.digest == item.digest and (amended := self._amended(item, held)):
                yield self._receipt(Outcome.AMENDED, item.id, "its metadata changed", item), amended
        elif held and held.digest == item.digest:
            yield self._receipt(Outcome.KNOWN, item.id, "the catalog has it already", item), None
        elif held and not self._may_replace(held, earlier):
            yield self._receipt(Outcome.SKIPPED, item.id, ID_TAKEN, item), None
        elif not held and former.get(item.digest):
            old = former[item.digest].pop(0)
            yield self._receipt(Outcome.RENAMED, old.id, f"its id is now {item.id!r}"), None
            yield self._receipt(Outcome.AMENDED, item.id, f"its id was {old.id!r}", item), self._dated(item, old)
        else:
            yield self._receipt(Outcome.SCREENED, item.id, "", item), self._dated(item, None)

    def _amended(self, work: Work, held: Work) -> Work | None:
        declared = self.file.entry or work.metadata != Metadata(title=work.metadata.title)
        dated = self._dated(work, held)
        return dated if declared and dated.metadata != held.metadata else None

    def _may_replace(self, held: Work, earlier: Receipt | None) -> bool:
        if earlier and self._registered_it(held, earlier):
            return True
        # A file that lost its id to another of the same night must not take it the night after.
        before = self._skipped_before()
        return self.job.replace and (not before or any(receipt.replaces == held.digest for receipt in before))

    def _former_ids(self, items: list[Work | Skipped]) -> dict[str, list[Work]]:
        """By digest, the works that this very file registered under ids which it no longer gives them."""
        former = defaultdict(list)
        for id in sorted(self.history.registered.keys() - {item.id for item in items}):
            held, receipt = self.held.get(id), self.history.registered[id]
            if held and self._registered_it(held, receipt):
                former[held.digest].append(held)
        return former

    def _registered_it(self, held: Work, receipt: Receipt) -> bool:
        """Whether a work came from this very file, perhaps before the file's copy was complete."""
        if receipt.digest != held.digest:
            return False
        return receipt.sha256 == self.file.sha256 or self.file.continues(receipt.size, receipt.sha256)

    def _dated(self, work: Work, held: Work | None) -> Work:
        """The work with a day of registration: the declared one, or else the day on which it was first registered."""
        registered = work.metadata.registered or (held.metadata.registered if held else self.today)
        return replace(work, metadata=replace(work.metadata, registered=registered))

    def _skipped_before(self) -> list[Receipt]:
        last = self.history.last_time(self.file.sha256, describe(self.file.entry))
        return [receipt for receipt in last if receipt.outcome == Outcome.SKIPPED]

    def _receipt(self, outcome: Outcome, id: str, reason: str, work: Work | None = None) -> Receipt:
        file, held = self.file, self.held.get(id)
        digests = (work.digest if work else "", held.digest if held else "")
        return Receipt(outcome, file.name, id, reason, *digests, file.size, file.sha256, describe(file.entry))
