"""All that the audit finds out about each piece: its verdict, its copied stretches, and what became of its prompt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from screening.catalog.shard import count_textures
from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.notes import Line
from screening.recordings import INCONCLUSIVE
from screening.report import wording
from screening.search.arrangement import with_arrangements
from screening.search.copied import Copied, Query, Stretch, covered, find_copied
from screening.search.copied_chords import Chords, copied_chords
from screening.search.decisions import Decisions
from screening.search.engine import screen
from screening.search.hits import Screened
from screening.search.relations import is_same_work
from screening.search.scope import Scope
from screening.search.settings import Settings
from screening.workflows.audit.prompts import Prompted, Source
from screening.workflows.audit.verdict import DEGENERATE, Verdict, closest_hit, judge
from screening.workflows.measures import SHARE_NOTES
from screening.workflows.spot_check import is_on_a_version

PIECES_PER_TASK, PIECE_SECONDS = 50, 0.03
"""For the search of textures: a task's pieces, and the rough seconds for one."""
VERSION = "version"
VERSION_SHARE, VERSION_NOTES = 0.5, 24
"""A human piece is a version of a work whose near stretches cover this share of its melody, and this many notes."""


@dataclass(frozen=True)
class Finding(Verdict):
    """One piece's row of pieces.csv, whose schema explains the fields."""

    verbatim_notes: int = 0
    verbatim_work_id: str = ""
    verbatim_share: float = 0.0
    near_notes: int = 0
    near_work_id: str = ""
    near_share: float = 0.0
    arrangement_notes: int | None = None
    arrangement_work_id: str = ""
    arrangement_share: float | None = None
    unsearched_works: int = 0
    melody_notes: int = 0
    prompt_id: str = ""
    prompt_notes: int = 0
    prompt_source_id: str = ""
    followed_notes: int | None = None
    follows_source: bool | None = None
    version_of: str = ""
    found_in: str = ""


@dataclass(frozen=True)
class Examiner:
    """Examines pieces against one version of a catalog."""

    snapshot: Snapshot
    settings: Settings
    runner: Runner
    baseline: bool
    """The pieces are by people. They may be drawn from the catalog, and are then not compared with themselves."""

    def findings(self, pieces: Sequence[Prompted], count: int) -> Iterator[Finding]:
        """Each piece's finding, in order. `count` is how many are still to come, these included."""
        own_ids = self.own_ids(pieces)
        sources = self._sources(pieces, own_ids)
        rests = [one.continuation(follows=bool(its and its.follows)) for one, its in zip(pieces, sources, strict=True)]
        queries = [Query(rest.lines, own_id) for rest, own_id in zip(rests, own_ids, strict=True) if rest]
        stretches = iter(list(find_copied(self.snapshot.shards, queries, self.runner)))
        results = screen(self.snapshot, filter(None, rests), self.settings, runner=self.runner, count=count)
        for piece, own_id, source, rest in zip(pieces, own_ids, sources, rests, strict=True):
            finding = Finding(INCONCLUSIVE if piece.work.inconclusive else DEGENERATE, 0)
            if rest:
                finding = self._finding(without_own(next(results), own_id), next(stretches))
            yield _with_prompt(finding, piece, source)

    def own_ids(self, pieces: Sequence[Prompted]) -> list[str | None]:
        """For each piece, the id of the work that it is not compared with."""
        works = [piece.work for piece in pieces]
        known = self.snapshot.find(work.id for work in works) if self.baseline else {}
        return [work.id if work.id in known and is_same_work(work, known[work.id]) else None for work in works]

    def _sources(self, pieces: Sequence[Prompted], own_ids: Sequence[str | None]) -> list[Source | None]:
        prompted = {one: own_id for one, own_id in zip(pieces, own_ids, strict=True) if one.prompt.end(one.work) > 0}
        queries = [Query(piece.work.lines, own_id) for piece, own_id in prompted.items()]
        found = zip(prompted, find_copied(self.snapshot.shards, queries, self.runner), strict=True)
        sources = {piece: piece.source(copied.near) for piece, copied in found}
        if count_textures(self.snapshot.shards).stored:
            due = [piece for piece, source in sources.items() if piece.work.texture and not (source and source.follows)]
            tasks = (due[first : first + PIECES_PER_TASK] for first in range(0, len(due), PIECES_PER_TASK))
            search = partial(_arranged_sources, Scope.of(self.snapshot, self.settings))
            arranged = chain.from_iterable(self.runner.map(search, tasks, seconds=PIECE_SECONDS * len(due)))
            for piece, source in zip(due, arranged, strict=True):
                sources[piece] = source if source and source.follows else sources[piece] or source
        return list(map(sources.get, pieces))

    def _finding(self, screened: Screened, copied: Copied) -> Finding:
        lines = screened.query.lines
        verbatim, near = (max(own, key=lambda stretch: stretch.notes, default=None) for own in copied)
        finding = Finding(
            **vars(judge(screened)),
            verbatim_notes=verbatim.notes if verbatim else 0,
            verbatim_work_id=verbatim.work_id if verbatim else "",
            verbatim_share=_share(lines, copied.verbatim),
            near_notes=near.notes if near else 0,
            near_work_id=near.work_id if near else "",
            near_share=_share(lines, copied.near),
            unsearched_works=screened.unknown_textures,
            melody_notes=len(lines[0]),
            found_in=wording.found_in(closest) if (closest := closest_hit(screened)) else "",
        )
        if count_textures(self.snapshot.shards).stored:
            finding = _with_arrangement(finding, screened)
        if self.baseline and finding.verdict != DEGENERATE and (original := _original(screened, copied)):
            return replace(finding, verdict=VERSION, version_of=original)
        return finding


