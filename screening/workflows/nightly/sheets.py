"""The inbox's metadata CSVs: the row that goes with each music file, and the instructions that need no file.

A CSV speaks only of the files in its own folder and below. File names come back night after night, so a row is for a
file that has not been taken in yet, wherever its name leaves a choice.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from screening.errors import InputError
from screening.reading.metadata import Entry, files_named, one_row_each, read_metadata
from screening.reading.text import decode, path_text
from screening.workflows.jobs import NightlyJob
from screening.workflows.nightly.inbox import STILL_COPYING, File, Inbox
from screening.workflows.nightly.receipts import Receipt, describe
from screening.workflows.nightly.requests import ANYBODY, OPERATOR, Action, Request, sender_of
from screening.works import Work

INSTRUCTIONS = ("", Action.REGISTER, Action.AMEND, Action.REPLACE, Action.WITHDRAW)
CELL_BREAKS = re.compile(r"""\s*[,;|"/\\\t\r\n]+\s*""")


@dataclass(frozen=True)
class Row:
    """A row, with the sender of its CSV."""

    entry: Entry
    sender: str


@dataclass
class Sheets:
    """What the CSVs say."""

    rows: dict[Path, Row] = field(default_factory=dict)
    """For each file that has one, music or not."""
    faults: dict[Path, str] = field(default_factory=dict)
    """The files that must wait for a CSV that cannot be read, each with the reason."""
    requests: list[Request] = field(default_factory=list)
    """Amendments and withdrawals in order, and the CSVs that cannot be read."""
    strays: list[tuple[File, Entry]] = field(default_factory=list)
    """The rows that match no file, each with its CSV."""


def read_sheets(
    job: NightlyJob, inbox: Inbox, done: Mapping[str, list[Receipt]], is_dismissed: Callable[[Request], bool]
) -> Sheets:
    """Read the CSVs. `done` has the receipts of the requests that have been carried out, by file."""
    sheets, named, senders = Sheets(), list[tuple[Entry, list[File]]](), {}
    music, others = _by_folder(inbox.music), _by_folder([*inbox.refused, *inbox.others])
    for sheet in inbox.sheets:
        folder = "." if job.metadata else str(PurePosixPath(sheet.name).parent)
        senders[sheet.found.path] = _sender(job, sheet)
        try:
            entries = _entries(sheet)
        except InputError as error:
            sheets.requests.append(unread := sheet.unread(str(error).removeprefix(f"{sheet.found.path}: ")))
            if not is_dismissed(unread):
                fault = f"it waits for {sheet.name}, which may describe it: {unread.fault}"
                sheets.faults |= {file.found.path: fault for file in _mentioned(sheet, music[folder])}
            continue
        fileless = (Action.AMEND, Action.WITHDRAW)
        instructions = [entry for entry in entries if entry.instruction in fileless or (entry.fault and not entry.file)]
        sheets.requests += [_instruction(sheet, entry, senders[entry.csv]) for entry in instructions]
        rows = [entry for entry in entries if entry.instruction not in fileless and (entry.file or not entry.fault)]
        for entry, one, other in zip(rows, *(_named(rows, f[folder], folder) for f in (music, others)), strict=True):
            entry = replace(entry, file=path_text(Path(folder, entry.file)))
            if one or other:
                named.append((entry, one or other))
            elif entry.instruction == Action.REPLACE:
                fault = (
                    f"line {entry.line}: the file {entry.file!r}, which is to replace the work's notes, is not there"
                )
                sheets.requests.append(_instruction(sheet, replace(entry, fault=fault), senders[entry.csv]))
            else:
                sheets.strays.append((sheet, entry))
    sheets.rows = {path: Row(entry, senders[entry.csv]) for path, entry in _assigned(named, done, senders).items()}
    return sheets


def _sender(job: NightlyJob, sheet: File) -> str:
    return sender_of(sheet.name) if sheet.found.path.is_relative_to(job.inbox) else OPERATOR


