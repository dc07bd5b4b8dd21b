"""The order in which a score's bars are played."""

import random

import pytest

from screening.errors import InputError
from screening.reading.bars import Bar, Mark
from screening.reading.repeats import playing_order
from screening.reading.score import count_on, ending_passes, follow_words


def played(signs):
    """The numbers of the bars as they are played. Commas part the bars, and semicolons the signs within one."""
    bars = [Bar(number) for number in range(1, signs.count(",") + 2)]
    for bar, own in zip(bars, signs.split(","), strict=True):
        for sign in map(str.strip, own.split(";")):
            if sign == "|:":
                bar.marks.add(Mark.REPEAT_START)
            elif sign == ":|":
                bar.times = 2
            elif sign.startswith("["):
                bar.passes = ending_passes(sign)
            else:
                follow_words(bar, sign)
    return "".join(str(bar.number) for bar in playing_order(bars))


@pytest.mark.parametrize(
    ("signs", "order"),
    [
        (", :|, , :|", "12123434"),
        (", [1.-3.; :|, [4", "12121213"),
        (", [1 3; :|, [2; :|, [4", "12131214"),
        (", [1 3; :|, [2 4; :|, ", "121312134"),
        (", [1 3; :|, [2 4; :|, [5", "1213121314"),
        (", [1 3 5; :|, [2 4; :|, [6", "121312131214"),
        (", [1 2; :|, [3 4; :|, , :|", "121213134545"),
        (", [1 3; :|, [2 4; :|, D.C.", "121312134134"),
        ("|:, [1, :|, [2, ", "123145"),
        (", [1; :|, [2, |:, [1; :|, [2", "12134546"),
        (", [1; :|, [2; Fine, D.C. al Fine", "1213413"),
        (":|, Fine, Menuetto da capo", "112312"),
        (":|, Fine, D.C. al Fine with repeats", "1123112"),
        (", Segno, To Coda, D.S. al Coda, Coda; |:, :|", "1234235656"),
        (", 𝄋, 𝄌, D.S. al 𝄌, 𝄌", "1234235"),
        ("Segno, To Coda on D.S., D.S., Coda", "123124"),
        ("|:, :|; D.C.", "121212"),
    ],
)
def test_repeats_and_jumps_are_taken_as_a_player_takes_them(signs, order):
    assert played(signs) == order


@pytest.mark.parametrize("words", ["tacet on D.S.", "(D.C. only)", "no repeat on the D.C.", "define", "dolce"])
def test_words_that_only_mention_a_jump_make_none(words):
    assert played(f", {words}, ") == "123"


def test_music_after_a_fine_and_in_an_ending_that_no_pass_reaches_is_still_played():
    assert played("Fine, D.C. al Fine, , ") == "12134"
    assert played(", [1; :|, [3") == "1213"


def test_no_jumble_of_signs_hides_a_bar():
    signs = ["", "", "|:", ":|", "[1", "[2", "[1 2", "[3", "Segno", "Coda", "To Coda", "Fine", "D.C.", "D.S. al Coda"]
    rng = random.Random(0)
    for _ in range(2000):
        score = ",".join(";".join(rng.sample(signs, 2)) for _ in range(9))
        assert set(played(score)) == set("123456789"), score


def test_endless_jumps_are_refused():
    with pytest.raises(InputError, match="99 jumps"):
        played("D.C.," * 100)


@pytest.mark.parametrize(
    ("lengths", "numbers"),
    [([1, 4, 3, 1, 4], [0, 1, 2, 2, 3]), ([4, 2, 2, 2, 2], [1, 2, 2, 3, 3]), ([4, 1, 1, 1], [1, 2, 3, 4])],
)
def test_only_the_two_halves_of_a_bar_share_a_number(lengths, numbers):
    bars = [Bar(length=length, metre=4) for length in lengths]
    for row, bar in enumerate(bars):
        bar.number = count_on(bars, row)
    assert [bar.number for bar in bars] == numbers
