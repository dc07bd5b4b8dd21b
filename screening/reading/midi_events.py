"""The compiled scanner of a MIDI track's events. It takes any bytes, and counts what it has to mend."""

from enum import IntEnum

import numpy as np

from screening.arrays import Bytes, Int64s
from screening.kernels.jit import checked_kernel, inline

TRACK, CHANNEL, ON, OFF, PITCH, VELOCITY, PAN, PROGRAM, RELEASES, DRUM = range(10)
"""The columns of the table of notes. `ON` and `OFF` are ticks, and `OFF` is `NEVER` if the note is not released.
`RELEASES` counts those that came while it was its key's latest note. The scanner leaves `DRUM` at 0, as any track may
set it."""
CONTROL, VALUE = 3, 4
"""The columns of the table of controls, after `TRACK`, `CHANNEL` and `ON`."""
BEND_RANGE, FINE_TUNING, COARSE_TUNING, BANK, WHEEL = range(5)
"""The kinds of control. The first three are the numbers of registered parameters. A bank has 7 bits, the others 14."""
CENTRE, NO_PARAMETER = 0x2000, 0x3FFF
META_TRACK, META_TICK, META_KIND, META_START, META_STOP, META_PORT = range(6)
"""The columns of the table of meta events. `META_START` and `META_STOP` locate the event's content in the file. The
scanner does not fill in the port."""
START, STOP, TRUSTED = range(3)
"""The columns of the table of tracks: where a track's events lie in the file, and whether its declared length holds."""
TEXT, TRACK_NAME, LYRIC, END_OF_TRACK, TEMPO, METRE = 0x01, 0x03, 0x05, 0x2F, 0x51, 0x58
DEVICE, PORT, SYSTEM_EXCLUSIVE = 0x09, 0x21, 0x100
"""The kinds of meta event. System exclusive messages are listed among them."""
NEVER = -1
KEYS = 16 * 128


class Fault(IntEnum):
    """The kinds of damage, as indexes in the scanner's counts."""

    OUT_OF_RANGE = 0
    STALE_STATUS = 1
    UNREADABLE = 2
    NO_END = 3
    AFTER_END = 4


@inline
def _number(data: Bytes, at: int, stop: int) -> tuple[int, int]:
    """A variable-length number of up to four bytes, and where it ends."""
    value = 0
    for _ in range(4):
        if at >= stop:
            return value, stop + 1
        value, at = (value << 7) | (data[at] & 0x7F), at + 1
        if data[at - 1] < 0x80:
            break
    return value, at


@inline
def _next_note_on(data: Bytes, at: int, stop: int) -> int:
    """Where reading can resume after damage: the next bytes that look like a note being struck."""
    while at + 2 < stop and not (data[at] >> 4 == 9 and data[at + 1] < 0x80 and data[at + 2] < 0x80):
        at += 1
    return at if at + 2 < stop else stop


@inline
def _data_bytes(status: int) -> int:
    if status >= 0xF0:
        return 2 if status == 0xF2 else int(status == 0xF1 or status == 0xF3)
    return 1 if 0xC0 <= status < 0xE0 else 2


@inline
def _control(entry: Int64s, kind: int, first: int, second: int) -> tuple[int, int]:
    """The control that a channel message sets, or -1, and its value.

    `entry` holds the channel's selected parameter, and the upper bits that were entered for it, or -1.
    """
    if kind == 0xE:
        return WHEEL, second << 7 | first
    if kind != 0xB:
        return -1, 0
    if first == 0:
        return BANK, second
    if first == 6:
        entry[1] = second << 7
    elif first == 100:
        entry[0], entry[1] = entry[0] & ~127 | second, -1
    elif first == 101:
        entry[0], entry[1] = entry[0] & 127 | second << 7, -1
    elif first in (98, 99, 121):  # A maker's own parameter is selected, or all controllers are reset.
        entry[0] = NO_PARAMETER
    if first in (6, 38) and entry[0] <= COARSE_TUNING and entry[1] >= 0:
        return entry[0], entry[1] | (second if first == 38 else 0)
    return (WHEEL if first == 121 else -1), CENTRE


