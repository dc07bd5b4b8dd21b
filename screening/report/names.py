"""The file names of a report's pages. They are the same in every report, so links to them last."""

import hashlib
import json
import re

from screening.search.hits import Hit
from screening.works import Work

PATTERN = re.compile(r"(pair|query)-[0-9a-f]{16}(\.html|-\d+-(query|work|both)\.mid)")
"""Every page and MIDI excerpt has such a name."""


def pair_page(hit: Hit) -> str:
    return _file_name("pair", hit.query, hit.work)


def query_page(hit: Hit) -> str:
    return _file_name("query", hit.query)


def excerpt(hit: Hit, passage_number: int) -> str:
    """What a passage's MIDI files are called once they are downloaded."""
    query, work = (re.sub(r"[^\w-]+", " ", one.metadata.title or one.id).strip()[:30] for one in (hit.query, hit.work))
    return f"{query} and {work}, passage {passage_number}"


def _file_name(kind: str, *works: Work) -> str:
    # Ids may hold any character and differ in case alone, so they cannot be file names themselves.
    # Works may also share an id, and even their notes, as when two senders give the same.
    names = [(work.id, work.digest, work.metadata.writers) for work in works]
    return f"{kind}-{hashlib.sha256(json.dumps(names).encode()).hexdigest()[:16]}.html"
