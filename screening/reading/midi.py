"""Standard MIDI files as pieces: parts, bars, tempo, lyrics, and a list of what had to be mended."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.beats import BAR_TOLERANCE
from screening.errors import InputError
from screening.notes import ASSUMED_BAR_LENGTH, ASSUMED_TEMPO_QPM, Timeline, offsets
from screening.reading import midi_events as ev
from screening.reading.limits import MAX_CONTROLS, MAX_NOTES, MAX_QUARTERS, check_limit
from screening.reading.midi_bends import Clock, follow_wheels
from screening.reading.midi_channels import Settings, ports
from screening.reading.midi_chunks import Chunks, find_chunks
from screening.reading.midi_instruments import instruments
from screening.reading.pieces import ANY_PART, Part, Piece, Printed
from screening.reading.text import decode, encoding_of

REPAIRS = {
    ev.Fault.OUT_OF_RANGE: "took a value above 127 as 127",
    ev.Fault.STALE_STATUS: "kept the running status after a meta or system event",
    ev.Fault.UNREADABLE: "skipped unreadable bytes up to the next note",
    ev.Fault.NO_END: "ended a track that has no end-of-track event",
    ev.Fault.AFTER_END: "kept a note that follows the end-of-track event",
}
ASSUMED_TICKS_PER_QUARTER = 480
LONGEST_UNRELEASED_QUARTERS = 4.0
LONGEST_NAME_BYTES = 200
LONGEST_SYLLABLE_BYTES = 12
"""Karaoke files keep their lyrics in text events, which are told from remarks by their length."""
LEAST_SYLLABLES = 5
"""Events at fewer times than this are remarks."""


def read_midi(data: bytes) -> Piece:
    chunks = find_chunks(data)
    notes, controls, metas, last_tick, faults = _scan(data, chunks)
    if not len(notes):
        raise InputError("it has no notes")
    tempos, bad_tempos = _tempos(data, metas)
    metres, bad_metres = _metres(data, metas)
    quarters = _clock(chunks.division, tempos)
    check_limit(quarters(notes[:, ev.ON]).max(), MAX_QUARTERS, "quarter notes")
    settings = Settings(data, notes, controls, metas)
    settings.apply(notes)
    unreleased = (1 - notes[:, ev.RELEASES]) @ (1 - notes[:, ev.DRUM])
    # A drum rings on however soon its key is released.
    notes[(notes[:, ev.OFF] == notes[:, ev.ON]) & (notes[:, ev.DRUM] > 0), ev.OFF] = ev.NEVER
    sounding = notes[notes[:, ev.OFF] != notes[:, ev.ON]]
    counts = {text: faults[fault] for fault, text in REPAIRS.items()} | {
        "ended a note that is never released": unreleased,
        "ignored an unreadable tempo or time signature": bad_tempos + bad_metres,
        "dropped a note of no length": len(notes) - len(sounding),
    }
    repairs = [*chunks.repairs, *(f"{text} ({count}x)" for text, count in counts.items() if count)]
    if not chunks.division:
        repairs.append(f"assumed {ASSUMED_TICKS_PER_QUARTER} ticks a quarter note, as the header gives 0")
    if chunks.cut_short:
        repairs.append("the file is cut short: read the notes before the cut")
    sounding = follow_wheels(sounding, *settings.wheels(controls), quarters)
    return Piece(
        tuple(_parts(data, sounding, metas, quarters, quarters(last_tick), one_track=len(last_tick) == 1)),
        _timeline(_changes(metres, quarters, ASSUMED_BAR_LENGTH), _changes(tempos, quarters, ASSUMED_TEMPO_QPM)),
        _karaoke_title(data, metas),
        tuple(repairs),
        incomplete=chunks.cut_short or bool(faults[ev.Fault.UNREADABLE]),
        printed=partial(_lyrics, data, metas, quarters),
    )


def _scan(data: bytes, chunks: Chunks) -> tuple[Int64s, Int64s, Int64s, Int64s, Int64s]:
    """The tables of notes, controls and meta events, each track's last tick, and the count of each fault.

    Ticks count from the start of the file, also where its tracks are played one after another. Channels count on
    through the ports, 16 to each.
    """
    notes, controls, metas = (
        np.empty((min(len(data) // 2, limit) + 1, columns), np.int64)
        for limit, columns in ((MAX_NOTES, ev.DRUM + 1), (MAX_CONTROLS, ev.VALUE + 1), (MAX_NOTES, ev.META_PORT + 1))
    )
    tracks = np.array(chunks.tracks, np.int64).reshape(-1, 3)
    *rows, last_tick, faults = ev.scan_tracks(np.frombuffer(data, np.uint8), tracks, notes, controls, metas)
    notes, controls, metas = notes[: rows[0]], controls[: rows[1]], metas[: rows[2]]
    check_limit(len(notes), MAX_NOTES, "notes")
    check_limit(len(controls), MAX_CONTROLS, "bends and changes of bank or tuning")
    check_limit(len(metas), MAX_NOTES, "meta events")
    port = ports(data, metas, np.bincount(notes[:, ev.TRACK], minlength=len(tracks)) > 0)
    metas[:, ev.META_PORT] = port[metas[:, ev.META_TRACK]]
    for table in (notes, controls):
        table[:, ev.CHANNEL] += 16 * port[table[:, ev.TRACK]]
    if chunks.sequential:
        start = offsets(last_tick)
        notes[:, ev.OFF] += np.where(notes[:, ev.OFF] == ev.NEVER, 0, start[notes[:, ev.TRACK]])
        metas[:, ev.META_TICK] += start[metas[:, ev.META_TRACK]]
        for table in (notes, controls):
            table[:, ev.ON] += start[table[:, ev.TRACK]]
            table[:, ev.TRACK] = 0
        last_tick = start[-1:]
    return notes, controls, metas[np.argsort(metas[:, ev.META_TICK], kind="stable")], last_tick, faults


def _contents(data: bytes, metas: Int64s, kind: int) -> list[tuple[int, bytes]]:
    """The tick and the content of each meta event of one kind."""
    rows = metas[metas[:, ev.META_KIND] == kind][:, [ev.META_TICK, ev.META_START, ev.META_STOP]]
    return [(tick, data[start:stop]) for tick, start, stop in rows.tolist()]


def _tempos(data: bytes, metas: Int64s) -> tuple[dict[int, float], int]:
    """Quarter notes a minute from each tick on, and the number of unreadable events."""
    events = _contents(data, metas, ev.TEMPO)
    good = [(tick, 6e7 / int.from_bytes(text[:3])) for tick, text in events if len(text) >= 3 and any(text[:3])]
    return dict(good), len(events) - len(good)


def _metres(data: bytes, metas: Int64s) -> tuple[dict[int, float], int]:
    """Bar lengths in quarter notes from each tick on, and the number of unreadable events."""
    events = _contents(data, metas, ev.METRE)
    good = [(tick, 4 * text[0] / 2 ** text[1]) for tick, text in events if len(text) >= 2 and text[0] and text[1] < 8]
    return dict(good), len(events) - len(good)


def _clock(division: int, tempos: dict[int, float]) -> Clock:
    """The function from ticks to quarter notes. SMPTE ticks count real time, so there it follows the tempo."""
    if division >= 0:
        return lambda ticks: ticks / (division or ASSUMED_TICKS_PER_QUARTER)
    frames = -(division >> 8)
    per_minute = 60 * (29.97 if frames == 29 else frames) * max(division & 0xFF, 1)
    start, qpm = np.array(list(({0: ASSUMED_TEMPO_QPM} | tempos).items())).T
    elapsed = np.append(0, np.cumsum(np.diff(start) * qpm[:-1]))

    def quarters(ticks: Int64s | Float64s) -> Float64s:
        run = np.searchsorted(start, ticks, side="right") - 1
        return np.asarray((elapsed[run] + (ticks - start[run]) * qpm[run]) / per_minute)

    return quarters


def _changes(values: dict[int, float], quarters: Clock, assumed: float) -> tuple[Float64s, Float64s]:
    """The onsets at which a value changes, and its new values. Both are empty if it is never set."""
    ticks, value = np.array(list(({0: assumed} | values).items())).T
    changed = (np.diff(value, prepend=0) != 0) & bool(values)
    return quarters(ticks[changed]), value[changed]


def _timeline(metres: tuple[Float64s, Float64s], tempos: tuple[Float64s, Float64s]) -> Timeline:
    onset, length = metres
    bars = np.ceil(np.diff(onset) / length[:-1] - BAR_TOLERANCE).clip(max=MAX_QUARTERS)
    number = (1 + offsets(bars.astype(np.int64))).clip(max=int(MAX_QUARTERS))[: len(onset)]
    return Timeline(*(tuple(column.tolist()) for column in (onset, length, number, *tempos)))


def _text(data: bytes) -> str:
    name = data[:LONGEST_NAME_BYTES].replace(b"\0", b" ")
    return " ".join(decode(name, "ascii" if name.isascii() else None).split())  # Guessing an encoding is slow.


def _karaoke_title(data: bytes, metas: Int64s) -> str:
    """The one title that MIDI marks as such. A first track's name is as often "Tempo" or "untitled"."""
    return next((_text(text[2:]) for _, text in _contents(data, metas, ev.TEXT) if text.startswith(b"@T")), "")


