import zipfile

import numpy as np
import pytest

from screening.errors import InputError
from screening.reading.limits import MAX_FILE_BYTES
from screening.reading.sources import explain, read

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


@pytest.fixture
def abc(load):
    return lambda music, header="M:2/4\nL:1/4\nK:C": load(f"X:1\nT:Air\n{header}\n{music}\n", ".abc")


def test_tied_notes_are_one_and_a_pickup_is_bar_zero(load, abc):
    tied = [
        note("C"),
        note("D") + note("E", more='<tie type="start"/>'),
        note("E", more='<tie type="stop"/>') + note("F"),
        two("GA"),
    ]
    for line, bars, work in (load(score(tied, first=0)), abc("C|DE-|EF|GA|]")):
        assert line.pitch.tolist() == pitches("CDEFGA")
        assert line.onset.tolist() == [0, 1, 2, 4, 5, 6]
        assert line.duration.tolist() == [1, 1, 2, 1, 1, 1]
        assert bars == [0, 1, 1, 2, 3, 3]
        assert work.timeline.bars(np.array([0.0]))[1] == -1


def test_repeats_and_endings_are_played_with_their_printed_bar_numbers(load, abc):
    bars = [
        two("CC"),
        START + two("DD"),
        barline("left", "1") + two("EE") + barline("right", "1", BACK),
        barline("left", "2") + two("FF") + barline("right", "2"),
        two("GG") + barline("right", repeat=BACK),
    ]
    for line, numbers, _ in (load(score(bars)), abc("CC|:DD|1EE:|2FF||GG:|")):
        assert line.pitch.tolist() == pitches("CC DD EE DD FF GG GG")
        assert numbers[::2] == [1, 2, 3, 2, 4, 5, 5]


def test_a_repeat_can_ask_for_more_passes(load):
    line, bars, _ = load(score([two("CD") + barline("right", repeat=f'{BACK} times="3"'), two("EF")], first=17))
    assert (line.pitch.tolist(), bars[::2]) == (pitches("CD CD CD EF"), [17, 17, 17, 18])


def test_da_capo_ends_at_fine_without_repeats(load, abc):
    fine, back = direction("<words>Fine</words>"), direction("<words>D.C. al Fine</words>")
    written = score([two("CD") + fine + barline("right", repeat=BACK), two("EF") + back])
    for line, _, _ in (load(written), abc("C!fine!D:|EF!D.C.!|]")):
        assert line.pitch.tolist() == pitches("CD CD EF CD")


def test_dal_segno_jumps_to_the_coda(load):
    coda, back = direction("<coda/>"), direction("<words>D.S. al Coda</words>")
    line, _, _ = load(score([two("CC"), direction("<segno/>") + two("DD") + coda, two("EE") + back, coda + two("FF")]))
    assert line.pitch.tolist() == pitches("CC DD EE DD FF")


def test_chord_symbols_are_harmony_and_not_notes(load, abc):
    def symbol(step, alter, kind):
        root = f"<root><root-step>{step}</root-step><root-alter>{alter}</root-alter></root>"
        return f"<harmony>{root}<kind>{kind}</kind></harmony>"

    written = score([two("CD"), symbol("C", 0, "major") + two("EF"), note("G") + symbol("B", -1, "minor") + note("A")])
    for line, _, _ in (load(written), abc('"Slowly"CD|"C"E">x"F|G"Bbm"A|')):
        assert line.pitch.tolist() == pitches("CDEFGA")
        assert line.chord.tolist() == [0, 0, C_MAJOR, C_MAJOR, C_MAJOR, B_FLAT_MINOR]


def test_a_transposing_instrument_sounds_at_concert_pitch(load, abc):
    clarinet = "<transpose><diatonic>-1</diatonic><chromatic>-2</chromatic></transpose>"
    for line, _, _ in (load(score(PLAIN, attributes=clarinet)), abc("CD|EF|GA|", "L:1/4\nK:C transpose=-2")):
        assert (line.pitch + 2).tolist() == pitches("CDEFGA")


def test_grace_notes_take_no_time_and_tempo_marks_count(load, abc):
    grace = "<note><grace/><pitch><step>B</step><octave>4</octave></pitch></note>"
    slow = direction("<metronome><beat-unit>half</beat-unit><per-minute>30</per-minute></metronome>")
    for line, _, work in (
        load(score([slow + grace + PLAIN[0], *PLAIN[1:]])),
        abc("{B}CD|EF|GA", "L:1/4\nQ:1/2=30\nK:C"),
    ):
        assert line.pitch.tolist() == pitches("CDEFGA")
        assert work.timeline.seconds(line.onset).tolist() == list(range(6))


