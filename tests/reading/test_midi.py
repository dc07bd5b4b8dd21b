import io
import re
import struct
from collections import Counter
from unittest.mock import patch

import mido
import numpy as np
import pytest

from screening.errors import InputError
from screening.reading.limits import MAX_CONTROLS, MAX_NOTES, MAX_TRACKS
from screening.reading.melody import find_lines
from screening.reading.midi import read_midi
from screening.reading.midi_chunks import is_cut_short
from screening.reading.one_file import read
from tests.naive.reading import midi_notes
from tests.reading.handmade import END, PITCHES, chunk, event, meta, midi, notes
from tests.reading.odd_files import read_right

TUNE, FIRST, SECOND = notes(), notes(PITCHES[:4]), notes(PITCHES[4:])
SOUND = midi(chunk(TUNE + END))
TEMPO_60, TEMPO_120 = meta(0x51, (1_000_000).to_bytes(3)), meta(0x51, (500_000).to_bytes(3))


def running(pitches):
    return b"".join(event(0, pitch, 80) + event(96, pitch, 0) for pitch in pitches)


def one_track(body):
    return midi(chunk(body + END))


OPENING = event(0, 0x90, 60, 80) + event(96, 60, 0)
DAMAGED = {
    "RIFF wrapper": (b"RIFF\0\0\0\0RMIDdata\0\0\0\0" + SOUND + b"LIST\4\0\0\0INFO", "wrapper"),
    "MacBinary wrapper": (bytes(128) + SOUND + bytes(40), "wrapper"),
    "long header": (chunk(struct.pack(">HHHH", 1, 1, 96, 0), b"MThd") + chunk(TUNE + END), "not a track"),
    "vendor chunk that holds a track's name": (midi(chunk(b"MTrk\0\0", b"XFIH"), chunk(TUNE + END)), "not a track"),
    "padding between tracks": (midi(chunk(END), bytes(3), chunk(TUNE + END)), "not a track"),
    "too few tracks declared": (midi(chunk(END), chunk(TUNE + END), count=1), "declares 1"),
    "too many tracks declared": (midi(chunk(TUNE + END), count=9), "declares 9"),
    "length too long": (midi(chunk(END, error=5), chunk(TUNE + END, error=900)), "length"),
    "length too short": (midi(chunk(TUNE + END, error=-31)), "length"),
    "length zero": (midi(chunk(TUNE + END, error=-len(TUNE + END))), "length"),
    "length that takes in the next track": (midi(chunk(END, error=len(TUNE) + 12), chunk(TUNE + END)), "length"),
    "no end of track": (midi(chunk(TUNE)), "no end-of-track"),
    "early end of track": (one_track(FIRST + END + SECOND), "follows the end"),
    "controller over 127": (one_track(event(0, 0xB0, 7, 200) + TUNE), "above 127"),
    "velocity over 127": (one_track(TUNE.replace(b"\x3e\x50", b"\x3e\xf0")), "above 127"),
    "running status after a lyric": (one_track(OPENING + meta(5, b"la") + running(PITCHES[1:])), "running status"),
    "running status after SysEx": (one_track(OPENING + event(0, 0xF0, 1, 0xF7) + running(PITCHES[1:])), "running"),
    "data before any status": (one_track(event(0, 7, 100) + TUNE), "unreadable bytes"),
    "meta event longer than its track": (one_track(FIRST + event(0, 0xFF, 1, 0xFF, 0x7F) + SECOND), "unreadable bytes"),
    "tempo of zero": (one_track(meta(0x51, bytes(3)) + TUNE), "unreadable tempo"),
    "empty time signature": (one_track(meta(0x58, b"") + TUNE), "unreadable tempo"),
    "note that is never released": (one_track(TUNE.replace(b"\x80\x43", b"\xa0\x43", 1)), "never released"),
    "no releases at all": (one_track(TUNE.replace(b"\x80", b"\xa0")), "never released"),
    "note of no length": (one_track(notes([99], ticks=0) + TUNE), "no length"),
    "division of zero": (midi(chunk(notes(ticks=480) + END), division=0), "assumed 480"),
}
ODD = {
    "impossible key": one_track(meta(0x59, b"\xee\x05") + TUNE),
    "clock and song position bytes": one_track(FIRST + event(0, 0xF8) + event(0, 0xF2, 1, 2) + SECOND),
    "type 2": midi(chunk(FIRST + END), chunk(SECOND + END), kind=2),
    "SMPTE time": midi(chunk(notes(ticks=500) + END), division=-25 * 256 + 40),
    "SMPTE time with a tempo change": midi(
        chunk(notes(PITCHES[:4], ticks=500) + TEMPO_60 + notes(PITCHES[4:], ticks=1000) + END), division=-25 * 256 + 40
    ),
    "distant end of track": midi(chunk(TUNE + meta(0x2F, b"", 0x0FFFFFFF))),
    "a channel for each note": one_track(b"".join(notes([pitch], k) for k, pitch in enumerate(PITCHES))),
}