@checked_kernel
def scan_tracks(
    data: Bytes, tracks: Int64s, notes: Int64s, controls: Int64s, metas: Int64s
) -> tuple[int, int, int, Int64s, Int64s]:
    """Fill the tables of notes, controls and meta events, and stop as soon as one is full.

    Returns the rows filled in each table, each track's last tick, and the count of each `Fault`.
    """
    channels, entries = np.zeros((16, DRUM + 1), np.int64), np.full((16, 2), NO_PARAMETER, np.int64)
    for channel in range(16):
        channels[channel, CHANNEL], channels[channel, OFF], channels[channel, PAN] = channel, NEVER, 64
    faults, last_tick = np.zeros(Fault.AFTER_END.value + 1, np.int64), np.zeros(len(tracks), np.int64)
    note_count = control_count = meta_count = 0
    for track in range(len(tracks)):
        at, stop, trusted = tracks[track, START], tracks[track, STOP], tracks[track, TRUSTED]
        earlier, latest, held = np.zeros(KEYS, np.int64), np.zeros(KEYS, np.int64), np.zeros(KEYS, np.int64)
        tick = running = 0
        ended = interrupted = resuming = False
        while at < stop and note_count < len(notes) and control_count < len(controls) and meta_count < len(metas):
            if not resuming:
                delta, at = _number(data, at, stop)
                tick += delta
                if at >= stop:
                    break
            status, resuming = int(data[at]), False
            if status < 0x80:
                faults[Fault.STALE_STATUS.value] += interrupted and running > 0
                status = running
            else:
                at += 1
            kind, length = 0, _data_bytes(status)
            if status == 0xFF and at < stop:
                kind, at = int(data[at]), at + 1
            if status == 0xFF or status == 0xF0 or status == 0xF7:
                length, at = _number(data, at, stop)
            if status == 0xFF and kind == END_OF_TRACK:
                ended, running, last_tick[track] = True, 0, tick
                at = at if trusted else stop
                continue
            if status == 0 or at + length > stop:
                at, resuming = _next_note_on(data, at, stop), True
                faults[Fault.UNREADABLE.value] += at < stop or (trusted and not ended)
                continue
            content, at, interrupted = data[at : at + length], at + length, status >= 0xF0
            if status == 0xF0 or (status == 0xFF and kind in (TEXT, TRACK_NAME, LYRIC, DEVICE, PORT, TEMPO, METRE)):
                for column, value in enumerate((track, tick, kind or SYSTEM_EXCLUSIVE, at - length, at)):
                    metas[meta_count, column] = value
                meta_count += 1
            if interrupted:
                continue
            running, kind, channel = status, status >> 4, status & 15
            first, second = min(content[0], 127), min(content[-1], 127)
            faults[Fault.OUT_OF_RANGE.value] += content[0] > 127 or content[-1] > 127
            key = channel * 128 + first
            if kind == 9 and second > 0:
                note = notes[note_count]
                for column in range(DRUM + 1):
                    note[column] = channels[channel, column]
                note[TRACK], note[ON], note[PITCH], note[VELOCITY] = track, tick, first, second
                held[key] = held[key] + 1 if held[key] and notes[latest[key], OFF] == NEVER else 1
                earlier[key], latest[key], note_count = latest[key], note_count, note_count + 1
                faults[Fault.AFTER_END.value] += ended
            elif kind <= 9 and held[key]:
                # After a key is struck twice, a lone release ends the new note. Of two, the first ends the old one.
                if notes[latest[key], OFF] != NEVER:
                    notes[earlier[key], OFF] = notes[latest[key], OFF]
                notes[latest[key], OFF] = tick
                notes[latest[key], RELEASES] += 1
                held[key] -= 1
            elif kind == 0xC:
                channels[channel, PROGRAM] = first
            elif kind == 0xB and first == 10:
                channels[channel, PAN] = second
            else:
                control, setting = _control(entries[channel], kind, first, second)
                if control >= 0:
                    for column, value in enumerate((track, channel, tick, control, setting)):
                        controls[control_count, column] = value
                    control_count += 1
            last_tick[track] = tick
        faults[Fault.NO_END.value] += not ended
    return note_count, control_count, meta_count, last_tick, faults
