"""Lists of works and explanations in words, alike in the terminal and on pages."""

from __future__ import annotations

import shlex
from pathlib import PurePath
from typing import TYPE_CHECKING

from screening.reading.folders import holds_many
from screening.recordings import Recording, inconclusive
from screening.report.wording import (
    clock,
    counted,
    evalue_sentence,
    in_bars,
    period_works,
    place,
    short_evalue,
    unheard_works,
)
from screening.search.settings import Settings

if TYPE_CHECKING:
    from screening.notes import Line
    from screening.search.explanation import Explanation
    from screening.search.found import Found, FoundWork
    from screening.search.hits import Hit, Screening
    from screening.works import Work

SHOWN_PLACES = 4


def found_summary(found: Found, *, hints: bool = True) -> list[str]:
    """What was looked for and found, and then whatever was left out or cut. `hints` name the command's options."""
    more = "; --limit takes more" * hints
    catalog = f"the {counted(found.catalog_works, 'work')} in version {found.catalog_version} of the catalog"
    count = f"{'At least ' * found.capped}{counted(found.count, 'work')} {'has' if found.count == 1 else 'have'} it"
    songs = "" if len(found.rest) else f": {counted(len(found.songs), 'song')}, with copies counted once"
    none = "No other work has it" if found.versions or found.outside or found.capped else "No work has it"
    none = "No work has the notes as they were heard" if found.inconclusive and none == "No work has it" else none
    sentences = [f"Searched {catalog} for {found.sought}.", f"{count}{songs}." if found.count else f"{none}."]
    if found.period:
        sentences[0] += f" Only {period_works(found.period).replace('those', 'works')}, are listed."
        sentences.append(f"Outside those dates, {counted(found.outside, 'more work has', 'more works have')} it.")
    if found.undated:
        undated = "None has a date" if found.undated == found.count else f"{found.undated:,} undated come last"
        sentences.append(f"{undated}. An undated work may be of any age.")
    if found.versions:
        versions = counted(len(found.versions), "version")
        sentences.append(f"Not counted: {versions} of the two works, not known to be older or in the public domain.")
    if len(found.rest):
        sentences.append(f"Only the first {len(found.works):,} have their places, and their copies grouped{more}.")
    if found.capped:
        sentences.append(f"Too many works might contain it for all to be read{more}.")
    doubts = found.inconclusive and f"The phrase is {found.inconclusive}.", unheard_works(found.unheard_works)
    return [*sentences, *filter(None, doubts)]


def places(work: FoundWork, joint: str = " to ") -> str:
    """A work's first few places. Those outside its melody name their line."""
    shown = [
        place(one.span, joint)
        + (f" in {one.line_name}" if one.line else "")
        + (f" ({counted(one.differences, 'difference')})" if one.differences else "")
        for one in work.places[:SHOWN_PLACES]
    ]
    return "; ".join(shown) + (f"; and {len(work.places) - len(shown):,} more" if work.places[len(shown) :] else "")


def search_options(screening: Screening) -> str:
    """The options with which a command searches what a screening did. Only a night lists each pair once."""
    if screening.each_pair_once:
        return "--night NIGHT"
    method = ["--method", screening.method] * (screening.method != Settings.method)
    return shlex.join(["--version", str(screening.catalog_version), *method])


def prior_art_command(hit: Hit, number: int, searched: str, *, by_id: bool) -> str:
    """The command that lists a passage's prior art. `searched` are the `search_options`."""
    pair = shlex.join([hit.query_id if by_id else _file_of(hit.query), hit.work_id])
    options = f"--passage {number} {searched}"
    guarded = hit.work_id.startswith("-") or pair.lstrip("'").startswith("-")
    return f"melscreen prior-art CATALOG {f'{options} -- {pair}' if guarded else f'{pair} {options}'}"


def _file_of(work: Work) -> str:
    path = PurePath(work.source)
    if not path.is_absolute():
        return "QUERY"
    if holds_many(path):
        return f"{path}#{work.id}"
    tune = work.id.rpartition("#")[2]
    return f"{path}#{tune}" if "#" in work.id and tune.isdigit() and "#" not in path.name else str(path)


