"""MIDI files are read as a synthesiser plays them: drums, ports, tuning, bends, and instruments on several channels."""

import numpy as np
import pytest

from screening.errors import InputError
from screening.reading import midi_events as ev
from screening.reading.melody import find_lines
from screening.reading.midi import _scan, read_midi
from screening.reading.midi_chunks import find_chunks
from tests.naive.reading import midi_controls
from tests.reading.handmade import END, PITCHES, chunk, event, meta, midi, notes


def exclusive(text, delta=0):
    content = bytes.fromhex(text)
    return event(delta, 0xF0, len(content) + 1, *content, 0xF7)


def gs(text, delta=0):
    return exclusive(f"41104212 {text} {-sum(bytes.fromhex(text)) % 128:02x}", delta)


def xg(text):
    return exclusive(f"43104C {text}")


def bank(channel, number):
    return event(0, 0xB0 + channel, 0, number) + event(0, 0xC0 + channel, 0)


def parameter(number, value, delta=0):
    return event(delta, 0xB0, 101, 0) + event(0, 0xB0, 100, number) + event(0, 0xB0, 6, value)


def wheel(semitones, delta=0, reach=2):
    value = min(round(8192 + 8192 * semitones / reach), 16383)
    return event(delta, 0xE0, value & 127, value >> 7)


def held(pitch, during, left=96):
    return event(0, 0x90, pitch, 80) + during + event(left, 0x80, pitch, 0)


def piece_of(*tracks):
    return read_midi(midi(*(chunk(track + END) for track in tracks)))


def played(*tracks):
    part = piece_of(*tracks).parts[0]
    return list(zip(part.onset.tolist(), part.pitch.tolist(), strict=True))


GM2_ON, GS_ON, XG_ON = exclusive("7E7F0903"), gs("40007F00"), xg("00007E00")
KITS = {
    "channel 10": (b"", 9, True),
    "channel 10 with the usual bank": (GS_ON + bank(9, 0), 9, True),
    "GM2 kit": (bank(2, 120), 2, True),
    "GM2 voice on channel 10": (GM2_ON + bank(9, 121), 9, False),
    "GS rhythm part": (gs("401A1502"), 10, True),
    "GS rhythm part with the usual bank": (gs("401A1502") + bank(10, 0), 10, True),
    "GS voice on channel 10": (gs("40101500") + bank(9, 0), 9, False),
    "GS voice in bank 127": (GS_ON + bank(0, 127), 0, False),
    "XG kit": (XG_ON + bank(2, 127), 2, True),
    "XG effects kit": (XG_ON + bank(2, 126), 2, True),
    "XG kit by part mode": (xg("08020702"), 2, True),
    "XG voice by part mode": (xg("08090700"), 9, False),
    "XG voice by bank": (XG_ON + bank(9, 0), 9, False),
    "channel 10 in a file for both GS and XG": (GS_ON + XG_ON + bank(9, 0), 9, True),
}


@pytest.mark.parametrize(("setup", "channel", "drums"), KITS.values(), ids=KITS)
def test_a_channel_plays_drums_or_not_whichever_track_sets_it_up(setup, channel, drums):
    tune = notes(channel=channel)
    for tracks in ([setup + tune], [setup, tune], [tune, setup]):
        assert [part.drums for part in piece_of(*tracks).parts] == [drums]


def test_a_channel_is_drums_only_from_its_setup_to_the_next_reset():
    setup = gs("40111501", 2 * 96) + gs("40007F00", 3 * 96)
    parts = piece_of(setup, notes()).parts
    assert [(part.drums, part.onset.tolist()) for part in parts] == [(False, [0, 1, 5, 6, 7]), (True, [2, 3, 4])]


@pytest.mark.parametrize(("kind", "first", "second"), [(0x21, b"\0", b"\1"), (0x09, b"Out A", b"Out B")])
def test_each_port_has_channels_of_its_own(kind, first, second):
    tracks = [bank(3, 120) + meta(kind, first) + notes(channel=3), meta(kind, second) + notes(channel=3)]
    assert [part.drums for part in piece_of(*tracks, meta(kind, second) + notes(channel=9)).parts] == [1, 0, 1]


def test_a_setup_track_without_a_port_reaches_the_port_that_plays():
    assert piece_of(gs("40111501"), meta(0x21, b"\2") + notes()).parts[0].drums


TUNINGS = {
    "coarse": (parameter(2, 67), 3),
    "fine": (parameter(1, 0), -1),
    "a little sharp": (parameter(1, 80), 0),
    "master coarse": (exclusive("7F7F0404003E"), -2),
    "master and own fine, which add up": (exclusive("7F7F04030058") + parameter(1, 88), 1),
    "GS master key shift": (gs("40000545"), 5),
    "GS master tune": (gs("40000000070E08"), 1),
    "GS key shift": (gs("4011163C"), -4),
    "XG transpose": (xg("00000642"), 2),
    "XG note shift": (xg("0800084C"), 12),
    "another channel's": (xg("0801084C"), 0),
    "a maker's own parameter": (parameter(2, 64) + event(0, 0xB0, 99, 1) + event(0, 0xB0, 6, 70), 0),
    "a standing bend": (wheel(-1), -1),
    "a small standing bend": (wheel(0.4), 0),
    "a wide bend": (parameter(0, 12) + wheel(7, reach=12), 7),
    "a wide bend in GS": (gs("4021104C") + wheel(7, reach=12), 7),
    "a bend that is reset": (wheel(2) + event(0, 0xB0, 121, 0), 0),
}


