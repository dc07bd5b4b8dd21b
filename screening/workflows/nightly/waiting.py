"""What is waiting, and the operator's answers to it. The catalog keeps both, so the inbox may be emptied."""

import getpass
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, date, datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from screening.catalog.changes import add_records
from screening.catalog.snapshot import Snapshot
from screening.errors import UsageError
from screening.workflows.nightly.requests import Action, Request
from screening.works import FURTHER_LINES, LINES, TEXTURE, WORKS, Batch, Skipped, Work, column

RECORD_KIND, ANSWERS_KIND = "waiting", "answers"
KEY_DIGITS = 10


class Choice(StrEnum):
    """What the operator can answer."""

    APPROVE = "approve"
    """Do as it asks."""
    REPLACE = "replace"
    """Let it take the place of the registered work with its id."""
    REGISTER = "register"
    """Register it as a new work, under another id."""
    DISMISS = "dismiss"
    """Do nothing, and stop showing it."""


SHOWN = pa.schema(
    [
        column("key", pa.string(), "Names it to `melscreen settle`."),
        column("file", pa.string(), "Its path below the inbox."),
        column("id", pa.string(), "The id that it names, or empty."),
        column("digest", pa.string(), "A hash of its notes, as in the hits CSV. Empty if it has none."),
        column("action", pa.string(), f"What it asks for: one of {', '.join(Action)}."),
        column("since", pa.date32(), "The day on which it began to wait."),
        column("reason", pa.string(), "Why it waits, and what would settle it."),
        column("screened", pa.string(), "The dated folder with its hits, or empty if it has not been screened."),
    ]
)
WAITING = pa.schema(
    [
        *SHOWN,
        column("inbox", pa.string(), "The inbox's path from the catalog."),
        column("night", pa.string(), "The dated folder that first showed it."),
        column("new_id", pa.string(), "The id that an amendment asks for, or empty."),
        column("bare_id", pa.string(), "The id under which it was registered before its row came, or empty."),
        column("sender", pa.string(), "The inbox's folder that it came from, or empty."),
        column("fault", pa.string(), "What is wrong with it or its metadata, or empty."),
        column("repeated", pa.bool_(), "Whether it has been carried out before."),
        column("size", pa.int64(), "The file's size in bytes."),
        column("sha256", pa.string(), "A hash of the file, or empty."),
        column("stamp", pa.string(), "The file's size and times."),
        column("described", pa.string(), "A hash of its row of metadata, or empty."),
        column("work", pa.struct(WORKS), "The work as it was sent: a row of a works table."),
        column("lines", pa.list_(pa.struct(LINES)), "Its rows of a lines table."),
        FURTHER_LINES,
        TEXTURE,
    ]
)
ANSWERS = pa.schema(
    [
        column("key", pa.string(), "What was waiting."),
        column("choice", pa.string(), f"One of {', '.join(Choice)}. A key's last row is the one that stands."),
        column("id", pa.string(), "The id to register it under, or empty."),
        column("operator", pa.string(), "Who answered."),
        column("time", pa.timestamp("ms", "UTC"), "When."),
    ]
)


@dataclass(frozen=True)
class Waiting:
    """A request that has not been carried out. See `WAITING`."""

    request: Request
    key: str
    inbox: str
    since: date
    night: str
    reason: str = ""
    screened: str = ""

    def as_skipped(self) -> Skipped:
        state = f"{'screened, but ' * bool(self.screened)}waiting since {self.since}"
        return Skipped(self.request.file, f"{state}: {self.reason}", self.request.work.id)


class Answer(NamedTuple):
    """What the operator said of one waiting request."""

    choice: str = ""
    id: str = ""

    def applied(self, request: Request) -> Request:
        """The request as the operator wants it carried out."""
        if self.choice == Choice.REGISTER:
            return replace(request, action=Action.REGISTER, work=replace(request.work, id=self.id), new_id="")
        return replace(request, action=Action.REPLACE) if self.choice == Choice.REPLACE else request


def shown(waiting: Sequence[Waiting], schema: pa.Schema = SHOWN) -> pa.Table:
    rows = [
        vars(one.request) | vars(one) | {"id": one.request.work.id, "digest": one.request.digest} for one in waiting
    ]
    return pa.Table.from_pylist(rows, schema)


def to_table(waiting: Sequence[Waiting]) -> pa.Table:
    batch = Batch.of([one.request.work for one in waiting])
    table = shown(waiting, pa.schema(list(WAITING)[:-4]))
    works, lines = (pa.array(rows.to_pylist(), pa.struct(rows.schema)) for rows in (batch.works, batch.lines))
    lines = pa.ListArray.from_arrays(batch.first_line, lines)
    return pa.table([*table.columns, works, lines, batch.further_column(), batch.texture_column()], schema=WAITING)


