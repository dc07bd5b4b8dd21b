"""The cell by which a row of the hits CSV finds its pair again.

Spreadsheets turn ids such as 007 or 1-2 into numbers and dates, and may save Chinese ones as question marks. So the row
also holds its pair as plain letters and digits, with the decision that it had when it was written.
"""

import base64
import json

from screening.search.decisions import Pair
from screening.search.hits import Hit


def review_key(hit: Hit) -> str:
    return base64.urlsafe_b64encode(json.dumps([*Pair.of(hit), hit.decision], separators=(",", ":")).encode()).decode()


def parse_review_key(key: str) -> tuple[Pair, str] | None:
    """The pair and the decision that its row was written with, or None if the key is damaged."""
    try:
        values = json.loads(base64.urlsafe_b64decode(key))
    except ValueError:
        return None
    match values:
        case [str(), str(), str(), str(), str(decision)]:
            return Pair(*values[:4]), decision
    return None
