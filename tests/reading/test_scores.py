import re
import zipfile

import numpy as np
import pytest

from screening.errors import InputError
from screening.reading.limits import MAX_FILE_BYTES
from screening.reading.musicxml import read_musicxml
from screening.reading.one_file import read
from tests.naive.scores import CORPUS, music21_notes, struck

STEPS = {"C": 60, "D": 62, "E": 64, "F": 65, "G": 67, "A": 69, "B": 71}
C_MAJOR, B_FLAT_MINOR = 0b10010001, 0b10000100010


def pitches(names):
    return [STEPS[name] for name in names.replace(" ", "")]


def note(step, length=1, more=""):
    return f"<note><pitch><step>{step}</step><octave>4</octave></pitch><duration>{length}</duration>{more}</note>"


def two(steps):
    return "".join(map(note, steps))


def barline(side, ending="", repeat=""):
    ending = ending and f'<ending number="{ending}" type="{"start" if side == "left" else "stop"}"/>'
    return f'<barline location="{side}">{ending}{repeat and f"<repeat {repeat}/>"}</barline>'


def direction(content):
    return f"<direction><direction-type>{content}</direction-type></direction>"


def score(*parts, first=1, attributes="", prolog=""):
    """A score in 2/4. Each part is a list of its bars' contents."""
    time = "<time><beats>2</beats><beat-type>4</beat-type></time>"
    opening = f"<attributes><divisions>1</divisions>{time}{attributes}</attributes>"
    names = "".join(f'<score-part id="P{k}"><part-name>Player {k}</part-name></score-part>' for k in range(len(parts)))
    music = "".join(
        f'<part id="P{k}">'
        + "".join(f'<measure number="{first + n}">{opening * (n == 0)}{bar}</measure>' for n, bar in enumerate(bars))
        + "</part>"
        for k, bars in enumerate(parts)
    )
    title = "<work><work-title>Étude</work-title></work>"
    return f"{prolog}<score-partwise>{title}<part-list>{names}</part-list>{music}</score-partwise>"


PLAIN = [two("CD"), two("EF"), two("GA")]
START, BACK = barline("left", repeat='direction="forward"'), 'direction="backward"'


@pytest.fixture
def load(tmp_path):
    """The first line of a text's first work, its bar numbers, and the work."""

    def load(text, suffix=".musicxml", encoding="utf-8"):
        (path := tmp_path / f"tune{suffix}").write_bytes(text.encode(encoding))
        work = read(path)[0]
        return work.lines[0], work.timeline.bars(work.lines[0].onset)[0].tolist(), work

    return load


def test_tied_notes_are_one_and_a_pickup_is_bar_zero(load):
    tied = [
        note("C"),
        note("D") + note("E", more='<tie type="start"/>'),
        note("E", more='<tie type="stop"/>') + note("F"),
        two("GA"),
    ]
    line, bars, work = load(score(tied, first=0))
    assert line.pitch.tolist() == pitches("CDEFGA")
    assert line.onset.tolist() == [0, 1, 2, 4, 5, 6]
    assert line.duration.tolist() == [1, 1, 2, 1, 1, 1]
    assert bars == [0, 1, 1, 2, 3, 3]
    assert work.timeline.bars(np.array([0.0]))[1] == -1


def test_repeats_and_endings_are_played_with_their_printed_bar_numbers(load):
    bars = [
        two("CC"),
        START + two("DD"),
        barline("left", "1") + two("EE") + barline("right", "1", BACK),
        barline("left", "2") + two("FF") + barline("right", "2"),
        two("GG") + barline("right", repeat=BACK),
    ]
    line, numbers, _ = load(score(bars))
    assert line.pitch.tolist() == pitches("CC DD EE DD FF GG GG")
    assert numbers[::2] == [1, 2, 3, 2, 4, 5, 5]


def test_a_repeat_can_ask_for_more_passes(load):
    line, bars, _ = load(score([two("CD") + barline("right", repeat=f'{BACK} times="3"'), two("EF")], first=17))
    assert (line.pitch.tolist(), bars[::2]) == (pitches("CD CD CD EF"), [17, 17, 17, 18])