def from_table(table: pa.Table) -> list[Waiting]:
    rows = table.to_pylist()
    works = pa.Table.from_pylist([row["work"] for row in rows], WORKS)
    lines = pa.Table.from_pylist([line for row in rows for line in row["lines"]], LINES)
    further, textures = (
        pa.chunked_array([[row.get(f.name) for row in rows]], f.type) for f in (FURTHER_LINES, TEXTURE)
    )
    waiting = []
    for row, work in zip(rows, Batch(works, lines, further, textures), strict=True):
        row["work"] = work
        request = Request(*(row[field.name] for field in fields(Request)))
        waiting.append(Waiting(request, *(row[field.name] for field in fields(Waiting)[1:])))
    return waiting


def stored(snapshot: Snapshot | None) -> list[Waiting]:
    """All that waits, from every inbox of a catalog. What was dismissed stays while its file is in the inbox."""
    table = snapshot.records(RECORD_KIND) if snapshot else None
    return [] if table is None else from_table(table)


def answers(snapshot: Snapshot | None) -> dict[str, Answer]:
    """The operator's last answer for each key."""
    table = snapshot.records(ANSWERS_KIND) if snapshot else None
    return {row["key"]: Answer(row["choice"], row["id"]) for row in ([] if table is None else table.to_pylist())}


def unsettled(snapshot: Snapshot) -> list[tuple[Waiting, Answer]]:
    """What waits and has not been dismissed, each with any answer that the next night will carry out."""
    given = answers(snapshot)
    found = ((one, given.get(one.key, Answer())) for one in stored(snapshot))
    return [(one, answer) for one, answer in found if answer.choice != Choice.DISMISS]


def settle(catalog: Path, names: Sequence[str], answer: Answer, operator: str = "") -> dict[str, str]:
    """Record an answer for what waits under these keys, files or folders. By key, says what the next night will do."""
    with Snapshot.open(catalog) as snapshot:
        everything = unsettled(snapshot)
        chosen = _named([one for one, _ in everything], names)
        if answer.id and any(given.id == answer.id and one not in chosen for one, given in everything):
            raise UsageError(f"another waiting work has just been given the id {answer.id!r}: choose another")
        if answer.choice == Choice.REGISTER and len(chosen) > 1:
            raise UsageError(f"{len(chosen)} works cannot all have the id {answer.id!r}: name one by its key")
        asked = [answer.applied(one.request) for one in chosen]
        taken = snapshot.find(request.work.id for request in asked)
    for one, request in zip(chosen, asked, strict=True):
        if answer.choice != Choice.DISMISS and (fault := _impossible(request, request.work.id in taken)):
            raise UsageError(f"{request.file} ({one.key}): {fault}. Nothing was changed")
    stamp = answer._asdict() | {"operator": operator or getpass.getuser(), "time": datetime.now(UTC)}
    add_records(catalog, ANSWERS_KIND, pa.Table.from_pylist([{"key": one.key} | stamp for one in chosen], ANSWERS))
    said = {}
    for one, request in zip(chosen, asked, strict=True):
        held = f" ({about(taken[request.work.id])})" if request.work.id in taken else ""
        will = f"the next night will {request.action} {request.work.id!r}{held}"
        said[one.key] = f"{request.file}: {'dismissed' if answer.choice == Choice.DISMISS else will}"
    return said


def choices(item: Waiting, id_is_taken: bool) -> list[Choice]:
    """The answers that `settle` takes for it, given whether a registered work has its id."""
    request, possible = item.request, []
    if not _impossible(request, id_is_taken):
        possible.append(Choice.APPROVE)
    if request.work.lines:
        possible += [Choice.REGISTER, *[Choice.REPLACE] * (id_is_taken and request.action == Action.REGISTER)]
    return [*possible, Choice.DISMISS]


def about(work: Work) -> str:
    """Whose a registered work is, in a few words."""
    facts = work.metadata
    writers, day = "; ".join(facts.writers) or "no named writer", facts.registered or "on no known day"
    return f"{facts.title + ', ' if facts.title else ''}by {writers}, registered {day}"


def _named(waiting: Sequence[Waiting], names: Sequence[str]) -> list[Waiting]:
    chosen: dict[str, Waiting] = {}
    for name in names:
        folder = name.rstrip("/") + "/"
        found = [one for one in waiting if name == one.key or f"{one.request.file}/".startswith(folder)]
        if not found:
            raise UsageError(
                f"nothing is waiting under the key, file or folder {name!r}: `melscreen waiting` lists all"
            )
        chosen |= {one.key: one for one in found}
    return list(chosen.values())


def _impossible(request: Request, id_is_taken: bool) -> str:
    if request.action in (Action.NONE, Action.REGISTER, Action.REPLACE) and not request.work.lines:
        return "no music could be read from it. Mend it in the inbox, or --dismiss it"
    if request.action == Action.REGISTER and id_is_taken:
        return f"a work has the id {request.work.id!r}. Give it another with --id, or --replace that work"
    if request.action != Action.REGISTER and not id_is_taken:
        return f"no work has the id {request.work.id!r}"
    return ""
