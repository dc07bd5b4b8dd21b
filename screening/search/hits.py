"""The results of a screening. The terminal table, the CSV and the report are views of these."""

from dataclasses import dataclass, field
from datetime import date
from itertools import product

from screening.search.period import Period
from screening.search.settings import FLAG_EVALUE
from screening.similarity.model import shipped
from screening.works import Skipped, Work


@dataclass(frozen=True)
class Span:
    """Where a passage lies in one work."""

    notes: tuple[int, int]
    """Indexes in the line, from 0, the stop left out."""
    bars: tuple[int, int] | None
    """The bars of its first and last note, as printed. Across a repeat the last may be the lower: see `bar_runs`.
    A recording has none."""
    seconds: tuple[float, float]
    bar_runs: tuple[tuple[int, int], ...]
    """Its bars in the order played: the first and the last of each run. A repeat or a jump starts a new run."""


@dataclass(frozen=True)
class PriorWork:
    """Another work of the catalog that contains a passage."""

    id: str
    title: str
    registered: date | None
    older: bool
    """It was registered before the matched work."""
    public_domain: bool


@dataclass(frozen=True)
class PriorArt:
    """The other works that contain a passage. Copies of one song count once.

    Versions of the two works count only if they are older than the matched one, or in the public domain.
    """

    count: int
    earliest: tuple[PriorWork, ...]
    """The first few by date, undated ones last."""
    capped: bool = False
    """Too many works might hold the passage for all to be read: there are at least `count`."""
    versions: int = 0
    """How many versions of the two works hold it too, and were not counted."""


@dataclass(frozen=True)
class Passage:
    """A stretch of the query that matches a stretch of the work."""

    query: Span
    work: Span
    score: float
    transposition: int
    """Semitones from the work up to the query."""
    tempo_ratio: float
    """The query's note values over the work's: 2 where the query writes the passage in notes twice as long.
    With a recording on either side, it is the ratio of their seconds."""
    same: tuple[tuple[int, int], ...]
    """The query's and the work's notes that correspond and have one pitch class in the common key."""
    changed: tuple[tuple[int, int], ...]
    """Those that correspond but differ in pitch."""
    added: tuple[int, ...]
    """The query's notes that have no partner."""
    dropped: tuple[int, ...]
    """The work's notes that have no partner."""
    prior_art: PriorArt | None = None
    """None where it was not searched for."""
    mode_shift: int = 0
    """-1 or 1 where the changed notes are mostly a semitone lower or higher in the query, as in another mode."""


@dataclass(frozen=True, eq=False)
class Hit:
    """A query and a work that resemble each other."""

    query: Work
    work: Work
    rank: int
    """From 1, by significance within the query. Hits of the arrangement come after those of the melody."""
    score: float
    evalue: float | None
    """How many unrelated works of the catalog would score as high. None for a method without calibration."""
    query_line: int
    """The index in ``query.lines`` of the line that the passages lie in."""
    work_line: int
    passages: tuple[Passage, ...]
    """The strongest first."""
    relations: tuple[str, ...] = ()
    """What the metadata and the notes say of the pair: see `screening.search.relations`."""
    explained: bool = False
    """A relation accounts for the likeness."""
    earlier: str = ""
    """Which was registered first: "query", "work", "same day", or empty if unknown."""
    decision: str = ""
    comment: str = ""
    left_out: int = 0
    """How many further flagged works match the same stretch of the query, and are not listed."""
    flag_evalue: float = FLAG_EVALUE
    revision: int = 0
    """How many times a decision or a comment has been stored for the pair."""
    history: tuple[str, ...] = ()
    """Who has decided or commented what, and when, the oldest first."""
    arrangement: bool = False
    """It is of the arrangement: the likeness was found among all the notes, and not between two melodies. `query` and
    `work` then end with one more line, which has all their pitched notes, and the passages lie in that."""

    @property
    def query_id(self) -> str:
        return self.query.id

    @property
    def work_id(self) -> str:
        return self.work.id

    @property
    def flagged(self) -> bool:
        return self.evalue is not None and self.evalue <= self.flag_evalue

    @property
    def open(self) -> bool:
        """It still needs a reviewer: nothing explains it, and nobody has decided it."""
        return not (self.explained or self.decision)

    @property
    def query_covered(self) -> set[int]:
        """The notes of the query's line that lie in a passage. In a hit of the arrangement, only those that match."""
        return self._covered(0, [passage.query for passage in self.passages])

    @property
    def work_covered(self) -> set[int]:
        return self._covered(1, [passage.work for passage in self.passages])

    @property
    def query_share(self) -> float:
        """The share of the query that is covered. A line may be a scrap, so it counts as no shorter than the melody."""
        return len(self.query_covered) / max(len(self.query.lines[line]) for line in (0, self.query_line))

    @property
    def work_share(self) -> float:
        """The same for the work."""
        return len(self.work_covered) / max(len(self.work.lines[line]) for line in (0, self.work_line))

    @property
    def line_shares(self) -> tuple[float, float]:
        """The shares of the two matching lines themselves that are covered."""
        query, work = self.query.lines[self.query_line], self.work.lines[self.work_line]
        return len(self.query_covered) / len(query), len(self.work_covered) / len(work)

    def _covered(self, side: int, spans: list[Span]) -> set[int]:
        if self.arrangement:
            return {pair[side] for passage in self.passages for pair in passage.same}
        return {note for span in spans for note in range(*span.notes)}


