"""What a work must be like to be screened or stored. Tables' rows and works made in Python are held to it on entry."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from screening.arrays import AnyArray, Bools, Int64s
from screening.errors import InputError
from screening.notes import MIN_NOTES, Line, Timeline, offsets
from screening.reading.limits import MAX_NOTES, MAX_QUARTERS
from screening.reading.pieces import TOO_SHORT
from screening.recordings import Recording
from screening.textures import Texture
from screening.works import MAX_FURTHER_LINES, MAX_LINES, NOTE_COLUMNS, Batch, Metadata, Skipped, Work, flatten

Columns = Mapping[str, tuple[Int64s, AnyArray]]
"""Many lines, by the names in `NOTE_COLUMNS`: where each line's values start, and the values end to end."""
OPTIONAL = ("downbeat", "chord", "cents", "doubt")
NO_ID = "it has no id"


def line_faults(columns: Columns) -> dict[int, str]:
    """The reason why each invalid line is invalid, by its row. Where several reasons hold, the last is given."""
    start, pitch = columns["pitch"]
    first, onset = columns["onset"]
    backwards = np.append(False, onset[1:] < onset[:-1])[: len(onset)]
    backwards[first[:-1][np.diff(first) > 0]] = False
    duration = columns["duration"][1]
    rules = {
        "its onsets go backwards; sort its notes by onset": _any(first, backwards),
        f"an onset is missing or beyond {MAX_QUARTERS:,.0f} quarter notes": _any(
            first, ~(np.abs(onset) <= MAX_QUARTERS)
        ),
        "a duration is missing, negative or endless": _any(
            columns["duration"][0], ~((duration >= 0) & (duration <= MAX_QUARTERS))
        ),
        "a pitch is not a MIDI number, 0-127": _any(start, _outside(pitch, 127)),
        TOO_SHORT: np.diff(start) < MIN_NOTES,
        f"it is over the limit of {MAX_NOTES:,} notes": np.diff(start) > MAX_NOTES,
    }
    if "chord" in columns:
        rules["a chord is not a mask of 12 bits"] = _any(columns["chord"][0], _outside(columns["chord"][1], 4095))
    if "cents" in columns:
        rules["cents are not whole numbers, -50 to 50"] = _any(
            columns["cents"][0], _outside(abs(columns["cents"][1]), 50)
        )
        rules["a doubt is not a whole number, 0 to 100"] = _any(columns["doubt"][0], _outside(columns["doubt"][1], 100))
    return _by_row(rules | _unequal(columns))


def stored_faults(batch: Batch) -> dict[int, str]:
    """Why some stored works cannot be searched or shown at all, by their rows.

    The first release stored whatever it was given. A work with a lesser fault is still screened as it was then.
    """
    columns = {name: flatten(batch.lines[name]) for name in NOTE_COLUMNS}
    untimed = [_any(columns[name][0], ~np.isfinite(columns[name][1])) for name in ("onset", "duration")]
    rules = {
        "a note has no time": untimed[0] | untimed[1],
        "a line has fewer than two notes": np.diff(columns["pitch"][0]) < 2,
    }
    faults = _by_row(rules | _unequal(columns))
    return {int(np.searchsorted(batch.first_line, line, side="right")) - 1: why for line, why in faults.items()}


def check_works(given: Iterable[Work]) -> tuple[list[Work], list[Skipped]]:
    """The works that are valid, with their values in the types that readers give, and the others with their reasons."""
    shaped, skipped = [], []
    for work in given:
        try:
            shaped.append(_shaped(work))
        except (InputError, TypeError, ValueError, msgspec.ValidationError) as error:
            skipped.append(_skipped(work, str(error)))
    faults, works, first = line_faults(_columns([line for work in shaped for line in work.lines])), [], 0
    for work in shaped:
        own = {row - first: faults[row] for row in range(first, first + len(work.lines)) if row in faults}
        first += len(work.lines)
        if own:
            skipped.append(_skipped(work, _of_line(work, *min(own.items()))))
        else:
            works.append(replace(work, lines=tuple(map(_typed, work.lines))))
    return works, skipped


def check_work(work: Work) -> Work:
    """`check_works` for one work. Raises `InputError` if it is not valid."""
    works, skipped = check_works([work])
    if skipped:
        raise InputError(f"{skipped[0].source}: {skipped[0].reason}")
    return works[0]


