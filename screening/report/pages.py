"""The report: an overview, a page for each query that has hits, and one for each pair."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from screening.cluster import Cluster, Runner
from screening.errors import UsageError
from screening.progress import Progress, silent
from screening.reading.folders import REPORT_PAGES as PAGES
from screening.reading.recording import with_sound
from screening.recordings import MOST_CLIPS
from screening.report import names
from screening.report.csv_file import FORMULA, text_rows
from screening.report.drafts import draft_name, report_name
from screening.report.files import replacing
from screening.report.hits_csv import hits_table
from screening.report.notation import engraving
from screening.report.notation.lead_sheet import LeadSheet
from screening.report.research_wording import prior_art_command, search_options
from screening.report.rolls import Excerpt
from screening.report.singing import Singing
from screening.report.sound import Sound
from screening.report.templating import render
from screening.search import excerpts
from screening.search.decisions import REOPEN
from screening.search.hits import Hit, Screening, listed_as
from screening.search.settings import FLAG_EVALUE

INDEX = "index.html"
MAX_HITS = 5000
"""The hits that get pages: weeks of reading, and a few hundred megabytes. The exported CSV has all."""
MAX_ENGRAVED = 8
"""The passages of one pair that get notation and sound. Weaker ones are listed with their bars."""
REPORT_NOTES = 60_000
"""Engraving takes most of the time, so a report's pairs share this many notes: about half a minute's work."""
LEAST_PAIR_NOTES, MOST_PAIR_NOTES = 64, 1000
OPENING_NOTES = 16
"""The fewest notes that are engraved of a passage that is engraved at all."""
SECONDS_PER_HIT = 0.02
QUERIES_PER_TASK = 25
_SIGNATURE = b'<meta name="generator" content="melscreen'
_AUDIT_TITLE = b"<title>Audit "
_OVERVIEW = b"<title>Screening report"


@dataclass(frozen=True)
class _LinkedHit:
    """A hit, and the pages of the pairs before and after its own on the overview."""

    hit: Hit
    row: str
    """The page of the hit under which the overview lists its pair."""
    previous: str
    following: str
    by_id: bool
    """Whether a command finds its query by its id. Otherwise it needs the file."""


@dataclass(frozen=True)
class _Task:
    report: str
    namesakes: set[str]
    catalog_version: int | None
    queries: list[list[_LinkedHit]]
    catalog_works: int | None
    pair_notes: int
    searched: str
    """The options with which a command searches what the screening did."""


def write_report(
    screening: Screening, folder: str | os.PathLike[str], *, runner: Runner | None = None, progress: Progress = silent
) -> Path:
    """Write the report, in place of an earlier one if the folder has one, and return the path of its overview."""
    if runner is None:
        with Runner(Cluster(workers=1)) as runner:
            return write_report(screening, folder, runner=runner, progress=progress)
    folder = Path(folder)
    check_report_folder(folder)
    (folder / PAGES).mkdir(parents=True, exist_ok=True)
    (folder / PAGES / "drafts.html").write_text(_page("drafts"), encoding="utf-8")
    stale = {path.name for path in (folder / PAGES).iterdir() if names.PATTERN.fullmatch(path.name)}
    hits, done = screening.hits[:MAX_HITS], 0
    for files in runner.map(_render_pages, _tasks(screening, hits), seconds=len(hits) * SECONDS_PER_HIT):
        for name, content in files.items():
            (folder / PAGES / name).write_bytes(content)
        stale -= files.keys()
        done += sum(name.startswith("pair") and name.endswith(".html") for name in files)
        progress("Writing the report", done, len(hits))
    with replacing(folder / INDEX) as stream:
        stream.write(_overview(screening, hits))
    for name in stale:
        (folder / PAGES / name).unlink()
    return folder / INDEX


def check_report_folder(folder: str | os.PathLike[str]) -> None:
    """As `check_folder`, which also lets a job's own first page pass."""
    check_folder(folder)
    if (index := Path(folder, INDEX)).exists() and _OVERVIEW not in _opening(index):
        raise UsageError(f"{index} is a job's summary and would be overwritten; name another folder")


def check_folder(folder: str | os.PathLike[str], *, audit: bool = False) -> None:
    """Refuse a place where a report, or an audit's page, would overwrite anything else. Other files are left alone."""
    index, kind = Path(folder, INDEX), "audit" if audit else "report"
    if index.parent.exists() and not index.parent.is_dir():
        raise UsageError(f"{folder} is a file; name a folder for the {kind}")
    if index.exists() and (_SIGNATURE not in (opening := _opening(index)) or (_AUDIT_TITLE in opening) != audit):
        raise UsageError(f"{index} is not a melscreen {kind} and would be overwritten; name another folder")


def _opening(page: Path) -> bytes:
    with page.open("rb") as stream:
        return stream.read(512)


def _overview(screening: Screening, hits: list[Hit]) -> str:
    all_hits, listed = screening.hits, listed_as(hits)
    csv = {
        "rows": list(text_rows([hits_table(screening)])),
        "drafts": [draft_name(hit) for hit in all_hits],
        "report": report_name(screening),
        "formula": FORMULA.pattern,
        "reopen": REOPEN,
    }
    return _page(
        "overview",
        screening=screening,
        hits=[hit for hit in hits if listed[hit] is hit],
        mirrors={row: hit for hit, row in listed.items() if row is not hit},
        pairs=set(listed_as(all_hits).values()),
        namesakes=_namesakes(hits),
        csv=csv,
        pages=PAGES,
        most_hits=MAX_HITS,
        flag_evalue=hits[0].flag_evalue if hits else FLAG_EVALUE,
    )