@pytest.mark.parametrize(("setup", "semitones"), TUNINGS.values(), ids=TUNINGS)
def test_notes_sound_as_their_channel_is_tuned(setup, semitones):
    assert (piece_of(notes(), setup).parts[0].pitch - semitones).tolist() == PITCHES


def test_tuning_counts_from_its_tick_and_spares_drums():
    tune, drums = piece_of(exclusive("7F7F04040043", 4 * 96), notes(), notes(channel=9)).parts
    assert ((tune.pitch - PITCHES).tolist(), drums.pitch.tolist()) == ([0] * 4 + [3] * 4, PITCHES)


@pytest.mark.parametrize("late", [0, 3])
def test_a_tune_played_on_one_key_with_the_wheel_has_its_pitches(late):
    body = b"".join(held(60, wheel(pitch - 60, late, 12), 96 - late) for pitch in PITCHES)
    assert played(parameter(0, 12) + body) == list(enumerate(PITCHES))


def test_a_jump_of_the_wheel_under_a_held_key_starts_a_note():
    [part] = piece_of(held(60, wheel(2, 96) + wheel(-1, 48)) + wheel(0) + notes([64])).parts
    assert (part.pitch.tolist(), part.duration.tolist()) == ([60, 62, 59, 64], [1, 0.5, 1, 1])


def test_a_jump_for_the_next_key_does_not_split_a_note_that_still_rings():
    body = held(60, wheel(2, 96) + event(0, 0x90, 65, 80), 48) + event(48, 0x80, 65, 0)
    assert played(body) == [(0, 60), (1, 67)]


@pytest.mark.parametrize(
    "curve",
    [np.linspace(0, 2, 12), np.linspace(-2, 0, 12), 0.8 * np.sin(np.arange(12)), 1.9 + 0.1 * np.sin(np.arange(12))],
    ids=["bend", "scoop", "vibrato", "shaken bend"],
)
def test_expression_changes_no_note(curve):
    body = b"".join(held(pitch, b"".join(wheel(one, 4) for one in curve), 48) + wheel(0) for pitch in PITCHES)
    assert played(body) == list(enumerate(PITCHES))


def test_a_track_bends_only_its_own_notes_on_a_channel_that_others_share():
    assert [part.pitch[0] for part in piece_of(notes(), wheel(2) + notes()).parts] == [60, 62]


def test_bends_cannot_multiply_notes_past_the_limit():
    struck, released = (b"".join(event(0, kind, pitch, 80) for pitch in range(128)) for kind in (0x90, 0x80))
    with pytest.raises(InputError, match="with those that bends make"):
        piece_of(struck + (wheel(2, 24) + wheel(0, 24)) * 3000 + released)


BASS = notes([36, 43] * 2, 11, 192)


def test_the_strings_of_a_guitar_are_one_part():
    guitar = b"".join(notes([pitch], pitch // 4 - 15) for pitch in PITCHES)
    piece = piece_of(guitar, BASS)
    assert (piece.parts[0].place, piece.parts[0].pitch.tolist()) == ("track 1, channel 1, with 2 more", PITCHES)
    assert find_lines(piece, "1")[0].line.pitch.tolist() == PITCHES


def test_two_instruments_of_one_track_stay_apart():
    turns = b"".join(notes([pitch], k % 2) for k, pitch in enumerate(PITCHES))
    assert len(piece_of(event(0, 0xC1, 40) + turns, BASS).parts) == 3


def test_a_track_for_each_pitch_is_one_part():
    tracks = dict.fromkeys(PITCHES, b"")
    free = dict.fromkeys(PITCHES, 0)
    for beat, pitch in enumerate(PITCHES):
        tracks[pitch] += event(96 * beat - free[pitch], 0x90, pitch, 80) + event(100, 0x80, pitch, 0)
        free[pitch] = 96 * beat + 100
    assert played(*tracks.values(), BASS) == list(enumerate(PITCHES))


def test_phrase_markers_do_not_cover_the_tune():
    piece = piece_of(held(105, notes(PITCHES[:4]), 0) + held(105, notes(PITCHES[4:]), 0))
    assert [part.pitch.tolist() for part in piece.parts] == [PITCHES, [105, 105]]


@pytest.mark.parametrize("seed", range(10))
def test_the_scanner_finds_the_controls_that_mido_does(seed):
    rng = np.random.default_rng(seed)

    def message():
        delta, channel, value = rng.integers([9, 2, 3]).tolist()
        control = int(rng.choice([0, 6, 6, 7, 38, 38, 98, 100, 100, 101, 101, 121]))
        return event(delta, int(rng.choice([0xB0, 0xB0, 0xB0, 0xE0])) + channel, control, value * (control != 101))

    content = midi(*(chunk(b"".join(message() for _ in range(200)) + END) for _ in range(2)))
    names = {ev.BEND_RANGE: "range", ev.FINE_TUNING: "fine", ev.COARSE_TUNING: "coarse", ev.BANK: "bank"}
    ours = [(*row[:3], names.get(row[3], "wheel"), row[4]) for row in _scan(content, find_chunks(content))[1].tolist()]
    assert ours == midi_controls(content)
