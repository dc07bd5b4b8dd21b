"""Turns what lies in the inbox into requests, leaving out those that earlier nights have carried out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.progress import Progress
from screening.reading.formats import RECORDING, TABLE, format_of
from screening.reading.sources import Source, in_stored_order, read_sources, sources_of
from screening.reading.stream import map_sources
from screening.reading.text import path_text
from screening.workflows.jobs import NightlyJob
from screening.workflows.nightly.inbox import CUT_SHORT, STILL_COPYING, File, Inbox
from screening.workflows.nightly.lookup import describe_works
from screening.workflows.nightly.receipts import History, Outcome, Receipt, describe
from screening.workflows.nightly.requests import ANYBODY, Action, Request, sender_of
from screening.workflows.nightly.sheets import Row, Sheets, read_sheets
from screening.workflows.results import RECORD_FILE
from screening.works import Skipped, Work

MAX_WORKS, MAX_NOTES = 20_000, 10_000_000
"""In one file or archive. A night holds its works in memory, and screens each against all the others."""
TOO_MUCH = (
    f"it is over the limit of {MAX_WORKS:,} works or {MAX_NOTES:,} notes in one file of the inbox; "
    "split it, or use `melscreen screen` and `melscreen add`"
)
ANYBODYS_ROW = "a CSV at the top of the inbox describes it after it was registered, so the operator must approve that"
SEND_TOGETHER = "Send the row with its file or, to change a registered work, give its id and the instruction amend"
NO_ROW = "the metadata has no row for it"

Place = tuple[str, str, str]


@dataclass
class Arrivals:
    """What the inbox holds that is not done with."""

    requests: list[Request] = field(default_factory=list)
    """Amendments and withdrawals come first."""
    notices: list[Receipt] = field(default_factory=list)
    """For what is listed once, and waits for nothing."""
    places: set[Place] = field(default_factory=set)
    """The places of all that is there, done with or not."""


@dataclass(frozen=True)
class _Delivery:
    """A music file, with its row and the receipts of all files of its name."""

    file: File
    row: Row | None
    earlier: list[Receipt]

    @property
    def described(self) -> str:
        return describe(self.row.entry if self.row else None)

    @property
    def place(self) -> Place:
        return self.file.name, self.file.sha256, self.described

    def own_receipts(self) -> list[Receipt]:
        """Those for this content and row. Each night's CSV may take the place of the last, so no row is any row."""
        described = self.described
        return [r for r in self.earlier if r.sha256 == self.file.sha256 and described in ("", r.described)]

    def is_late(self, results: Path) -> bool:
        """Whether its row is for a file that was taken in without one, and has not come with a copy of that file."""
        bare = [r for r in self.earlier if self.row and (r.sha256, r.described) == (self.file.sha256, "")]
        if not bare or any(
            r.described for r in self.earlier[self.earlier.index(bare[-1]) :] if r.sha256 == bare[-1].sha256
        ):
            return False
        if sender_of(self.file.name) != ANYBODY or bare[-1].stamp == self.file.stamp:
            return True
        # Receipts of catalog format 1 have no stamp, but a file that has stayed is older than its night's record.
        record = results / bare[-1].night / RECORD_FILE
        return not bare[-1].stamp and record.exists() and self.file.changed_ns <= record.stat().st_mtime_ns

    def unread(self, fault: str, id: str = "") -> Request:
        return self.file.unread(fault, id=id, described=self.described)


