"""Engraves a passage with verovio: the query's staff over the work's, system by system, with partners joined."""

import re
import threading
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any

import numpy as np

from screening.report.notation import spelling
from screening.report.notation.lead_sheet import LeadSheet
from screening.report.notation.mei import Staff, to_mei
from screening.report.notation.rhythm import Bar, write_bars
from screening.search.hits import Hit, Passage

WIDTH = 21500
"""The width of a staff, in verovio's SVG units. It fills a page at about the size of a printed song book."""
SYSTEM_LOAD = 42
"""How many symbols fit a system, with `BAR_LOAD` more counted for each bar."""
BAR_LOAD = 2
LETTER_LOAD = 0.45
"""The room that a letter of a syllable or a chord symbol takes, in symbols."""
_HEAD_MIDDLE = 115
_OPTIONS = {
    "inputFrom": "mei",
    "breaks": "encoded",
    "minLastJustification": 0,
    "pageWidth": WIDTH // 10,
    "adjustPageHeight": True,
    "header": "none",
    "footer": "none",
    "svgViewBox": True,
    "svgRemoveXlink": True,
    "svgFormatRaw": True,
    "pageMarginLeft": 0,
    "pageMarginRight": 0,
    "pageMarginTop": 0,
    "pageMarginBottom": 0,
    "xmlIdChecksum": True,
}
_GLYPH = re.compile(r'<g id="(E\w{3})-\w+">(.*?)</g>')
_DRAWING = re.compile(r'<svg class="definition-scale"[^>]* viewBox="0 0 \d+ (\d+)">(.*?)</svg>', re.DOTALL)
_UNUSED = re.compile(r' id="\w+"|-\w+(?=" transform)')
_STAFF_LINE = re.compile(r'<path d="M0 (\d+) L')
_HEAD = re.compile(r'class="note \w+ \w+-(\d+)".*?"notehead"><use [^>]*?translate\((-?\d+), (-?\d+)\)')


@dataclass(frozen=True)
class Drawing:
    """One staff of one system."""

    svg: str
    height: int
    middle: int
    """How far down the staff's middle line is."""
    heads: dict[int, tuple[int, int]]
    """Where each note's first head is."""


@dataclass(frozen=True)
class System:
    query: Drawing
    work: Drawing
    links: dict[str, str]
    """SVG path data that joins the same notes, and the changed ones."""


@dataclass(frozen=True)
class Engraving:
    systems: list[System]
    glyphs: dict[str, str]
    """The shapes that the drawings refer to, which a page needs only once."""
    whole: bool
    width: int = WIDTH


def engrave(hit: Hit, passage: Passage, *, most_notes: int) -> Engraving:
    """Both sides of a passage in the query's key, or the opening of one that has more than `most_notes` pairs."""
    query_line, work_line = hit.query.lines[hit.query_line], hit.work.lines[hit.work_line]
    query_pitch, work_pitch = query_line.pitch, work_line.pitch + passage.transposition
    query_notes, work_notes = range(*passage.query.notes), range(*passage.work.notes)
    shown = query_pitch[query_notes], work_pitch[work_notes]
    key, clefs = spelling.key_signature(np.concatenate(shown), query_pitch), spelling.clefs(*shown)
    query_staff = Staff("query", query_pitch.tolist(), _roles(query_notes, passage, 0), key, clefs[0])
    work_staff = Staff("work", work_pitch.tolist(), _roles(work_notes, passage, 1), key, clefs[1])
    pairs = sorted(passage.same + passage.changed)
    query_stop, work_stop = pairs[most_notes] if len(pairs) > most_notes else (query_notes.stop, work_notes.stop)
    query_bars = write_bars(query_line, hit.query.timeline, range(query_notes.start, query_stop))
    work_bars = write_bars(work_line, hit.work.timeline, range(work_notes.start, work_stop))
    query_cuts, work_cuts = zip(*_cuts(query_bars, work_bars, pairs[:most_notes]), strict=True)
    upper, lower = _render(query_staff, query_bars, query_cuts), _render(work_staff, work_bars, work_cuts)
    systems = [_system(_drawing(query), _drawing(work), passage) for query, work in zip(upper, lower, strict=True)]
    glyphs = {code: shape for page in upper + lower for code, shape in _GLYPH.findall(page)}
    return Engraving(systems, glyphs, whole=len(pairs) <= most_notes)