def _arranged_sources(scope: Scope, pieces: Sequence[Prompted]) -> list[Source | None]:
    """The task that seeks prompts' sources among the textures."""
    found = with_arrangements(scope, [Screened(piece.work, ()) for piece in pieces], [()] * len(pieces), Decisions())
    return [piece.arranged_source(screened.hits) for piece, screened in zip(pieces, found, strict=True)]


def without_own(screened: Screened, own_id: str | None) -> Screened:
    """A piece's hits, less that on the work with this id. Without its prompt, it is not known for that work."""
    if own_id is None:
        return screened
    hits, unlisted = (
        tuple(hit for hit in own if hit.work_id != own_id) for own in (screened.hits, screened.unlisted_arrangements)
    )
    return replace(screened, itself=None, hits=hits, unlisted_arrangements=unlisted)


def _with_arrangement(finding: Finding, screened: Screened) -> Finding:
    hits = [hit for hit in (*screened.hits, *screened.unlisted_arrangements) if hit.arrangement and hit.flagged]
    if not hits:
        return replace(finding, arrangement_notes=0, arrangement_share=0.0)
    notes, most = len(set().union(*(hit.query_covered for hit in hits))), max(hits, key=lambda hit: hit.query_share)
    (verbatim, near), total = copied_chords(hits), len(most.query.lines[most.query_line])
    for length, work_id, _ in verbatim:
        if length > finding.verbatim_notes:
            finding = replace(finding, verbatim_notes=length, verbatim_work_id=work_id)
    for length, work_id, _ in near:
        if length > finding.near_notes:
            finding = replace(finding, near_notes=length, near_work_id=work_id)
    return replace(
        finding,
        verbatim_share=max(finding.verbatim_share, _matched(verbatim) / total),
        near_share=max(finding.near_share, _matched(near) / total),
        arrangement_notes=notes,
        arrangement_work_id=most.work_id,
        arrangement_share=notes / total,
    )


def _matched(stretches: Sequence[Chords]) -> int:
    """How many notes match in long stretches of the arrangement."""
    return len({note for one in stretches if one.notes >= SHARE_NOTES for note in one.matched.tolist()})


def _with_prompt(finding: Finding, piece: Prompted, source: Source | None) -> Finding:
    finding = replace(finding, prompt_id=piece.prompt_id, prompt_notes=piece.cuts[0])
    if not source:
        return finding
    return replace(
        finding, prompt_source_id=source.work_id, followed_notes=source.followed_notes, follows_source=source.follows
    )


def _share(lines: Sequence[Line], stretches: Sequence[Stretch]) -> float:
    """The share of a line's notes in long stretches, for the line where it is greatest.

    A further line may be a scrap of a part, so it counts as no shorter than the melody.
    """
    marks = covered(lines, (stretch for stretch in stretches if stretch.notes >= SHARE_NOTES))
    lengths = (max(len(line), len(lines[0]) * line.further) for line in lines)
    return max(int(own.sum()) / length for own, length in zip(marks, lengths, strict=True))


def _original(screened: Screened, copied: Copied) -> str:
    """The id of the work that a piece is a version of, or empty."""
    if hit := next(filter(is_on_a_version, screened.hits), None):
        return hit.work_id
    lines, by_work = screened.query.lines[:1], dict[str, list[Stretch]]()
    for stretch in copied.near:
        if stretch.line == 0:
            by_work.setdefault(stretch.work_id, []).append(stretch)
    notes, id = max(((int(covered(lines, own)[0].sum()), id) for id, own in by_work.items()), default=(0, ""))
    return id if notes >= max(VERSION_SHARE * len(lines[0]), VERSION_NOTES) else ""
