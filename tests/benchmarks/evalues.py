"""How well evalues hold in catalogs of one style, of any size, and full of versions. Sections of docs/accuracy.md.

The band files are sought in the folder that MELSCREEN_GATHERED names.
"""

import os
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from screening import Catalog
from tests import music
from tests.benchmarks.page import TARGETS, table
from tests.benchmarks.planting import edited_line
from tests.benchmarks.styles import BACKGROUND, by_role, plants

SCRATCH = TemporaryDirectory(prefix="melscreen-evalues-")
BANDS = Path(os.environ.get("MELSCREEN_GATHERED", "gathered"), "bands")
UNFITTED = ("mandopop", "reels", "makam", "airds", "chorales", "palestrina", "densmore")
OUT_OF_KEY = UNFITTED[:2]
"""The styles whose own borrowings are transposed at random."""
SIZES, VERSIONS, VERSION_EDITS = (10, 100), 10, 0.03
style = cache(by_role)


def catalog_of(*inputs):
    catalog = Catalog.create(Path(mkdtemp(dir=SCRATCH.name), "catalog"))
    catalog.add(inputs)
    return catalog


def chance_hits(catalog, strangers):
    """Each stranger's hits at an evalue of 1 or less."""
    return [one.hits for one in catalog.screen(strangers, max_evalue=1, top=20, evidence=False).queries]


def false_alarms(found):
    return fmean(any(hit.flagged for hit in hits) for hits in found)


def flagged(catalog, borrowings, groups):
    """The share of the borrowings that flag their source's song. A version's id has a suffix."""
    found = catalog.screen(borrowings, max_evalue=0.01, evidence=False).queries
    return fmean(any(groups[hit.work_id.split("/")[0]] == groups[hit.query_id] for hit in one.hits) for one in found)


def in_key(name):
    """Borrowings in their host's key, and the groups with theirs."""
    roles, groups = style(name)
    if name not in OUT_OF_KEY:
        return roles["borrowing"], groups
    hosts, sources = ([work.lines[0] for work in roles[role]] for role in ("outsider", "catalog"))
    made = list(plants(hosts, sources, np.random.default_rng(0)))
    own = {f"plant {k}": groups[roles["catalog"][source].id] for k, (_, source, _) in enumerate(made)}
    return [music.work(id, line) for id, (line, _, _) in zip(own, made, strict=True)], groups | own


def styles():
    rows = []
    for name in UNFITTED:
        roles, groups = style(name)
        catalog = catalog_of(*roles["catalog"])
        found = chance_hits(catalog, roles["outsider"])
        anywhere = f"{flagged(catalog, roles['borrowing'], groups):.2f}" if name in OUT_OF_KEY else ""
        rates = f"{false_alarms(found):.3f}", f"{fmean(map(len, found)):.2f}"
        rows.append(
            (name, f"{len(catalog)} / {len(found)}", *rates, anywhere, f"{flagged(catalog, *in_key(name)):.2f}")
        )
    header = "Style", "Works / outsiders", "False alarms", "Hits at evalue ≤ 1", "Flagged, any key", "Flagged, in key"
    return table(header, rows)


def with_versions(works):
    """Each work several times over, each time with a few other notes."""
    rng = np.random.default_rng(0)
    edited = ((work, k, edited_line(work.lines[0], VERSION_EDITS, rng)) for k in range(VERSIONS) for work in works)
    return [replace(work, id=f"{work.id}/{k}", lines=(line,)) for work, k, line in edited]


def catalogs():
    def row(name, label, *inputs, planted=False):
        (roles, groups), catalog = style(name), catalog_of(*inputs)
        found = chance_hits(catalog, roles["outsider"])
        power = f"{flagged(catalog, roles['borrowing'], groups):.2f}" if planted else ""
        return f"{name}, {label}", f"{false_alarms(found):.3f}", f"{fmean(map(len, found)):.2f}", power

    rows, reels = [], style("reels")[0]["catalog"]
    for name in OUT_OF_KEY:
        works = style(name)[0]["catalog"]
        rows += [row(name, f"{size} works", *works[:: len(works) // size][:size]) for size in SIZES]
    rows.append(row("reels", f"in {VERSIONS} versions each", *with_versions(reels), planted=True))
    rows.append(row("reels", "hidden in the background", BACKGROUND, *reels))
    return table(("Catalog", "False alarms", "Hits at evalue ≤ 1", "Flagged"), rows)


def arrangements():
    catalog = catalog_of(BANDS)
    found = chance_hits(catalog, BANDS)
    attractions = Counter(hit.work_id for hits in found for hit in hits)
    rows = [
        (f"False alarms of {len(found)} band files against each other", f"{false_alarms(found):.3f}", "at most 0.015"),
        ("Their hits at evalue ≤ 1", f"{fmean(map(len, found)):.2f}", ""),
        (
            "Share of those hits on the one file that has most",
            f"{max(attractions.values()) / attractions.total():.2f}",
            "",
        ),
    ]
    return table(TARGETS, rows)
