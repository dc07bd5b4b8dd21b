"""A night's dated folder. It appears whole or not at all, and holds all that its registration or replay needs."""

import itertools
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from screening.cases import lookup, released
from screening.cases.evidence import Found, decode, encode, evidence_of
from screening.catalog.files import sync
from screening.catalog.shard import Shard, write_shard
from screening.catalog.snapshot import Snapshot
from screening.catalog.tables import read_table, write_table
from screening.cluster import Runner
from screening.progress import Progress
from screening.report.csv_file import write_csv
from screening.search.decisions import Decisions, Pair
from screening.search.engine import screen_pairs
from screening.search.hits import Hit, Screening
from screening.search.relations import CORRECTION
from screening.search.settings import Settings
from screening.workflows.nightly import explained, receipts, waiting
from screening.workflows.nightly.intake import Intake
from screening.workflows.nightly.receipts import History, Outcome, Receipt
from screening.workflows.nightly.waiting import Waiting
from screening.workflows.results import RECORD_FILE, REPORT, Record, keep_hits
from screening.workflows.verbs import screen_works
from screening.works import WORKS, Batch, Skipped, Work, completed

RECEIPTS_CSV, WAITING_CSV, WORKS_FOLDER = "receipts.csv", "waiting.csv", "works"
RECEIPTS, WAITING, EXPLAINED, UNEXPLAINED = "receipts", "waiting", "explained", "unexplained"
REOPENED = "reopened-"
"""Starts the names of the two tables with the query and then the work of each hit that has opened."""
FURTHER, TEXTURES = "further", "textures"
"""The tables with each work's further lines and its texture. Nights of catalog format 1 have neither."""
DECISIONS, HITS = "decisions.bin", "hits.bin"
"""The cases as they were when it was screened, and the hits that it files. Nights of catalog format 1 have neither."""
UNREGISTERED = "NOT-YET-REGISTERED"
"""A file that stays in the folder until the catalog has the night's works, and its cases are filed."""
LATE = "late-"
"""Starts the name of a subfolder with the hits on works that joined the catalog after the night was screened."""
DRAFT = ".draft-"


