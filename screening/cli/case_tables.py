"""Cases as the terminal shows them."""

from rich.table import Column

from screening.cases.case import Case
from screening.cases.evidence import Evidence
from screening.cases.queue import Page
from screening.cli.console import console, printable
from screening.cli.tables import plain_table
from screening.report import wording


def show_queue(page: Page) -> None:
    table = plain_table(
        Column("case", justify="right", no_wrap=True),
        Column("status", no_wrap=True),
        *(Column(name, overflow="fold") for name in ("query", "work")),
        Column("evalue", justify="right", no_wrap=True),
        Column("filed", no_wrap=True),
        Column("assignee", overflow="fold"),
    )
    for case in page.cases:
        status = case.decision if case.status == "decided" else case.status
        cells = case.number, status, case.query_id, case.work_id, wording.short_evalue(case.evalue), case.day
        table.add_row(*(printable(str(cell)) for cell in (*cells, case.assignee)))
    if page.cases:
        console().print(table)
    if more := page.total - len(page.cases):
        print(f"... and {more:,} more. The CSV that --out writes has them all.")


def show_case(case: Case, evidence: Evidence | None) -> None:
    standing = ", ".join(filter(None, [case.status, case.decision, case.assignee and f"with {case.assignee}"]))
    lines = [f"Case {case.number}: {standing}"]
    for side, id, title in (("Query", case.query_id, case.query_title), ("Work", case.work_id, case.work_title)):
        lines.append(f"{side + ':':7}{', '.join(dict.fromkeys(filter(None, [id, title])))}")
    if evidence:
        lines += [wording.evalue_sentence(case.evalue, evidence.catalog_works), *filter(None, [case.relation])]
        lines += [
            f"Query {wording.in_bars(passage.query)} and work {wording.in_bars(passage.work)} match."
            for passage in evidence.hit.passages[:3]
        ]
    else:
        lines.append("The case lacks the notes of its works.")
    print(printable("\n".join([*lines, "", *(str(event).replace("\n", "\n    ") for event in case.history)])))
