from dataclasses import replace

import numpy as np
import pytest

from screening.errors import InputError
from screening.reading.melody import find_lines
from screening.reading.one_file import read
from screening.reading.top_line import top_line
from screening.reading.tunefulness import COMPARISONS, WEIGHTS
from screening.reading.voices import chain_chances
from screening.works import MAX_LINES
from tests.benchmarks.arrangements import note_f1, true_melodies
from tests.music import line, tune
from tests.naive import reading as naive
from tests.reading.handmade import part, piece, rows

MELODY = tune(1, 120)
QUARTERS = int(MELODY.onset[-1]) + 1
ROOT = [(48, 45, 41, 43)[quarter // 4 % 4] for quarter in range(QUARTERS)]
CHORDS = [(at, ROOT[at] + step, 2) for at in range(0, QUARTERS, 2) for step in (0, 4, 7)]
BROKEN = [(k / 2, ROOT[k // 2] + (0, 7, 4, 7)[k % 4], 0.5) for k in range(2 * QUARTERS)]
BAND = (
    rows([(at, ROOT[at] - 12 + 7 * (at % 2), 1) for at in range(QUARTERS)], "track 7", "Bass"),
    rows([(at, pitch + 36, length) for at, pitch, length in CHORDS], "track 8"),
    rows([(at, pitch + 24, length) for at, pitch, length in BROKEN], "track 9"),
)


def lines(*parts, track=None):
    return [choice.line for choice in find_lines(piece(*parts), track)]


def f1(found, melody=MELODY):
    return note_f1(found, [(melody.pitch, melody.onset)])


def listed(melody, shift=0):
    return list(zip(melody.onset, melody.pitch + shift, melody.duration, strict=True))


@pytest.mark.parametrize("melody", [MELODY, line([60] * 5), line([20, 100] * 9), line(range(40, 90), [1 / 16] * 50)])
def test_a_lone_melody_is_one_line_with_exactly_its_notes(melody):
    [found] = lines(part(melody))
    assert listed(found) == listed(melody)


@pytest.mark.parametrize("place", range(4))
def test_the_melody_is_found_under_higher_parts_on_any_track_and_patterns_are_left_out(place):
    [found] = lines(*BAND[:place], part(MELODY), *BAND[place:])
    assert listed(found) == listed(MELODY)


def test_doublings_and_echoes_add_no_line():
    echo = replace(MELODY, onset=MELODY.onset + 0.75)
    [found] = lines(part(MELODY), part(MELODY, "track 2", shift=12), part(echo, "track 3", shift=-24), *BAND)
    assert f1(found) == 1


def test_a_melody_in_octaves_or_thirds_gives_its_top_notes():
    for below in (-12, -4):
        assert listed(lines(rows(listed(MELODY) + listed(MELODY, below)), *BAND)[0]) == listed(MELODY)


@pytest.mark.parametrize("turn_quarters", [8, 16, QUARTERS / 2])
def test_the_melody_is_followed_from_track_to_track(turn_quarters):
    second = MELODY.onset // turn_quarters % 2 == 1
    [found] = lines(part(MELODY).take(~second), *BAND, part(MELODY, "track 2").take(second))
    assert listed(found) == listed(MELODY)


def test_a_tune_in_a_bass_riff_is_kept_as_a_second_line():
    hook = tune(7, 16)
    riff = line(np.tile(hook.pitch, 6) - 24, np.tile(hook.duration, 6))
    first, second = lines(*BAND, part(riff, "track 2"), part(MELODY))
    assert (f1(first), f1(second, riff)) == (1, 1)


@pytest.mark.parametrize("seed", range(3))
def test_of_written_parts_that_are_alike_the_highest_leads(seed):
    soprano, alto, tenor = (part(tune(seed + 10 * k, 200), f"part {k}", shift=10 - 7 * k) for k in range(3))
    assert lines(alto, soprano, tenor)[0].name == soprano.name


def test_only_the_few_likeliest_lines_are_kept():
    assert len(lines(*(part(tune(seed), f"track {seed}") for seed in range(9)))) == MAX_LINES


@pytest.mark.parametrize("left_hand", [CHORDS, BROKEN], ids=["chords", "broken chords"])
def test_a_piano_melody_is_found_though_the_left_hand_plays_in_its_rests(left_hand):
    sung = part(MELODY, shift=12).take(MELODY.onset % 16 < 12)
    assert f1(lines(rows(listed(sung) + left_hand))[0], sung) > 0.95


def test_a_tune_in_a_pianists_left_hand_is_kept_as_a_second_line():
    hook = tune(7, 16)
    riff = line(np.tile(hook.pitch, 8) - 24, np.tile(hook.duration, 8))
    sung = part(MELODY, shift=12).take(MELODY.onset % 16 < 12)
    first, second = lines(rows(listed(sung) + listed(riff)))
    assert min(f1(first, sung), f1(second, riff)) > 0.9


def test_played_timing_overlaps_and_rolled_chords_come_out_as_a_clean_line():
    rng = np.random.default_rng(0)
    played = [(at + rng.uniform(0, 0.04), pitch, length + 0.1) for at, pitch, length in listed(MELODY)]
    rolled = [(at - 0.03 * k, pitch - 4 * k, length) for at, pitch, length in played[::5] for k in (1, 2)]
    found = lines(rows(played + rolled))[0]
    assert found.pitch.tolist() == MELODY.pitch.tolist()
    assert np.diff(found.onset).tolist() == np.diff(MELODY.onset).tolist()
    assert (found.onset[:-1] + found.duration[:-1] <= found.onset[1:] + 1e-4).all()


def test_a_loosely_played_solo_is_kept_as_played_and_also_on_the_beat():
    written = line(MELODY.pitch, [0.5, 0.25, 0.25, 1 / 3, 1 / 3, 1 / 3, 0.75, 0.25] * 15)
    played = written.onset + np.random.default_rng(0).uniform(0, 0.05, len(written))
    exact, plain = lines(rows(zip(played, written.pitch, written.duration / 2, strict=True)))
    assert exact.onset == pytest.approx(played)
    assert plain.onset == pytest.approx(written.onset, abs=1e-4)


def test_music_played_without_a_click_keeps_its_timing():
    free = replace(MELODY, onset=MELODY.onset * 0.913, duration=MELODY.duration * 0.913)
    assert lines(part(free), *BAND)[0].onset == pytest.approx(free.onset)


@pytest.mark.parametrize("early", [0, 0.1], ids=["on the beat", "before the beat"])
def test_grace_notes_are_taken_out(early):
    graced = []
    for at, pitch, length in listed(MELODY):
        ornament = [(at - early, pitch + 2, 0.1), (at + 0.1 - early, pitch, length - 0.2)]
        graced += ornament if length > 0.5 else [(at, pitch, length - 0.1)]
    for found in (lines(rows(graced), *BAND)[0], lines(rows(graced))[1]):
        assert found.pitch.tolist() == MELODY.pitch.tolist()
        assert found.onset == pytest.approx(MELODY.onset, abs=1e-4)


@pytest.mark.parametrize("seed", [2, 3])
def test_a_name_or_lyrics_decide_between_two_tunes(seed):
    sung, other = tune(seed), tune(5 - seed)
    for hint in ({"title": "Lead Vocal"}, {"title": "主旋律"}, {"syllables": sung.onset.astype(float)}):
        assert f1(lines(part(other), part(sung, "track 2", **hint))[0], sung) == 1
    assert f1(lines(part(other, title="Backing vocals"), part(sung, "track 2"))[0], sung) == 1


@pytest.mark.parametrize("track", ["7", "track 7", "bass", "Bass (track 7)"])
def test_a_named_track_is_the_only_line(track):
    [found] = lines(part(MELODY), *BAND, track=track)
    assert found.pitch.tolist() == BAND[0].pitch.tolist()


def test_a_wrong_track_name_gets_the_right_ones():
    with pytest.raises(InputError, match=r"no track 'flute'.*Bass \(track 7\); track 8"):
        lines(*BAND, track="flute")


@pytest.mark.parametrize("seed", range(10))
def test_top_notes_agree_with_their_twin(seed):
    notes = sorted(map(tuple, np.random.default_rng(seed).integers([0, 50, 1], [60, 80, 5], (100, 3)).tolist()))
    found = top_line(rows(notes))
    assert list(zip(found.onset, found.pitch, strict=True)) == naive.top_notes(notes)


@pytest.mark.parametrize("seed", range(10))
def test_the_chances_of_notes_agree_with_listing_every_chain(seed):
    rng = np.random.default_rng(seed)
    gain, links = rng.normal(size=9), np.where(rng.random((9, 3)) < 0.3, -np.inf, rng.normal(size=(9, 3)))
    assert chain_chances(gain, links, -1.5)[0] == pytest.approx(naive.chain_chances(gain, links, -1.5))


@pytest.mark.parametrize(("kind", "target"), [("band", 0.9), ("piano", 0.84)])
def test_the_first_line_of_real_arrangements_is_their_melody(data, kind, target):
    assert np.mean([note_f1(read(path)[0].lines[0], true) for path, true in true_melodies(kind).items()]) >= target


def reason(*parts):
    return find_lines(piece(*parts))[0].reason


def test_a_part_is_said_to_be_named_as_the_melody_only_if_it_is():
    other = part(tune(2, 120), "track 2", "Backing")
    assert "is not named as an accompaniment" in reason(part(MELODY), other)
    assert "named as the melody" not in reason(part(MELODY), other)
    assert "is named as the melody" in reason(part(MELODY, "track 1", "Vocal"), other)


def test_a_reason_compares_the_melody_with_a_named_rival_and_claims_no_more():
    quiet, quieter = (replace(part(MELODY, f"track {k}"), velocity=np.full(len(MELODY), 0.1 / k)) for k in (1, 2))
    assert reason(quieter, quiet, *BAND) == "it is played louder, compared with the next best part, track 2"


def test_every_trait_can_be_put_as_a_reason():
    assert COMPARISONS.keys() == WEIGHTS.keys()