def _entries(sheet: File) -> list[Entry]:
    if sheet.fault:
        raise InputError(sheet.fault)
    try:
        entries = read_metadata(sheet.found.path, data=sheet.content)
    except InputError as error:
        try:
            entries = read_metadata(sheet.found.path, "instruction", sheet.content)
        except InputError:
            raise error from None
    if sheet.has_changed():
        raise InputError(STILL_COPYING)
    return [replace(entry, fault=entry.fault or _fault(entry)) for entry in entries]


def _fault(entry: Entry) -> str:
    if entry.instruction not in INSTRUCTIONS:
        return f"{entry.place}: {entry.instruction!r} is not an instruction; write amend, replace or withdraw"
    if entry.instruction in (Action.AMEND, Action.REPLACE, Action.WITHDRAW) and not entry.id:
        return f"{entry.place}: to {entry.instruction} a work, give its id"
    if entry.instruction == Action.REPLACE and not entry.file:
        return f"{entry.place}: to replace a work, give the file with its new notes"
    if entry.new_id and entry.instruction not in (Action.AMEND, Action.REPLACE):
        return f"{entry.place}: a new_id needs the instruction amend"
    return ""


def _instruction(sheet: File, entry: Entry, sender: str) -> Request:
    action, work = Action.NONE if entry.fault else entry.instruction, Work(entry.id, (), metadata=entry.metadata)
    return Request(
        action, sheet.name, work, entry.new_id, "", sender, entry.fault, stamp=sheet.stamp, described=describe(entry)
    )


def _by_folder(files: Sequence[File]) -> dict[str, list[File]]:
    """The files in and below each folder."""
    below = defaultdict(list)
    for file in files:
        for folder in PurePosixPath(file.name).parents:
            below[str(folder)].append(file)
    return below


def _named(entries: Sequence[Entry], files: Sequence[File], folder: str) -> list[list[File]]:
    by_path = {file.found.path: file for file in files}
    found = [replace(file.found, name=file.name.removeprefix(f"{folder}/")) for file in files]
    return [[by_path[path] for path in paths] for paths in files_named(entries, found)]


def _mentioned(sheet: File, files: Sequence[File]) -> Sequence[File]:
    """The files whose names stand in a CSV that cannot be read as one: all of them, if it cannot be opened yet."""
    with suppress(OSError):
        if sheet.sha256 and not sheet.has_changed():
            data = sheet.found.path.read_bytes() if sheet.content is None else sheet.content
            cells = set(CELL_BREAKS.split(decode(data).casefold()))
            names = ((file, PurePosixPath(file.name.casefold())) for file in files)
            return [
                f for f, name in names if any(cells.issuperset(CELL_BREAKS.split(n)) for n in (name.name, name.stem))
            ]
    return files


def _assigned(
    named: Sequence[tuple[Entry, list[File]]], done: Mapping[str, list[Receipt]], senders: Mapping[Path, str]
) -> dict[Path, Entry]:
    """Each file's row. Where several name it, one that is new wins, and of new ones, one from the sender's folder."""
    stale, anybodys, own = (list[tuple[Entry, list[Path]]]() for _ in range(3))
    spent: dict[Path, Entry] = {}
    for entry, files in named:
        described = describe(entry)
        taken = [(file, {r.described for r in done[file.name] if r.sha256 == file.sha256}) for file in files]
        if used := [file for file, rows in taken if described in rows]:
            spent |= {file.found.path: entry for file in used}
            continue
        new = [file for file, rows in taken if not rows] or [file for file, rows in taken if not any(rows)] or files
        if any(receipt.described == described for file in files for receipt in done[file.name]):
            rows = stale  # It was for an earlier file of that name.
        else:
            rows = anybodys if senders[entry.csv] == ANYBODY else own
        rows.append((entry, [file.found.path for file in new]))
    return one_row_each(stale) | spent | one_row_each(anybodys) | one_row_each(own)