def verdict(result: Explanation) -> str:
    """Whether the pair is listed or, if not, what kept it off the list and what would list it."""
    hit, settings = result.hit, result.settings
    flag = "flagged" if hit.flagged else f"not flagged, which needs an evalue of {settings.flag_evalue:g} or less"
    explained = f" It is explained, so it is not open: {', '.join(hit.relations)}." * hit.explained
    decided = f" It is decided: {hit.decision}." * bool(hit.decision)
    cause = {
        "listed": f"Listed at rank {hit.rank}{'' if hit.evalue is None else f', and {flag}'}.{explained}{decided}",
        "not screened": "The night did not screen this query. Its receipts.csv says what became of each file.",
        "absent": f"Version {result.catalog_version} of the catalog did not have this work.",
        "itself": "This work is the query's own entry in the catalog, with the same id and notes.",
        "outside the dates": f"The search was only for {period_works(settings.period).replace('those', 'works')}.",
        "too weak": f"Its evalue of {short_evalue(hit.evalue)} is above the limit of {settings.max_evalue:g}: "
        "chance gives such a likeness too often. --max-evalue sets the limit.",
        "outranked": f"It is not flagged, and better works took the {counted(settings.places, 'place')}. "
        "A higher --top lists more.",
        "no candidate": "It scores well enough, but the prefilter did not pass on the notes that match. "
        "--exhaustive skips the prefilter.",
        "not scored": "It scores well enough, but the search had scored its allowance of candidates before this one. "
        "--exhaustive scores all of the catalog's works.",
        "left out": "It is flagged, but better works match the same notes of the query, and it is counted on one of "
        "those. A higher --top lists it.",
    }[result.reason]
    sides = {"query": hit.query.inconclusive, "work": hit.work.inconclusive}
    doubts = "".join(f" The {side} is {why}." for side, why in sides.items() if why)
    return (cause if result.reason == "listed" else f"Not listed. {cause}") + doubts


def steps(result: Explanation) -> list[tuple[str, list[str]]]:
    """What happened to the pair at each step, as a heading with its lines."""
    hit, settings, reading = result.hit, result.settings, result.reading
    read = [f"Read from {hit.query.source}" if reading else "As stored, and not read again from its file"]
    read += [f"Repaired: {repair}" for repair in (reading.repairs if reading else ())]
    for part, fates in reading.accounts if reading else ():
        read += [f"{part}: {counted(count, 'note')} {fate}" for fate, count in fates.items() if fate.left_out]
    night = f", as the night {result.night} did" * bool(result.night)
    search = [
        f"Version {result.catalog_version} of the catalog{night}: {counted(result.catalog_works, 'work')}",
        f"Method {settings.method}, top {settings.places}, max-evalue {settings.max_evalue:g}"
        + ", exhaustive" * settings.exhaustive,
        f"{counted(len(result.listed), 'hit')} listed for the query",
    ]
    if result.other_model:
        search.append(f"The night scored with another model ({result.other_model}), so its own result may differ")
    stage = (
        "Yes, and it was scored"
        if result.scored
        else "Yes, but the search passed it over"
        if result.candidate
        else "No"
    )
    lines = f"between line {hit.query_line + 1} of the query and line {hit.work_line + 1} of the work"
    score = f"{hit.score:.6g}, {'of the arrangement, among all their notes' if hit.arrangement else lines}"
    passages = [
        f"Query {in_bars(one.query)} and work {in_bars(one.work)}: {len(one.same)} of "
        f"{counted(len(range(*one.query.notes)), 'note')} the same"
        for one in hit.passages
    ]
    return [
        ("Query", [*_lines(hit.query), *read]),
        ("Work", _lines(hit.work)),
        ("Search", search),
        ("Candidate", [stage]),
        ("Score", [score, *["Found by comparing the two directly, for this explanation"] * (not result.scored)]),
        ("Evalue", [*filter(None, [short_evalue(hit.evalue)]), evalue_sentence(hit.evalue, result.catalog_works)]),
        ("Passages", passages or ["None"]),
    ]


def _lines(work: Work) -> list[str]:
    facts = [work.id, work.metadata.title, work.metadata.registered and f"registered {work.metadata.registered}"]
    rows = [", ".join(map(str, dict.fromkeys(filter(None, facts))))]
    for number, line in enumerate(work.lines, 1):
        kind = "Further line" if line.further else "Line"
        rows.append(f"{kind} {number}: {line.name}, {counted(len(line), 'note')} {extent(work, line)}")
    return rows + ([heard(work.recording)] if work.recording else [])


def extent(work: Work, line: Line) -> str:
    """Where a whole line lies."""
    if work.recording:
        return f"from {clock(float(line.onset[0]))} to {clock(float(line.onset[-1] + line.duration[-1]))}"
    bars = work.timeline.bars(line.onset).number
    return f"in bars {bars.min()} to {bars.max()}"


def heard(recording: Recording) -> str:
    """How a recording was listened to, and how well that went."""
    outcome = inconclusive(recording.unheard) if recording.unheard else "conclusive"
    return f"A recording of {clock(recording.seconds)}, heard with {recording.model}. It is {outcome}"
