"""The compiled scanner of a MIDI track's events. It takes any bytes, and counts what it has to mend."""

from enum import IntEnum

import numpy as np

from screening.arrays import Bytes, Int64s
from screening.kernels.jit import checked_kernel, inline

TRACK, CHANNEL, ON, OFF, PITCH, VELOCITY, PAN, DRUM = range(8)
"""The columns of the table of notes. `ON` and `OFF` are ticks, and `OFF` is `NEVER` if the note is not released."""
META_TRACK, META_TICK, META_KIND, META_START, META_STOP = range(5)
"""The columns of the table of meta events. The last two locate the event's content in the file."""
START, STOP, TRUSTED = range(3)
"""The columns of the table of tracks: where a track's events lie in the file, and whether its declared length holds."""
TEXT, TRACK_NAME, LYRIC, END_OF_TRACK, TEMPO, METRE = 0x01, 0x03, 0x05, 0x2F, 0x51, 0x58
NEVER = -1
GM_DRUM_BANK, XG_DRUM_BANK = 120, 127
"""The banks that select a drum kit. The XG one does so only if the file switches Yamaha XG on."""
KEYS = 16 * 128


class Fault(IntEnum):
    """The kinds of damage, as indexes in the scanner's counts."""

    OUT_OF_RANGE = 0
    STALE_STATUS = 1
    UNREADABLE = 2
    NO_END = 3
    AFTER_END = 4
    UNRELEASED = 5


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
def _set_channel(channel: Int64s, kind: int, first: int, second: int, xg: bool) -> None:
    """Follow the controllers that place an instrument in the mix, or make it a drum kit."""
    if kind == 0xB and first == 10:
        channel[PAN] = second
    elif kind == 0xB and first == 0:
        channel[DRUM] = second == GM_DRUM_BANK or (xg and second == XG_DRUM_BANK) or channel[CHANNEL] == 9


@inline
def _set_rhythm_part(channels: Int64s, message: Bytes) -> None:
    """Follow Roland GS's message that gives a channel to drums. It numbers the channels 10, 1 to 9, 11 to 16."""
    if len(message) > 7 and message[0] == 0x41 and message[4] == 0x40 and message[5] >> 4 == 1 and message[6] == 0x15:
        block = message[5] & 15
        channels[9 if block == 0 else block - 1 if block < 10 else block, DRUM] = message[7] > 0


@checked_kernel
def scan_tracks(data: Bytes, tracks: Int64s, notes: Int64s, metas: Int64s) -> tuple[int, int, Int64s, Int64s]:
    """Fill the tables of notes and meta events, and stop as soon as either is full.

    Returns the rows filled in both tables, each track's last tick, and the count of each `Fault`.
    """
    channels = np.zeros((16, DRUM + 1), np.int64)
    for channel in range(16):
        channels[channel, CHANNEL], channels[channel, DRUM] = channel, channel == 9
        channels[channel, OFF], channels[channel, PAN] = NEVER, 64
    faults, last_tick = np.zeros(Fault.UNRELEASED.value + 1, np.int64), np.zeros(len(tracks), np.int64)
    note_count, meta_count, xg = 0, 0, False
    for track in range(len(tracks)):
        at, stop, trusted = tracks[track, START], tracks[track, STOP], tracks[track, TRUSTED]
        earlier, latest, held = np.zeros(KEYS, np.int64), np.zeros(KEYS, np.int64), np.zeros(KEYS, np.int64)
        tick = running = 0
        ended = interrupted = resuming = False
        while at < stop and note_count < len(notes) and meta_count < len(metas):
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
            if status == 0xFF and kind in (TEXT, TRACK_NAME, LYRIC, TEMPO, METRE):
                for column, value in enumerate((track, tick, kind, at - length, at)):
                    metas[meta_count, column] = value
                meta_count += 1
            elif status == 0xF0:
                _set_rhythm_part(channels, content)
                xg |= length > 2 and content[0] == 0x43 and content[2] == 0x4C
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
                faults[Fault.UNRELEASED.value] += not note[DRUM]
            elif kind <= 9 and held[key]:
                # After a key is struck twice, a lone release ends the new note. Of two, the first ends the old one.
                if notes[latest[key], OFF] != NEVER:
                    notes[earlier[key], OFF] = notes[latest[key], OFF]
                notes[latest[key], OFF] = tick
                held[key] -= 1
                faults[Fault.UNRELEASED.value] -= not notes[latest[key], DRUM]
            else:
                _set_channel(channels[channel], kind, first, second, xg)
            last_tick[track] = tick
        faults[Fault.NO_END.value] += not ended
    return note_count, meta_count, last_tick, faults
