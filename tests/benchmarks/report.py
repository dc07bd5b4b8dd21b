"""The time to write a night's report and CSV, and to open the report."""

import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from screening.report.hits_csv import write_hits
from screening.report.pages import write_report
from tests import hits
from tests.benchmarks.machine import cpu_seconds
from tests.benchmarks.page import print_rows
from tests.browser import CHROMIUM, chromium

QUERIES = 1000
CSV_ROWS = 60_000


def night(queries=QUERIES):
    """Synthetic works of 150 notes. Each query has a hit with a passage of 16 to 48 notes; every other one has two."""
    found = []
    for number in range(queries):
        hit = hits.hit(f"new/{number}", f"old/{number}", seed=2 * number, length=150, notes=16 + number % 33)
        found += [hit, replace(hit, rank=2, work=replace(hit.work, id=f"other/{number}"))][: 1 + number % 2]
    return hits.screening(*found)


def seconds_to_open(index):
    """From navigation until the first rows are drawn: the median of three new tabs."""
    times = []
    with chromium() as browser:
        for _ in range(3):
            page = browser.new_page()
            start = time.perf_counter()
            page.goto(index.as_uri())
            page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
            times.append(time.perf_counter() - start)
            page.close()
    return statistics.median(times)


def speed_rows():
    screening = night()
    size = f"{QUERIES:,} synthetic queries with {len(screening.hits):,} hits"
    many = replace(screening, queries=screening.queries * (CSV_ROWS // len(screening.hits)))
    with tempfile.TemporaryDirectory() as folder:
        report = cpu_seconds(write_report, screening, folder)
        opening = f"{seconds_to_open(Path(folder, 'index.html')):.2f} s" if CHROMIUM else "not run: no Chromium"
        csv = cpu_seconds(write_hits, many, Path(folder, "hits.csv"))
    return [
        (f"Writing the report of {size}, on one core", f"{report:.0f} s", "60 s"),
        ("Opening its overview in Chromium", opening, "2 s"),
        (f"Writing a hits CSV of {CSV_ROWS:,} rows", f"{csv:.1f} s", ""),
    ]


if __name__ == "__main__":
    print_rows(speed_rows())
