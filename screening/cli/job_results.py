"""Runs each kind of job, and tells the user what came of it."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer
from rich.table import Column, Table

from screening.catalog.snapshot import Snapshot
from screening.cli.console import Exit, console, finish, printable, progress_bars, say
from screening.cli.tables import plain_table
from screening.report.wording import counted, spot_check_lines
from screening.workflows.jobs import AuditJob, DuplicatesJob, Job, NightlyJob

if TYPE_CHECKING:
    from screening.workflows.audit.standing import Standing
    from screening.workflows.nightly.night import Night
    from screening.workflows.nightly.run import Nightly
    from screening.workflows.nightly.waiting import Waiting

MAX_LISTED = 20
"""About a screenful of names."""


def nightly(job: NightlyJob, *, dry_run: bool) -> None:
    from screening.workflows.nightly.night import Night
    from screening.workflows.nightly.run import plan_nightly, run_nightly

    with progress_bars() as progress:
        result = (plan_nightly if dry_run else run_nightly)(job, progress=progress)
    for night in result.resumed:
        _tell(f"{'Would finish' if dry_run else 'Finished'} {night.folder}, which an earlier run left unregistered.")
        if not dry_run:
            _show_night(night)
    if not result.folder:
        _tell(f"Nothing new in {job.inbox}.")
    elif dry_run:
        _show_plan(result)
    else:
        _show_night(Night(result.folder))
    _show_waiting(result.intake.waiting, job)
    if not dry_run:
        finish(result.skipped)
        if result.intake.waiting:
            raise typer.Exit(Exit.SKIPPED)


def _show_night(night: "Night") -> None:
    from screening.workflows.results import HITS_FILE, REPORT, Record

    counts = Counter(night.record.counts)
    screened = counts["screened"] + sum(item.screened == night.folder.name for item in night.waiting or ())
    found = f"{counted(counts['hits'], 'hit')}, {counts['flagged']:,} flagged, {counts['open']:,} open"
    if screened:
        unheard = counts["inconclusive"] or any(work.inconclusive for work in night.works)
        nothing = "no hit is listed" if unheard else "nothing was found"
        against = f"{counted(screened, 'new work')} against {counted(night.record.catalog_works, 'work')}"
        _tell(f"Screened {against} and each other: {found if counts['hits'] else nothing}.")
    else:
        _tell(f"No new music to screen{f': {found}' if counts['hits'] else ''}.")
    if counts["inconclusive"]:
        _tell(f"{counted(counts['inconclusive'], 'recording is', 'recordings are')} inconclusive, and not registered.")
    if counts["not_listed"]:
        _tell(f"{counts['not_listed']:,} more flagged works match the same notes as listed ones.")
    if counts["unheard_works"]:
        _tell(f"Poorly heard recordings in the catalog, of which a copy may be missed: {counts['unheard_works']:,}.")
    if (check := night.record.spot_check) and not check.holds:
        _tell(f"Evalues: {' '.join(spot_check_lines(check)[:2])}")
    if counts["reopened"]:
        _tell(f"Opened {counted(counts['reopened'], 'earlier hit')} whose explanation has been corrected away.")
    others = "".join(
        f", {name} {counts[name]:,}" for name in ("replaced", "amended", "withdrawn", "known") if counts[name]
    )
    _tell(f"Registered {counts['screened'] - counts['replaced']:,}{others}.")
    if claims := sum(bool(w.metadata.claimed_date or w.metadata.claimed_public_domain) for w in night.works):
        _tell(f"Claims of an earlier date or the public domain: {counted(claims, 'work')}. See `melscreen claims`.")
    _tell(f"Hits:   {night.folder / HITS_FILE}\nReport: {night.folder / REPORT / 'index.html'}")
    for late in night.late_folders():
        hits = counted(Record.read(late).counts["hits"], "more hit")
        _tell(f"Works that joined the catalog meanwhile gave {hits}: {late / HITS_FILE}")


def _show_plan(plan: "Nightly") -> None:
    verbs = {"screened": "screen and register", "amended": "amend", "withdrawn": "withdraw", "known": "pass over"}
    for outcome, verb in (
        verbs | {"reopened": "open a hit for", "skipped": "skip", "inconclusive": "hold back"}
    ).items():
        if own := [receipt for receipt in plan.intake.receipts if receipt.outcome == outcome]:
            _tell(f"Would {verb} {len(own):,}:")
            _list([f"  {r.file}{f' ({r.id})' if r.id else ''}{f': {r.reason}' if r.reason else ''}" for r in own])
    _tell(f"Would write {plan.folder}. Nothing was changed.")


def _show_waiting(waiting: Sequence["Waiting"], job: NightlyJob) -> None:
    if waiting:
        say(f"{counted(len(waiting), 'item')} waiting. To list and answer: `melscreen waiting {job.catalog}`")
    for item in waiting[:MAX_LISTED]:
        skipped = item.as_skipped()
        say(f"  {item.key}  {skipped.source}{f' ({skipped.id})' if skipped.id else ''}: {skipped.reason}")
    if waiting[MAX_LISTED:]:
        say(f"  ... and {len(waiting) - MAX_LISTED:,} more")


def audit(job: AuditJob) -> None:
    from screening.workflows.audit import wording
    from screening.workflows.audit.run import run_audit

    with progress_bars() as progress:
        result = run_audit(job, progress=progress)
    console().print(_rates(result.sets))
    for standing in result.generated:
        _tell(f"{standing.tally.name} {wording.conclusion(standing)}")
    for notice in wording.notices(result):
        say(notice)
    _tell(f"Summary: {job.results / 'index.html'}")
    try:
        finish(result.skipped, inconclusive=any(standing.tally.inconclusive for standing in result.generated))
    finally:  # A failed gate outranks skipped inputs.
        for name, reason in result.failures.items():
            say(f"The gate fails: {name} {reason}.")
        if result.failures:
            raise typer.Exit(Exit.OVER_THRESHOLD)


def _rates(sets: Sequence["Standing"]) -> Table:
    from screening.workflows.audit.wording import percent

    measures = {"flagged": "flag_rate", "verbatim\n16 notes": "verbatim_16", "verbatim\n32 notes": "verbatim_32"}
    apart = ["degenerate", "skipped", *["inconclusive"] * any(standing.tally.inconclusive for standing in sets)]
    numbers = (Column(name, justify="right", no_wrap=True) for name in ("judged", *measures, *apart))
    table = plain_table(Column("set", overflow="fold"), *numbers)
    for standing in sets:
        tally = standing.tally
        rates = (percent(standing.estimates[name].value) if tally.judged else "" for name in measures.values())
        name = printable(tally.name) + (" (baseline)" if tally.baseline else "")
        table.add_row(name, f"{tally.judged:,}", *rates, *(f"{getattr(tally, kind):,}" for kind in apart))
    return table


def audit_plan(job: AuditJob) -> None:
    from screening.workflows.audit.run import plan_audit

    listings = plan_audit(job)
    _tell(f"Would screen against {_catalog(job)}:")
    for listing in listings:
        pieces, count = listing.set, listing.count
        _tell(f"  {pieces.name}{' (baseline)' if pieces.baseline else ''}: about {counted(count, 'piece')}")
        _list([f"    would skip {item.source}: {item.reason}" for item in listing.skipped])
    _tell(f"Would write {job.results}. Nothing was changed.")


def duplicates(job: DuplicatesJob) -> None:
    from screening.workflows.duplicates.run import GROUPS_FILE, run_duplicates
    from screening.workflows.results import REPORT

    with progress_bars() as progress:
        record = run_duplicates(job, progress=progress)
    groups = f"{counted(record.counts['groups'], 'group')} of versions, with {record.counts['grouped']:,} works in all"
    found = groups if record.counts["groups"] else "no duplicates"
    _tell(f"Among {counted(record.catalog_works, 'work')}, found {found}.")
    if unheard := record.counts.get("inconclusive"):
        _tell(f"{counted(unheard, 'recording is', 'recordings are')} inconclusive, so a version may be missed.")
    _tell(f"Groups: {job.results / GROUPS_FILE}\nReport: {job.results / REPORT / 'index.html'}")


def duplicates_plan(job: DuplicatesJob) -> None:
    _tell(f"Would screen {_catalog(job)} against each other.\nWould write {job.results}. Nothing was changed.")


def _catalog(job: Job) -> str:
    with Snapshot.open(job.catalog) as snapshot:
        return f"the {counted(snapshot.works, 'work')} of {job.catalog} (version {snapshot.version})"


def _list(lines: Sequence[str]) -> None:
    for line in lines[:MAX_LISTED]:
        _tell(line)
    if len(lines) > MAX_LISTED:
        _tell(f"  ... and {len(lines) - MAX_LISTED:,} more")


def _tell(text: str) -> None:
    print(printable(text))
