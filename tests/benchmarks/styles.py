"""Tables of one style each, in the form of the evaluation data's styles. They are made once, in build/styles.

Works are grouped by equal titles, or by a score of 28 bits in the first release, which is taken from the git history.
So the groups do not rest on the score that they are to test. Whole groups then go to the catalog or to the outsiders,
and passages of the catalog are planted in outsiders.

Two collections need clones of MTG/SymbTr and shanahdt/densmore, in the folder that MELSCREEN_CLONES names.
"""

import csv
import os
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np
import pyarrow.parquet as pq

from screening import read
from screening.cluster import Cluster, Runner
from screening.reading.sources import find_sources
from screening.reading.stream import read_batches
from tests import music
from tests.benchmarks.planting import KINDS, planted
from tests.conftest import DATA

ROOT = Path(__file__).parents[2]
CORPUS, CLONES = Path(str(resources.files("music21")), "corpus"), Path(os.environ.get("MELSCREEN_CLONES", "clones"))
BACKGROUND = DATA / "melodies" / "background.parquet"
COLLECTIONS = {
    "hooks": (BACKGROUND, "hook:"),
    "standards": (BACKGROUND, "ewld:"),
    "oneills": (CORPUS / "oneills1850", ""),
    "airds": (CORPUS / "airdsAirs", ""),
    "chorales": (CORPUS / "bach", ""),
    "palestrina": (CORPUS / "palestrina", ""),
    "makam": (CLONES / "SymbTr" / "midi", ""),
    "densmore": (CLONES / "densmore", ""),
}
"""Where each collection is, and how its ids start."""
RELEASE, RELATED_BITS = "97f9982", 28
GENERIC_TITLE = 5
"""A title that more works have, such as Kyrie, groups none of them."""
MOST_WORKS, FEWEST_NOTES, MOST_NOTES = 1200, 32, 400
OUTSIDER_SHARE, OF_EACH_KIND = 0.3, 40


def style_table(name):
    if name not in COLLECTIONS:
        return DATA / "styles" / f"{name}.parquet"
    if not (path := ROOT / "build" / "styles" / f"{name}.parquet").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        _make(name, path)
    return path


def by_role(name):
    """A style's works by their role, and the group of each id."""
    rows, roles = pq.read_table(style_table(name), columns=["id", "role", "group"]).to_pylist(), {}
    role = {row["id"]: row["role"] for row in rows}
    for work in read(style_table(name)):
        roles.setdefault(role[work.id], []).append(work)
    return roles, {row["id"]: row["group"] for row in rows}


def first_notes(line, notes):
    own = {name: getattr(line, name)[:notes] for name in ("pitch", "onset", "duration")}
    return replace(line, **own, downbeat=None, chord=None)


def plants(hosts, sources, rng):
    """Each kind's borrowings, as the new line, the index of its source, and the kind."""
    for kind in list(KINDS) * OF_EACH_KIND:
        host, source = rng.integers(len(hosts)), rng.integers(len(sources))
        yield planted(hosts[host], sources[source], kind, rng), source, kind


def _make(name, path):
    rng, (source, prefix) = np.random.default_rng(0), COLLECTIONS[name]
    with Runner(Cluster(workers=1)) as runner:
        works = [work for batch, _ in read_batches(find_sources([source])[0], runner) for work in batch]
    works = [work for work in works if work.id.startswith(prefix) and len(work.lines[0]) >= FEWEST_NOTES]
    works = [works[row] for row in np.sort(rng.permutation(len(works))[:MOST_WORKS])]
    lines, catalog, outsiders = [first_notes(work.lines[0], MOST_NOTES) for work in works], [], []
    for group, song in enumerate(_songs([work.metadata.title for work in works], lines)):
        if rng.random() < OUTSIDER_SHARE:
            outsiders.append((lines[song[0]], "outsider", str(group), None))
        else:
            catalog += [(lines[row], "catalog", str(group), None) for row in song]
    borrowed = plants([row[0] for row in outsiders], [row[0] for row in catalog], rng)
    rows = [*catalog, *outsiders, *((line, "borrowing", catalog[at][2], kind) for line, at, kind in borrowed)]
    lines, roles, groups, kinds = zip(*rows, strict=True)
    by_id = {f"{name}:{number:04}": line for number, line in enumerate(lines)}
    music.write_table(path, by_id, role=roles, group=groups, kind=kinds)


def _songs(titles, lines):
    """Lists of the rows that are one song."""
    graph, names = nx.empty_graph(len(lines)), [re.sub(r"\W", "", title.lower()) for title in titles]
    uses = Counter(names)
    graph.add_edges_from((row, name) for row, name in enumerate(names) if name and uses[name] <= GENERIC_TITLE)
    with TemporaryDirectory() as folder:
        release = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE, "screening"])
        subprocess.run(["tar", "x"], input=release, cwd=folder, check=True)
        table = music.write_table(Path(folder, "all.parquet"), {str(row): line for row, line in enumerate(lines)})
        least = str(len(lines) / 2**RELATED_BITS)
        for step in (("add", "all", table), ("screen", "all", table, "--max-evalue", least, "--out", "hits.csv")):
            command = [sys.executable, "-m", "screening", *step, "--workers", "1"]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        with Path(folder, "hits.csv").open(encoding="utf-8-sig", newline="") as file:
            graph.add_edges_from((int(row["query_id"]), int(row["work_id"])) for row in csv.DictReader(file))
    return sorted(sorted(row for row in song if isinstance(row, int)) for song in nx.connected_components(graph))
