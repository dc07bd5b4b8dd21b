"""What each MIDI channel is set to over time, by GM2, GS and XG: a drum kit or not, its tuning, and its bend range."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto
from operator import itemgetter

import numpy as np

from screening.arrays import Bools, Float64s, Int64s
from screening.reading import midi_events as ev

DRUM_CHANNEL = 9
GM2_KITS, GM2_VOICES, XG_KITS = 120, 121, (126, 127)
"""Banks. Those of XG hold drums only in a file that addresses an XG device: in GS they hold pitched instruments."""
WHOLE_PORT = -1
TICK_BITS = 44
"""No note within the limits starts later than this many bits can count."""
LONGEST_MESSAGE_BYTES = 64
"""Longer system exclusive messages are dumps of a device's memory, and are not followed."""


class Setting(IntEnum):
    """What a message changes. Pitches are in semitones."""

    RESET = auto()
    BANK = auto()
    RHYTHM_PART = auto()
    BEND_RANGE = auto()
    FINE_TUNING = auto()
    COARSE_TUNING = auto()
    KEY_SHIFT = auto()


Change = tuple[int, Setting, float]
"""A channel counted from its port's first, or `WHOLE_PORT`; a setting; and its new value."""

TUNINGS = (Setting.FINE_TUNING, Setting.COARSE_TUNING, Setting.KEY_SHIFT)
CONTROLS: dict[int, tuple[Setting, Callable[[int], float]]] = {
    ev.BANK: (Setting.BANK, lambda value: value),
    ev.BEND_RANGE: (Setting.BEND_RANGE, lambda value: (value >> 7) + (value & 127) / 100),
    ev.FINE_TUNING: (Setting.FINE_TUNING, lambda value: value / ev.CENTRE - 1),
    ev.COARSE_TUNING: (Setting.COARSE_TUNING, lambda value: (value >> 7) - 64),
}
GS_PART = {(1, 0x15): (Setting.RHYTHM_PART, 0), (1, 0x16): (Setting.KEY_SHIFT, 64), (2, 0x10): (Setting.BEND_RANGE, 64)}
XG_PART = {1: (Setting.BANK, 0), 7: (Setting.RHYTHM_PART, 0), 8: (Setting.KEY_SHIFT, 64), 35: (Setting.BEND_RANGE, 64)}
"""The addresses of a part's settings, each with the value that stands for 0."""
GS_CHANNELS = (9, *range(9), *range(10, 16))
"""Roland numbers the channels 10, 1 to 9, 11 to 16."""


def ports(data: bytes, metas: Int64s, has_notes: Bools) -> Int64s:
    """Each track's port, given by its number or by a device's name. Each port has 16 channels of its own."""
    port, names = np.full(len(has_notes), -1), dict[bytes, int]()
    for kind in (ev.DEVICE, ev.PORT):
        for track, _, _, start, stop, _ in metas[metas[:, ev.META_KIND] == kind].tolist():
            if stop > start and port[track] < 0:
                port[track] = data[start] if kind == ev.PORT else names.setdefault(data[start:stop], len(names))
    # A track that names none, such as one that only sets the device up, is on the first port that plays.
    return np.where(port < 0, min(port[has_notes].clip(0).tolist(), default=0), port)


def _universal(message: bytes) -> Iterator[Change]:
    if message[0] == 0x7E and message[2] == 9:
        yield WHOLE_PORT, Setting.RESET, 0
    elif message[0] == 0x7F and len(message) > 5 and message[2:4] in (b"\4\3", b"\4\4"):
        setting, scale = CONTROLS[ev.FINE_TUNING if message[3] == 3 else ev.COARSE_TUNING]
        yield WHOLE_PORT, setting, scale(message[5] << 7 | message[4])


def _master(first: int, values: bytes, key_shift: int, resets: tuple[int, ...]) -> Iterator[Change]:
    """Follow values written to the system's addresses, from `first` on. GS and XG both begin with the tuning."""
    if first == 0 and len(values) >= 4:
        tenths_of_cents = sum((value & 15) << shift for value, shift in zip(values, (12, 8, 4, 0), strict=False))
        yield WHOLE_PORT, Setting.FINE_TUNING, (tenths_of_cents - 0x400) / 1000
    for address, value in enumerate(values, first):
        if address == key_shift:
            yield WHOLE_PORT, Setting.COARSE_TUNING, value - 64
        elif address in resets:
            yield WHOLE_PORT, Setting.RESET, 0


def _gs(message: bytes) -> Iterator[Change]:
    (area, block, first), values = message[4:7], message[7:-1]  # A checksum ends it.
    if (area, block) == (0x40, 0) or (area, block, first) == (0, 0, 0x7F):
        yield from _master(first, values, key_shift=5, resets=(0x7F,))
    elif area in (0x40, 0x50):  # The second is for the parts of the next port.
        for address, value in enumerate(values, first):
            if found := GS_PART.get((block >> 4, address)):
                yield GS_CHANNELS[block & 15] + area - 0x40, found[0], value - found[1]


