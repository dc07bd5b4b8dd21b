"""The file names of a report's pages. They are the same in every report, so links to them last."""

import hashlib
import json
import re

from screening.search.hits import Hit

PATTERN = re.compile(r"(pair|query)-[0-9a-f]{16}(\.html|-\d+-(query|work|both)\.mid)")
"""Every page and MIDI excerpt has such a name."""


def pair_page(hit: Hit) -> str:
    return _file_name("pair", hit.query_id, hit.query.digest, hit.work_id)


def query_page(hit: Hit) -> str:
    return _file_name("query", hit.query_id, hit.query.digest)


def _file_name(kind: str, *ids: str) -> str:
    # Ids may hold any character and differ in case alone, so they cannot be file names themselves.
    # The digest parts queries from memory that share an id.
    return f"{kind}-{hashlib.sha256(json.dumps(ids).encode()).hexdigest()[:16]}.html"
