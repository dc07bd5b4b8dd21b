"""What an audit found, and the pass over the pieces that finds it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.errors import CatalogError
from screening.progress import Progress
from screening.reading.further import ONLY_DRUMS
from screening.recordings import INCONCLUSIVE
from screening.workflows.audit.findings import Examiner, Finding
from screening.workflows.audit.listing import Listing, stray_rows
from screening.workflows.audit.prompts import Prompted
from screening.workflows.audit.shortlist import Shortlist, Shown, share_out
from screening.workflows.audit.standing import Standing, failure, standings
from screening.workflows.audit.tally import Tally
from screening.workflows.audit.verdict import DEGENERATE
from screening.workflows.jobs import AuditKeys
from screening.workflows.ledger import Ledger, key_of
from screening.works import Skipped

BASELINE_PIECES = 20
"""The most pieces of the baselines that get pages. They have a report of their own."""


@dataclass(eq=False)
class Audit:
    """The sets' counts and closest pieces. They are complete once `examine` has been run through."""

    snapshot: Snapshot
    keys: AuditKeys
    shortlists: list[Shortlist] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def examine(
        self, listings: Sequence[Listing], ledger: Ledger, runner: Runner, progress: Progress
    ) -> Iterator[dict[str, Any]]:
        """Count every piece, and yield its row of pieces.csv."""
        if not self.snapshot.works:
            raise CatalogError(f"{self.snapshot.path} has no works, so every piece would pass: `melscreen add` some")
        for listing in listings:
            baseline = listing.set.baseline
            places = min(self.keys.report_pieces, BASELINE_PIECES) if baseline else self.keys.report_pieces
            self.shortlists.append(shortlist := Shortlist(tally := Tally(listing.set.name, baseline), places))
            for shown in _findings(listing, ledger, runner, progress):
                tally.count(shown.finding)
                tally.without_row += listing.prompts.has_table and shown.id not in listing.prompts
                tally.count_prompt(shown.piece.prompt)
                shortlist.offer(shown)
                yield set_columns(tally) | {"id": shown.id, "file": shown.piece.work.source} | vars(shown.finding)
            for item in listing.skipped:
                if verdict := _verdict_of(item):
                    tally.count(finding := Finding(verdict, 0))
                    yield set_columns(tally) | {"id": item.id, "file": item.source} | vars(finding)
            tally.count_skipped([item for item in listing.skipped if not _verdict_of(item)])
            self.skipped += [item for item in listing.skipped if _verdict_of(item) != DEGENERATE]
            share_out([one for one in self.shortlists if one.tally.baseline == baseline], places)
        self.skipped += stray_rows(listings)

    @property
    def tallies(self) -> list[Tally]:
        return [shortlist.tally for shortlist in self.shortlists]

    @property
    def sets(self) -> list[Standing]:
        """The generated sets in order, and then the baselines."""
        return self._standings[0]

    @property
    def generated(self) -> list[Standing]:
        return [standing for standing in self.sets if not standing.tally.baseline]

    @property
    def baseline(self) -> Standing | None:
        """All the baselines together."""
        return self._standings[1]

    @cached_property
    def failures(self) -> dict[str, str]:
        """The name of each set that fails the gate, with the reason."""
        reasons = {standing.tally.name: failure(standing, self.keys.whole_gate) for standing in self.sets}
        return {name: reason for name, reason in reasons.items() if reason}

    @cached_property
    def _standings(self) -> tuple[list[Standing], Standing | None]:
        return standings(self.tallies)


def set_columns(tally: Tally) -> dict[str, Any]:
    """The first columns of every table."""
    return {"kind": "baseline" if tally.baseline else "generated", "set": tally.name}


def _verdict_of(item: Skipped) -> str:
    """For a piece that was read but has no melody to screen. Otherwise empty."""
    return INCONCLUSIVE if item.inconclusive else DEGENERATE if item.reason.endswith(ONLY_DRUMS) else ""


def _findings(listing: Listing, ledger: Ledger, runner: Runner, progress: Progress) -> Iterator[Shown]:
    pieces = listing.set
    examiner = Examiner(ledger.snapshot, ledger.settings, runner, pieces.baseline)
    # In the report, a piece's name says which set it is from. With that name it is never taken for a catalog's work.
    prefix = "" if pieces.baseline else f"{pieces.name}: "
    for piece, summary in ledger.resume(
        (Prompted(replace(work, id=prefix + work.id), listing.prompts.of(work.id)) for work in listing.works(runner)),
        lambda piece: key_of(piece.work, piece.prompt, pieces.baseline),
        lambda due, count: map(vars, examiner.findings(due, count)),
        total=listing.count,
        runner=runner,
        progress=partial(progress, pieces.name),
    ):
        yield Shown(piece.work.id.removeprefix(prefix), piece, Finding(**summary))
