"""`melscreen inspect`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from screening.cli.arguments import TrackOption
from screening.cli.console import finish, printable
from screening.errors import InputError
from screening.reading.chord_names import NOTE_NAMES

if TYPE_CHECKING:
    from screening.notes import Line
    from screening.reading.pieces import Reading

OPENING_NOTES = 12


def inspect(
    file: Annotated[Path, typer.Argument(help="A MIDI file, a score, a recording, a table or an archive.")],
    track: TrackOption = None,
    work: Annotated[str | None, typer.Option(help="The id of the work to show, if the file has several.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every note, as JSON.")] = False,
) -> None:
    """Show what is read from a file, and which line is taken as the melody."""
    from screening.reading.one_file import explain

    readings, skipped = explain(file, track=track, work=work)
    if not readings:
        raise InputError(f"{file}: {skipped[0].reason if skipped else 'it holds no works'}")
    if as_json:
        works = [_as_json(reading) for reading in readings]
        print(json.dumps(works[0] | ({"works": works} if len(works) > 1 else {})))
    else:
        print(printable("\n\n".join(map(_as_text, readings))))
    finish(skipped)


def _as_json(reading: "Reading") -> dict[str, Any]:
    from screening.reading.pieces import Fate

    work = reading.work
    lines = [
        {"name": line.name, "reason": reason, "further": line.further, "pitch": line.pitch.tolist()}
        | {name: getattr(line, name).astype(float).round(6).tolist() for name in ("onset", "duration")}
        | (
            {name: getattr(line, name).tolist() for name in ("cents", "doubt")}
            if work.recording
            else {"bar": work.timeline.bars(line.onset).number.tolist()}
        )
        for line, reason in zip(work.lines, reading.reasons, strict=True)
    ]
    about = {"id": work.id, "title": work.metadata.title, "seconds": round(_seconds(reading), 3)}
    if work.recording:
        about |= {"digest": work.digest, "model": work.recording.model, "inconclusive": work.inconclusive}
    notes = [{"part": part} | {fate.name.lower(): own.get(fate, 0) for fate in Fate} for part, own in reading.accounts]
    return about | {"lines": lines, "repairs": reading.repairs, "parts": reading.parts, "notes": notes}


def _as_text(reading: "Reading") -> str:
    from screening.report.research_wording import extent, heard

    work = reading.work
    minutes, seconds = divmod(round(_seconds(reading)), 60)
    rows = [f"{work.id}{f': {work.metadata.title}' if work.metadata.title else ''} ({minutes}:{seconds:02})"]
    rows += [f"{heard(work.recording)}."] if work.recording else []
    for number, (line, reason) in enumerate(zip(work.lines, reading.reasons, strict=True), 1):
        role, verb = ("Further line", "Searched") if line.further else ("Line", "Kept")
        title, verb = ("Melody", "Chosen") if number == 1 else (f"{role} {number}", verb)
        rows += [f"{title}: {line.name}", f"  {_summary(line, extent(work, line))}", f"  {verb} because {reason}."]
    if any(fate.left_out for account in reading.accounts for fate in account.notes):
        rows.append("The notes of each part:")
        for part, own in reading.accounts:
            rows.append(f"  {part}: {'; '.join(f'{count} {fate}' for fate, count in own.items())}")
    if len(reading.parts) > 1:
        rows.append(f"Parts that --track can name: {'; '.join(reading.parts)}")
    rows += [f"Repaired: {repair}" for repair in reading.repairs]
    return "\n".join(rows)


def _summary(line: "Line", extent: str) -> str:
    opening = " ".join(f"{NOTE_NAMES[pitch % 12]}{pitch // 12 - 1}" for pitch in line.pitch[:OPENING_NOTES].tolist())
    return f"{len(line)} notes {extent}: {opening}{' ...' * (len(line) > OPENING_NOTES)}"


def _seconds(reading: "Reading") -> float:
    """When the last note of any line ends, or the recording."""
    work = reading.work
    if work.recording:
        return work.recording.seconds
    return max(float(work.timeline.seconds(line.onset + line.duration).max()) for line in work.lines)
