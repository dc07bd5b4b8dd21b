"""The rules by which a request changes the catalog, or waits.

A registered work changes only by an instruction that names its id, from the sender who delivered it or with the
operator's approval. What a sender says in a work's favour is kept as a claim.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date

from screening.search.relations import has_no_other_writers, is_same_work
from screening.workflows.nightly.receipts import REPLACED, Outcome, Receipt
from screening.workflows.nightly.requests import ANYBODY, OPERATOR, Action, Request
from screening.workflows.nightly.waiting import Waiting, about
from screening.works import Metadata, Work

ID_TAKEN = "another work has this id ({}). Give this one another id or, to correct that work, the instruction replace"
OTHER_WRITERS = "these notes are registered under this id to other writers. To correct them, send the instruction amend"
OTHER_PARTS = (
    "the work with this id has the same melody, but other notes in its arrangement. To correct that work, send the "
    "instruction replace"
)
UNKNOWN_PARTS = (
    "the work with this id has the same melody, and is stored without its arrangement. If this is its file, "
    "`melscreen add` stores that"
)
EDITED = "its row of metadata has changed since the work was registered. To change the work, send the instruction amend"
NEW_ID_TAKEN = "another work has the id {!r} that it asks for"
NO_SUCH_WORK = "no work has this id"
REPEATED = "it repeats what was carried out before and has since been undone, so the operator must approve it"
NOT_THE_SENDERS = "it asks to {} a work that {}, so the operator must approve it"
HELD_BACK = "it could not be carried out when it came, so the operator must approve it"
POORLY_HEARD = "{}. The operator may approve it as it is"
BUSY = "its work has had another change this night, so it is left for the next"


class MustWait(Exception):
    """A request cannot be carried out now. The message says why."""


@dataclass
class Registrar:
    """Carries out one night's requests on a copy of the works that they name."""

    held: dict[str, Work]
    """The catalog's works with the ids in question, as they are after the requests so far."""
    last_changes: Mapping[str, Receipt]
    replaces_freely: bool
    """The job lets a sender's new notes replace a work of the same id, with no instruction."""
    receipts: list[Receipt] = field(default_factory=list)
    changed: dict[str, Work | None] = field(default_factory=dict)
    """By id, what to register. None for an id that is given up."""
    renamed: dict[str, str] = field(default_factory=dict)

    def carry_out(self, item: Waiting, *, approved: bool) -> None:
        """Do what a request asks, or raise `MustWait`. A request that is new tonight has no reason yet."""
        request = item.request
        if request.fault and not (approved and request.work.lines):
            raise MustWait(request.fault)
        if request.work.inconclusive and not (approved or self._has_recording(request)):
            raise MustWait(POORLY_HEARD.format(request.work.inconclusive))
        if request.action == Action.REGISTER:
            self._register(item, approved)
        elif held := self.held.get(request.work.id):
            self._instruct(item, held, approved)
        elif not request.repeated or request.work.lines:
            raise MustWait(NO_SUCH_WORK)

    def is_registered(self, request: Request) -> bool:
        """Whether the catalog has the music of a request's file already, whatever its row now says."""
        held = self.held.get(request.work.id)
        if held and self._is_from_file(held.id, request) and has_no_other_writers(request.work.metadata, held.metadata):
            return True
        return self._is_registered_bare(request)

    def _has_recording(self, request: Request) -> bool:
        return any(
            id in self.held and self.held[id].digest == request.digest for id in (request.work.id, request.bare_id)
        )

    def _is_from_file(self, id: str, request: Request) -> bool:
        """Whether a work is still as the request's file registered it. Another release may read other notes there."""
        held, last = self.held.get(id), self.last_changes.get(id)
        return bool(
            held and last and (last.file, last.sha256, last.digest) == (request.file, request.sha256, held.digest)
        )

    def _is_registered_bare(self, request: Request) -> bool:
        """Whether the work that a late row is for is still as its file registered it, with no row and no writers."""
        id = request.bare_id
        return self._is_from_file(id, request) and not (
            self.held[id].metadata.writers or self.last_changes[id].described
        )

    def _register(self, item: Waiting, approved: bool) -> None:
        request, work = item.request, item.request.work
        held, last = self.held.get(work.id), self.last_changes.get(work.id)
        if self._is_registered_bare(request):
            bare = self.held[request.bare_id]
            self._change(request, bare, replace(work, metadata=_amended(bare.metadata, work.metadata)))
        elif request.repeated and not approved and not (held and is_same_work(work, held)):
            raise MustWait(REPEATED)
        elif not held:
            self._change(
                request, None, replace(work, metadata=_amended(Metadata(registered=item.since), work.metadata))
            )
        elif is_same_work(work, held) and not self._has_unseen_notes(request, held):
            differs = request.described and _amended(held.metadata, work.metadata) != held.metadata
            if differs and last and (last.file, last.sha256) == (request.file, request.sha256):
                raise MustWait(EDITED)
            kept = ", and keeps its own metadata unless it is sent the instruction amend" if differs else ""
            self.receipts.append(Receipt.of(request, Outcome.KNOWN, f"the catalog has it already{kept}"))
        elif work.digest == held.digest and not is_same_work(work, held):
            raise MustWait(OTHER_WRITERS)
        elif work.digest == held.digest and held.texture is None:
            raise MustWait(UNKNOWN_PARTS)
        elif self._may_replace_freely(item, held):
            self._change(request, held, _changed(held, request, item.since))
        elif work.digest == held.digest:
            raise MustWait(OTHER_PARTS)
        else:
            raise MustWait(EDITED if self._is_from_file(held.id, request) else ID_TAKEN.format(about(held)))

    def _has_unseen_notes(self, request: Request, held: Work) -> bool:
        """Whether a file may have notes that the registered work lacks. The very bytes that registered it have none."""
        last = self.last_changes.get(held.id)
        same_bytes = last and (last.sha256, last.digest) == (request.sha256, held.digest)
        return request.work.has_notes_beyond(held) and not same_bytes

    def _may_replace_freely(self, item: Waiting, held: Work) -> bool:
        """A file that lost its id to another of the same night must not take it the night after."""
        last, request = self.last_changes.get(held.id), item.request
        came_later = held.id not in self.changed and (not last or _in_order(last.night) < _in_order(item.night))
        is_own = request.sender == self._owner(held) and has_no_other_writers(request.work.metadata, held.metadata)
        return self.replaces_freely and came_later and is_own

    def _instruct(self, item: Waiting, held: Work, approved: bool) -> None:
        request = item.request
        new = None if request.action == Action.WITHDRAW else _changed(held, request, item.since)
        if new and (new.id, new.metadata) == (held.id, held.metadata) and not new.has_notes_beyond(held):
            if not request.repeated:
                self.receipts.append(Receipt.of(request, Outcome.KNOWN, "the work is already as it asks"))
            return
        owner = self._owner(held)
        if not approved and request.sender != OPERATOR and (request.sender != owner or owner == ANYBODY):
            whose = f"came from the folder {owner!r}" if owner else "came from no sender's own folder"
            raise MustWait(NOT_THE_SENDERS.format(_asked(request, held), whose))
        if not approved and request.repeated:
            raise MustWait(REPEATED)
        self._require_free(held, new)
        if not approved and item.reason not in ("", BUSY):
            raise MustWait(HELD_BACK)
        self._change(request, held, new)

    def _owner(self, held: Work) -> str:
        """A work that the operator added, or has since given other notes, is no sender's."""
        last = next((r for r in reversed(self.receipts) if r.id == held.id and r.registers), None)
        last = last or self.last_changes.get(held.id)
        return last.owner if last and last.digest == held.digest else ANYBODY

    def _require_free(self, held: Work | None, new: Work | None) -> None:
        if held and new and new.id != held.id and new.id in self.held:
            raise MustWait(NEW_ID_TAKEN.format(new.id))
        if any(work.id in self.changed for work in (held, new) if work):
            raise MustWait(BUSY)

    def _change(self, request: Request, held: Work | None, new: Work | None) -> None:
        """Put a work in the place of another. Either may be missing."""
        self._require_free(held, new)
        receipt = Receipt.of(request, Outcome.SCREENED, request.work.inconclusive)
        receipt = receipt._replace(sender=self._owner(held)) if held else receipt
        if held and not (new and new.id == held.id):
            outcome, reason = (Outcome.RENAMED, f"its id is now {new.id!r}") if new else (Outcome.WITHDRAWN, "")
            self.receipts.append(
                receipt._replace(outcome=outcome, id=held.id, reason=reason, digest="").replacing(held)
            )
            self.changed[held.id] = None
            del self.held[held.id]
        if not new:
            return
        if held and new.has_notes_beyond(held):
            receipt = receipt._replace(reason=REPLACED)
        elif held:
            reason = "its metadata changed" if new.id == held.id else f"its id was {held.id!r}"
            receipt = receipt._replace(outcome=Outcome.AMENDED, reason=reason)
            self.renamed[held.id] = new.id
        self.receipts.append(receipt._replace(id=new.id, digest=new.digest).replacing(self.held.get(new.id)))
        self.held[new.id] = self.changed[new.id] = new