def test_da_capo_ends_at_fine_without_repeats(load):
    fine, back = direction("<words>Fine</words>"), direction("<words>D.C. al Fine</words>")
    written = score([two("CD") + fine + barline("right", repeat=BACK), two("EF") + back])
    line, _, _ = load(written)
    assert line.pitch.tolist() == pitches("CD CD EF CD")


def test_dal_segno_jumps_to_the_coda(load):
    coda, back = direction("<coda/>"), direction("<words>D.S. al Coda</words>")
    line, _, _ = load(score([two("CC"), direction("<segno/>") + two("DD") + coda, two("EE") + back, coda + two("FF")]))
    assert line.pitch.tolist() == pitches("CC DD EE DD FF")


def test_chord_symbols_are_harmony_and_not_notes(load):
    def symbol(step, alter, kind):
        root = f"<root><root-step>{step}</root-step><root-alter>{alter}</root-alter></root>"
        return f"<harmony>{root}<kind>{kind}</kind></harmony>"

    written = score([two("CD"), symbol("C", 0, "major") + two("EF"), note("G") + symbol("B", -1, "minor") + note("A")])
    line, _, _ = load(written)
    assert line.pitch.tolist() == pitches("CDEFGA")
    assert line.chord.tolist() == [0, 0, C_MAJOR, C_MAJOR, C_MAJOR, B_FLAT_MINOR]


def test_a_transposing_instrument_sounds_at_concert_pitch(load):
    clarinet = "<transpose><diatonic>-1</diatonic><chromatic>-2</chromatic></transpose>"
    line, _, _ = load(score(PLAIN, attributes=clarinet))
    assert (line.pitch + 2).tolist() == pitches("CDEFGA")


def test_grace_notes_take_no_time_and_tempo_marks_count(load):
    grace = "<note><grace/><pitch><step>B</step><octave>4</octave></pitch></note>"
    slow = direction("<metronome><beat-unit>half</beat-unit><per-minute>30</per-minute></metronome>")
    line, _, work = load(score([slow + grace + PLAIN[0], *PLAIN[1:]]))
    assert line.pitch.tolist() == pitches("CDEFGA")
    assert work.timeline.seconds(line.onset).tolist() == list(range(6))


def test_the_part_with_lyrics_is_the_melody(load):
    sung = ["".join(note(step, more="<lyric><text>la</text></lyric>") for step in bar) for bar in ("CG", "CG", "CA")]
    line, _, _ = load(score(PLAIN, sung))
    assert (line.name, line.pitch.tolist()) == ("Player 1 (part 2)", pitches("CGCGCA"))


def parts_of(text):
    """The pitches and onsets of each part of a score."""
    return [(part.pitch.tolist(), part.onset.tolist()) for part in read_musicxml(text.encode()).parts]


def move(direction, length):
    return f"<{direction}><duration>{length}</duration></{direction}>"


def style(content):
    return f"<attributes><measure-style>{content}</measure-style></attributes>"


@pytest.mark.parametrize(
    "name",
    ["bach/bwv66.6.mxl", "bach/bwv269.mxl", "leadSheet/fosterBrownHair.mxl", "schoenberg/opus19/movement2.mxl"],
)
def test_real_scores_have_the_notes_that_music21_finds(name):
    assert struck(read_musicxml((CORPUS / name).read_bytes())) == music21_notes(CORPUS / name)


def test_each_staff_is_a_part_with_its_voices_and_the_chords_that_start_on_it():
    bar = two("GA") + move("backup", 2) + move("forward", 1) + note("E", more="<voice>2</voice>")
    bar += move("backup", 2) + note("C", 2, "<staff>2</staff>") + note("D", 2, "<chord/><staff>1</staff>")
    assert parts_of(score([bar])) == [(pitches("GEA"), [0, 1, 1]), (pitches("CD"), [0, 0])]


