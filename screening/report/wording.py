"""How results are put into words, alike in the terminal, the CSV and the report."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from screening.reading.text import first_few

if TYPE_CHECKING:  # The command line imports this module before it needs NumPy.
    from screening.catalog.info import SpotCheck
    from screening.search.hits import Hit, PriorArt, PriorWork, Screening, Span
    from screening.search.period import Period

MELODY, ARRANGEMENT = "melody", "arrangement"
TELLING_SAMPLE = 50
"""With fewer works, a spot check that flags none leaves room for a rate above 7%."""
MOST_BAR_RUNS = 12
"""Enough for a song with several repeats and a coda. A hundred such lists still fit a spreadsheet's cell."""


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def clock(seconds: float) -> str:
    """Minutes and seconds, to a tenth."""
    minutes, tenths = divmod(round(max(seconds, 0) * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def between(first: object, last: object, joint: str = " to ") -> str:
    """A range. The default joint is a word, since a spreadsheet would take 3-12 for a date."""
    return str(first) if first == last else f"{first}{joint}{last}"


def bars(span: Span, joint: str = " to ") -> str:
    """A passage's bars in the order played: "6 to 32, 1 to 8". The middle of a very long list is only counted."""
    runs = [between(*run, joint) for run in span.bar_runs]
    if len(runs) > MOST_BAR_RUNS:
        runs[MOST_BAR_RUNS - 2 : -1] = [f"then {len(runs) - MOST_BAR_RUNS + 1:,} more runs"]
    return ", ".join(runs)


def times(span: Span, joint: str = " to ") -> str:
    return joint.join(map(clock, span.seconds))


def place(span: Span, joint: str = " to ") -> str:
    """`bars` or, in a recording, `times`."""
    return bars(span, joint) or times(span, joint)


def in_bars(span: Span, joint: str = " to ") -> str:
    """`bars`, after the word bar or bars. In a recording, `times`."""
    if not span.bars:
        return times(span, joint)
    text = bars(span, joint)
    return f"{'bar' if text == str(span.bars[0]) else 'bars'} {text}"


def short_evalue(evalue: float | None) -> str:
    """An evalue to the two digits that mean something."""
    if evalue is None:
        return ""
    return f"{evalue:,.0f}" if evalue >= 10 else f"{evalue:.2g}" if evalue >= 0.0001 else f"{evalue:.0e}"


def status(hit: Hit) -> str:
    """Where the pair stands in review."""
    return "open" if hit.open else "decided" if hit.decision else "explained"


def found_in(hit: Hit) -> str:
    return ARRANGEMENT if hit.arrangement else MELODY


def prior_count(prior: PriorArt | None) -> str:
    """How many other works contain a passage: "50+" where the search was cut, and "?" where none was made."""
    return f"{prior.count}{'+' if prior.capped else ''}" if prior else "?"


def no_prior_work(prior: PriorArt | None) -> str:
    """Why no work is named as a passage's prior art."""
    if prior is None:
        return "not searched"
    if prior.capped:
        return "search cut short"
    return "only versions of these two works" if prior.versions else "none"


def prior_marks(work: PriorWork) -> list[str]:
    """What makes another work weigh as prior art."""
    return [mark for mark, holds in (("older", work.older), ("public domain", work.public_domain)) if holds]


def set_aside(path: Path, kept: Path) -> str:
    return f"{path} may have held decisions that are not stored, so a copy is kept as {kept}"


def evalue_sentence(evalue: float | None, catalog_works: int | None) -> str:
    """What an evalue means, against a catalog of that many works or, with None, for one pair alone."""
    if evalue is None:
        return "This method has no evalue, so its score does not tell a copy from a coincidence."
    if catalog_works is None:
        return f"By chance, an unrelated melody would match this well {_how_often(evalue, 'comparison')}."
    catalog = f"In a catalog of {counted(catalog_works, 'work')}"
    if evalue >= 1.5:
        return f"{catalog}, about {evalue:,.0f} unrelated works would match this query as well by chance."
    return f"{catalog}, an unrelated work would match this well by chance {_how_often(evalue, 'screening')}."


def _how_often(evalue: float, trial: str) -> str:
    if evalue < 1e-6:
        return f"in fewer than one {trial} in a million"
    if evalue > 2 / 3:
        return f"in most {trial}s"
    return f"in about one {trial} in {float(f'{1 / evalue:.1g}'):,.0f}"


def summary(screening: Screening) -> str:
    """What was screened, what was found, and what is not in the list of hits."""
    if not screening.queries:
        return f"Nothing was screened. {inconclusive(screening)}".strip()
    queries, works = counted(len(screening.queries), "query", "queries"), counted(screening.catalog_works, "work")
    hits, own = screening.hits, in_the_catalog(screening)
    works += f", looking only for {period_works(screening.period)}" if screening.period else ""
    gap = gaps(screening)
    if hits:
        with_hits = counted(sum(bool(screened.hits) for screened in screening.queries), "query", "queries")
        flagged = "" if hits[0].evalue is None else f"{sum(hit.flagged for hit in hits):,} flagged, "
        found = f"Found {counted(len(hits), 'hit')} for {with_hits}: {flagged}{sum(hit.open for hit in hits):,} open."
        return " ".join(filter(None, [f"Screened {queries} against {works}.", found, left_out(screening), own, gap]))
    return " ".join(filter(None, [f"Screened {queries} against {works}.", own, nothing_found(screening), gap]))


def nothing_found(screening: Screening) -> str:
    """The sentence for a screening with no hits. It is never said of a recording that was poorly heard."""
    clear = [screened for screened in screening.queries if not screened.inconclusive]
    sentence = "No other work was found" if any(screened.itself for screened in clear) else "Nothing was found"
    if not screening.inconclusive:
        return f"{sentence}."
    return f"{sentence} for {counted(len(clear), 'query', 'queries')}." if clear else ""


def gaps(screening: Screening) -> str:
    """Sentences on all that the search may have missed."""
    sentences = inconclusive(screening), unheard_works(screening.unheard_works), unknown_textures(screening)
    return " ".join(filter(None, sentences))


def inconclusive(screening: Screening) -> str:
    """A sentence on the queries that were poorly heard, if there are any."""
    if not (ids := [item.id or item.source for item in screening.inconclusive]):
        return ""
    return f"{counted(len(ids), 'recording is', 'recordings are')} inconclusive: {first_few(ids)}."


def unheard_works(ids: Sequence[str]) -> str:
    """A sentence on the catalog's works that were poorly heard, if there are any."""
    if not ids:
        return ""
    works = counted(len(ids), "recording in the catalog was", "recordings in the catalog were")
    return f"{works} poorly heard, so a copy may be missed: {first_few(list(ids))}."


def period_works(period: Period) -> str:
    """The works that a limit on dates lets through."""
    limits = [f"{word} {day}" for word, day in (("on or after", period.since), ("before", period.before)) if day]
    dated = f"those registered {' and '.join(limits)}" if limits else "those with a date"
    return dated if period.dated_only else f"{dated}, and undated ones"


def left_out(screening: Screening) -> str:
    """A sentence on the flagged works that are not listed, if there are any."""
    if not (count := screening.left_out):
        return ""
    more = counted(count, "more flagged work matches", "more flagged works match")
    return f"{more} the same notes as a listed one; a higher --top lists {'it' if count == 1 else 'them'}."


def unknown_textures(screening: Screening) -> str:
    """A sentence on the works that are stored without their texture, if there are any and a query has several parts."""
    if not (count := screening.unknown_textures):
        return ""
    works = counted(count, "work is", "works are")
    return f"{works} stored as melody alone, with no arrangement to search. Adding a work's file again stores that."


def in_the_catalog(screening: Screening) -> str:
    """A sentence on the queries that are entries of the catalog, if there are any."""
    ids = [screened.query.id for screened in screening.queries if screened.itself]
    if not ids:
        return ""
    return f"{first_few(ids)} {'are' if ids[1:] else 'is'} in the catalog already, with the same id and notes."


def spot_check_lines(check: SpotCheck | None) -> list[str]:
    """What a spot check says of a catalog's evalues: the verdict, and then its grounds."""
    if check is None:
        return ["Not checked: the catalog has too few works."]
    if not check.holds:
        verdict = "More works are flagged than they promise. The catalog may hold many quotations or variants."
    elif check.sampled < TELLING_SAMPLE:
        verdict = "Nothing speaks against them, but the catalog is too small to show much."
    else:
        verdict = "They hold, as far as a sample shows."
    return [
        verdict,
        f"Of {check.sampled:,} works screened against the rest of version {check.catalog_version}, {check.flagged:,} "
        f"flagged another song: {check.flag_rate:.1%} ({check.low:.1%} to {check.high:.1%}), where 1% is promised.",
        f"Hits for each work at an evalue of 1 or less: {check.chance_hits:.1f}, where about 1 is promised.",
        f"Hits on versions of the same song are not counted: {check.with_versions:,} had some.",
    ]