def _namesakes(hits: list[Hit]) -> set[str]:
    """The ids that several of the works have."""
    works = {(work.id, work.digest, work.metadata.writers) for hit in hits for work in (hit.query, hit.work)}
    return {id for id, count in Counter(id for id, _, _ in works).items() if count > 1}


def _tasks(screening: Screening, hits: list[Hit]) -> Iterator[_Task]:
    listed, about = listed_as(hits), (report_name(screening), _namesakes(hits), screening.catalog_version)
    rows = [hit for hit in hits if listed[hit] is hit]
    pages = ["", *map(names.pair_page, rows), ""]
    neighbours = {row: (pages[place + 1], pages[place], pages[place + 2]) for place, row in enumerate(rows)}
    by_query: dict[str, list[_LinkedHit]] = {}
    entries = {one.query for one in screening.queries if one.itself and not one.query.further_lines}
    for hit in hits:
        by_id = screening.each_pair_once or hit.query in entries
        by_query.setdefault(names.query_page(hit), []).append(_LinkedHit(hit, *neighbours[listed[hit]], by_id))
    queries = list(by_query.values())
    works = None if screening.catalog_version is None else screening.catalog_works
    pair_notes = min(max(REPORT_NOTES // max(len(hits), 1), LEAST_PAIR_NOTES), MOST_PAIR_NOTES)
    for first in range(0, len(queries), QUERIES_PER_TASK):
        yield _Task(*about, queries[first : first + QUERIES_PER_TASK], works, pair_notes, search_options(screening))


def _render_pages(task: _Task) -> dict[str, bytes]:
    """The files for some queries. They go back to the client, since workers need not see the report's folder."""
    files = {}
    for linked_hits in task.queries:
        hits = sorted((linked.hit for linked in linked_hits), key=lambda hit: hit.rank)
        page = _page("query", hits=hits, query=hits[0].query, namesakes=task.namesakes)
        files[names.query_page(hits[0])] = page.encode()
        for linked in linked_hits:
            files |= _pair_files(linked, task)
    return files


def passages_shown(
    hit: Hit, address: str, most_notes: int = MOST_PAIR_NOTES
) -> tuple[list[dict[str, object]], dict[str, str], dict[str, bytes]]:
    """For a pair's page: the strongest passages with notation and sound, the shapes that they use, and the MIDI files.

    The files are named as the page links to them, which is `address` followed by such as -1-query.mid.
    """
    files: dict[str, bytes] = {}
    glyphs: dict[str, str] = {}
    if hit.query.recording or hit.work.recording:
        return *_sung_passages(hit, most_notes), files
    shown, notes_left = [], most_notes
    for number, passage in enumerate(hit.passages[:MAX_ENGRAVED], 1):
        if hit.arrangement:
            picture: dict[str, object] = {"excerpt": Excerpt.of(hit, passage)}
        else:
            engraved = engraving.engrave(hit, passage, most_notes=max(notes_left, OPENING_NOTES))
            picture, glyphs = {"engraved": engraved}, glyphs | engraved.glyphs
        notes_left -= len(passage.same + passage.changed)
        sound, stem = Sound.of(hit, passage), f"{address}-{number}"
        files |= {f"{stem}-{side}.mid": content for side, content in sound.midi_files().items()}
        download = names.excerpt(hit, number)
        shown.append({"passage": passage, "sound": sound, "stem": stem, "download": download} | picture)
        if notes_left <= 0:
            break
    return shown, glyphs, files


def _sung_passages(hit: Hit, most_notes: int) -> tuple[list[dict[str, object]], dict[str, str]]:
    """Notes that were heard have no sure values, so only a written side is engraved."""
    hit = replace(hit, query=with_sound(hit.query), work=with_sound(hit.work)) if hit.passages else hit
    shown, glyphs = list[dict[str, object]](), dict[str, str]()
    for passage in hit.passages[:MOST_CLIPS]:
        singing, staves = Singing.of(hit, passage), list[engraving.Drawing]()
        if not (written := getattr(hit, singing.other)).recording:
            drawn = singing.schedule[singing.other]
            notes = drawn[0][0], drawn[: max(most_notes, OPENING_NOTES)][-1][0] + 1
            excerpt = excerpts.Excerpt.of_notes(written, getattr(hit, f"{singing.other}_line"), notes)
            staves, shapes = engraving.engrave_sheet(LeadSheet.of(excerpt, {}, ()))
            glyphs |= shapes
        shown.append({"passage": passage, "singing": singing, "staves": staves, "staff_width": engraving.WIDTH})
        if (most_notes := most_notes - len(passage.same + passage.changed)) <= 0:
            break
    return shown, glyphs


def _pair_files(linked: _LinkedHit, task: _Task) -> dict[str, bytes]:
    hit, name = linked.hit, names.pair_page(linked.hit)
    shown, glyphs, files = passages_shown(hit, name.removesuffix(".html"), task.pair_notes)
    commands = [prior_art_command(hit, k + 1, task.searched, by_id=linked.by_id) for k in range(len(hit.passages))]
    page = _page("pair", commands=commands, hit=hit, linked=linked, task=task, shown=shown, glyphs=glyphs)
    return files | {name: page.encode()}


def _page(template: str, **values: object) -> str:
    return render(f"report/templates/{template}.html", today=date.today(), **values)
