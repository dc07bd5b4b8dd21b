"""Results as plain values, for JSON."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from screening.report import wording
from screening.report.hits_csv import hits_table
from screening.report.research_wording import verdict
from screening.search.hits import Hit, Screening

if TYPE_CHECKING:
    from screening.search.explanation import Explanation


def screening_json(screening: Screening) -> dict[str, Any]:
    """What was screened against what, the hits as rows of the CSV, and what was left out."""
    return {
        "method": screening.method,
        "model": screening.model,
        "catalog_version": screening.catalog_version,
        "catalog_works": screening.catalog_works,
        "unknown_textures": screening.unknown_textures,
        "unheard_works": list(screening.unheard_works),
        "inconclusive": [vars(item) for item in screening.inconclusive],
        "queries": [
            {"id": one.query.id, "file": one.query.source, "flagged": one.flagged, "in_catalog": bool(one.itself)}
            | {"inconclusive": one.inconclusive}
            for one in screening.queries
        ],
        "hits": hits_table(screening).to_pylist(),
        "skipped": [vars(item) for item in screening.skipped],
    }


def hit_json(hit: Hit) -> dict[str, Any]:
    """A compared pair as plain values. Notes are indexes in the line, from 0, and a range leaves out its stop."""
    return {
        "query_id": hit.query_id,
        "work_id": hit.work_id,
        "score": hit.score,
        "evalue": hit.evalue,
        "flagged": hit.flagged,
        "found_in": wording.found_in(hit),
        "inconclusive": hit.query.inconclusive or hit.work.inconclusive,
        "query_line": hit.query.lines[hit.query_line].name,
        "work_line": hit.work.lines[hit.work_line].name,
        "query_share": hit.query_share,
        "work_share": hit.work_share,
        "passages": [{k: v for k, v in asdict(passage).items() if k != "prior_art"} for passage in hit.passages],
    }


def explanation_json(result: "Explanation") -> dict[str, Any]:
    """Whether a pair is listed and why, with the pair as `hit_json` gives it."""
    facts = {name: getattr(result, name) for name in ("reason", "candidate", "scored", "catalog_version")}
    listed = result.reason == "listed"
    about = {"listed": listed, "rank": result.hit.rank if listed else None, "verdict": verdict(result)}
    return about | facts | hit_json(result.hit)
