"""What the declared metadata and the notes say of a pair. A relation labels a hit, and never removes it."""

import re
import unicodedata
from dataclasses import replace
from functools import lru_cache

import numpy as np

from screening.notes import Line
from screening.search.hits import Hit
from screening.works import Metadata, Work

IDENTICAL = "identical melody"
"""This relation does not explain a hit. Between unrelated writers, it marks the hit that most needs a reviewer."""
CORRECTION = "corrects this work"
"""The query has taken the work's place in the catalog. Only a night knows that."""
RHYTHM_TOLERANCE = 0.05
"""The share by which the time between two notes may differ in an identical melody, for rounding to MIDI ticks."""
NOBODY = re.compile(
    r"trad(itional|itionnel|itionell|icional)?|anon(ymous|yme|ym|imo)?|(\w+ )?unknown( \w+)?|various( \w+)?"
    r"|public domain|copyright control|folk( song)?|p ?d|d ?p|n ?a|none|null|tb[acd]|佚名"
)
"""Placeholders for a writer's name. Two works by "Trad." or "N/A" share no writer."""


def relate(hit: Hit, registered: Work | None = None) -> Hit:
    """The hit with its relations, whether they explain it, and which work was registered first.

    `registered` is the catalog's own copy of the query, if any. The query counts as public domain only if that says so.
    """
    query, work = hit.query.metadata, hit.work.metadata
    explaining = explanations(hit.query, hit.work, registered)
    labels = {
        IDENTICAL: not hit.arrangement
        and are_identical(hit.query.lines[hit.query_line], hit.work.lines[hit.work_line]),
        "other writers": "same ISWC" in explaining
        and query.writers
        and work.writers
        and "shared writer" not in explaining,
        "query claims public domain": query.claimed_public_domain
        or (query.public_domain and not (registered and registered.metadata.public_domain)),
        f"query claims the date {query.claimed_date}": query.claimed_date,
        "work claims public domain": work.claimed_public_domain,
        f"work claims the date {work.claimed_date}": work.claimed_date,
    }
    relations = (*explaining, *(name for name, holds in labels.items() if holds))
    return replace(hit, relations=relations, explained=bool(explaining), earlier=_earlier(query, work))


def explanations(query: Work, work: Work, registered: Work | None = None) -> list[str]:
    """The relations that account for a likeness. They depend on ids and metadata alone."""
    ours, theirs = query.metadata, work.metadata
    source = registered and registered.metadata.public_domain and _earlier(registered.metadata, theirs) == "query"
    holds = {
        "same ISWC": _is_assigned(ours.iswc) and ours.iswc == theirs.iswc,
        "shared writer": _writers(ours.writers) & _writers(theirs.writers),
        "declared derivative": _derives(query, work) or _derives(work, query),
        "public-domain source": theirs.public_domain or source,
    }
    return [name for name, true in holds.items() if true]


def is_same_work(new: Work, known: Work) -> bool:
    """Whether a work is a known one again: the same id and notes, and no other writers."""
    return new.id == known.id and new.digest == known.digest and has_no_other_writers(new.metadata, known.metadata)


def has_no_other_writers(new: Metadata, known: Metadata) -> bool:
    """Whether it names the same writers, or none."""
    return _writers(new.writers) in (frozenset(), _writers(known.writers))


def folded(text: str) -> str:
    """In lower case, and without accents."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


def _is_assigned(iswc: str) -> bool:
    """Whether an ISWC has the right check digit (ISO 15707) and is no filler, such as all nines."""
    if not (found := re.fullmatch(r"T([0-9]{9})([0-9])", iswc)):
        return False
    number, check = found.groups()
    total = 1 + sum(place * int(digit) for place, digit in enumerate(number, 1))
    return (total + int(check)) % 10 == 0 and len(set(number)) > 1 and number not in "0123456789 9876543210"


def _earlier(query: Metadata, work: Metadata) -> str:
    if query.registered is None or work.registered is None:
        return ""
    if query.registered == work.registered:
        return "same day"
    return "query" if query.registered < work.registered else "work"


@lru_cache(4096)
def _writers(writers: tuple[str, ...]) -> frozenset[tuple[str, ...]]:
    """Each writer as sorted words, so that case, accents, punctuation and "Surname, Name" make no difference."""
    names = set()
    for writer in writers:
        words = "".join(" " if unicodedata.category(c).startswith("P") else c for c in folded(writer)).split()
        if words and not NOBODY.fullmatch(" ".join(words)):
            names.add(tuple(sorted(words)))
    return frozenset(names)


def _derives(derivative: Work, source: Work) -> bool:
    iswc = source.metadata.iswc
    return any(
        declared == source.id or (re.sub(r"\W", "", declared).upper() == iswc and _is_assigned(iswc))
        for declared in derivative.metadata.derived_from
    )


def are_identical(a: Line, b: Line) -> bool:
    """The same intervals in the same rhythm, in any key and at any tempo."""
    if not np.array_equal(np.diff(a.pitch), np.diff(b.pitch)):
        return False
    gaps_a, gaps_b = np.diff(a.onset), np.diff(b.onset)
    return bool(np.allclose(gaps_a * gaps_b.sum(), gaps_b * gaps_a.sum(), rtol=RHYTHM_TOLERANCE))
