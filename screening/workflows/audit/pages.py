"""Writes an audit's tables, plots, summary and pages of evidence."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from screening.cluster import Runner
from screening.progress import Progress
from screening.reading.folders import REPORT_PAGES
from screening.report.csv_file import write_csv
from screening.report.files import replacing
from screening.report.names import pair_page
from screening.report.pages import INDEX, write_report
from screening.report.templating import render
from screening.search.hits import Screening
from screening.similarity.model import shipped
from screening.workflows.audit import tables, wording
from screening.workflows.audit.charts import charts
from screening.workflows.audit.findings import Examiner, without_own
from screening.workflows.audit.results import Audit
from screening.workflows.audit.shortlist import LINKED_WORKS, Shown
from screening.workflows.results import REPORT, write_evidence
from screening.workflows.verbs import screen_works

PIECES_FILE, SUMMARY_FILE, BASELINE_REPORT = "pieces.csv", "summary.md", "baseline-report"
TABLES = {
    "rates.csv": tables.rates_table,
    "measures.csv": tables.measures_table,
    "shares.csv": tables.shares_table,
    "most-copied.csv": tables.most_copied_table,
}


def write_results(audit: Audit, folder: Path, runner: Runner, progress: Progress) -> Screening:
    """Write all but pieces.csv. Returns the screening behind hits.csv."""
    for name, table in TABLES.items():
        write_csv(table(audit), folder / name)
    screening, links = _evidence(audit, REPORT, runner, progress, baseline=False)
    write_evidence(replace(screening, skipped=tuple(audit.skipped)), folder, runner, progress)
    human, more = _evidence(audit, BASELINE_REPORT, runner, progress, baseline=True)
    if human.hits or (folder / BASELINE_REPORT).exists():
        write_report(human, folder / BASELINE_REPORT, runner=runner, progress=progress)
    plots = {name: _render("chart.svg", audit, chart=chart) for name, chart in charts(audit).items()}
    plots["rates.svg"] = _render("rates.svg", audit)
    (folder / "checkpoints.svg").unlink(missing_ok=True)  # An earlier audit may have had more sets.
    page = _render(INDEX, audit, plots=plots, links=links | more, linked_works=LINKED_WORKS)
    for name, text in (plots | {SUMMARY_FILE: summary(audit), INDEX: page}).items():
        with replacing(folder / name) as stream:
            stream.write(text)
    return screening


def summary(audit: Audit) -> str:
    """The figures, the method and its limits, in Markdown."""
    return _render(SUMMARY_FILE, audit)


def _evidence(
    audit: Audit, report: str, runner: Runner, progress: Progress, *, baseline: bool
) -> tuple[Screening, dict[Shown, str]]:
    """The shortlisted pieces, screened again with prior art; and the page of each one's closest hit."""
    shown: Sequence[Shown] = [one for own in audit.shortlists if own.tally.baseline == baseline for one in own.pieces]
    settings = replace(audit.keys.settings(), at_least=1, prior_art=True, unlisted_arrangements=False)
    works = [rest for one in shown if (rest := one.piece.continuation(follows=bool(one.finding.follows_source)))]
    screening = screen_works(audit.snapshot, works, settings, runner, progress)
    own_ids = Examiner(audit.snapshot, settings, runner, baseline).own_ids([one.piece for one in shown])
    queries = tuple(map(without_own, screening.queries, own_ids))
    links = {
        one: f"{report}/{REPORT_PAGES}/{pair_page(min(screened.hits, key=lambda hit: hit.evalue or 0.0))}"
        for one, screened in zip(shown, queries, strict=True)
        if screened.hits
    }
    return replace(screening, queries=queries), links


def _render(template: str, audit: Audit, **values: object) -> str:
    return render(f"workflows/audit/{template}", audit=audit, say=wording, model=shipped().name, **values)