def find_arrivals(
    job: NightlyJob,
    inbox: Inbox,
    snapshot: Snapshot | None,
    history: History,
    *,
    waiting: Iterable[Request],
    dismissed: Sequence[Request],
    runner: Runner,
    progress: Progress,
) -> Arrivals:
    """Read what is new, what waits, and what has been sent again since the catalog lost it."""
    done = history.carried_out(file.name for file in (*inbox.music, *inbox.sheets))
    unwanted = {request.identity for request in dismissed}
    sheets = read_sheets(job, inbox, done, lambda request: request.identity in unwanted)
    deliveries = [_Delivery(file, sheets.rows.get(file.found.path), done[file.name]) for file in inbox.music]
    requests = [
        *sheets.requests,
        *(_Delivery(f, sheets.rows.get(f.found.path), []).unread(f.fault) for f in inbox.refused),
    ]
    arrivals = Arrivals(list(_not_done(requests, done)), _notices(inbox, sheets, history))
    arrivals.places = {request.place for request in requests} | {delivery.place for delivery in deliveries}
    lost = _lost(
        [r for one in deliveries for r in one.earlier if r.stamp not in ("", one.file.stamp)], snapshot, history
    )
    open_places, closed_places = {request.place for request in waiting}, {request.place for request in dismissed}
    due = []
    for one in sorted(deliveries, key=lambda one: format_of(one.file.found.path) is RECORDING):  # A score gets the id.
        own, place = one.own_receipts(), one.place
        met = place in closed_places or (own and (_is_same_arrival(own, one.file.stamp) or lost.isdisjoint(own)))
        if fault := one.file.fault or (CUT_SHORT if not own and one.file.is_cut_short() else ""):
            arrivals.requests.append(one.unread(fault))
        elif place in open_places or not met:
            due.append(one)
    for one, items in zip(due, _read(due, runner, progress), strict=True):
        fault = one.row.entry.fault if one.row else sheets.faults.get(one.file.found.path, "")
        if job.require_metadata and not one.row and format_of(one.file.found.path) is not TABLE:
            fault = fault or NO_ROW
        late = one.is_late(job.results)
        if late and one.row and one.row.sender == ANYBODY != sender_of(one.file.name) and not job.metadata:
            fault = fault or ANYBODYS_ROW
        own_requests = list(_requests(one, items, fault, lost, late=late))
        arrivals.requests += own_requests
        if not own_requests and not one.own_receipts():
            arrivals.notices.append(Receipt.of(one.unread(""), Outcome.KNOWN, "it holds nothing new"))
    arrivals.requests = [request for request in arrivals.requests if request.identity not in unwanted]
    return arrivals


def _is_same_arrival(receipts: Iterable[Receipt], stamp: str) -> bool:
    return any(receipt.stamp in ("", stamp) for receipt in receipts)


def _lost(receipts: Sequence[Receipt], snapshot: Snapshot | None, history: History) -> set[Receipt]:
    """The receipts whose works have since been removed, or given other notes."""
    ids = {receipt.id for receipt in receipts if receipt.digest}
    if not ids or not snapshot:
        return set()
    held, last = describe_works(snapshot, ids), history.last_changes(ids)
    renamed = {id for id, receipt in last.items() if receipt.outcome == Outcome.RENAMED}
    return {r for r in receipts if r.digest and r.id not in renamed and (r.id not in held or held[r.id][0] != r.digest)}


def _not_done(requests: Sequence[Request], done: Mapping[str, list[Receipt]]) -> Iterator[Request]:
    """Instructions stay in their CSVs. One that is sent again counts only if it is the CSV's last word on its work."""
    last_word = {(request.file, request.work.id): request for request in requests}
    earlier = defaultdict(list)
    for receipt in (receipt for file in {request.file for request in requests} for receipt in done[file]):
        earlier[receipt.request].append(receipt)
    for request in requests:
        if not (own := earlier[request.identity]):
            yield request
        elif last_word[request.file, request.work.id] is request and not _is_same_arrival(own, request.stamp):
            yield replace(request, repeated=True)