def test_a_forward_fills_a_bar_but_not_a_pickup():
    written = score([note("C") + move("forward", 1), note("D") + move("forward", 1), note("E")])
    assert parts_of(written)[0][1] == [0, 2, 4]
    assert parts_of(written.replace('number="1"', 'number="0" implicit="yes"'))[0][1] == [0, 1, 3]


def test_a_tie_keeps_to_its_voice_in_a_unison():
    def unison(tie):
        return note("C", 2, "<voice>1</voice>") + move("backup", 2) + note("C", 2, f"{tie}<voice>2</voice>")

    [part] = read_musicxml(score([unison('<tie type="start"/>'), unison("")]).encode()).parts
    assert list(zip(part.onset, part.duration, strict=True)) == [(0, 2), (0, 4), (2, 2)]


def test_a_note_without_a_duration_has_that_of_its_printed_value():
    written = score([note("C", more="<type>quarter</type><dot/>").replace("<duration>1</duration>", "") + note("D")])
    assert parts_of(written) == [(pitches("CD"), [0, 1.5])]


def test_cues_slashes_and_percussion_take_time_and_are_reported_but_give_no_notes():
    bars = [
        note("C") + note("D", more="<cue/>"),
        note("B", more="<notehead>slash</notehead>") * 2,
        style('<slash type="start"/>') + two("BB"),
        style('<slash type="stop"/>') + "<note><unpitched/><duration>1</duration></note>" + note("E"),
    ]
    assert parts_of(score(bars)) == [(pitches("CE"), [0, 7])]
    repairs = "; ".join(read_musicxml(score(bars).encode()).repairs)
    assert re.fullmatch(r".*cue.*\(1x\); .*slash.*\(4x\); .*percussion.*\(1x\)", repairs)


def test_a_tune_is_not_hidden_by_slashes_for_heads():
    slashed = "".join(note(step, more="<notehead>slash</notehead>") for step in "CD")
    assert parts_of(score([slashed])) == [(pitches("CD"), [0, 1])]


def test_a_part_in_the_percussion_clef_is_drums():
    [part] = read_musicxml(score(PLAIN, attributes="<clef><sign>percussion</sign></clef>").encode()).parts
    assert part.drums


def test_an_empty_bar_with_a_repeat_sign_has_the_notes_of_the_bar_before():
    start, stop = style('<measure-repeat type="start">1</measure-repeat>'), style('<measure-repeat type="stop"/>')
    assert parts_of(score([two("CD"), start, "", stop + two("EF")])) == [(pitches("CD CD CD EF"), list(range(8)))]


def test_a_transposition_can_change_and_an_octave_line_changes_no_pitch():
    down = "<attributes><transpose><chromatic>-2</chromatic><octave-change>-1</octave-change></transpose></attributes>"
    bars = [direction('<octave-shift type="down" size="8"/>') + two("CD"), down + two("DE")]
    assert parts_of(score(bars))[0][0] == [60, 62, 48, 50]


def test_jumps_may_be_given_only_for_playback():
    signs = ["", 'segno="s"', 'tocoda="c"', 'dalsegno="s"', 'coda="c"']
    bars = [note(step, 2) + f"<sound {sign}/>" for step, sign in zip("CDEFG", signs, strict=True)]
    assert parts_of(score(bars))[0][0] == pitches("CDEF DE G")


@pytest.mark.parametrize(
    "content",
    [
        "<root><root-step>H</root-step></root><kind>major</kind>",
        "<root><root-step>C</root-step><root-alter>flat</root-alter></root><kind>major</kind>",
        "<root><root-step>C</root-step></root><kind>unheard-of</kind>",
        "<function>V</function><kind>dominant</kind>",
        "<degree><degree-alter>-99999</degree-alter></degree>",
    ],
)
def test_a_bad_chord_symbol_costs_only_itself(content):
    good = "<harmony><root><root-step>C</root-step></root><kind>major</kind><inversion>-1</inversion></harmony>"
    piece = read_musicxml(score([good + two("CD"), f"<harmony>{content}</harmony>" + two("EF")]).encode())
    assert (piece.parts[0].pitch.tolist(), piece.chords) == (pitches("CDEF"), ((0, C_MAJOR),))
    assert piece.repairs == ("left out a chord symbol that is not understood (1x)",)


