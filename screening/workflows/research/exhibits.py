"""Puts an exhibit together."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from screening.catalog.snapshot import Snapshot
from screening.errors import InputError, UsageError
from screening.notes import MIN_NOTES
from screening.reading.pieces import Reading
from screening.reading.text import path_text
from screening.report import wording
from screening.report.exhibit import MOST_BARS, MOST_NOTES, OF_ARRANGEMENT, Exhibit
from screening.search import arrangement_pair, pair
from screening.search.arrangement import hit_of_pair
from screening.search.engine import screen_pairs
from screening.search.excerpts import BarChoice, Excerpt
from screening.search.found import LIMIT, Found, checked_limit
from screening.search.hits import Hit, Passage, Span
from screening.search.holders import LEAST_NOTES
from screening.search.prior_art import all_prior_art
from screening.search.scope import Scope
from screening.search.settings import Settings
from screening.similarity.model import shipped
from screening.workflows.research.naming import is_there, named, work_of
from screening.workflows.research.sources import shown
from screening.workflows.verbs import OneWork, PathText
from screening.works import Work

TITLE = "A comparison of two melodies"
SONGS = 50
"""How many songs of a passage's prior art are printed: two pages, which show well enough that it is commonplace."""


def exhibit(
    a: OneWork,
    b: OneWork,
    snapshot: Snapshot | None = None,
    *,
    bars_a: BarChoice | None = None,
    bars_b: BarChoice | None = None,
    line_a: int | None = None,
    line_b: int | None = None,
    passage: int = 0,
    title: str = TITLE,
    sources: Sequence[PathText] = (),
    limit: int | None = SONGS,
) -> Exhibit:
    """The chosen bars of two works. Where none are chosen, those of one passage that the works share are taken."""
    moved, limit = list(map(Path, sources)), checked_limit(limit)
    if missing := [path for path in moved if not is_there(path)]:
        raise InputError(f"{missing[0]}: there is no such file")
    read = [named(one, [snapshot] if snapshot else [], sheet=True) for one in (a, b)]
    query, work = (replace(work_of(one), texture=None) for one in read)  # An exhibit compares melodies.
    if sung := next((one for one in (query, work) if one.recording), None):
        raise UsageError(
            f"{sung.id!r} is a recording, and an exhibit prints notation: give a score of it, "
            "or print the pair's page from `melscreen compare --report`"
        )
    hit = _melodic_hit(query, work, snapshot)
    if (bars_a is None or bars_b is None) and _is_of_arrangement(hit, work_of(read[0]), work_of(read[1]), snapshot):
        raise UsageError(
            f"{OF_ARRANGEMENT}: name the bars of both, or print the page from `melscreen compare --report`"
        )
    chosen = [
        None if bars is None and line is None else Excerpt.of_bars(one, bars, line or 0)
        for one, bars, line in ((query, bars_a, line_a), (work, bars_b, line_b))
    ]
    hit = _within(hit, *chosen) if any(chosen) else _by_first_lines(hit, snapshot)
    if bars_a is None or bars_b is None:
        if not 0 <= passage < len(hit.passages):
            shared = wording.counted(len(hit.passages), "passage")
            raise UsageError(f"passage {passage + 1} cannot be shown, as the two share {shared}: name the bars of both")
        hit = replace(hit, passages=hit.passages[passage : passage + 1])
    sides = []
    for side, one, own, bars in zip(("query", "work"), read, chosen, (bars_a, bars_b), strict=True):
        if own is None or bars is None:
            own = Excerpt(work_of(one), getattr(hit, f"{side}_line"), getattr(hit.passages[0], side)).whole_bars()
        in_catalog = isinstance(one, Work) and _is_registered(one, snapshot)
        sides.append(
            shown(_printable(own), one if isinstance(one, Reading) else None, in_catalog=in_catalog, moved=moved)
        )
    made = Exhibit(
        title,
        sides[0],
        sides[1],
        hit,
        _prior_art(hit, snapshot, limit and max(limit, LIMIT)),
        limit,
        date.today(),
        shipped().name,
    )
    if snapshot is None:
        return made
    return replace(
        made,
        catalog=path_text(snapshot.path),
        catalog_version=snapshot.version,
        catalog_created=snapshot.manifest.created,
        catalog_works=snapshot.works,
    )


