"""What the declared metadata and the notes say of a pair. A relation labels a hit, and never removes it."""

import re
import unicodedata
from dataclasses import replace

import numpy as np

from screening.notes import Line
from screening.search.hits import Hit
from screening.works import Metadata, Work

IDENTICAL = "identical melody"
"""The one relation that explains nothing: between strangers, it is the hit that most needs a reviewer."""
RHYTHM_TOLERANCE = 0.05
"""The share by which the time between two notes may differ in an identical melody, for rounding to MIDI ticks."""
NOBODY = re.compile(
    r"trad(itional|itionnel|itionell|icional)?|anon(ymous|yme|ym|imo)?|(\w+ )?unknown( \w+)?|various( \w+)?"
    r"|public domain|copyright control|folk( song)?|p ?d|d ?p|n ?a|none|null|tb[acd]|佚名"
)
"""What stands in for a name. Two works by "Trad." or "N/A" share no writer."""


def relate(hit: Hit) -> Hit:
    """The hit with its relations, whether they explain it, and which work was registered first."""
    query, work = hit.query.metadata, hit.work.metadata
    earlier = _earlier(query, work)
    holds = {
        "same ISWC": bool(query.iswc) and query.iswc == work.iswc,
        "shared writer": bool(_writers(query) & _writers(work)),
        "declared derivative": _derives(hit.query, hit.work) or _derives(hit.work, hit.query),
        # A submitter's own claim to the public domain explains nothing, unless its work can be the source.
        "public-domain source": work.public_domain or (query.public_domain and earlier == "query"),
        IDENTICAL: _identical(hit.query.lines[hit.query_line], hit.work.lines[hit.work_line]),
    }
    relations = tuple(name for name, true in holds.items() if true)
    return replace(hit, relations=relations, explained=bool(set(relations) - {IDENTICAL}), earlier=earlier)


def _earlier(query: Metadata, work: Metadata) -> str:
    if query.registered is None or work.registered is None:
        return ""
    if query.registered == work.registered:
        return "same day"
    return "query" if query.registered < work.registered else "work"


def _writers(metadata: Metadata) -> set[tuple[str, ...]]:
    """Each writer as sorted words, so that case, accents, punctuation and "Surname, Name" make no difference."""
    names = set()
    for writer in metadata.writers:
        plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", writer.casefold()))
        words = "".join(" " if unicodedata.category(c).startswith("P") else c for c in plain).split()
        if words and not NOBODY.fullmatch(" ".join(words)):
            names.add(tuple(sorted(words)))
    return names


def _derives(derivative: Work, source: Work) -> bool:
    return any(
        declared == source.id or (source.metadata.iswc and re.sub(r"\W", "", declared).upper() == source.metadata.iswc)
        for declared in derivative.metadata.derived_from
    )


def _identical(a: Line, b: Line) -> bool:
    """The same intervals in the same rhythm, in any key and at any tempo."""
    if not np.array_equal(np.diff(a.pitch), np.diff(b.pitch)):
        return False
    gaps_a, gaps_b = np.diff(a.onset), np.diff(b.onset)
    return bool(np.allclose(gaps_a * gaps_b.sum(), gaps_b * gaps_a.sum(), rtol=RHYTHM_TOLERANCE))
