"""What the commands that keep a catalog share."""

from pathlib import Path
from typing import TYPE_CHECKING

from screening.cli.console import finish, say
from screening.report.wording import counted, unheard_works

if TYPE_CHECKING:
    from screening.catalog.changes import Change


def report_change(catalog: Path, change: "Change") -> None:
    """Say what a change did and left out, and exit with the code for that."""
    from screening.catalog.snapshot import Snapshot
    from screening.recordings import ADVICE, INCONCLUSIVE

    counts = {
        "added": change.added,
        "replaced": change.replaced,
        "given new metadata or a texture": change.updated,
        "removed": change.removed,
        "already there": change.unchanged,
    }
    summary = ", ".join(f"{counted(count, 'work')} {what}" for what, count in counts.items() if count)
    with Snapshot.open(catalog) as snapshot:
        print(f"{summary or 'Nothing added'}. The catalog has {counted(snapshot.works, 'work')}.")
    for warning in change.warnings:
        say(f"warning: {warning}")
    if change.inconclusive:
        say(f"{INCONCLUSIVE}: {unheard_works(change.inconclusive)} For each, {ADVICE}, and add that with --replace.")
    finish(change.skipped, inconclusive=bool(change.inconclusive))
