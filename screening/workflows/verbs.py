"""Adding, screening and comparing what a user names. The command line and the API both come through here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from screening.catalog import versions
from screening.catalog.info import Info, describe
from screening.catalog.shard import Shard, inconclusive_ids
from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.errors import InputError
from screening.progress import Progress, silent
from screening.reading.formats import RECORDING, format_of
from screening.reading.in_memory import Held, Music, hold, is_music
from screening.reading.one_file import Works, read, read_one, split_pick
from screening.reading.sources import Source, find_music, read_sources
from screening.reading.stream import map_sources, read_batches
from screening.reading.validity import check_work, check_works
from screening.search.hits import Screened, Screening
from screening.search.settings import Settings
from screening.works import Batch, Skipped, Work

if TYPE_CHECKING:
    from screening.catalog.changes import Change
    from screening.search.decisions import FindDecisions

PathText = PathLike[str] | str
OneWork = Music | Work | list[Work]
"""One work: its file, the piece in memory, the work itself, or the list of one that `read` returns."""
Inputs = Music | Work | Iterable[Music | Work]
"""Files, folders, archives, tables, pieces in memory or works already read: one, or several."""

# The search and the writer are imported where they are used, since opening a catalog should not load the compiler.


def add(
    catalog: Path,
    inputs: Inputs,
    *,
    metadata: PathText | None = None,
    track: str | None = None,
    replace_taken: bool = False,
    runner: Runner,
    progress: Progress = silent,
) -> "Change":
    """Add works to a catalog, which is made if there is none."""
    from screening.cases import lookup
    from screening.catalog import changes

    works, sources, skipped = _gather(inputs, metadata, track, runner, progress)
    sources = [replace(source, further=False) for source in sources]
    sources = sources if replace_taken else _with_stored_recordings(catalog, sources)
    given: list[Source | Batch] = [Batch.of(works), *sources] if works else [*sources]
    if replace_taken:
        lookup.move_in_released(catalog)
    change = changes.add(catalog, given, replace=replace_taken, runner=runner, progress=progress)
    if change.updated:
        lookup.restate_updated(catalog, change.version)
    if change.replaced:
        lookup.refile_replaced(catalog)
    return replace(change, skipped=(*skipped, *change.skipped))


def _with_stored_recordings(catalog: Path, sources: list[Source]) -> list[Source]:
    """So that a recording which the catalog has is not listened to again."""
    ids = [source.id for source in sources if format_of(source.path) is RECORDING]
    if not (ids and versions.retained(catalog)):
        return sources
    with Snapshot.open(catalog) as snapshot:
        stored = {id: work for id, work in snapshot.find(ids).items() if work.recording}
    return [replace(source, stored=stored.get(source.id)) for source in sources]


def info(snapshot: Snapshot, *, quick: bool, runner: Runner, progress: Progress = silent) -> Info:
    """What a catalog holds and, unless `quick`, how well its evalues hold."""
    from screening.workflows.spot_check import spot_check

    return replace(describe(snapshot), spot_check=None if quick else spot_check(snapshot, runner, progress))


def screen(
    snapshot: Snapshot,
    inputs: Inputs,
    settings: Settings,
    *,
    metadata: PathText | None = None,
    track: str | None = None,
    runner: Runner,
    progress: Progress = silent,
) -> Screening:
    """Read the inputs, and screen them."""
    from screening.similarity.methods import spell

    settings = replace(settings, method=spell(settings.method))  # A wrong one is refused before anything is read.
    queries, sources, skipped = _gather(inputs, metadata, track, runner, progress)
    for batch, unread in read_batches(sources, runner, progress):
        queries += batch
        skipped += unread
    return screen_works(snapshot, queries, settings, runner, progress, skipped=skipped)


def screen_works(
    snapshot: Snapshot,
    queries: Sequence[Work],
    settings: Settings,
    runner: Runner | None = None,
    progress: Progress = silent,
    *,
    among: Shard | None = None,
    skipped: Sequence[Skipped] = (),
    decisions: "FindDecisions | None" = None,
) -> Screening:
    """Screen works that have been read.

    `among` holds new works that are to be searched too. Without `decisions`, the hits show their cases as they are now.
    """
    from screening.cases import lookup
    from screening.search import engine

    search = partial(engine.screen, runner=runner, among=among, progress=progress)
    decisions = decisions or partial(lookup.decisions, snapshot)
    found = search(snapshot, queries, settings, decisions=decisions) if queries else ()
    searched = settings.method, snapshot.version, snapshot.works
    unheard = inconclusive_ids(snapshot.shards)
    return Screening(tuple(found), tuple(skipped), *searched, period=settings.period, unheard_works=unheard)


def check(snapshot: Snapshot, piece: OneWork, settings: Settings, *, track: str | None = None) -> Screened:
    """Screen one piece, in this process."""
    return screen_works(snapshot, [one_work(piece, track)], settings).queries[0]


def compare(query: OneWork, work: OneWork, *, method: str, track: str | None = None) -> Screening:
    """One hit, however weak, between two works with no catalog. It is of the arrangement if that is the stronger."""
    from screening.search import arrangement, arrangement_pair, pair

    works = one_work(query, track), one_work(work, track)
    hit = pair.compare(*works, method)
    if hit.evalue is not None and not arrangement.is_firm(hit):
        other = arrangement_pair.compare(*works)
        hit = other if other and arrangement.outweighs(other, hit) else hit
    return Screening((Screened(works[0], (hit,)),), (), method, None, 1)


def one_work(piece: OneWork, track: str | None) -> Work:
    """The one work that a caller gives."""
    if isinstance(piece, Work):
        return check_work(piece)
    if not isinstance(piece, list):
        return read_one(piece, track=track)
    if not all(isinstance(work, Work) for work in piece):
        raise InputError("the list holds something other than works: `screening.melody` makes a work from notes")
    if (count := len(piece) + len(_unread(piece))) != 1:
        raise InputError(f"the list holds {count} works, and one is needed here; `screen` takes any number")
    return check_work(piece[0])


def _unread(inputs: Inputs) -> Sequence[Skipped]:
    """What `read` left out of these works."""
    return inputs.skipped if isinstance(inputs, Works) else ()


def _gather(
    inputs: Inputs, metadata: PathText | None, track: str | None, runner: Runner, progress: Progress
) -> tuple[list[Work], list[Source], list[Skipped]]:
    """The valid works among those in memory or picked from a file, the sources in the paths, and what is left out."""
    items = (
        inputs if isinstance(inputs, Iterable) and not (is_music(inputs) or isinstance(inputs, Mapping)) else [inputs]
    )
    given = [item if isinstance(item, Work) else hold(item, number) for number, item in enumerate(items, 1)]
    picked = dict.fromkeys(item for item in given if isinstance(item, Path) and split_pick(item)[1])
    paths = [item for item in given if isinstance(item, Path) and item not in picked]
    sources, skipped = find_music(paths, metadata=Path(metadata) if metadata else None, track=track)
    works, invalid = check_works(item for item in given if isinstance(item, Work))
    works += [work for path in picked for work in read(path, track=track)]
    if held := [Source.of(item, track) for item in given if isinstance(item, Held)]:
        for batch, unread in map_sources(read_sources, held, runner, progress):  # Pieces that repeat are all kept.
            works += batch
            invalid += unread
    return works, sources, [*_unread(inputs), *invalid, *skipped]
