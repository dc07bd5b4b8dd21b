"""What the pages' scripts are told about a pair, so that what a reviewer types is tied to what they saw."""

import hashlib
import json

from screening.report.review_key import review_key
from screening.search.decisions import Pair, View
from screening.search.hits import Hit, Screening


def about_pair(hit: Hit) -> str:
    """The pair, its stored state, and the CSV cells that a decision needs once its report is gone, as JSON."""
    cells = {"query_title": hit.query.metadata.title, "work_title": hit.work.metadata.title}
    about = {
        "pair": _short_hash(Pair.of(hit).undirected()),
        "draft": draft_name(hit),
        "revision": hit.revision,
        "decision": hit.decision,
        "comment": hit.comment,
        "cells": cells | {"query_id": hit.query_id, "work_id": hit.work_id, "review_key": review_key(View.of(hit))},
    }
    return json.dumps(about, separators=(",", ":"), ensure_ascii=False)


def draft_name(hit: Hit) -> str:
    """The key under which a browser keeps what was typed for a pair.

    It is the same for both directions of the pair, and changes whenever the catalog stores something for it.
    """
    return _short_hash([Pair.of(hit).undirected(), hit.revision, hit.decision, hit.comment])


def report_name(screening: Screening) -> str:
    """A name by which the pages' scripts tell this report from the one that it replaced."""
    return _short_hash([screening.catalog_version, [(one.query.id, one.query.digest) for one in screening.queries]])


def _short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:20]