def _melodic_hit(query: Work, work: Work, snapshot: Snapshot | None) -> Hit:
    return screen_pairs(snapshot, [(query, work)], Settings())[0].hits[0] if snapshot else pair.compare(query, work)


def _is_of_arrangement(melodic: Hit, query: Work, work: Work, snapshot: Snapshot | None) -> bool:
    """Whether the arrangement is flagged and the melodies are not, so that their passages would be chance."""
    if melodic.flagged:
        return False
    hit = (
        hit_of_pair(Scope.of(snapshot, Settings()), query, work) if snapshot else arrangement_pair.compare(query, work)
    )
    return hit is not None and hit.flagged


def _by_first_lines(hit: Hit, snapshot: Snapshot | None) -> Hit:
    """The hit of the two first lines, if that is flagged too. They are the tunes, and have the lyrics."""
    if not (hit.query_line or hit.work_line):
        return hit
    query, work = (replace(one, lines=one.lines[:1]) for one in (hit.query, hit.work))
    first = _melodic_hit(query, work, snapshot)
    return replace(first, query=hit.query, work=hit.work) if first.flagged else hit


def _is_registered(work: Work, snapshot: Snapshot | None) -> bool:
    return snapshot is not None and any(one.digest == work.digest for one in snapshot.find([work.id]).values())


def _printable(excerpt: Excerpt) -> Excerpt:
    notes, bars = len(range(*excerpt.span.notes)), sum(last - first + 1 for first, last in excerpt.span.bar_runs)
    if notes > MOST_NOTES or bars > MOST_BARS:
        raise UsageError(
            f"an exhibit shows up to {MOST_NOTES:,} notes and {MOST_BARS:,} bars of a work, and {excerpt.work.id!r} "
            f"would have {notes:,} and {bars:,}: choose fewer bars"
        )
    return excerpt


def _within(whole: Hit, a: Excerpt | None, b: Excerpt | None) -> Hit:
    """The hit with the passages that the chosen notes share, when they are compared by themselves."""
    for own in (a, b):
        if own and len(own.notes) < MIN_NOTES:
            raise UsageError(f"those bars of {own.work.id!r} have under {MIN_NOTES} notes: take in another bar")
    query, work = (
        replace(own.work, lines=(own.notes,)) if own else one for own, one in ((a, whole.query), (b, whole.work))
    )
    cut = pair.compare(query, work)
    ours, theirs = (own.span.notes[0] if own else 0 for own in (a, b))
    return replace(
        whole,
        query_line=a.line if a else cut.query_line,
        work_line=b.line if b else cut.work_line,
        passages=tuple(_moved(one, ours, theirs) for one in cut.passages),
    )


def _moved(passage: Passage, ours: int, theirs: int) -> Passage:
    """A passage of two excerpts that start at these notes, as one of their whole lines."""

    def span(own: Span, by: int) -> Span:
        return replace(own, notes=(own.notes[0] + by, own.notes[1] + by))

    return replace(
        passage,
        query=span(passage.query, ours),
        work=span(passage.work, theirs),
        same=tuple((query + ours, work + theirs) for query, work in passage.same),
        changed=tuple((query + ours, work + theirs) for query, work in passage.changed),
        added=tuple(note + ours for note in passage.added),
        dropped=tuple(note + theirs for note in passage.dropped),
    )


def _prior_art(hit: Hit, snapshot: Snapshot | None, limit: int | None) -> tuple[Found | None, ...]:
    if snapshot is None:
        return (None,) * len(hit.passages)
    scope, sought = Scope.of(snapshot, Settings()), "other works with this passage, or much of it"
    return tuple(
        all_prior_art(hit, one, scope, snapshot, sought, limit) if len(range(*one.work.notes)) >= LEAST_NOTES else None
        for one in hit.passages
    )