def assert_is_the_tune(piece):
    [choice] = find_lines(piece)
    assert choice.line.pitch.tolist() == PITCHES
    assert choice.line.onset.tolist() == list(range(8))
    assert choice.line.duration.tolist() == [1] * 8


@pytest.mark.parametrize(("content", "repair"), DAMAGED.values(), ids=DAMAGED)
def test_a_damaged_file_gives_all_its_notes_and_names_the_repair(content, repair):
    piece = read_midi(content)
    assert_is_the_tune(piece)
    assert repair in " ".join(piece.repairs)


@pytest.mark.parametrize("content", ODD.values(), ids=ODD)
def test_an_odd_but_sound_file_needs_no_repair(content):
    piece = read_midi(content)
    assert_is_the_tune(piece)
    assert not piece.repairs


def test_a_key_struck_again_before_its_release_gives_two_notes():
    body = event(0, 0x90, 60, 80) + event(96, 0x90, 60, 80) + event(24, 0x80, 60, 0) + event(72, 0x80, 60, 0)
    [part] = read_midi(one_track(body)).parts
    assert (part.onset.tolist(), part.duration.tolist()) == ([0, 1], [1.25, 1])


def test_tempo_and_metre_count_on_any_track():
    changes = (
        meta(0x58, b"\3\2\0\0") + FIRST + TEMPO_120 + meta(0x58, b"\6\3\0\0", 2 * 96) + meta(0x58, b"\2\2", 6 * 96)
    )
    timeline = read_midi(midi(chunk(TEMPO_60 + END), chunk(changes + END))).timeline
    assert timeline.bars(np.array([0, 3, 6, 11, 12, 14]))[0].tolist() == [1, 2, 3, 4, 5, 6]
    assert timeline.seconds(np.array([4, 8])).tolist() == [4, 6]


@pytest.mark.parametrize(("name", "encoding"), [("Mélodie", "cp1252"), ("メロディ", "cp932"), ("主旋律", "utf-8")])
def test_track_names_are_read_in_their_own_encoding(name, encoding):
    assert read_midi(one_track(meta(3, name.encode(encoding)) + TUNE)).parts[0].title == name


def test_a_karaoke_file_gives_its_title_and_syllables():
    words = meta(1, b"@TThe Title of a Song") + b"".join(meta(1, b"la ", 96) for _ in range(6))
    piece = read_midi(midi(chunk(words + END), chunk(TUNE + END)))
    assert piece.title == "The Title of a Song"
    assert piece.parts[0].syllables.tolist() == [1, 2, 3, 4, 5, 6]