def test_a_timewise_score_reads_as_the_partwise_one():
    lower = [note(step, 2) for step in "CDE"]
    bars = "".join(
        f'<measure number="{k}"><part id="P0">{top}</part><part id="P1">{bottom}</part></measure>'
        for k, (top, bottom) in enumerate(zip(PLAIN, lower, strict=True), 1)
    )
    assert parts_of(f"<score-timewise>{bars}</score-timewise>") == parts_of(score(PLAIN, lower))


@pytest.mark.parametrize(
    ("declared", "saved", "title"),
    [
        ("Shift_JIS", "shift_jis", "さくら"),
        ("windows-1251", "cp1251", "Этюд"),
        ("UTF-16", "utf-8", "Étude"),
        ("UTF-8", "utf-8-sig", "Étude"),
    ],
)
def test_a_score_is_read_in_its_encoding_and_control_characters_do_no_harm(declared, saved, title):
    text = score(PLAIN, prolog=f'<?xml version="1.0" encoding="{declared}"?>').replace("Étude", f"{title}\x1b")
    assert read_musicxml(text.encode(saved)).title == title


def test_an_archive_is_read_for_the_score_that_it_lists_first(tmp_path):
    with zipfile.ZipFile(tmp_path / "packed.mxl", "w") as archive:
        archive.writestr("META-INF/container.xml", '<container><rootfile full-path="A &amp; B.xml"/></container>')
        archive.writestr("longer.xml", score(PLAIN * 2))
        archive.writestr("A & B.xml", score(PLAIN))
    assert len(read(tmp_path / "packed.mxl")[0].lines[0]) == 6


def test_a_score_reads_alike_in_utf16_and_compressed(load, tmp_path):
    _, _, work = load(score(PLAIN, prolog='<?xml version="1.0" encoding="UTF-16"?>'), ".XML", "utf-16")
    with zipfile.ZipFile(tmp_path / "packed.mxl", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("META-INF/container.xml", "<container><rootfile full-path='It's.xml'/></container>")
        archive.writestr("It's.xml", score(PLAIN))
    [packed] = read(tmp_path / "packed.mxl")
    assert (packed.digest, packed.metadata.title) == (work.digest, "Étude")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_xml_never_loads_an_outside_file(load, tmp_path, encoding):
    (tmp_path / "private.dtd").write_text('<!ENTITY x "private">')
    where = (tmp_path / "private.dtd").as_uri()
    with pytest.raises(InputError, match="entities"):
        load(
            score(PLAIN, prolog=f'<!DOCTYPE s [<!ENTITY x SYSTEM "{where}">]>').replace("Étude", "&x;"),
            ".xml",
            encoding,
        )
    with pytest.raises(InputError, match="undefined entity"):
        load(score(PLAIN, prolog=f'<!DOCTYPE s SYSTEM "{where}">').replace("Étude", "&x;"), ".xml", encoding)


def test_an_archive_that_unpacks_past_the_limit_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "swollen.mxl", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("score.xml", b" " * (MAX_FILE_BYTES + 1))
    with pytest.raises(InputError, match="when unpacked"):
        read(tmp_path / "swollen.mxl")


@pytest.mark.parametrize(
    ("text", "suffix", "reason"),
    [
        ("<invoice/>", ".xml", "not a MusicXML score"),
        (score(PLAIN)[:-30], ".xml", "not well-formed"),
        (score([two("CD") + barline("right", repeat=f'{BACK} times="999999999"')]), ".xml", "with its repeats"),
        (score(PLAIN).replace("<step>E<", "<step>H<"), ".xml", "bar 2 has a value that makes no sense"),
        (score(PLAIN).replace("<divisions>1<", "<divisions>0<"), ".xml", "bar 1 has a value that makes no sense"),
    ],
    ids=range(5),
)
def test_a_bad_score_is_refused_with_its_reason(load, text, suffix, reason):
    with pytest.raises(InputError, match=reason):
        load(text, suffix)
