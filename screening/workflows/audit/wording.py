"""The audit's figures in words, for its page, its summary and the terminal."""

import re
from collections.abc import Iterator

from screening.catalog.shard import count_textures, inconclusive_ids
from screening.recordings import ADVICE
from screening.report.wording import counted, unheard_works
from screening.workflows.audit.listing import CATALOG_SAMPLE
from screening.workflows.audit.results import Audit
from screening.workflows.audit.standing import Standing
from screening.workflows.audit.tally import Tally
from screening.workflows.measures import LEVEL, MEASURES
from screening.workflows.rates import Difference, Estimate

OTHER_LENGTH = 1.5
"""A set is said to differ from the baseline in length if one's median is this many times the other's."""
MANY_DEGENERATE = 0.1
"""A greater share of degenerate pieces is remarked on."""
LEADING = ("verbatim_32", "flag_rate")
"""Every set's conclusion gives these, so that sets can be compared."""
_SHARE_OF = {
    "verbatim_32": "pieces have 32 or more notes verbatim",
    "near_32": "pieces have 32 or more notes nearly the same as a work's",
    "flag_rate": "pieces are flagged",
    "arrangement_share": "notes lie in copied arrangements, in the mean",
}
"""What each of the tested measures is a share of."""


def percent(share: float) -> str:
    """To a tenth, or finer if that would show a few pieces in a large set as none."""
    return f"{share:.1%}" if not 0 < share < 0.001 else f"{100 * share:.1g}%"


def interval(estimate: Estimate) -> str:
    return " to ".join(map(percent, estimate.interval))


def points(excess: Difference) -> str:
    """A difference with its interval, in percentage points."""
    return "{} ({} to {})".format(*(f"{100 * value:+.1f}" if round(value, 3) else "0.0" for value in excess[:3]))


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def conclusion(standing: Standing) -> str:
    """What the test says of a generated set, as the rest of a sentence that starts with its name."""
    if not standing.tally.judged:
        return "has no piece to judge."
    if not standing.baseline or standing.p_value is None:
        return "has no baseline to be compared with."
    verdict = "copies more than" if standing.above_baseline else "is not shown to copy more than"
    names = list(LEADING)
    if standing.above_baseline and all(standing.p_values[name] > LEVEL for name in names):
        names.append(min(standing.p_values, key=standing.p_values.__getitem__))
    return f"{verdict} the baseline ({p_value(standing.p_value)}): " + " ".join(_against(standing, n) for n in names)


def _against(standing: Standing, name: str) -> str:
    excess = standing.excess(name)
    assert excess and standing.baseline
    ours, theirs = (percent(one.estimates[name].value) for one in (standing, standing.baseline))
    return f"{ours} of its {_SHARE_OF[name]}, against {theirs}, a difference of {points(excess)} points."


def prompts_of(tally: Tally) -> str:
    """A sentence on how many prompts a set has, and how long they are. Empty if nothing is known of them."""
    lengths = " or ".join(
        f"{least:g} to " * (least < most) + f"{most:g} {unit}" + "s" * (most != 1)
        for unit, (least, most) in tally.prompt_lengths.items()
    )
    if not tally.prompts:
        return ""
    return f"Its judged pieces come from {counted(tally.prompts, 'prompt')}" + f" of {lengths}" * bool(lengths) + "."


def headline(audit: Audit) -> list[str]:
    """The measures that the tables of all sets show."""
    arranged = any("arrangement_rate" in standing.estimates for standing in audit.sets)
    return ["verbatim_16", "verbatim_32", "verbatim_64", "near_32", *["arrangement_rate"] * arranged, "flag_rate"]


def label(measure: str) -> str:
    return MEASURES[measure].label