def _in_order(night: str) -> tuple[str, int]:
    day, _, run = night.partition("_")
    return day, int(run or 1)


def _asked(request: Request, held: Work) -> str:
    """What an instruction would do, so that the operator knows what there is to approve."""
    sent = {"id": request.new_id} | vars(request.work.metadata)
    values = [
        f"{name} {'; '.join(value) if isinstance(value, tuple) else value}"
        for name, value in sent.items()
        if value and value != getattr(held.metadata, name, None) and request.action != Action.WITHDRAW
    ]
    return f"{request.action} ({', '.join(values)})" if values else request.action


def _changed(held: Work, request: Request, day: date) -> Work:
    """A work as a request would have it. New notes date from their own day, whatever the old ones' was."""
    sent, metadata = request.work, held.metadata
    if sent.lines and sent.has_notes_beyond(held):
        held, metadata = sent, _amended(Metadata(registered=day), held.metadata)
    return replace(held, id=request.new_id or sent.id, metadata=_amended(metadata, sent.metadata))


def _amended(known: Metadata, sent: Metadata) -> Metadata:
    """Metadata with what a sender says. A blank erases nothing, and an earlier date or the public domain is a claim."""
    day = sent.claimed_date or sent.registered
    return replace(
        known,
        **{name: value for name in ("title", "writers", "iswc", "derived_from") if (value := getattr(sent, name))},
        claimed_date=day if day and day < (known.registered or date.max) else known.claimed_date,
        claimed_public_domain=not known.public_domain
        and (known.claimed_public_domain or sent.public_domain or sent.claimed_public_domain),
    )