@dataclass(frozen=True, eq=False)
class Screened:
    """One query and its hits, by rank. It may have none."""

    query: Work
    hits: tuple[Hit, ...]
    itself: Hit | None = None
    """The hit on the catalog's work with the query's own id and notes, if there is one. It is not among `hits`."""
    unlisted_arrangements: tuple[Hit, ...] = ()
    """If the settings ask for them: the hits of the arrangement on works for which a hit of the melody stands."""
    unknown_textures: int = 0
    """If the query has a texture: how many of the catalog's works are stored without theirs, and so were not searched
    for its arrangement."""

    @property
    def flagged(self) -> bool:
        """It has a flagged hit, open or not, or is itself in the catalog."""
        return self.itself is not None or any(hit.flagged for hit in self.hits)

    @property
    def inconclusive(self) -> str:
        """If it is a recording that was poorly heard: why, and what to do. Having no hit then clears nothing."""
        return self.query.inconclusive


@dataclass(frozen=True, eq=False)
class Screening:
    """Everything that one screening found."""

    queries: tuple[Screened, ...]
    skipped: tuple[Skipped, ...]
    method: str
    """The method's name and parameters, as `screening.similarity.methods.parse` reads them."""
    catalog_version: int | None
    """None where two works were compared without a catalog."""
    catalog_works: int
    model: str = field(default_factory=lambda: shipped().name)
    """The name of the model, the set of fitted numbers, that scored the hits or chose their candidates."""
    each_pair_once: bool = False
    """Where two queries are hits of each other, `hits` has only one of the two."""
    period: Period = field(default_factory=Period)
    """The dates of the works that could be hits."""
    unheard_works: tuple[str, ...] = ()
    """The ids of the catalog's recordings that were so poorly heard that a copy of them may be missed."""

    @property
    def hits(self) -> list[Hit]:
        """All hits in review order: the open first, the melodic first, the most significant query first, by rank."""
        keyed = []
        for screened in self.queries:
            for kind in product((False, True), repeat=2):
                if hits := [hit for hit in screened.hits if (not hit.open, hit.arrangement) == kind]:
                    keyed.append(((kind, hits[0].evalue or 0.0, -hits[0].score, screened.query.id), hits))
        hits = [hit for _, own in sorted(keyed, key=lambda pair: pair[0]) for hit in own]
        return [hit for hit, row in listed_as(hits).items() if row is hit] if self.each_pair_once else hits

    @property
    def inconclusive(self) -> list[Skipped]:
        """The recordings that were poorly heard, with the reasons: those among `queries`, and those in `skipped`."""
        works = {one.query.id: one.query for one in self.queries if one.inconclusive}
        others = [item for item in self.skipped if item.inconclusive and item.id not in works]
        return [*(Skipped(work.source, work.inconclusive, id) for id, work in works.items()), *others]

    @property
    def unknown_textures(self) -> int:
        """As for a query, if any has a texture."""
        return max((screened.unknown_textures for screened in self.queries), default=0)

    @property
    def left_out(self) -> int:
        """How many flagged works are not listed, because better ones match the same stretch of a query."""
        return sum(hit.left_out for screened in self.queries for hit in screened.hits)


def listed_as(hits: list[Hit]) -> dict[Hit, Hit]:
    """For each hit, the hit under which its pair is listed.

    Two works that were screened against each other have a hit in each direction. The open one stands for both, or else
    a flagged one of the melody, or else the more significant.
    """
    pairs = {hit: frozenset((w.id, w.digest, w.metadata.writers) for w in (hit.query, hit.work)) for hit in hits}
    chosen: dict[frozenset[object], Hit] = {}
    for hit in sorted(hits, key=lambda hit: (not hit.open, hit.arrangement or not hit.flagged, hit.evalue or 0.0)):
        chosen.setdefault(pairs[hit], hit)
    return {hit: chosen[pair] for hit, pair in pairs.items()}