def _shaped(work: Work) -> Work:
    """The work with arrays of numbers for its notes. Raises if any of it is not of the right kind or shape."""
    if not (isinstance(work.id, str) and work.id):
        raise InputError(f"{NO_ID}: give it one, as text")
    if not (isinstance(work.lines, Sequence) and all(isinstance(line, Line) for line in work.lines)):
        raise InputError("its lines are not a tuple of `Line`s: `screening.melody` makes a work from notes")
    kept = len(work.kept_lines)
    if not 1 <= kept <= MAX_LINES:
        raise InputError(f"it has {kept} lines, and a work has 1 to {MAX_LINES}; any others must be marked `further`")
    if len(work.lines) > kept + MAX_FURTHER_LINES or any(line.further for line in work.lines[:kept]):
        raise InputError(f"its further lines must come last, and be at most {MAX_FURTHER_LINES}")
    if not (isinstance(work.metadata, Metadata) and isinstance(work.timeline, Timeline)):
        raise InputError("its metadata is not a `Metadata`, or its timeline not a `Timeline`")
    if not isinstance(work.texture, Texture | None):
        raise InputError("its texture is not a `Texture`: `screening.melody` makes a work from notes")
    if not isinstance(work.recording, Recording | None):
        raise InputError("its recording is not a `Recording`: `screening.read` makes a work from an audio file")
    metadata = msgspec.convert({name: _plain(value) for name, value in vars(work.metadata).items()}, Metadata)
    texts = metadata.title, metadata.iswc, *metadata.writers, *metadata.derived_from
    "".join((work.id, work.source, *texts, *(line.name for line in work.lines))).encode()  # Arrow holds only UTF-8.
    lines = tuple(replace(line, **{name: _numbers(line, name) for name in NOTE_COLUMNS}) for line in work.lines)
    return replace(work, lines=lines, metadata=metadata, timeline=_timeline(work.timeline))


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _numbers(line: Line, name: str) -> Any:
    if name in OPTIONAL and getattr(line, name) is None:
        return None
    values = np.asarray(getattr(line, name))
    if values.ndim != 1 or values.dtype.kind not in "biuf":
        raise InputError(f"a line's {name} is not one row of numbers")
    return values


def _timeline(given: Timeline) -> Timeline:
    timeline = msgspec.convert({name: np.asarray(row).tolist() for name, row in vars(given).items()}, Timeline)
    bars = timeline.bar_onset, timeline.bar_length, timeline.bar_number
    for onsets, sizes, *others in (bars, (timeline.tempo_onset, timeline.tempo_qpm)):
        if not (
            all(len(values) == len(onsets) for values in (sizes, *others))
            and all(abs(value) < 2**31 for values in (onsets, sizes, *others) for value in values)
            and all(size > 0 for size in sizes)
            and list(onsets) == sorted(onsets)
        ):
            raise InputError("its timeline needs rising onsets, each with a positive bar length and a number, or tempo")
    return timeline


def _columns(lines: Sequence[Line]) -> Columns:
    columns = {}
    for name, kind in NOTE_COLUMNS.items():
        rows = [() if (row := getattr(line, name)) is None else row for line in lines]
        values = np.concatenate([np.zeros(0, kind), *(row for row in rows if len(row))])
        columns[name] = offsets(np.array([len(row) for row in rows], np.int64)), values
    return columns


def _typed(line: Line) -> Line:
    rows = {name: row for name in NOTE_COLUMNS if (row := getattr(line, name)) is not None}
    typed: dict[str, Any] = {name: np.asarray(row, NOTE_COLUMNS[name]) for name, row in rows.items() if len(row)}
    return Line(line.name, **typed, further=bool(line.further))


def _of_line(work: Work, line: int, fault: str) -> str:
    if len(work.lines) == 1:
        return fault
    return f"line {line + 1}: " + (f"it has under {MIN_NOTES} notes; leave it out" if fault == TOO_SHORT else fault)


def _skipped(work: Work, reason: str) -> Skipped:
    id, source = (str(text).encode(errors="backslashreplace").decode() for text in (work.id, work.source))
    return Skipped(source or id or "a work", reason, id)


def _unequal(columns: Columns) -> dict[str, Bools]:
    counts = {name: np.diff(start) for name, (start, _) in columns.items()}
    notes = counts["pitch"]
    rules = {"pitch, onset and duration differ in length": (counts["onset"] != notes) | (counts["duration"] != notes)}
    optional = {name: count for name, count in counts.items() if name in OPTIONAL}
    return rules | {f"{name} and pitch differ in length": (n > 0) & (n != notes) for name, n in optional.items()}


def _outside(values: AnyArray, most: int) -> Bools:
    """Marks what is not a whole number from 0 to `most`."""
    return np.asarray(~((values >= 0) & (values <= most) & (values == np.floor(values))))


def _any(start: Int64s, marked: Bools) -> Bools:
    """For each line, whether one of its values is marked."""
    return np.diff(np.searchsorted(np.flatnonzero(marked), start)) > 0


def _by_row(rules: Mapping[str, Bools]) -> dict[int, str]:
    return {row: reason for reason, broken in rules.items() for row in np.flatnonzero(broken).tolist()}