def _notices(inbox: Inbox, sheets: Sheets, history: History) -> list[Receipt]:
    """For the files that are not music and the rows that match no file, unless an earlier night has listed them."""
    notices = []
    listed = {(r.file, r.size, r.described) for r in history.matching("file", (file.name for file in inbox.others))}
    listed |= {(file, size, "") for file, size, _ in listed}
    for file in inbox.others:
        entry = row.entry if (row := sheets.rows.get(file.found.path)) else None
        if (file.name, file.size, described := describe(entry)) not in listed:
            id = entry.id if entry else ""
            notices.append(Receipt(Outcome.SKIPPED, file.name, id, file.fault, size=file.size, described=described))
    met = {receipt.described for receipt in history.matching("described", (describe(row) for _, row in sheets.strays))}
    for sheet, entry in sheets.strays:
        if (described := describe(entry)) not in met:
            reason = f"line {entry.line}: {entry.file!r} matches no file. {SEND_TOGETHER}"
            notices.append(Receipt(Outcome.SKIPPED, sheet.name, entry.id, reason, described=described))
    return notices


def _read(deliveries: Sequence[_Delivery], runner: Runner, progress: Progress) -> list[list[Work | Skipped]]:
    """What each file holds. Ids may clash here, so each file is listed alone."""
    contents: dict[str, list[Work | Skipped]] = {}
    groups: dict[Path | None, list[Source]] = defaultdict(list)
    for one in deliveries:
        path, member = one.file.found.path, one.file.found.member
        own, unusable = sources_of([one.file.found], {path: replace(one.row.entry, fault="")} if one.row else {})
        notes = sum(source.slice.notes for source in own if source.slice)
        if sum(source.works for source in own) > MAX_WORKS or notes > MAX_NOTES:
            own, unusable = [], [Skipped(path_text(path), TOO_MUCH)]
        contents[path_text(path)] = [*unusable]
        for source in own:
            holder = member.archive.path if member else path if source.data_set else None
            groups[holder].append(replace(source, track_alone=False))
    for holder, sources in groups.items():
        if not _read_into(contents, in_stored_order(sources), runner, progress, limited=bool(holder)):
            contents |= {(name := path_text(source.path)): [Skipped(name, TOO_MUCH)] for source in sources}
    return [items if len(items) <= MAX_WORKS else [Skipped(path, TOO_MUCH)] for path, items in contents.items()]


def _read_into(
    contents: dict[str, list[Work | Skipped]],
    sources: list[Source],
    runner: Runner,
    progress: Progress,
    *,
    limited: bool,
) -> bool:
    """Read sources, unless they are `limited` as one file is and turn out to hold more."""
    if limited and sum(source.works for source in sources) > MAX_WORKS:
        return False
    works = notes = 0
    for batch, skipped in map_sources(read_sources, sources, runner, progress):
        read = list(batch)
        works, notes = works + len(read) + len(skipped), notes + sum(len(line) for one in read for line in one.lines)
        if limited and (works > MAX_WORKS or notes > MAX_NOTES):
            return False
        items: list[Work | Skipped] = [*read, *skipped]
        for item in items:
            contents[item.source].append(item)
    return True


def _requests(
    one: _Delivery, items: Sequence[Work | Skipped], fault: str, lost: set[Receipt], *, late: bool
) -> Iterator[Request]:
    """A file's requests, except those that were carried out for a file of its name and still stand."""
    if one.file.has_changed():
        yield one.unread(STILL_COPYING)
        return
    file, entry, blank = one.file, one.row and one.row.entry, one.unread(fault)
    earlier = defaultdict(list)
    for receipt in one.earlier:
        earlier[receipt.request].append(receipt)
    for receipt in one.own_receipts():
        if not receipt.request or (receipt.described and not entry):
            earlier[receipt.digest].append(receipt)
    for item in items:
        if isinstance(item, Skipped):
            yield one.unread(item.reason, item.id)
            continue
        request = replace(blank, action=Action.REGISTER, work=item, sender=sender_of(file.name))
        if entry and late:
            request = replace(request, bare_id=file.found.id + item.id.removeprefix(entry.id or file.found.id))
        if one.row and one.row.entry.instruction == Action.REPLACE:
            request = replace(request, action=Action.REPLACE, new_id=one.row.entry.new_id, sender=one.row.sender)
        if not (own := earlier[request.identity] + earlier[item.digest]):
            yield request
        elif lost.issuperset(own):
            yield replace(request, repeated=True)
