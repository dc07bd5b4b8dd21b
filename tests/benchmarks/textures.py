"""How well copied arrangements are found, and how seldom others are flagged. Sections of docs/arrangements.md.

python -m tests.benchmarks.textures [SECTION...]

It needs the folder that MELSCREEN_GATHERED names. The method was designed on every other piano and band file, from the
first. The piano figures are for the rest.
"""

import os
import time
import timeit
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from screening import Catalog, Cluster, read
from screening.catalog.layout import build_index
from screening.reading.midi import read_midi
from screening.reading.texture import texture_of
from screening.search.arrangement import with_arrangements
from screening.search.decisions import Decisions
from screening.search.hits import Screened
from screening.search.scope import Scope
from screening.search.settings import Settings
from screening.similarity.encoding.windows import Windows
from screening.works import Batch
from tests.arrangements import work_of
from tests.benchmarks.accompaniments import PROGRESSIONS, excerpt, played, scaled, spoilt, stock, under
from tests.benchmarks.page import regenerate, table
from tests.benchmarks.styles import CORPUS

SCRATCH = TemporaryDirectory(prefix="melscreen-textures-")
GATHERED = Path(os.environ.get("MELSCREEN_GATHERED", "gathered"))
QUICK = {"max_evalue": 0.01, "prior_art": False}
PATTERNS = ("alberti", "boogie", "arpeggio", "strum", "drums")


def catalog_of(inputs):
    catalog = Catalog.create(Path(mkdtemp(dir=SCRATCH.name), "catalog"), cluster=Cluster(workers=1))
    catalog.add(inputs)
    return catalog


def share(values):
    return f"{fmean(map(bool, values)):.3f}"


@cache
def piano():
    """The works of the design half, and those of the other with their parts by name."""
    paths = sorted((GATHERED / "piano").glob("*.mid"))
    parts = [{one.title: one for one in read_midi(path.read_bytes()).parts} for path in paths[1::2]]
    works = [read(path)[0] for path in paths]
    return works[::2], list(zip(works[1::2], parts, strict=True))


def copies():
    """Sixteen bars of each song's accompaniment, transposed, against all 400 songs."""
    design, songs = piano()
    catalog, rng = catalog_of([*design, *(work for work, _ in songs)]), np.random.default_rng(0)
    kinds = {
        "Alone": lambda own, _: [own],
        "With a tenth of its notes changed, dropped or mistimed": lambda own, _: [spoilt(own, rng)],
        "Only the first 8 bars": lambda own, _: [own.take(own.onset < own.onset[0] + 32)],
        "In halved or doubled note values": lambda own, _: [scaled(own, rng.choice([0.5, 2]))],
        "Played in real time, with no grid": lambda own, _: [played(own, rng)],
        "In one track with another song's melody": lambda own, melody: [under(own, melody)],
    }
    excerpts = [(work.id, excerpt(parts["PIANO"], rng)) for work, parts in songs]
    melodies = [parts["MELODY"] for _, parts in reversed(songs)]
    rows = []
    for name, parts in kinds.items():
        queries = [work_of(f"{id}/copy", *parts(own, tune)) for (id, own), tune in zip(excerpts, melodies, strict=True)]
        found = catalog.screen(queries, **QUICK).queries
        own = [[hit for hit in one.hits if hit.query_id == f"{hit.work_id}/copy"] for one in found]
        rows.append((name, share(own), share(any(not hit.arrangement for hit in hits) for hits in own)))
    return table(("16 bars of an accompaniment, transposed", "Flagged", "By a melodic hit"), rows)


def false_alarms():
    """The share of each kind of query that is flagged at all, by a melody, and by an arrangement."""
    rows = []
    for name, found in strangers():
        marks = [{hit.arrangement for hit in one.hits} for one in found]
        rows.append((name, len(found), share(marks), *(share(kind in own for own in marks) for kind in (False, True))))
    return table(("Queries", "Count", "Flagged", "By a melody", "By an arrangement"), rows)


def strangers():
    (design, songs), rng = piano(), np.random.default_rng(0)
    folds = [(catalog_of([*design, *(work for work, _ in songs[k::2])]), songs[1 - k :: 2]) for k in (0, 1)]
    kinds = {
        "16 bars of an outside song's accompaniment": lambda parts: [excerpt(parts["PIANO"], rng)],
        "The whole accompaniment": lambda parts: [parts["PIANO"]],
        "The whole song": lambda parts: parts.values(),
    }
    for name, chosen in kinds.items():
        found = (own.screen([work_of(w.id, *chosen(parts)) for w, parts in others], **QUICK) for own, others in folds)
        yield name, [one for results in found for one in results.queries]
    patterns = [(kind, progression) for kind in PATTERNS for progression in PROGRESSIONS]
    held = [work_of(str(one), songs[k][1]["MELODY"], stock(*one)) for k, one in enumerate(patterns)]
    queries = [work_of(f"{one} exact", stock(*one, key=2)) for one in patterns]
    queries += [work_of(f"{one} played", played(stock(*one, key=2), rng)) for one in patterns]
    yield "Stock patterns that the catalog has too", catalog_of([*design, *held]).screen(queries, **QUICK).queries
    for name, paths in {
        "Band files, against each other": sorted((GATHERED / "bands").iterdir()),
        "Bach's chorales, against each other": sorted((CORPUS / "bach").glob("*.mxl")),
        "Palestrina's movements, against each other": sorted((CORPUS / "palestrina").glob("*.krn"))[1::4],
    }.items():
        yield name, catalog_of(paths).screen(paths, **QUICK).queries


def costs():
    """What the band files' textures add to each step, with the files screened against each other."""
    paths, rows = sorted((GATHERED / "bands").iterdir()), []
    pieces, works = [read_midi(path.read_bytes()) for path in paths], [read(path)[0] for path in paths]
    catalog, batch = catalog_of(works), Batch.of(works)
    queries, themselves = [Screened(work, ()) for work in works], [{(0, row)} for row in range(len(works))]
    scope = Scope.of(catalog.snapshot, Settings())
    steps = {
        "Reading": lambda: [texture_of(piece.parts) for piece in pieces],
        "Indexing": partial(build_index, "textures", batch, Windows.of(batch)),
        "Screening": partial(with_arrangements, scope, queries, themselves, Decisions()),
    }
    for name, step in steps.items():
        seconds = min(timeit.repeat(step, timer=time.process_time, repeat=2, number=1))
        rows.append((name, f"{1000 * seconds / len(works):.1f} ms"))
    files = [file for shard in catalog.snapshot.shards for file in shard.files]
    for name, start in (("The table of textures", "textures."), ("Their index", "textures-")):
        size = sum(file.size for file in files if file.name.startswith(start))
        rows.append((name, f"{size / len(works) / 1000:.1f} kB"))
    return table(("For each band file", "Its texture adds"), rows)


if __name__ == "__main__":
    regenerate("arrangements.md", [copies, false_alarms, costs])