def notices(audit: Audit) -> Iterator[str]:
    """What a reader must know before trusting the figures."""
    if not audit.baseline:
        yield "There is no human baseline with a piece to judge. People's tunes match now and then too: name some."
    if unsearched := max(tally.unsearched_works for tally in audit.tallies):
        yield (
            f"{counted(unsearched, 'work')} of {audit.snapshot.works:,} in the catalog came without an arrangement, so "
            "a copied accompaniment of theirs cannot be found. Adding a work's file again stores it."
        )
    if unheard := unheard_works(inconclusive_ids(audit.snapshot.shards)):
        yield unheard
    for standing in audit.sets:
        tally, usual = standing.tally, standing.baseline and standing.baseline.tally.median_notes
        if tally.baseline and tally.name == CATALOG_SAMPLE:
            yield "No baseline was given, so it is a sample of the catalog, each work compared with all the others."
        if tally.inconclusive:
            yield (
                f"{tally.name}: {counted(tally.inconclusive, 'recording is', 'recordings are')} inconclusive, and in "
                f"no figure. The melody was too poorly heard to rule copying out: {ADVICE}."
            )
        if tally.degenerate_share > MANY_DEGENERATE:
            pieces = counted(tally.degenerate + tally.judged, "piece")
            yield (
                f"{tally.name}: {tally.degenerate:,} of {pieces} {'is' if tally.degenerate == 1 else 'are'} degenerate "
                "and in no figure: a repeated note, a short loop, drums alone or next to nothing."
            ) + " Check that the prompts are not given as longer than they are." * bool(tally.prompt_lengths)
        if tally.versions:
            pieces, verb = counted(tally.versions + tally.judged, "piece"), "is" if tally.versions == 1 else "are"
            yield (
                f"{tally.name}: {tally.versions:,} of {pieces} {verb} counted apart and in no figure, as versions of "
                "works in the catalog."
            )
        if usual and (own := tally.median_notes) and max(own / usual, usual / own) >= OTHER_LENGTH:
            yield (
                f"{tally.name}: its melodies have a median of {own:g} notes, and the baseline's {usual:g}. "
                "Longer pieces have more stretches in common with a catalog by chance."
            )
        if tally.without_row:
            yield f"{tally.name}: the table of prompts has no row for {counted(tally.without_row, 'piece')}."


def method(audit: Audit) -> list[str]:
    """How the figures were made, for a reader who does not know melscreen."""
    arrangements = (
        "Accompaniments and inner parts were sought through an index of arrangements, and their stretches count only "
        "where that flags the pair. There a chord counts as one note. In a verbatim stretch all its notes match, and "
        "in a near one half, with up to 2 chords in a row passed over."
    )
    prompts = (
        "Prompts were left out. So were a continuation's repeats of its prompt, unless it goes on as the prompt's "
        "source does for 16 notes that are no such repeat."
    )
    return [
        "Each piece's melody and other lines were compared with the kept lines of every work: its melody, and any "
        "other likely tune. Key and tempo play no part.",
        "A verbatim stretch has the same intervals, and the same rhythm within 9%. A near stretch is one of 8 notes, "
        "carried on past up to 2 changed, added or dropped notes wherever 3 more then agree. A stretch that only "
        "repeats a short figure counts as shorter. Among these lines, the search for stretches is exhaustive.",
        arrangements if count_textures(audit.snapshot.shards).stored else "The catalog has no arrangement to search.",
        f"A piece is flagged if a looser comparison, of melodies or of all the notes of an arrangement, gives a work "
        f"an evalue of at most {audit.keys.flag_evalue:g}: so many unrelated works would score as high by chance.",
        prompts if any(tally.prompted for tally in audit.tallies) else "No prompt was left out.",
        "The baseline stands for newly written music, so its pieces that are versions of a work in the catalog are "
        "left out. A generated piece is never left out for that.",
        "Intervals are at 95%: Wilson's for a set, and the mid-p melded interval for a difference. Both rest on "
        "effective sample sizes, in which samples that are known to share a prompt count as one cluster.",
        "A set copies more than the baseline if a one-sided test at 5% says so. Half of that level goes to 32 notes "
        "verbatim. The rest is shared by 32 notes near, the flag rate and the share of notes in copied arrangements. "
        "Each set is tested on its own.",
    ]


def limits(audit: Audit) -> list[str]:
    """What the figures do not show."""
    return [
        "Only works in this catalog can be found, and only notes are compared: no lyrics or timbre.",
        "In recordings, wrongly heard notes break verbatim and near stretches, so those figures are too low.",
        "The figures hold for these prompts and this way of sampling. Other prompts may draw more out of a model.",
        *["Songs that repeat their opening are undercounted, since an echo of a prompt is left out."]
        * any(tally.prompted for tally in audit.tallies),
        "Stretches of 8 or 16 notes are often stock figures. Heavily varied copies may be in no figure.",
        "Degenerate pieces, such as one repeated note, and pieces that could not be read are in no figure.",
        "A likeness is not a legal finding, and finding none clears no piece.",
    ]


def markdown(text: str) -> str:
    """Users' text, so that Markdown shows it as it is."""
    return re.sub(r"([\\`*_|<\[\]&~])", r"\\\1", " ".join(text.split()))
