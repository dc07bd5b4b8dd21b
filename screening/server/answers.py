"""The shapes of the API's answers. Rows have the columns of the CSVs, and take their descriptions from them."""

from datetime import date, datetime
from typing import Any

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field, create_model

from screening.report.cases_csv import CASES
from screening.report.found_csv import FOUND
from screening.report.hits_csv import HITS, SKIPPED
from screening.workflows.claims import CLAIMS
from screening.workflows.nightly.waiting import SHOWN

_KINDS = (
    (pa.types.is_boolean, bool),
    (pa.types.is_integer, int),
    (pa.types.is_floating, float),
    (pa.types.is_date, date),
    (pa.types.is_string, str),
    (pa.types.is_list, list[str]),
)


class Answer(BaseModel):
    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)


def _row(name: str, schema: pa.Schema) -> Any:
    fields: dict[str, Any] = {}
    for column in schema:
        kind: Any = next(kind for fits, kind in _KINDS if fits(column.type))
        about = Field(description=column.metadata[b"description"].decode())
        fields[column.name] = kind | None if column.nullable else kind, about
    return create_model(name, __base__=Answer, **fields)


Hit: Any = _row("Hit", HITS)
Skipped: Any = _row("Skipped", SKIPPED)
FoundWork: Any = _row("FoundWork", FOUND)
CaseRow: Any = _row("CaseRow", CASES)
Claim: Any = _row("Claim", CLAIMS)
Waiting: Any = _row("Waiting", SHOWN)


class Refusal(Answer):
    detail: str
    """The reason, for a person to read."""


class Health(Answer):
    status: str
    """Always ok. A catalog or a database that cannot be read gives a 503."""


class Query(Answer):
    id: str
    file: str
    flagged: bool
    in_catalog: bool
    """The catalog has a work with this id and these notes."""
    inconclusive: str
    """If it is a recording that was poorly heard: why, and what to do."""


class Screening(Answer):
    flagged: bool
    """Whether any query has a flagged hit, or is itself in the catalog."""
    inconclusive: list[Skipped]
    """The recordings that were too poorly heard to rule copying out. A gate must check this as well as `flagged`."""
    unheard_works: list[str]
    """The ids of the catalog's recordings that were poorly heard, so that a copy of them may be missed."""
    hits: list[Hit]
    """As the rows of the hits CSV."""
    queries: list[Query]
    """The works that were read from the file."""
    skipped: list[Skipped]
    """What could not be read, and so was not searched."""
    catalog_version: int
    """The version that was searched."""
    catalog_works: int
    """How many works that has."""


class Found(Answer):
    summary: str
    """What was searched for and found, and whatever was left out."""
    count: int
    """How many works have it."""
    works: list[FoundWork]
    """The oldest first, as the rows of the CSV of `melscreen find`."""
    capped: bool
    """Too many works might have the passage for all to be read."""
    catalog_version: int
    """The version that was searched."""


class Explanation(Answer):
    listed: bool
    """Whether the pair is a hit."""
    reason: str
    """Why, as a name such as `too weak`."""
    verdict: str
    """The same in a sentence."""
    score: float
    """The pair's score."""
    evalue: float | None
    """How many unrelated works would score as high."""


class Event(Answer):
    kind: str
    who: str
    time: datetime
    decision: str
    text: str
    revision: int
    seen: int


class Case(CaseRow):  # type: ignore[misc]
    events: list[Event]
    """Its whole history, the oldest first."""


class CaseWithHit(Case):
    hit: Hit | None
    """As a row of the hits CSV. Null if the case lacks its notes."""


class Queue(Answer):
    total: int
    """How many cases pass the filters."""
    counts: dict[str, int]
    """How many of each status pass the other filters."""
    cases: list[Case]
    """Conflicts and open cases first, and the lowest evalue first among them."""


class Conflict(Refusal):
    case: Case
    """As it is now."""


class Intake(Answer):
    waiting: list[Waiting]
    """Each also has the `answer` that the next night will carry out, or an empty one."""
    claims: list[Claim]
    """The works whose senders claim an earlier date or the public domain."""


class Done(Answer):
    detail: str
    """What was done, for a person to read."""