def _syllables(metas: Int64s) -> Int64s:
    kind, length = metas[:, ev.META_KIND], metas[:, ev.META_STOP] - metas[:, ev.META_START]
    lyrics, texts = (kind == ev.LYRIC) & (length > 0), (kind == ev.TEXT) & (length <= LONGEST_SYLLABLE_BYTES)
    return np.asarray(metas[max(lyrics, texts, key=np.count_nonzero)])


def _lyrics(data: bytes, metas: Int64s, quarters: Clock) -> Iterator[Printed]:
    """Karaoke parts its words by spaces, and its lines by slashes. Where a file has neither, hyphens join syllables."""
    events = _syllables(metas)
    raw = [data[start:stop].replace(b"\0", b"") for start, stop in events[:, [ev.META_START, ev.META_STOP]].tolist()]
    if len(set(events[:, ev.META_TICK].tolist())) < LEAST_SYLLABLES:
        return
    encoding = encoding_of(b"".join(raw))
    texts = [re.sub(r"[/\\\r\n]", " ", decode(one, encoding)) for one in raw]
    spaced = sum(text != text.strip() for text in texts if text.strip()) > len(texts) / 4
    for onset, text, following in zip(quarters(events[:, ev.META_TICK]), texts, [*texts[1:], " "], strict=True):
        if text.strip() and not text.startswith(("@", "%")):  # Those start a heading and a chord.
            goes_on = spaced and not (text[-1] in " -" or following[:1].isspace())
            yield Printed(ANY_PART, float(onset), text.strip() + "-" * goes_on)