def test_the_part_with_lyrics_is_the_melody(load):
    sung = ["".join(note(step, more="<lyric><text>la</text></lyric>") for step in bar) for bar in ("CG", "CG", "CA")]
    line, _, _ = load(score(PLAIN, sung))
    assert (line.name, line.pitch.tolist()) == ("Player 1 (part 2)", pitches("CGCGCA"))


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
        ("<invoice/>", ".xml", "not a partwise MusicXML score"),
        (score(PLAIN)[:-30], ".xml", "not well-formed"),
        (score([two("CD") + barline("right", repeat=f'{BACK} times="999999999"')]), ".xml", "with its repeats"),
        ("X:1\nT:No key\nCDEFG|", ".abc", "no K: line"),
        ("X:1\nK:C\nCD|1-999999999 EF:|", ".abc", "a hundred passes"),
        ("X:1\nP:((A999)999)999\nK:C\nP:A\nCDEFG|", ".abc", "limit"),
    ],
    ids=range(6),
)
def test_a_bad_score_is_refused_with_its_reason(load, text, suffix, reason):
    with pytest.raises(InputError, match=reason):
        load(text, suffix)


@pytest.mark.parametrize(
    ("music", "expected"),
    [
        ("^FG F|F^C-|CC|", [66, 67, 66, 65, 61, 60]),
        ("CF|[K:D]CF|\nK:F\nBB|", [60, 65, 61, 66, 70, 70]),
        ("[CEG]A|[DF]B|[Cc]2|", [67, 69, 65, 71, 72]),
        ("CD|EF|G2|\n\nA bad age faded.", pitches("CDEFG")),
        ("CD|\n\nEF|G2|", pitches("CDEFG")),
        ("V:1\nCD|EF|\nV:2\nC,2|C,2|\n[V:1]GA|\n[V:2]C,2|", pitches("CDEFGA")),
    ],
    ids=["accidentals", "key changes", "chords", "prose after the tune", "blank line in the tune", "voices"],
)
def test_abc_is_read_as_a_player_would(abc, music, expected):
    assert abc(music)[0].pitch.tolist() == expected


def test_abc_rhythm_follows_triplets_dots_and_long_rests(abc):
    line, bars, _ = abc("(3CDE|F>G|Z3|A2|")
    assert line.onset == pytest.approx([0, 2 / 3, 4 / 3, 2, 3.5, 10])
    assert bars == [1, 1, 1, 2, 2, 6]


def test_an_upbeat_after_a_repeat_belongs_to_the_bar_that_it_completes(abc):
    assert abc("C|DE|F:|G|AB|")[1] == [0, 1, 1, 2, 0, 1, 1, 2, 2, 3, 3]


def test_abc_sections_are_played_in_the_order_of_the_header(abc):
    line, _, _ = abc("P:A\nCD|\nP:B\nEF:|", "M:2/4\nL:1/4\nP:ABA\nK:C")
    assert line.pitch.tolist() == pitches("CD EF EF CD")


@pytest.mark.parametrize(("numbers", "ids"), [((7, 8, 9), ["book#7", "book#9"]), ((1, 1, 1), ["book#1", "book#3"])])
def test_each_tune_of_a_book_is_a_work_and_a_bad_one_stops_no_other(tmp_path, numbers, ids):
    text = "L:1/4\r\n\r\nX:{}\r\nT:Café\r\nK:C\r\nCDEFG|\r\n\r\nX:{}\r\nK:Q\r\nCDEFG|\r\n\r\nX:{}\r\nK:G\r\nGFEDC|"
    (tmp_path / "book.abc").write_bytes(text.format(*numbers).encode("cp1252"))
    readings, [skipped] = explain(tmp_path / "book.abc")
    assert [reading.work.id for reading in readings] == ids
    assert readings[0].work.metadata.title == "Café"
    assert readings[1].work.lines[0].onset.tolist() == [0, 1, 2, 3, 4]
    assert "key" in skipped.reason


def test_generated_abc_has_the_notes_that_abc2midi_gives(data):
    pairs = [(read(path)[0], read(path.with_suffix(".mid"))[0]) for path in (data / "generated").glob("*.abc")]
    assert np.mean([a.lines[0].pitch.tolist() == b.lines[0].pitch.tolist() for a, b in pairs]) > 0.95