@dataclass(frozen=True)
class Night:
    """A dated folder."""

    folder: Path

    @cached_property
    def record(self) -> Record:
        return Record.read(self.folder)

    @cached_property
    def receipts(self) -> list[Receipt]:
        return receipts.from_table(read_table(self._path(RECEIPTS)))

    @cached_property
    def works(self) -> list[Work]:
        """What the night registers."""
        return self._works("")

    @cached_property
    def reopened(self) -> list[tuple[Work, Work]]:
        """The query and the work of each hit that has opened."""
        works = self._works(REOPENED) if self._path(f"{REOPENED}works").exists() else []
        return list(zip(works[::2], works[1::2], strict=True))

    @cached_property
    def waiting(self) -> list[Waiting] | None:
        """All that waits in its inbox after it, with what was dismissed. None for a night of catalog format 1."""
        return waiting.from_table(read_table(self._path(WAITING))) if self._path(WAITING).exists() else None

    @cached_property
    def skipped(self) -> list[Skipped]:
        """What it lists once, and what is waiting."""
        return receipts.listed_once(self.receipts) + [item.as_skipped() for item in self.waiting or () if item.reason]

    def waiting_from_before(self) -> list[Work]:
        """The music that earlier nights have screened, and that still waits."""
        waiting = (item for item in self.waiting or () if item.reason)
        return [item.request.work for item in waiting if item.screened not in ("", self.folder.name)]

    def late_folders(self) -> list[Path]:
        return sorted(path.parent for path in self.folder.glob(f"{LATE}*/{RECORD_FILE}"))

    def pairs(self, name: str) -> set[Pair]:
        """The hits that it finds to be `EXPLAINED`, the late ones too, or `UNEXPLAINED` now."""
        paths = [night._path(name) for night in (self, *map(Night, self.late_folders()))]
        return {pair for path in paths if path.exists() for pair in explained.from_table(read_table(path))}

    def keep_pairs(self, name: str, pairs: set[Pair]) -> None:
        self._path(name).parent.mkdir(exist_ok=True)
        write_table(self._path(name), explained.to_table(pairs))

    @classmethod
    def keep(cls, folder: Path, intake: Intake, run: str) -> "Night":
        """Put a night's notes and receipts into its draft, so that the inbox is no longer needed."""
        night, table = cls(folder), receipts.to_table([r._replace(night=folder.name, run=run) for r in intake.receipts])
        (folder / WORKS_FOLDER).mkdir()
        for prefix, works in (("", intake.works), (REOPENED, [work for pair in intake.reopened for work in pair])):
            batch = Batch.of(works)
            write_table(night._path(f"{prefix}works"), batch.works)
            write_table(night._path(f"{prefix}lines"), batch.lines)
            write_table(night._path(prefix + FURTHER), pa.table([batch.further_column()], [FURTHER]))
            write_table(night._path(prefix + TEXTURES), pa.table([batch.texture_column()], [TEXTURES]))
        write_table(night._path(RECEIPTS), table)
        dismissed = [replace(item, reason="") for item in intake.dismissed]
        write_table(night._path(WAITING), waiting.to_table([*intake.waiting, *dismissed]))
        write_csv(table, folder / RECEIPTS_CSV)
        write_csv(waiting.shown(intake.waiting), folder / WAITING_CSV)
        (folder / UNREGISTERED).write_text("The job is registering these works, or will do so when it is run again.\n")
        return night

    def screen(
        self, snapshot: Snapshot, settings: Settings, scratch: Path, runner: Runner, progress: Progress
    ) -> Screening:
        """Screen the night's new music against the catalog, itself and what waits. Workers must see `scratch`."""
        queries, decisions = self.queries(), self.decisions(snapshot)
        with tempfile.TemporaryDirectory(prefix=DRAFT, dir=scratch) as temporary:
            among = self.new_works(Path(temporary))
            screening = screen_works(
                snapshot,
                queries,
                settings,
                runner,
                progress,
                among=among,
                skipped=self.skipped,
                decisions=decisions.about,
            )
        screened = [replace(one, hits=tuple(map(self.relate, one.hits))) for one in screening.queries]
        reopened = screen_pairs(snapshot, self.reopened, settings)
        reopened = [replace(one, hits=tuple(map(decisions.apply, one.hits))) for one in reopened]
        return replace(screening, queries=(*screened, *reopened), each_pair_once=True)

    def relate(self, hit: Hit) -> Hit:
        """The hit, explained if its query takes its work's place tonight."""
        if Pair.of(hit) not in self._corrected:
            return hit
        return replace(hit, relations=(CORRECTION, *hit.relations), explained=True)

    @cached_property
    def _corrected(self) -> set[Pair]:
        return {Pair(new.id, new.digest, old.id, old.replaces) for old, new in receipts.successions(self.receipts)}

    def new_works(self, scratch: Path) -> Shard | None:
        """Its new music and what waits, as a shard in a scratch folder. None if a query has nothing else to meet."""
        others = [*queries, *self.waiting_from_before()] if (queries := self.queries()) else []
        return write_shard(scratch / "batch", Batch.of(others)) if others[1:] else None

    def keep_decisions(self, snapshot: Snapshot) -> None:
        """Decisions change which hits are listed, so a replay needs them as they are now."""
        decisions = lookup.decisions(snapshot, self.all_queries())
        (self.folder / WORKS_FOLDER / DECISIONS).write_bytes(encode(decisions))

    def keep_found(self, screening: Screening, folder: Path) -> None:
        """Put the hits to file into its own draft, or that of a late folder."""
        senders = {(r.id, r.digest): r.sender for r in self.receipts if r.outcome == Outcome.SCREENED}
        waiting = (item.request for item in self.waiting or ())
        senders = {(request.work.id, request.digest): request.sender for request in waiting} | senders
        found = [
            Found(one, self.folder.name, senders.get((one.hit.query_id, one.hit.query.digest), ""))
            for one in evidence_of(screening)
        ]
        (folder / WORKS_FOLDER).mkdir(exist_ok=True)
        (folder / WORKS_FOLDER / HITS).write_bytes(encode(found))

    def found(self) -> list[Found]:
        """The hits to file, the late ones too."""
        paths = (folder / WORKS_FOLDER / HITS for folder in (self.folder, *self.late_folders()))
        return [one for path in paths if path.exists() for one in decode(path.read_bytes(), list[Found])]

    def queries(self) -> list[Work]:
        ids = {receipt.id for receipt in self.receipts if receipt.outcome == Outcome.SCREENED}
        waiting = [item.request.work for item in self.waiting or () if item.screened == self.folder.name]
        return [*(work for work in self.works if work.id in ids), *waiting]

    def all_queries(self) -> list[Work]:
        return [*self.queries(), *(query for query, _ in self.reopened)]

    def decisions(self, snapshot: Snapshot) -> Decisions:
        if (path := self.folder / WORKS_FOLDER / DECISIONS).exists():
            return decode(path.read_bytes(), Decisions)
        return released.decisions(snapshot, self.all_queries())

    def _path(self, table: str) -> Path:
        return self.folder / WORKS_FOLDER / f"{table}.parquet"

    def _works(self, prefix: str) -> list[Work]:
        works, lines = (read_table(self._path(prefix + name)) for name in ("works", "lines"))
        paths = {name: self._path(prefix + name) for name in (FURTHER, TEXTURES)}
        further, textures = (read_table(path)[name] if path.exists() else None for name, path in paths.items())
        return list(Batch(completed(works, WORKS), lines, further, textures))


