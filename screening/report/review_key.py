"""The cell by which a row of a CSV finds its case again.

Spreadsheets turn ids such as 007 or 1-2 into numbers and dates, and may save Chinese ones as question marks. So the row
also holds its pair as plain letters and digits, with the decision and the revision that it had when it was written.
"""

import base64
import json

from screening.search.decisions import Pair, View


def review_key(view: View) -> str:
    values = [*view.pair, view.decision, view.revision]
    return base64.urlsafe_b64encode(json.dumps(values, separators=(",", ":")).encode()).decode()


def parse_review_key(key: str) -> View | None:
    """What its row was written with, or None if the key is damaged."""
    try:
        values = json.loads(base64.urlsafe_b64decode(key))
    except (ValueError, RecursionError):
        return None
    match values:
        case [str(), str(), str(), str(), str(decision)]:
            return View(Pair(*values[:4]), decision, None)
        case [str(), str(), str(), str(), str(decision), int(revision)] if revision >= 0:
            return View(Pair(*values[:4]), decision, revision)
    return None
