"""Rewrites the measured tables of a docs page, and leaves its prose alone."""

import re
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
TARGETS = ("Measure", "Measured", "Target")


def table(header, rows):
    return "".join(f"| {' | '.join(map(str, cells))} |\n" for cells in (header, ["---"] * len(header), *rows))


def print_rows(rows):
    print(table(TARGETS, rows), end="")


def regenerate(page, sections):
    """Put what each function returns between `<!-- its name -->` and `<!-- end -->`. Arguments choose among them."""
    by_name = {section.__name__: section for section in sections}
    for name in sys.argv[1:] or by_name:
        measured = by_name[name]()
        print(measured, flush=True)
        before, _, rest = (DOCS / page).read_text(encoding="utf-8").partition(f"<!-- {name} -->\n")
        after = rest[re.search("^<!-- end -->", rest, re.MULTILINE).start() :]
        (DOCS / page).write_text(f"{before}<!-- {name} -->\n{measured}{after}", encoding="utf-8")
