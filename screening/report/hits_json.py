"""A screening as plain values, for JSON."""

from typing import Any

from screening.report.hits_csv import hits_table
from screening.search.hits import Screening


def screening_json(screening: Screening) -> dict[str, Any]:
    """What was screened against what, the hits as rows of the CSV, and what was left out."""
    return {
        "method": screening.method,
        "model": screening.model,
        "catalog_version": screening.catalog_version,
        "catalog_works": screening.catalog_works,
        "unknown_textures": screening.unknown_textures,
        "queries": [
            {"id": one.query.id, "file": one.query.source, "flagged": one.flagged, "in_catalog": bool(one.itself)}
            for one in screening.queries
        ],
        "hits": hits_table(screening).to_pylist(),
        "skipped": [vars(item) for item in screening.skipped],
    }
