"""Finding a phrase, however the user gives it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from screening.catalog.snapshot import Snapshot
from screening.errors import UsageError
from screening.reading.typed import read_abc_phrase, read_names
from screening.report import wording
from screening.search import finding
from screening.search.excerpts import BarChoice, Excerpt, SecondsChoice
from screening.search.found import LIMIT, Found, checked_limit
from screening.search.period import Period
from screening.search.phrase import Phrase

if TYPE_CHECKING:
    from screening.workflows.verbs import OneWork

MISHEARD = (
    "from a recording, and its notes may be misheard, so finding no other work is inconclusive. Screen the recording, "
    "which allows for that, or type the notes"
)


def find(
    snapshot: Snapshot,
    notes: str | None = None,
    *,
    abc: str | None = None,
    work: "OneWork | None" = None,
    bars: BarChoice | None = None,
    seconds: SecondsChoice | None = None,
    line: int = 0,
    rhythm: bool = False,
    differences: int = 0,
    period: Period,
    limit: int | None = LIMIT,
) -> Found:
    """Every work that contains these note names, this ABC, or these bars of a work."""
    if sum(given is not None for given in (notes, abc, work)) != 1:
        raise UsageError("give the phrase in one way: as --notes, as --abc, or as a --work with its --bars")
    if work is None and (bars is not None or seconds is not None or line):
        raise UsageError("--bars, --seconds and --line choose the notes of a --work: name the work too")
    if bars is not None and seconds is not None:
        raise UsageError("choose the notes by --bars or by --seconds, not both")
    any_octave, inconclusive, heard_in = False, "", None
    if notes is not None:
        if rhythm:
            raise UsageError("note names have no rhythm: give the phrase as --abc, or as the --bars of a --work")
        (phrase, placed), name = read_names(notes), " ".join(notes.split())
        any_octave = not placed
    elif abc is not None:
        phrase, name = read_abc_phrase(abc), " ".join(abc.split())
    elif work is not None:
        from screening.workflows.research.naming import named, work_of  # A typed phrase need not wait for the readers.

        whole = work_of(named(work, [snapshot]))
        excerpt = Excerpt.of_bars(whole, bars, line) if seconds is None else Excerpt.of_seconds(whole, seconds, line)
        inconclusive, heard_in = whole.inconclusive, whole.id if whole.recording else None
        phrase, name = excerpt.notes, f"{wording.in_bars(excerpt.span)} of {excerpt.work.id}"
    freedoms = ["in any key", "in the same rhythm" if rhythm else "in any rhythm"]
    freedoms += ["each note in any octave"] * any_octave
    freedoms += [f"with up to {wording.counted(differences, 'difference')}"] if differences else []
    name = f"{name} ({', '.join([wording.counted(len(phrase), 'note'), *freedoms])})"
    found = finding.find(snapshot, Phrase(phrase, name, any_octave, rhythm, differences), period, checked_limit(limit))
    if heard_in is not None and set(found.ids) <= {heard_in}:
        inconclusive = inconclusive or MISHEARD
    return replace(found, inconclusive=inconclusive)