def test_a_file_that_is_cut_short_gives_its_first_notes_and_a_warning(tmp_path, caplog):
    (tmp_path / "cut.mid").write_bytes(SOUND[:-20])
    [work] = read(tmp_path / "cut.mid")
    assert work.lines[0].pitch.tolist() == PITCHES[:6]
    assert "notes may be missing" in caplog.text
    assert is_cut_short(SOUND[:-20]) and is_cut_short(SOUND[:10])
    assert not is_cut_short(SOUND) and not is_cut_short(SOUND[:-1])


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (lambda: b"", "no MIDI header"),
        (lambda: b"<html>Not found</html>", "not a MIDI file"),
        (lambda: one_track(b""), "no notes"),
        (lambda: one_track(OPENING + running([60]) * MAX_NOTES), "limit of 500,000 notes"),
        (lambda: one_track(TUNE + event(0, 0xE0, 0, 0) + bytes(3) * MAX_CONTROLS), "limit of 2,000,000 bends"),
        (lambda: midi(*[chunk(END)] * 2 * MAX_TRACKS), "limit of 4,096 tracks"),
        (lambda: midi(chunk(notes(ticks=0x0FFFFFFF) + END), division=1), "quarter notes"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_reason(content, reason):
    with pytest.raises(InputError, match=reason):
        read_midi(content())


def random_file(rng):
    """Chords, overlaps and controllers on several tracks and channels."""
    file = mido.MidiFile(ticks_per_beat=int(rng.choice([24, 96, 480])))
    for _ in range(rng.integers(1, 4)):
        track = file.add_track("name")
        for _ in range(80):
            time, channel, key, value = rng.integers([0, 8, 58, 0], [200, 11, 66, 128]).tolist()
            choices = [
                mido.Message("note_on", channel=channel, note=key, velocity=value),
                mido.Message("note_off", channel=channel, note=key),
                mido.Message("note_on", channel=channel, note=key, velocity=0),
                mido.Message("program_change", channel=channel, program=value),
                mido.Message("pitchwheel", channel=channel, pitch=value),
                mido.Message("sysex", data=[value] * key),
                mido.MetaMessage("lyrics", text="la" * value),
                mido.MetaMessage("set_tempo", tempo=5000 * key),
            ]
            track.append(choices[max(rng.integers(-3, len(choices)), 0)].copy(time=time))
    file.save(file=(buffer := io.BytesIO()))
    return buffer.getvalue()


def assert_agrees_with_mido(content):
    with patch("screening.reading.midi.follow_wheels", lambda notes, *_: notes):
        ours, piece = Counter(), read_midi(content)
    for part in (part for part in piece.parts if not part.drums):
        velocity = np.round(part.velocity * 127)
        ours.update(zip(part.onset, part.pitch, velocity, part.duration, strict=True))
    theirs = midi_notes(content)
    plain = Counter(note for note in theirs if note[3])
    assert not plain - ours
    assert not Counter(note[:3] for note in ours.elements()) - Counter(note[:3] for note in theirs if note[3] != 0)
    dropped = re.findall(r"no length \((\d+)x", " ".join(piece.repairs))
    assert ours.total() + sum(map(int, dropped)) == len(theirs)


@pytest.mark.parametrize("seed", range(20))
def test_the_scanner_agrees_with_mido_on_random_files(seed):
    assert_agrees_with_mido(random_file(np.random.default_rng(seed)))


def test_the_scanner_agrees_with_mido_on_real_files(data):
    paths = [path for path in sorted(data.rglob("*.mid")) if path.parent.name != "odd-files"]
    assert paths
    for path in paths:
        assert_agrees_with_mido(path.read_bytes())


def test_the_odd_files_give_their_expected_notes(data):
    assert not [name for name, right in read_right(data).items() if not right]


def mutate(content, rng):
    changed = bytearray(content)
    for _ in range(rng.integers(1, 12)):
        at = rng.integers(len(changed))
        changed[at : at + rng.integers(3)] = rng.bytes(rng.integers(3))
    return bytes(changed[: rng.integers(len(changed))] if rng.random() < 0.2 else changed)


@pytest.mark.filterwarnings("error")
def test_any_bytes_give_sound_lines_or_a_refusal():
    rng = np.random.default_rng(0)
    seeds = [random_file(rng), *ODD.values(), *(content for content, _ in DAMAGED.values()), one_track(rng.bytes(999))]
    readable = 0
    for _ in range(2000):
        try:
            piece = read_midi(mutate(seeds[rng.integers(len(seeds))], rng))
            choices = find_lines(piece)
        except InputError:
            continue
        for line in (choice.line for choice in choices):
            readable += 1
            assert line.pitch.min() >= 0 and line.pitch.max() <= 127
            assert (np.diff(line.onset) >= 0).all() and (line.duration > 0).all()
            assert np.isfinite(piece.timeline.seconds(line.onset + line.duration)).all()
    assert readable > 500
