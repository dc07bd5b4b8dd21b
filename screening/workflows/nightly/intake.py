"""Decides what a night has to do, from the inbox, what is waiting and the catalog. It changes none of them."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.progress import Progress
from screening.reading.text import path_text
from screening.recordings import ADVICE
from screening.search.decisions import Pair
from screening.search.relations import has_no_other_writers
from screening.workflows.jobs import NightlyJob
from screening.workflows.nightly import explained, waiting
from screening.workflows.nightly.arrivals import Arrivals, find_arrivals
from screening.workflows.nightly.inbox import CUT_SHORT, STILL_COPYING, Inbox
from screening.workflows.nightly.receipts import History, Outcome, Receipt
from screening.workflows.nightly.registrar import BUSY, MustWait, Registrar
from screening.workflows.nightly.requests import ANYBODY, Action, Request, short_hash
from screening.workflows.nightly.waiting import Answer, Choice, Waiting
from screening.works import Work

GONE = ". It has since left the inbox, so send it again, approve it as it is, or dismiss it"


@dataclass
class Intake:
    """A night's work."""

    receipts: list[Receipt] = field(default_factory=list)
    """Empty if nothing has changed."""
    works: list[Work] = field(default_factory=list)
    """Those to register: the ones to screen first, and those whose metadata is amended."""
    waiting: list[Waiting] = field(default_factory=list)
    dismissed: list[Waiting] = field(default_factory=list)
    """What the operator has dismissed and is still in the inbox."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    explained: set[Pair] = field(default_factory=set)
    """The earlier hits that are still explained."""
    reopened: list[tuple[Work, Work]] = field(default_factory=list)
    """The query and the work of each of the others."""


def inbox_name(job: NightlyJob) -> str:
    """Tells a catalog's inboxes apart, and stays the same if both are moved together."""
    return path_text(os.path.relpath(job.inbox, job.catalog))


def is_own(item: Waiting, job: NightlyJob) -> bool:
    """Whether it waits in the job's inbox, or in one that is no longer there."""
    return item.inbox == inbox_name(job) or not (job.catalog / item.inbox).is_dir()


def take_in(
    job: NightlyJob, inbox: Inbox, snapshot: Snapshot | None, night: str, runner: Runner, progress: Progress
) -> Intake:
    """Say what is to become of all that is new or waiting. `night` is the name of the dated folder."""
    history, answers = History(snapshot), defaultdict(Answer, waiting.answers(snapshot))
    before = [replace(item, inbox=inbox_name(job)) for item in waiting.stored(snapshot) if is_own(item, job)]
    dismissed = [item for item in before if answers[item.key].choice == Choice.DISMISS]
    before = [item for item in before if answers[item.key].choice != Choice.DISMISS]
    requests = [[item.request for item in items] for items in (before, dismissed)]
    arrivals = find_arrivals(
        job, inbox, snapshot, history, waiting=requests[0], dismissed=requests[1], runner=runner, progress=progress
    )
    intake = Intake(arrivals.notices, dismissed=[item for item in dismissed if item.request.place in arrivals.places])
    intake.receipts += [
        Receipt.of(item.request, Outcome.SETTLED, "the operator dismissed it")
        for item in dismissed
        if item.request.place not in arrivals.places
    ]
    items = list(_due(arrivals, before, job, night, intake.receipts))
    asked = [answers[item.key].applied(item.request) for item in items]
    ids = {id for request in asked for id in (request.work.id, request.new_id, request.bare_id)}
    registrar = Registrar(snapshot.find(ids) if snapshot else {}, history.last_changes(ids), job.replace)
    for item, request in zip(items, asked, strict=True):
        done = len(registrar.receipts)
        try:
            registrar.carry_out(replace(item, request=request), approved=bool(answers[item.key].choice))
        except MustWait as reason:
            if answers[item.key].choice and str(reason) != BUSY:  # The answer was for another state of the catalog.
                item = replace(item, key=new_item(item.request, job, night).key, reason="")
            _keep_waiting(intake, item, str(reason), night, is_registered=registrar.is_registered(request))
            continue
        # The receipts are for what the sender asked, whatever the operator made of it.
        own = [receipt._replace(request=item.request.identity) for receipt in registrar.receipts[done:]]
        intake.receipts += own or [Receipt.of(item.request, Outcome.SETTLED, "it changes nothing")] * bool(item.reason)
    intake.works, intake.renamed = [work for work in registrar.changed.values() if work], registrar.renamed
    if snapshot:
        pairs = explained.followed(explained.stored(snapshot, job.results), intake.renamed)
        intake.explained, intake.reopened = explained.review(pairs, snapshot, registrar.changed)
    for query, work in intake.reopened:
        intake.receipts.append(
            Receipt(Outcome.REOPENED, "", query.id, f"its hit on {work.id!r} is no longer explained")
        )
    return intake


def new_item(request: Request, job: NightlyJob, night: str) -> Waiting:
    """A request that is new on this night. Its key is its own, so no answer to an earlier one can apply to it."""
    key = short_hash(request.identity, request.stamp, night)[: waiting.KEY_DIGITS]
    return Waiting(request, key, inbox_name(job), date.fromisoformat(night.partition("_")[0]), night)


def _due(
    arrivals: Arrivals, before: Sequence[Waiting], job: NightlyJob, night: str, receipts: list[Receipt]
) -> Iterator[Waiting]:
    """The inbox's requests, and then those that wait though their files have gone. The rest get their last receipts."""
    earlier = {item.request.identity: item for item in before}
    sent_again = defaultdict(list)
    for identity, request in {request.identity: request for request in arrivals.requests}.items():
        item = earlier.pop(identity, None)
        yield replace(item, request=request) if item else new_item(request, job, night)
        if request.work.lines and not item:
            for content in (request.work.digest, request.sha256, request.work.id):
                sent_again[request.sender, content].append(request)
    for item in earlier.values():
        old = item.request
        if old.action == Action.NONE:
            receipts.append(Receipt.of(old, Outcome.SETTLED, "it has been mended, or has left the inbox"))
        elif any(
            _stands_for(new, old)
            for content in (old.work.digest, old.sha256, *[old.work.id] * bool(old.work.inconclusive))
            for new in sent_again[old.sender, content]
        ):
            receipts.append(Receipt.of(old, Outcome.SETTLED, "it has been sent again, under another name or row"))
        elif old.fault and not old.fault.endswith(GONE):
            yield replace(item, request=replace(old, fault=old.fault + GONE))
        else:
            yield item


def _stands_for(new: Request, old: Request) -> bool:
    """Whether a new request is the waiting one, mended, and not somebody else's.

    It has the same notes or bytes or, if the waiting one was poorly heard, the same id.
    """
    return old.sender != ANYBODY or bool(old.fault) or has_no_other_writers(old.work.metadata, new.work.metadata)


def _keep_waiting(intake: Intake, item: Waiting, reason: str, night: str, *, is_registered: bool) -> None:
    """Music that only its id or its instruction holds up is screened at once, and again when it is registered."""
    request = item.request
    screened = item.screened or (night if request.work.lines and not request.fault and not is_registered else "")
    intake.waiting.append(replace(item, reason=reason, screened=screened))
    if (reason, screened) != (item.reason, item.screened):
        unreadable = request.action == Action.NONE and reason not in (STILL_COPYING, CUT_SHORT)
        outcome = Outcome.INCONCLUSIVE if ADVICE in reason else Outcome.SKIPPED if unreadable else Outcome.WAITING
        intake.receipts.append(Receipt.of(request, outcome, reason))
