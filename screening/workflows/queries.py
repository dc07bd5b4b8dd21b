"""Finds the queries of a hits CSV again."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from screening.cluster import Runner
from screening.progress import Progress
from screening.reading.folders import holder_of, list_files
from screening.reading.sources import find_sources, in_stored_order, sources_of
from screening.reading.stream import read_batches
from screening.workflows.nightly.night import sent_works
from screening.works import Work

Key = tuple[str, str]
"""A work's id and digest."""


def find_queries(
    files: Collection[tuple[Key, str]], hits: Path, given: Sequence[Path], runner: Runner, progress: Progress
) -> dict[Key, Work]:
    """Seek each query in the night's folder that holds the CSV, in the `given` paths, and in the file that it names."""
    sent = {(work.id, work.digest): work for work in sent_works(hits.absolute().parent) if work.lines}
    return _read([(key, file) for key, file in files if key not in sent], given, runner, progress) | sent


def _read(files: list[tuple[Key, str]], given: Sequence[Path], runner: Runner, progress: Progress) -> dict[Key, Work]:
    """Queries are known by their notes, since a file's id depends on the folder that it was found through."""
    named = {Path(file) for _, file in files}
    wanted = {digest for (_, digest), _ in files}
    # Each file is listed alone, or two with one name would be taken for a clash of ids.
    sources = [source for path in (*given, *sorted(filter(Path.is_file, named))) for source in find_sources([path])[0]]
    members = list_files(sorted(set(filter(None, map(holder_of, named))))).music
    sources += in_stored_order([own for file in members if file.path in named for own in sources_of([file], {})[0]])
    sources = [replace(source, id=str(source.path)) if source.id else source for source in sources]
    found: dict[tuple[str, str], Work] = {}
    for batch, _ in read_batches(sources, runner, progress):
        for work in batch.take([at for at, d in enumerate(batch.works["digest"].to_pylist()) if d in wanted]):
            found[work.source, work.digest] = found["", work.digest] = work
    return {
        (id, digest): replace(query, id=id)
        for (id, digest), file in files
        if (query := found.get((file, digest)) or found.get(("", digest)))
    }