def _xg(message: bytes) -> Iterator[Change]:
    (area, part, first), values = message[3:6], message[6:]
    if (area, part) == (0, 0):
        yield from _master(first, values, key_shift=6, resets=(0x7E, 0x7F))
    elif area == 8:
        for address, value in enumerate(values, first):
            if found := XG_PART.get(address):
                yield part, found[0], value - found[1]


@dataclass
class _Channel:
    number: int
    master: dict[Setting, float] = field(default_factory=dict)
    own: dict[Setting, float] = field(default_factory=dict)

    def state(self, xg: bool, gs: bool) -> tuple[bool, int, float]:
        """Whether it plays drums, the whole semitones that it is tuned by, and its bend range."""
        bank = self.own.get(Setting.BANK)
        if bank in (GM2_KITS, GM2_VOICES) or (xg and bank in XG_KITS):
            drums = bank != GM2_VOICES
        else:  # Any other bank makes channel 10 pitched in XG, but not in GM or GS.
            by_default = self.number % 16 == DRUM_CHANNEL and not (xg and not gs and bank is not None)
            drums = bool(self.own.get(Setting.RHYTHM_PART, by_default))
        tuning = sum(level.get(setting, 0) for level in (self.master, self.own) for setting in TUNINGS)
        return drums, 0 if drums else round(tuning), self.own.get(Setting.BEND_RANGE, 2)


class Settings:
    """The settings of the channels that have notes, from the messages of all tracks in the order of time."""

    def __init__(self, data: bytes, notes: Int64s, controls: Int64s, metas: Int64s) -> None:
        self._xg = self._gs = False
        events = sorted(self._events(data, controls, metas), key=itemgetter(0, 1))
        channels = {number: _Channel(number) for number in np.flatnonzero(np.bincount(notes[:, ev.CHANNEL])).tolist()}
        states = {number << TICK_BITS: one.state(self._xg, self._gs) for number, one in channels.items()}
        for tick, _, port, (target, setting, value) in events:
            numbers = range(16 * port, 16 * port + 16) if target == WHOLE_PORT else (16 * port + target,)
            for number in filter(channels.__contains__, numbers):
                if setting is Setting.RESET:
                    channels[number] = _Channel(number)
                else:
                    (channels[number].master if target == WHOLE_PORT else channels[number].own)[setting] = value
                states[number << TICK_BITS | min(tick, 2**TICK_BITS - 1)] = channels[number].state(self._xg, self._gs)
        keys = sorted(states)
        self._keys = np.array(keys)
        self._drums, self._tuning, self._bend_range = map(np.array, zip(*map(states.__getitem__, keys), strict=True))

    def _events(self, data: bytes, controls: Int64s, metas: Int64s) -> Iterator[tuple[int, bool, int, Change]]:
        """Each change after its tick, its rank and its port. A reset comes before all else at its tick."""
        for _, tick, _, start, stop, port in metas[metas[:, ev.META_KIND] == ev.SYSTEM_EXCLUSIVE].tolist():
            for change in self._changes(data[start:stop].removesuffix(b"\xf7")):
                yield tick, change[1] is not Setting.RESET, port, change
        for _, channel, tick, control, value in controls[controls[:, ev.CONTROL] != ev.WHEEL].tolist():
            setting, scale = CONTROLS[control]
            yield tick, True, 0, (channel, setting, scale(value))

    def _changes(self, message: bytes) -> Iterator[Change]:
        if not 4 <= len(message) <= LONGEST_MESSAGE_BYTES:
            return
        if message[0] == 0x41 and message[2:4] == b"\x42\x12" and len(message) > 8:
            self._gs = True
            yield from _gs(message)
        elif message[0] == 0x43 and message[2] == 0x4C and len(message) > 6:
            self._xg = True
            yield from _xg(message)
        else:
            yield from _universal(message)

    def _rows(self, table: Int64s) -> Int64s:
        """For each note or control, the state of its channel at its tick."""
        keys = table[:, ev.CHANNEL] << TICK_BITS | np.minimum(table[:, ev.ON], 2**TICK_BITS - 1)
        return np.asarray(np.searchsorted(self._keys, keys, side="right") - 1)

    def apply(self, notes: Int64s) -> None:
        """Mark the drum notes, and move the others to the pitch that their channel's tuning gives them."""
        rows = self._rows(notes)
        notes[:, ev.DRUM] = self._drums[rows]
        if self._tuning.any():
            notes[:, ev.PITCH] = (notes[:, ev.PITCH] + self._tuning[rows]).clip(0, 127)

    def wheels(self, controls: Int64s) -> tuple[Int64s, Float64s]:
        """The moves of the pitch wheels, and the semitones that each bends by."""
        moves = controls[controls[:, ev.CONTROL] == ev.WHEEL]
        return moves, (moves[:, ev.VALUE] / ev.CENTRE - 1) * self._bend_range[self._rows(moves)]
