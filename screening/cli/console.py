"""What every command shares: messages, progress bars and exit codes."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING

import typer

from screening.errors import MelscreenError, UsageError
from screening.progress import Progress

if TYPE_CHECKING:
    from rich.console import Console

    from screening.works import Skipped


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


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() or (c.isspace() and c not in "\r\v\f") else "\ufffd" for c in text)


def say(message: str) -> None:
    """Tell the user something on stderr, so that stdout holds results alone."""
    print(printable(message), file=sys.stderr)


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


def finish(skipped: Sequence["Skipped"]) -> None:
    """List the skipped inputs with their reasons, and exit with the code that says there were some."""
    for item in skipped:
        say(f"skipped {item.source}{f' ({item.id})' if item.id else ''}: {item.reason}")
    if skipped:
        raise typer.Exit(Exit.SKIPPED)


def run_command(app: Callable[[], object]) -> None:
    """Run the command line, turning the errors that users can mend into a message and an exit code."""
    try:
        app()
    except (MelscreenError, OSError) as error:
        say(f"error: {error}")
        sys.exit(Exit.USAGE if isinstance(error, UsageError) else Exit.FAILED)
