import pytest

from screening.errors import InputError
from screening.reading.humdrum import read_kern, split_pieces
from screening.reading.one_file import read
from tests.naive.scores import CORPUS, music21_notes, struck
from tests.reading.test_scores import pitches


def piece(lines):
    """Commas part the lines, and slashes with spaces around them part the spines."""
    [text] = split_pieces(lines.replace(", ", "\n").replace(" / ", "\t"))
    return read_kern(text)


def played(lines):
    """The pitches, onsets and bar numbers of one spine in 2/4."""
    music = piece(f"**kern, *M2/4, {lines}, *-")
    [part] = music.parts
    return part.pitch.tolist(), part.onset.tolist(), music.timeline.bars(part.onset)[0].tolist()


@pytest.mark.parametrize("name", ["palestrina/Agnus_01.krn", "palestrina/Kyrie_12.krn", "bach/bwv277.krn"])
def test_real_files_have_the_notes_that_music21_finds(name):
    [text] = split_pieces((CORPUS / name).read_text("latin-1"))
    text.lines = [(k, line.replace(":", "")) for k, line in text.lines if not line.startswith("*>")]
    assert struck(read_kern(text)) == music21_notes(CORPUS / name, repeats=False)


def test_letters_give_the_octave_and_every_accidental_is_written():
    assert played("*k[f#], 4CC, 4B-, 4f, 4f#, 4cc##, 4ccc--")[0] == [36, 58, 65, 66, 74, 82]


def test_values_dots_ties_and_grace_notes_give_the_rhythm():
    found = played("4c, =1, 4.d, 8qb, [8e, =2, 4e], 12f, 6g, =3, 3%2a, 40r, 0b")
    assert (found[0], found[2]) == (pitches("CDEFGAB"), [0, 1, 1, 2, 2, 3, 3])
    assert found[1] == pytest.approx([0, 1, 2.5, 4, 4 + 1 / 3, 5, 5.1 + 8 / 3])


def test_a_spine_can_split_and_join_within_a_bar():
    assert played("=1, 4c, *^, 8g / 4d, 8a / ., *v / *v, =2, 2e")[:2] == (pitches("CGDAE"), [0, 1, 1, 1.5, 2])


def test_the_last_spine_is_the_top_part_and_a_note_may_cross_a_bar_line():
    music = piece(
        '**kern / **kern / **text, *I"Bass / *I"Cantus / *, *M2/4 / *M2/4 / *, *MM60 / * / *, '
        "2C / 4c / la, . / 2d / ., =2 / =2 / =2, 2D / . / ., . / 4e / lu, *- / *- / *-"
    )
    assert [(part.title, part.onset.tolist(), part.syllables.tolist()) for part in music.parts] == [
        ("Cantus", [0, 1, 3], [0, 3]),
        ("Bass", [0, 2], []),
    ]
    assert music.timeline.seconds(music.parts[1].onset).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("lines", "order"),
    [
        ("2c, =2!|:, 2d, =3:|!|:, 2e, =:|!", "C DD EE"),
        ("*>A, 2c, =2, *>A1, 2d, =3:|!, *>A2, 2e", "CD CE"),
        ("*>[A,A,B,A], *>norep[A,B], *>A, 2c, =2:|!, *>B, 2d, =3, *>C, 2e", "CCDC E"),
        ("2c, !LO:TX:a:t=Fine, =2, !LO:TX:a:t=D.C. al Fine, 2d", "CDC"),
    ],
)
def test_repeat_signs_and_lists_of_sections_are_played(lines, order):
    assert played(lines)[0] == pitches(order)


def test_each_piece_of_a_file_is_a_work_with_its_title(tmp_path):
    tune = "**kern\r\n4c\r\n4d\r\n4e\r\n4f\r\n4g\r\n*-\r\n"
    (tmp_path / "book.krn").write_text(f"A stray line\n!!!OTL: &Eacute;tude\n{tune}{tune}!!!OTL@EN: Second")
    works = read(tmp_path / "book.krn")
    assert [(work.id, work.metadata.title) for work in works] == [("book#1", "Étude"), ("book#2", "Second")]


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("plain words", "no \\*\\*kern spine"),
        ("**mens, Lc, *-", "no \\*\\*kern spine"),
        ("**kern / **kern, 4c / 4e, 4d", "line 3 has 1 fields for 2 spines"),
        ("**kern, *M9999999/4", "256 beats"),
        (f"**kern, {'0' * 2000}c", "line 2 has a value that makes no sense"),
        (f"**kern, {'0' * 30}c", "quarter notes"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused_with_its_reason(lines, reason):
    with pytest.raises(InputError, match=reason):
        piece(lines)
