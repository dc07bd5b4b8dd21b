"""What requests may say. The desk's forms and the API have the same fields."""

from datetime import date
from typing import Any, Literal

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field, model_validator

from screening.cases.history import Status
from screening.cases.opinions import MAX_COMMENT, MAX_NAME
from screening.errors import UsageError
from screening.search.found import LIMIT
from screening.search.period import Period
from screening.search.settings import Settings
from screening.workflows.nightly.waiting import Choice
from screening.workflows.research.exhibits import SONGS, TITLE

NOBODY = "-"
MOST_ROWS, MOST_LOOKED_INTO, MOST_TOP, LAST_ROW = 1000, 5000, 100, 10**9


class Asked(BaseModel):
    """An unknown field is an error, and an empty one is not given."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, str_max_length=MAX_COMMENT)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """A browser sends an empty file with no name where none was chosen."""
        if not isinstance(given, dict):
            return given
        if typed := [name for name in ("file", "file_a", "file_b") if isinstance(given.get(name), str) and given[name]]:
            raise UsageError(f"{typed[0]} must be an upload with a file name, as from curl -F {typed[0]}=@song.mid")
        return {
            name: value
            for name, value in given.items()
            if value != "" and (getattr(value, "filename", True) or getattr(value, "size", True))
        }


def either(file: UploadFile | None, id: str | None, fields: str) -> UploadFile | str:
    """The piece that a request names in one of two ways."""
    if not (piece := file or id) or (file and id):
        raise UsageError(f"give either a file or the id of a work in the catalog, as {fields}")
    return piece


class Dates(Asked):
    since: str | None = None
    """Only works that were registered on or after this day, or in this year or later."""
    before: str | None = None
    """Only works that were registered before this day or year."""
    dated_only: bool = False
    """Leave out the works that have no date."""

    def period(self) -> Period:
        return Period.of(self.since, self.before, self.dated_only)


class Screen(Dates):
    file: UploadFile | None = None
    """A MIDI file, a score, ABC or a recording."""
    id: str | None = None
    """In place of a file, the id of a work in the catalog."""
    track: str | None = None
    """The name or number of the file's part with the melody."""
    top: int | None = Field(None, ge=1, le=MOST_TOP)
    """The most hits for one stretch of a query."""
    max_evalue: float = Field(Settings.max_evalue, gt=0)
    """Leave out hits that chance gives more often."""

    def piece(self) -> UploadFile | str:
        return either(self.file, self.id, "`file` or `id`")

    def settings(self) -> Settings:
        return Settings(top=self.top, max_evalue=self.max_evalue, period=self.period())


class Explain(Screen):
    work: str
    """The id of the catalog's work that was, or was not, listed."""
    night: str | None = None
    """The name of a night's dated folder, to use its catalog, settings and new works."""


class Listing(Asked):
    limit: int = Field(LIMIT, ge=1, le=MOST_LOOKED_INTO)
    """How many works get their places, and have their copies grouped. All are listed."""


class Find(Dates, Listing):
    notes: str | None = None
    """Note names, such as G4 E4 D4 C4."""
    abc: str | None = None
    """Or the phrase in ABC."""
    work: str | None = None
    """Or the id of a work that has it."""
    bars: str | None = None
    """That work's bars, such as 5-8."""
    seconds: str | None = None
    """Or a stretch of its time, such as 12-18.5. A recording has no bars."""
    line: int = Field(1, ge=1)
    """That work's line. The first is the melody."""
    rhythm: bool = False
    """The rhythm must be the same too, at any tempo."""
    differences: int = 0
    """How many notes may be changed, added or dropped."""

    def choices(self) -> dict[str, Any]:
        if sum(map(bool, (self.notes, self.abc, self.work))) != 1:
            raise UsageError("give the phrase in one way: as notes, as ABC, or as the id of a work with its bars")
        named = {"notes", "abc", "bars", "seconds", "rhythm", "differences", "limit"}
        return self.model_dump(include=named) | {"line": self.line - 1}


class Exhibit(Asked):
    a: str | None = None
    """The id of work A."""
    b: str | None = None
    """The id of work B."""
    file_a: UploadFile | None = None
    """A file in place of that id."""
    file_b: UploadFile | None = None
    """A file in place of that id."""
    hit: str | None = None
    """A case's number, for the works that are given in neither way: its query is A."""
    bars_a: str | None = None
    """Such as 5-8."""
    bars_b: str | None = None
    """Such as 5-8."""
    line_a: int | None = Field(None, ge=1)
    """The first is the melody."""
    line_b: int | None = Field(None, ge=1)
    """The first is the melody."""
    passage: int = Field(1, ge=1)
    """The shared passage that is shown where no bars are named."""
    title: str = Field(TITLE, max_length=MAX_NAME)
    """The heading."""
    limit: int = Field(SONGS, ge=1, le=MOST_LOOKED_INTO)
    """How many songs of prior art to print."""
    part: Literal["exhibit.html", "passage-a.musicxml", "passage-b.musicxml"] = "exhibit.html"
    """Which of the exhibit's files is wanted."""

    def choices(self) -> dict[str, Any]:
        counted = self.model_dump(include={"line_a", "line_b", "passage"}, exclude_none=True)
        indexes = {name: number - 1 for name, number in counted.items()}
        return indexes | self.model_dump(include={"bars_a", "bars_b", "title", "limit"})


class Queue(Asked):
    status: Status | None = None
    """Only the cases with this status."""
    flagged: bool | None = None
    """Only the flagged cases, or only the others."""
    decision: str | None = None
    """Only the cases with this decision."""
    assignee: str | None = None
    """Only this reviewer's cases, or with - nobody's."""
    night: str | None = None
    """The name of the dated folder that filed them."""
    since: date | None = None
    """The first day of filing."""
    until: date | None = None
    """The last day of filing."""
    sender: str | None = None
    """The inbox's folder that the query came from."""
    relation: str | None = None
    """Such as "identical melody", or a part of that."""
    work: str | None = None
    """The id of either work."""
    text: str | None = None
    """Words that must all occur in the ids and titles."""
    offset: int = Field(0, ge=0, le=LAST_ROW)
    """How many cases to pass over."""
    limit: int = Field(50, ge=1, le=MOST_ROWS)
    """The most cases to give."""

    def filters(self) -> dict[str, Any]:
        return self.model_dump(exclude={"offset", "limit"}) | ({"assignee": ""} if self.assignee == NOBODY else {})


class Signed(Asked):
    reviewer: str = Field(default="", max_length=MAX_NAME)
    """With the shared token: who you are. A login always acts in its own name."""


class Decide(Signed):
    review_key: str
    """That of the case as you saw it. If somebody has decided otherwise since, yours is kept as a conflict."""
    decision: str = ""
    """escalate, licensed, duplicate, commonplace, dismissed, or reopen. Left out, the decision stays as it is."""
    comment: str = ""
    """It is stored even if the decision is a conflict."""


class Assign(Signed):
    assignee: str = Field("", max_length=MAX_NAME)
    """Left out, nobody has the case."""
    seen: str | None = None
    """The assignee that you saw, or - for nobody. If the case has another by now, it is left as it is."""


class Settle(Asked):
    choice: Choice
    """What the next night is to do with it."""
    id: str = ""
    """With register: the id that it is to have."""


class Confirm(Asked):
    id: str
    """The work's id."""
    reject_date: bool = False
    """Keep the day of arrival."""
    reject_public_domain: bool = False
    """The work is protected."""


class LogIn(Asked):
    token: str
    name: str = Field("", max_length=MAX_NAME)
