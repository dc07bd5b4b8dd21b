"""What every command shares: messages, progress bars and exit codes."""

import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING

import typer

from screening.errors import MelscreenError, UsageError
from screening.progress import Progress
from screening.reading.text import printable as printable

if TYPE_CHECKING:
    from rich.console import Console

    from screening.works import Skipped, Work

_PLACE_IN_FILE = re.compile(r"(?:(?:rows?|line) \d+(?: to \d+)?: )?")


class Exit(IntEnum):
    """The exit codes besides 0."""

    FAILED = 1
    USAGE = 2
    SKIPPED = 3
    OVER_THRESHOLD = 4


def console(*, stderr: bool = False) -> "Console":
    """A rich console that takes users' text as text, never as markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(message: str) -> None:
    """Tell the user something on stderr, so that stdout holds results alone."""
    print(printable(message), file=sys.stderr)


class _Sayer(logging.Handler):
    """Warnings quote files' names and cells, so they are made printable too."""

    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record))


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Draw a bar for each stage of the work, where stderr is a terminal."""
    from rich import progress as bars

    terminal = console(stderr=True)
    columns = (*bars.Progress.get_default_columns(), bars.MofNCompleteColumn())
    with bars.Progress(*columns, console=terminal, transient=True, disable=not terminal.is_terminal) as display:
        tasks: dict[str, bars.TaskID] = {}

        def update(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = display.add_task(stage)
            display.update(tasks[stage], completed=done, total=total)

        yield update


def finish(skipped: Sequence["Skipped"], *, inconclusive: bool = False) -> None:
    """List the skipped inputs with their reasons. If there are any, or a recording is inconclusive, exit with 3."""
    by_cause: dict[str, list[Skipped]] = {}
    for item in skipped:
        by_cause.setdefault(_PLACE_IN_FILE.sub("", item.reason, count=1), []).append(item)
    for cause, items in by_cause.items():
        if len(items) == 1:
            say(f"skipped {_input_name(items[0])}: {items[0].reason}")
            continue
        say(f"skipped {len(items):,} inputs, each for this reason: {cause}")
        for item in items:  # Every name, since only the jobs also write them to a file.
            place = item.reason.removesuffix(cause).removesuffix(": ")
            say(f"  {_input_name(item)}{place and ', '}{place}")
    if skipped or inconclusive:
        raise typer.Exit(Exit.SKIPPED)


def finish_with(works: Iterable["Work"], skipped: Sequence["Skipped"] = ()) -> None:
    """As `finish`, after naming those of these works that are inconclusive."""
    unheard = [work for work in works if work.inconclusive]
    for work in unheard:
        say(f"{work.id} is {work.inconclusive}")
    finish(skipped, inconclusive=bool(unheard))


def _input_name(item: "Skipped") -> str:
    return f"{item.source} ({item.id})" if item.id else item.source


def run_command(app: Callable[[], object]) -> None:
    """Run the command line, turning the errors that users can mend into a message and an exit code."""
    logging.lastResort = _Sayer(logging.WARNING)
    try:
        app()
    except (MelscreenError, OSError) as error:
        say(f"error: {error}")
        sys.exit(Exit.USAGE if isinstance(error, UsageError) else Exit.FAILED)
