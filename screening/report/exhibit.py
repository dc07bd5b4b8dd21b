"""An exhibit: some bars of two works side by side, with their prior art and their sources."""

import os
from collections import ChainMap
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from screening.errors import UsageError
from screening.report import wording
from screening.report.files import replacing
from screening.report.notation import engraving, musicxml
from screening.report.notation.lead_sheet import LeadSheet
from screening.report.templating import render
from screening.search.excerpts import Excerpt
from screening.search.found import Found
from screening.search.hits import Hit

PAGE = "exhibit.html"
MOST_NOTES, MOST_BARS = 1000, 1000
"""Of either work. So many fill some twenty pages."""
OF_ARRANGEMENT = "these two works are alike in their arrangement, and an exhibit compares only melodies"
_SIGNATURES = (b'<meta name="generator" content="melscreen', musicxml.SIGNATURE.encode())


@dataclass(frozen=True, eq=False)
class Shown:
    """One of the two works."""

    excerpt: Excerpt
    sheet: LeadSheet
    in_catalog: bool
    """Whether it was taken from the catalog, and not from a file."""
    file: str
    """The file that its notes, or at least its lyrics and chords, were read from. Empty if none could be."""
    sha256: str = ""
    unread: str = ""
    """Why its file was not used."""

    def musicxml(self) -> str:
        work = self.excerpt.work
        title = f"{work.metadata.title or work.id}, {wording.in_bars(self.excerpt.span)}"
        return musicxml.to_musicxml(self.sheet, title, work.metadata.writers, f"{work.id}, digest {work.digest}")


@dataclass(frozen=True, eq=False)
class Exhibit:
    title: str
    a: Shown
    b: Shown
    hit: Hit
    """A as the query and B as the work. The evalue is that of the whole works, and the passages lie in the bars."""
    prior_art: tuple[Found | None, ...]
    """For each passage. None where there is no catalog, or the passage is too short."""
    songs: int | None
    """How many songs of each are printed. None is all."""
    made: date
    model: str
    catalog: str = ""
    catalog_version: int | None = None
    catalog_created: datetime | None = None
    catalog_works: int | None = None

    def html(self) -> str:
        """One page, which needs no other file."""
        sheets = [engraving.engrave_sheet(one.sheet) for one in (self.a, self.b)]
        passages = [engraving.engrave(self.hit, passage, most_notes=MOST_NOTES) for passage in self.hit.passages]
        glyphs = dict(ChainMap(*(own for _, own in sheets), *(one.glyphs for one in passages)))
        values = {"sheets": [drawings for drawings, _ in sheets], "passages": passages, "glyphs": glyphs}
        return render("report/templates/exhibit.html", exhibit=self, width=engraving.WIDTH, **values)

    def files(self) -> dict[str, str]:
        """The page and each work's bars as MusicXML, by their file names."""
        return {PAGE: self.html(), "passage-a.musicxml": self.a.musicxml(), "passage-b.musicxml": self.b.musicxml()}

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write `files` into a folder, in place of an earlier exhibit. Returns the path of the page."""
        files = {Path(folder, name): text for name, text in self.files().items()}
        for path in filter(Path.exists, files):
            if not any(signature in path.read_bytes() for signature in _SIGNATURES):
                raise UsageError(f"{path} is not from an exhibit and would be overwritten; name another folder")
        for path, text in files.items():
            with replacing(path) as stream:
                stream.write(text)
        return Path(folder, PAGE)
