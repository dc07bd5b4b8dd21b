"""Hits as the terminal shows them."""

from rich import box
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from screening.cli.console import console, printable
from screening.report import wording
from screening.search.hits import Hit, Screening, Span
from screening.works import Work

MAX_ROWS = 40
"""More would only scroll past. The CSV has the rest."""


def show_screening(screening: Screening) -> None:
    """Print the first hits in review order, and what the screening found in all."""
    terminal, hits = console(), screening.hits
    if hits:
        terminal.print(_hits_table(hits[:MAX_ROWS]))
    if len(hits) > MAX_ROWS:
        terminal.print(f"... and {len(hits) - MAX_ROWS:,} more. The CSV that --out writes has them all.")
    terminal.print(wording.summary(screening), soft_wrap=True)


def show_hit(hit: Hit) -> None:
    """Print one pair with its passages."""
    terminal = console()
    sides = (("Query", hit.query, hit.query_line, hit.query_share), ("Work", hit.work, hit.work_line, hit.work_share))
    for side, work, line, share in sides:
        about = (
            f"{side + ':':7}{', '.join(_names(work))} ({work.lines[line].name}; {share:.0%} of its notes in passages)"
        )
        terminal.print(printable(about), soft_wrap=True)
    evalue = "" if hit.evalue is None else f", evalue {wording.short_evalue(hit.evalue)}"
    terminal.print(f"Score: {hit.score:.6g}{evalue}{', found in the arrangement' * hit.arrangement}")
    terminal.print(wording.evalue_sentence(hit.evalue, None), soft_wrap=True)
    terminal.print(_passages_table(hit) if hit.passages else "No matching passage was found.")


def plain_table(*columns: Column) -> Table:
    """A table with a rule under its header, and no other lines."""
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def _hits_table(hits: list[Hit]) -> Table:
    calibrated = hits[0].evalue is not None
    table = plain_table(
        Column("query", overflow="fold"),
        Column("#", justify="right", no_wrap=True),
        Column("work", overflow="fold"),
        Column("evalue" if calibrated else "score", justify="right", no_wrap=True),
        Column(_heading("query", hits), max_width=10, overflow="fold"),
        Column(_heading("work", hits), max_width=10, overflow="fold"),
    )
    for previous, hit in zip([None, *hits], hits, strict=False):
        marks = hit.arrangement and wording.ARRANGEMENT, hit.decision, *hit.relations
        marks += (hit.query.inconclusive and "query poorly heard", hit.work.inconclusive and "work poorly heard")
        remarks = [f"[{mark}]" for mark in marks if mark]
        remarks += [f"and {hit.left_out:,} more like it"] * bool(hit.left_out)
        table.add_row(
            "" if previous and previous.query_id == hit.query_id else _label(hit.query),
            str(hit.rank),
            Group(_label(hit.work), *remarks),
            wording.short_evalue(hit.evalue) if calibrated else f"{hit.score:.6g}",
            _bars([passage.query for passage in hit.passages]),
            _bars([passage.work for passage in hit.passages]),
            style="dim" if not hit.open else "bold" if hit.flagged else None,
        )
    return table


def _passages_table(hit: Hit) -> Table:
    names = (_heading("query", [hit]), "time", _heading("work", [hit]), "time", "same notes", "semitones", "tempo")
    table = plain_table(*(Column(name, justify="right") for name in names))
    for passage in hit.passages:
        places = [
            text for span in (passage.query, passage.work) for text in (_bars([span]), wording.clock(span.seconds[0]))
        ]
        same = f"{len(passage.same)} of {len(range(*passage.query.notes))}"
        table.add_row(*places, same, f"{passage.transposition:+d}", f"x{passage.tempo_ratio:.3g}")
    return table


def _names(work: Work) -> list[str]:
    """The id, and the title if that says more."""
    return [printable(name) for name in dict.fromkeys((work.id, work.metadata.title)) if name]


def _label(work: Work) -> Group:
    return work_label(work.id, work.metadata.title)


def work_label(id: str, title: str, *remarks: str) -> Group:
    """The whole id, and as much of the title as fits one line."""
    titles = [Text(printable(title), style="italic", no_wrap=True, overflow="ellipsis")] * (title not in ("", id))
    return Group(printable(id), *titles, *remarks)


def _bars(spans: list[Span]) -> str:
    """The strongest passage's bars or times, and how many other passages there are."""
    more = f" +{len(spans) - 1}" if len(spans) > 1 else ""
    return (wording.bars(spans[0], "-") or _seconds(spans[0])) + more if spans else ""


def _seconds(span: Span) -> str:
    return "-".join(wording.clock(time)[:-2] for time in span.seconds)


def _heading(side: str, hits: list[Hit]) -> str:
    """A recording has times where written music has bars."""
    return f"{side} {'at' if any(getattr(hit, side).recording for hit in hits) else 'bars'}"