def _parts(
    data: bytes, notes: Int64s, metas: Int64s, quarters: Clock, ends: Float64s, *, one_track: bool
) -> Iterator[Part]:
    names = metas[metas[:, ev.META_KIND] == ev.TRACK_NAME][::-1].tolist()
    titles = {row[ev.META_TRACK]: data[row[ev.META_START] : row[ev.META_STOP]] for row in names}
    syllables = quarters(np.unique(_syllables(metas)[:, ev.META_TICK]))
    for own, remark in instruments(notes, quarters, one_track=one_track):
        middle = own[len(own) // 2].tolist()
        track, channel = divmod(int((own[:, ev.TRACK] * 16 + own[:, ev.CHANNEL] % 16).min()), 16)
        onset, place = quarters(own[:, ev.ON]), f"channel {channel + 1}{remark}"
        yield Part(
            place if one_track else f"track {track + 1}, {place}",
            _text(titles[track]) if track in titles else "",
            own[:, ev.PITCH].copy(),
            onset,
            _durations(onset, own[:, ev.OFF], quarters, ends[track]),
            own[:, ev.VELOCITY] / 127,
            pan=abs(middle[ev.PAN] - 64) / 64,
            syllables=syllables,
            drums=bool(middle[ev.DRUM]),
        )


def _durations(onset: Float64s, off: Int64s, quarters: Clock, end: float) -> Float64s:
    """A note without a release of its own lasts until its part's next onset, or the track's end."""
    duration = quarters(np.maximum(off, 0)) - onset
    if (unreleased := off == ev.NEVER).any():
        later = np.append(onset, end if end > onset[-1] else onset[-1] + 1)
        gap = later[np.searchsorted(onset, onset[unreleased], side="right")] - onset[unreleased]
        duration[unreleased] = np.minimum(gap, LONGEST_UNRELEASED_QUARTERS)
    return np.asarray(np.minimum(duration, MAX_QUARTERS))