def sent_works(folder: Path) -> list[Work]:
    """All the music that a dated folder holds, with its further lines. Any other folder has none."""
    night = Night(folder.parent if folder.name.startswith(LATE) else folder)
    if not night._path(RECEIPTS).exists():
        return []
    return [*night.works, *(item.request.work for item in night.waiting or ()), *(one for one, _ in night.reopened)]


def as_screened(pairs: Sequence[tuple[Work, Work]], history: History, results: Path) -> list[tuple[Work, Work]]:
    """Pairs of registered works as a night saw them: the query with its further lines, and the work without.

    Only the folder of the night that screened a work has those. Of one day's two works, either may have been the query.
    """
    arrived = history.matching("digest", {work.digest for pair in pairs for work in pair})
    folders = sorted({results / receipt.night for receipt in arrived if receipt.outcome == Outcome.SCREENED})
    sent = {work.digest: work.lines for folder in folders for work in sent_works(folder) if work.further_lines}
    mirrored = [(b, a) for a, b in pairs if b.digest in sent and a.metadata.registered == b.metadata.registered]
    return [
        (replace(query, lines=sent.get(query.digest, query.lines)), replace(work, lines=work.kept_lines))
        for query, work in (*pairs, *mirrored)
    ]


def only(screening: Screening, work_ids: Sequence[str]) -> Screening:
    """A screening with its hits on these works alone."""
    kept = set(work_ids)
    return replace(keep_hits(screening, lambda hit: hit.work_id in kept), skipped=())


def count_outcomes(own: Sequence[Receipt]) -> dict[str, int]:
    counts = Counter(receipt.outcome for receipt in own)
    replaced = sum(receipt.reason == receipts.REPLACED for receipt in own)
    return {outcome.value: counts[outcome] for outcome in Outcome} | {"replaced": replaced}


def count_hits(screening: Screening) -> dict[str, int]:
    hits = screening.hits
    flagged, still_open = sum(hit.flagged for hit in hits), sum(hit.open for hit in hits)
    counts = {"hits": len(hits), "flagged": flagged, "open": still_open, "not_listed": screening.left_out}
    return counts | ({"unheard_works": len(screening.unheard_works)} if screening.unheard_works else {})


def next_folder(results: Path, day: date) -> Path:
    """The day's folder or, for its later runs, 2031-05-17_02 and so on."""
    names = itertools.chain([str(day)], (f"{day}_{number:02}" for number in itertools.count(2)))
    return next(results / name for name in names if not (results / name).exists())


def unregistered(results: Path, catalog: Path) -> list[Night]:
    """The nights that were published for this catalog by runs which did not live to finish."""
    folders = sorted(path.parent for path in results.glob(f"[0-9]*/{UNREGISTERED}"))
    return [night for night in map(Night, folders) if (night.folder / night.record.catalog).resolve() == catalog]


@contextmanager
def publishing(folder: Path, results: Path) -> Iterator[Path]:
    """A hidden draft, which becomes `folder` once it is complete and on the disk."""
    with tempfile.TemporaryDirectory(prefix=DRAFT, dir=results) as temporary:
        draft = Path(temporary, folder.name)
        draft.mkdir()
        yield draft
        # The report's thousands of pages are left to the system: a replay can write them again.
        for path in [*draft.glob(f"{WORKS_FOLDER}/*"), *draft.iterdir(), draft]:
            if path.name != REPORT:
                sync(path)
        draft.rename(folder)
        sync(folder.parent)


def clear_drafts(results: Path) -> None:
    """Delete what killed runs left unpublished."""
    for draft in results.glob(f"{DRAFT}*"):
        shutil.rmtree(draft)