def engrave_sheet(sheet: LeadSheet) -> tuple[list[Drawing], dict[str, str]]:
    """A lead sheet's systems, filled evenly, and the shapes that they refer to."""
    loads = np.cumsum([_sheet_load(bar, sheet.staff) for bar in sheet.bars])
    count = int(loads[-1] // SYSTEM_LOAD) + 1
    ends = {int(np.abs(loads - loads[-1] * made / count).argmin()) + 1 for made in range(1, count + 1)}
    pages = _render(sheet.staff, sheet.bars, (0, *sorted(ends)))
    return list(map(_drawing, pages)), {code: shape for page in pages for code, shape in _GLYPH.findall(page)}


def _sheet_load(bar: Bar, staff: Staff) -> float:
    syllables = (staff.syllable(symbol) for group in bar.groups for symbol in group.symbols)
    sung = sum(max(1, LETTER_LOAD * (len(one[0]) + 1)) if one else 1 for one in syllables)
    return BAR_LOAD + max(sung, sum(LETTER_LOAD * (len(name) + 2) for name in staff.chords.get(bar.onset, {}).values()))


def _roles(notes: range, passage: Passage, side: int) -> dict[int, str]:
    paired = (("same", passage.same), ("changed", passage.changed))
    return dict.fromkeys(notes, "added") | {pair[side]: role for role, pairs in paired for pair in pairs}


def _cuts(query: list[Bar], work: list[Bar], pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The bars of the query and the work at which each system starts, and at which the last ends.

    Systems are filled evenly, and cut so that few corresponding notes land in different systems.
    """
    loads = [np.cumsum([BAR_LOAD + sum(len(g.symbols) for g in bar.groups) for bar in bars]) for bars in (query, work)]
    count = min(-(-max(loads[0][-1], loads[1][-1]) // SYSTEM_LOAD), len(query), len(work))
    partners = np.array(pairs, np.int64).reshape(-1, 2)
    before = [
        np.searchsorted(
            partners[:, place], np.maximum.accumulate([max(bar.notes, default=-1) for bar in bars]), "right"
        )
        for place, bars in enumerate((query, work))
    ]
    uneven = (loads[0] / loads[0][-1])[:, None], (loads[1] / loads[1][-1])[None, :]
    parted = np.abs(before[0][:, None] - before[1][None, :])
    cuts = [(0, 0)]
    for made in range(1, count):
        cost = parted + sum(np.abs(share * count - made) for share in uneven) * SYSTEM_LOAD / 4
        # Each system that is still to come needs a bar of each side.
        allowed = cost[cuts[-1][0] : made - count, cuts[-1][1] : made - count]
        query_bars, work_bars = divmod(int(allowed.argmin()), allowed.shape[1])
        cuts.append((cuts[-1][0] + query_bars + 1, cuts[-1][1] + work_bars + 1))
    return [*cuts, (len(query), len(work))]


def _render(staff: Staff, bars: list[Bar], cuts: tuple[int, ...]) -> list[str]:
    """An SVG for each system."""
    toolkit = _toolkit(threading.get_ident())
    toolkit.loadData(to_mei(staff, [bars[first:stop] for first, stop in pairwise(cuts)]))
    return [toolkit.renderToSVG(page + 1) for page in range(toolkit.getPageCount())]


@cache
def _toolkit(thread: int) -> Any:
    """One for each thread: a toolkit holds the score it is working on, and finds its fonts only in the main one."""
    import verovio

    verovio.enableLog(verovio.LOG_OFF)
    toolkit = verovio.toolkit(False)
    toolkit.setResourcePath(str(files("verovio") / "data"))
    toolkit.setOptions(_OPTIONS)
    return toolkit


def _drawing(page: str) -> Drawing:
    ((height, svg),) = _DRAWING.findall(page)
    heads = {int(note): (int(x) + _HEAD_MIDDLE, int(y)) for note, x, y in reversed(_HEAD.findall(svg))}
    return Drawing(_UNUSED.sub("", svg), int(height), int(_STAFF_LINE.findall(svg)[2]), heads)


def _system(query: Drawing, work: Drawing, passage: Passage) -> System:
    def path(pairs: tuple[tuple[int, int], ...]) -> str:
        ends = [(*query.heads[a], *work.heads[b]) for a, b in pairs if a in query.heads and b in work.heads]
        return "".join(f"M{x} {y}L{to_x} {to_y + query.height}" for x, y, to_x, to_y in ends)

    return System(query, work, {"same": path(passage.same), "changed": path(passage.changed)})
