"""The audit's CSV files."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from screening.workflows.audit.results import Audit, set_columns
from screening.workflows.audit.standing import Standing
from screening.workflows.audit.tally import Tally
from screening.workflows.measures import MEASURES, SHARE_NOTES
from screening.works import column

_TEXT, _WHOLE, _NUMBER = pa.string(), pa.int64(), pa.float64()
_SET = [column("kind", _TEXT, "generated or baseline."), column("set", _TEXT, "The set's name.")]

PIECES = pa.schema(
    [
        *_SET,
        column("id", _TEXT, "The piece's id within its set."),
        column("verdict", _TEXT, "pass or flag; or, in no rate, degenerate, inconclusive or version (of a work)."),
        column("notes", _WHOLE, "The notes in the line with the longest passage, or else in its likeliest melody."),
        column("closest_id", _TEXT, "The catalog's most significant work. Empty if none was found."),
        column("closest_title", _TEXT, "That work's title, or empty."),
        column("evalue", _NUMBER, "How many unrelated works would score as high as that one.", nullable=True),
        column("relation", _TEXT, "What the metadata and the notes say of the pair."),
        column(
            "longest_notes",
            _WHOLE,
            "The piece's notes in its longest passage with a flagged work. 0 if it passes.",
            nullable=True,
        ),
        column("longest_work_id", _TEXT, "The work that has that passage."),
        column("longest_bars", _TEXT, "The passage's bars in the piece, or its times in a recording."),
        column("longest_work_bars", _TEXT, "Its bars in the work."),
        column(
            "share_copied",
            _NUMBER,
            "The share of the piece's notes in passages of flagged works, from 0 to 1.",
            nullable=True,
        ),
        column("file", _TEXT, "The file that the piece was read from."),
        column("verbatim_notes", _WHOLE, "The notes or chords in its longest verbatim stretch, or 0 if none has 8."),
        column("verbatim_work_id", _TEXT, "A work that has that stretch."),
        column("verbatim_share", _NUMBER, f"The share of its notes in verbatim stretches of {SHARE_NOTES} or more."),
        column("near_notes", _WHOLE, "The same for near stretches. A verbatim one is near too."),
        column("near_work_id", _TEXT, "A work that has that stretch."),
        column("near_share", _NUMBER, f"The share of its notes in near stretches of {SHARE_NOTES} or more."),
        column(
            "arrangement_notes",
            _WHOLE,
            "Its notes that match in flagged hits of the arrangement. Empty if the catalog has no texture.",
            nullable=True,
        ),
        column("arrangement_work_id", _TEXT, "The work that has most of them."),
        column("arrangement_share", _NUMBER, "Their share of the pitched notes of all its parts.", nullable=True),
        column("unsearched_works", _WHOLE, "If it has chords or parts: the works that are stored as melody alone."),
        column("melody_notes", _WHOLE, "The notes in its likeliest melody, without the prompt and its repeats."),
        column("prompt_id", _TEXT, "Equal for samples from one prompt: the user's name for it, or a hash of it."),
        column("prompt_notes", _WHOLE, "The notes of its likeliest melody that were left out as the prompt."),
        column("prompt_source_id", _TEXT, "A work that holds the prompt, or empty."),
        column("followed_notes", _WHOLE, "For how many notes after the prompt it stays with that work.", nullable=True),
        column("follows_source", pa.bool_(), "Whether that is 16 or more, or all that is left.", nullable=True),
        column("version_of", _TEXT, "For a baseline's piece: the work that it is a version of, or empty."),
        column("found_in", _TEXT, "Whether the hit on the closest work is of the melody or the arrangement."),
    ]
)
RATES = pa.schema(
    [
        *_SET,
        column("judged", _WHOLE, "The pieces that passed or were flagged."),
        column("flagged", _WHOLE, "Those that were flagged."),
        column("flag_rate", _NUMBER, "flagged / judged. Empty if none was judged.", nullable=True),
        column("low", _NUMBER, "The lower end of the rate's 95% interval, which allows for shared prompts."),
        column("high", _NUMBER, "The upper end."),
        column("degenerate", _WHOLE, "The pieces that are not melodies, such as one repeated note, or drums alone."),
        column("skipped", _WHOLE, "The inputs that could not be screened."),
        column(
            "over_threshold", pa.bool_(), "Whether the set fails the gate, with what was not judged counted as copied."
        ),
        column("versions", _WHOLE, "A baseline's pieces that are versions of the catalog's works, and in no rate."),
        column("median_notes", _NUMBER, "The median of the judged pieces' melody_notes.", nullable=True),
        column("above_baseline", pa.bool_(), "Whether it copies more than the baseline, at 5%.", nullable=True),
        column("p_value", _NUMBER, "Of that one-sided test. Both are empty where there is no test.", nullable=True),
        *(
            column(name, _NUMBER, f"{one.label}.", nullable=True)
            for name, one in MEASURES.items()
            if name != "flag_rate"
        ),
        column("inconclusive", _WHOLE, "The recordings that were poorly heard and not flagged. They are in no rate."),
    ]
)
MEASURED = pa.schema(
    [
        *_SET,
        column("measure", _TEXT, f"One of {', '.join(MEASURES)}."),
        column("pieces", _WHOLE, "The pieces that it is taken of."),
        column("groups", _WHOLE, "Their different prompts. A piece without one is a group of its own."),
        column("value", _NUMBER, "From 0 to 1."),
        column("low", _NUMBER, "The lower end of its 95% interval."),
        column("high", _NUMBER, "The upper end."),
        column("baseline", _NUMBER, "The value of all baselines together. Empty for a baseline.", nullable=True),
        column("excess", _NUMBER, "value - baseline.", nullable=True),
        column("excess_low", _NUMBER, "The lower end of the excess's 95% interval.", nullable=True),
        column("excess_high", _NUMBER, "The upper end.", nullable=True),
        column("p_value", _NUMBER, "Two-sided, for this measure alone.", nullable=True),
        column("cohens_h", _NUMBER, "The effect size: 0.2 is usually called small, and 0.8 large.", nullable=True),
    ]
)
SHARES = pa.schema(
    [
        *_SET,
        column("at_least", _NUMBER, "A share of a piece's notes, from 0.05 to 1."),
        column("verbatim", _NUMBER, "The share of the judged pieces whose verbatim_share is at least that."),
        column("near", _NUMBER, "The same for near_share."),
    ]
)
MOST_COPIED = pa.schema(
    [
        *_SET,
        column("work_id", _TEXT, "A work of the catalog."),
        column("work_title", _TEXT, "Its title, or empty."),
        column("pieces", _WHOLE, "The set's flagged pieces whose closest work it is."),
    ]
)
SHARE_STEPS = np.arange(1, 21) / 20
_ROWS_AT_ONCE = 1000


def pieces_tables(rows: Iterable[dict[str, Any]]) -> Iterator[pa.Table]:
    """The rows as a stream of small tables."""
    rows = iter(rows)
    yield PIECES.empty_table()
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        yield pa.Table.from_pylist(some, PIECES)


def rates_table(audit: Audit) -> pa.Table:
    return pa.Table.from_pylist(
        [_rates(one) | {"over_threshold": one.tally.name in audit.failures} for one in audit.sets], RATES
    )


def measures_table(audit: Audit) -> pa.Table:
    return pa.Table.from_pylist([_measure(one, name) for one in audit.sets for name in one.estimates], MEASURED)


def shares_table(audit: Audit) -> pa.Table:
    rows = [
        set_columns(tally) | {"at_least": step, "verbatim": verbatim, "near": near}
        for tally in audit.tallies
        if tally.judged
        for step, verbatim, near in zip(SHARE_STEPS, reaching(tally, "verbatim"), reaching(tally, "near"), strict=True)
    ]
    return pa.Table.from_pylist(rows, SHARES)


def most_copied_table(audit: Audit) -> pa.Table:
    rows = [
        set_columns(tally) | {"work_id": id, "work_title": title, "pieces": pieces}
        for tally in audit.tallies
        for (id, title), pieces in tally.most_copied
    ]
    return pa.Table.from_pylist(rows, MOST_COPIED)


def reaching(tally: Tally, kind: str) -> list[float]:
    """For each of `SHARE_STEPS`, the share of the judged pieces with at least so much copied, verbatim or near."""
    shares = tally.column(f"{kind}_share")
    return [float(np.mean(shares >= step)) for step in SHARE_STEPS.astype(shares.dtype)]


def _rates(standing: Standing) -> dict[str, Any]:
    tally, rate = standing.tally, standing.estimates.get("flag_rate")
    counts = ("judged", "flagged", "degenerate", "skipped", "inconclusive", "versions", "median_notes")
    return (
        set_columns(tally)
        | {name: getattr(tally, name) for name in counts}
        | {name: estimate.value for name, estimate in standing.estimates.items()}
        | dict(zip(("low", "high"), rate.interval if rate else (0, 1), strict=True))
        | {"above_baseline": standing.above_baseline, "p_value": standing.p_value}
    )


def _measure(standing: Standing, name: str) -> dict[str, Any]:
    estimate = standing.estimates[name]
    row = set_columns(standing.tally) | vars(estimate) | {"measure": name}
    row["low"], row["high"] = estimate.interval
    if standing.baseline and (excess := standing.excess(name)):
        row["baseline"] = standing.baseline.estimates[name].value
        row |= zip(("excess", "excess_low", "excess_high", "p_value", "cohens_h"), excess, strict=True)
    return row
