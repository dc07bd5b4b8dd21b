"""What the worker processes do. Each job opens the catalog anew, so it has the newest version and then holds none.

The workflows take text for an id or else for a path. So a client's text becomes a `Work` here, before they see it.
"""

import io
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from screening.catalog.snapshot import Snapshot
from screening.errors import InputError, UsageError
from screening.reading import one_file
from screening.reading.folders import holds_many
from screening.report.exhibit import PAGE
from screening.report.hits_json import explanation_json, screening_json
from screening.search.explanation import Explanation
from screening.search.found import Found
from screening.search.hits import Hit, Screening
from screening.search.period import Period
from screening.search.settings import Settings
from screening.workflows import verbs
from screening.workflows.claims import rule_on_claims
from screening.workflows.demo_tunes import load_tunes
from screening.workflows.nightly.replay import night_at
from screening.workflows.research import exhibits, pairs, phrases
from screening.workflows.research.naming import registered
from screening.works import Metadata, Skipped, Work

MOST_WORKS = 100
"""In one upload, such as a book of ABC tunes."""
LONGEST_NAME = 200


@dataclass(frozen=True)
class Upload:
    """A file that a client has sent. Its name gives it an id and a format, and is never opened."""

    name: str
    content: bytes

    def open(self) -> io.BytesIO:
        file = io.BytesIO(self.content)
        file.name = "".join(filter(str.isprintable, re.split(r"[/\\]", self.name)[-1]))[-LONGEST_NAME:]
        if holds_many(Path(file.name)):
            raise InputError(f"{file.name}: archives and tables cannot be uploaded. Send each piece by itself")
        return file


Piece = Upload | Work | str
"""Text is an id."""


def screen(catalog: Path, piece: Upload | str, settings: Settings, track: str | None) -> Screening:
    with Snapshot.open(catalog) as snapshot:
        works, skipped = _read(piece, track) if isinstance(piece, Upload) else (registered(snapshot, [piece]), [])
        return verbs.screen_works(snapshot, works, settings, skipped=skipped)


def screen_as_json(catalog: Path, piece: Upload | str, settings: Settings, track: str | None) -> dict[str, Any]:
    """An upload's own entry in the catalog is its first hit, so that a file's name cannot hide it from a gate."""
    screening = screen(catalog, piece, settings, track)
    if isinstance(piece, Upload):
        with_own = (
            replace(one, hits=tuple(replace(hit, rank=rank) for rank, hit in enumerate((one.itself, *one.hits), 1)))
            if one.itself
            else one
            for one in screening.queries
        )
        screening = replace(screening, queries=tuple(with_own))
    return screening_json(screening) | {"flagged": any(one.flagged for one in screening.queries)}


def warm_up(catalog: Path) -> None:
    """Load, or compile, what a screening uses: the readers, and the search with its passages and prior art."""
    with tempfile.TemporaryDirectory() as folder:
        load_tunes("new")[0].write_midi(path := Path(folder, "tune.mid"))
        screen_as_json(catalog, Upload(path.name, path.read_bytes()), Settings(at_least=1), None)


def find(catalog: Path, work_id: str | None, period: Period, choices: dict[str, Any]) -> Found:
    with Snapshot.open(catalog) as snapshot:
        return phrases.find(snapshot, work=_named(snapshot, work_id) if work_id else None, period=period, **choices)


def prior_art(catalog: Path, hit: Hit, passage: int, version: int | None, limit: int) -> Found:
    with Snapshot.open(catalog, version) as snapshot:
        return pairs.prior_art_of(snapshot, hit, passage, limit)


def explain(
    catalog: Path, query: Piece, work_id: str, settings: Settings, night: Path | None, track: str | None
) -> Explanation:
    sent = {one.id: one for one in night_at(night)[1].all_queries()} if night else {}
    with Snapshot.open(catalog) as snapshot:
        given = sent[query] if isinstance(query, str) and query in sent else _named(snapshot, query)
        return pairs.explain(snapshot, given, work_id, settings, night=night, track=track)


def explain_as_json(catalog: Path, *arguments: Any) -> dict[str, Any]:
    return explanation_json(explain(catalog, *arguments))


def exhibit(catalog: Path, a: Piece, b: Piece, part: str, choices: dict[str, Any]) -> str:
    """One of an exhibit's files."""
    with Snapshot.open(catalog) as snapshot:
        made = exhibits.exhibit(_named(snapshot, a), _named(snapshot, b), snapshot, **choices)
    return made.html() if part == PAGE else made.files()[part]


def confirm(catalog: Path, id: str, dates: bool, public_domain: bool) -> Metadata:
    return rule_on_claims(catalog, [id], dates=dates, public_domain=public_domain)[0].metadata


def _named(snapshot: Snapshot, piece: Piece) -> Work | io.BytesIO:
    if isinstance(piece, str):
        return registered(snapshot, [piece])[0]
    return piece.open() if isinstance(piece, Upload) else piece


def _read(upload: Upload, track: str | None) -> tuple[list[Work], list[Skipped]]:
    readings, skipped = one_file.explain(file := upload.open(), track=track)
    if not readings:
        raise InputError(f"{file.name or 'the file'}: {skipped[0].reason if skipped else 'it holds no music'}")
    if (count := len(readings) + len(skipped)) > MOST_WORKS:
        raise UsageError(f"{file.name} holds {count:,} works, and an upload may have {MOST_WORKS}: split it")
    damage = "it is damaged, and only the notes that could be read were screened"
    skipped += [Skipped(one.work.source, damage, one.work.id) for one in readings if one.incomplete]
    return [one.work for one in readings], skipped
