from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from screening import Catalog, compare, melody, read
from screening.errors import InputError
from screening.reading import octaves
from screening.reading.further import all_lines
from screening.reading.pace import scaled
from screening.reading.pieces import Fate, together
from screening.reading.strands import smoothest
from screening.reading.weaving import meetings
from screening.similarity.encoding.windows import FURTHER_LINES_BITS, Windows
from screening.works import Batch, Work
from tests.music import line, tune
from tests.naive import reading as naive
from tests.reading.handmade import part, piece, rows
from tests.reading.test_melody import BAND, CHORDS, MELODY, QUARTERS, f1, listed

SONG = (part(MELODY, "track 1", "Vocal"), *BAND)
HIDDEN = part(tune(5, 40), "track 2")
PLACE = np.arange(len(HIDDEN))
GROOVE = rows(
    [(k / 2, 42, 0.1) for k in range(2 * QUARTERS)] + [(k, (36, 38)[k % 2], 0.1) for k in range(QUARTERS)],
    "track 10",
    drums=True,
)


def lines(*parts, **options):
    return [choice.line for choice in all_lines(piece(*parts), **options).choices]


def is_searched(wanted, *parts):
    """Whether one line has all the intervals of some notes, in order."""
    steps = np.diff(wanted.pitch).astype(np.int8).tobytes()
    return any(steps in np.diff(one.pitch).astype(np.int8).tobytes() for one in lines(*parts))


def dealt(tracks, notes=1):
    return [replace(HIDDEN.take(PLACE // notes % tracks == k), place=f"track {20 + k}") for k in range(tracks)]


def shifted(notes, semitones):
    return replace(notes, pitch=notes.pitch + semitones)


HIDINGS = {
    "on a drum channel": [replace(HIDDEN, drums=True), GROOVE],
    "among the drums": [together([GROOVE, HIDDEN])],
    "dealt to two tracks": dealt(2),
    "dealt to five tracks": dealt(5),
    "dealt phrase by phrase": dealt(2, 10),
    "dealt with long notes": [replace(one, duration=one.duration + 1) for one in dealt(2)],
    "under a harmony": [together([HIDDEN, shifted(HIDDEN, 3 + PLACE % 7 % 3)])],
    "under held chords": [rows(listed(HIDDEN) + [(at, pitch + 45, length) for at, pitch, length in CHORDS])],
    "with stray octaves": [shifted(HIDDEN, 12 * (PLACE % 4 == 1))],
    "behind other tunes": [*(part(tune(seed, 120), f"track {seed}") for seed in range(10, 15)), HIDDEN],
}


@pytest.mark.parametrize("how", HIDINGS)
def test_a_tune_is_searched_wherever_it_is_hidden_in_a_band(how):
    assert is_searched(HIDDEN, *SONG, *HIDINGS[how])


def test_a_tune_that_is_dealt_to_two_octaves_is_put_nearly_back_together():
    upper, lower = dealt(2)
    [found] = [one for one in lines(*SONG, upper, shifted(lower, -12)) if " + " in one.name]
    assert np.mean(np.diff(found.pitch) == np.diff(HIDDEN.pitch)) > 0.9


def test_each_voice_of_a_hymn_on_one_staff_is_searched():
    voices = [part(line(tune(seed, 40).pitch), shift=30 - 25 * seed) for seed in range(4)]
    assert all(is_searched(voice, together(voices)) for voice in voices)


def test_doublings_drones_and_grooves_cost_no_search():
    drone = rows([(at, 48, 1) for at in range(QUARTERS)], "track 3")
    loop = part(line(np.tile(tune(3, 16).pitch, 8), [0.5] * 128), drums=True)
    assert len(lines(part(MELODY), part(MELODY, "track 2", shift=12), drone, GROOVE, loop)) == 1


def test_a_riff_is_searched_once():
    hook = tune(7, 30)
    riff = part(line(np.tile(hook.pitch, 6), np.tile(hook.duration, 6)), drums=True)
    [_, found] = lines(part(MELODY), riff)
    assert found.further
    assert len(hook) < len(found) < 1.5 * len(hook)


def test_a_tune_with_nothing_but_drums_is_the_melody_and_a_groove_is_none():
    for further in (True, False):
        [found] = lines(replace(HIDDEN, drums=True), GROOVE, further=further)
        assert (found.further, listed(found)) == (False, listed(HIDDEN))
    with pytest.raises(InputError, match="only drums"):
        lines(GROOVE)


def test_a_named_track_is_searched_alone_unless_a_sender_named_it():
    parts = *SONG, *HIDINGS["on a drum channel"]
    assert len(lines(*parts, track="vocal")) == 1
    assert "track 2" in [one.name for one in lines(*parts, track="vocal", alone=False)]


@pytest.mark.parametrize("how", HIDINGS)
@pytest.mark.parametrize("track", [None, "vocal"])
def test_every_note_is_accounted_for(how, track):
    parts = *SONG, *HIDINGS[how]
    choices, accounts = all_lines(piece(*parts), track)
    assert [(name, sum(notes.values())) for name, notes in accounts] == [(one.name, len(one)) for one in parts]
    searched = sum(count for _, notes in accounts for fate, count in notes.items() if not fate.left_out)
    assert searched == len(set(np.concatenate([choice.notes.serial for choice in choices])))


def test_the_account_says_why_notes_are_left_out():
    doubling = part(MELODY, "track 2", shift=-12)
    pad = rows([(at, pitch, 4) for at in range(0, QUARTERS, 4) for pitch in (48, 52, 55)])
    accounts = all_lines(piece(SONG[0], doubling, pad, GROOVE)).accounts
    assert [set(notes) for _, notes in accounts] == [
        {Fate.KEPT},
        {Fate.REPEATED},
        {Fate.TOO_PLAIN, Fate.NO_TUNE},
        {Fate.DRUMS},
    ]


@pytest.mark.parametrize("scale", [1 / 8, 1 / 4, 1 / 2, 2, 4])
@pytest.mark.parametrize("parts", [SONG, [together(SONG[:2])]], ids=["band", "piano"])
def test_the_melody_is_the_same_in_other_note_values(parts, scale):
    written, other = lines(*parts)[0], lines(*(scaled(one, scale) for one in parts))[0]
    assert f1(replace(other, onset=other.onset / scale), written) > 0.95


def test_a_real_piano_piece_has_one_melody_in_halved_values(data):
    [[written], [halved]] = (read(data / "faults" / f"piano-{name}.mid") for name in ("as-written", "in-halved-values"))
    assert f1(replace(halved.lines[0], onset=2 * halved.lines[0].onset), written.lines[0]) > 0.98


@pytest.mark.parametrize("name", ["tune-on-channel-10", "tune-split-note-by-note"])
def test_a_real_hidden_song_is_a_further_line(data, name):
    [work] = read(data / "faults" / f"{name}.mid")
    assert [59, 59, 59, 64, 64, 64, 62, 64, 66] in [one.pitch[:9].tolist() for one in work.further_lines]


def test_notes_in_memory_have_further_lines_too():
    [notes] = HIDINGS["with stray octaves"]
    assert melody(notes.pitch, notes.onset, notes.duration).further_lines[0].pitch.tolist() == HIDDEN.pitch.tolist()


def test_further_lines_travel_with_a_batch_but_are_neither_hashed_nor_stored(tmp_path):
    hiding = Work("hiding", tuple(lines(*SONG, *dealt(2))))
    plain = Work("plain", hiding.kept_lines)
    [taken, other] = Batch.concat([Batch.of([plain]), Batch.of([hiding])]).take([1, 0])
    assert [(one.further, listed(one)) for one in taken.lines] == [(one.further, listed(one)) for one in hiding.lines]
    assert (other.further_lines, taken.digest) == ((), plain.digest)
    with Catalog.create(tmp_path) as catalog:
        catalog.add(hiding)
        assert len(catalog.snapshot.find(["hiding"])["hiding"].lines) == len(plain.lines) < len(hiding.lines)


@pytest.mark.parametrize("count", [1, 5, 200])
def test_all_further_lines_together_have_a_fixed_chance(count):
    windows = Windows.of_lines([MELODY, *[replace(MELODY, further=True)] * count])
    assert windows.line.tolist() == list(range(count + 1))
    assert (windows.handicap[0], np.exp2(-windows.handicap[1:]).sum()) == pytest.approx((0, 2**-FURTHER_LINES_BITS))


@pytest.mark.parametrize("seed", range(10))
def test_folded_octaves_are_as_smooth_as_any(seed):
    pitch = np.random.default_rng(seed).integers(45, 80, seed % 7 + 1)
    cost = naive.octave_cost(pitch, octaves.smoothest_octaves(pitch), octaves.MOVE_SEMITONES)
    assert cost == naive.least_octave_cost(pitch, octaves.MOVE_SEMITONES)


@pytest.mark.parametrize("seed", range(10))
def test_the_meetings_of_lines_agree_with_their_twin(seed):
    rng = np.random.default_rng(seed)
    onset, duration = np.cumsum(rng.choice([0, 0.5, 0.5, 1, 1, 3], 80)), rng.choice([0.25, 0.5, 2], 80)
    owner, pitch = rng.integers(4, size=80), rng.integers(60, 72, 80)
    found, notes = meetings(owner, pitch, onset, duration, 4), list(zip(onset, owner, pitch, duration, strict=True))
    for one, other in combinations(range(4), 2):
        assert found[:, one, other].tolist() == naive.meeting(notes, one, other)


def test_a_tune_between_two_voices_with_rhythms_of_their_own_is_followed_by_its_register():
    bass = rows([(2 * k, 36 + 5 * (k % 2), 2) for k in range(30)])
    query = Work("piano", tuple(lines(together([part(tune(6, 90), shift=26), HIDDEN, bass]))))
    hit = compare(query, Work("source", (tune(5, 40),)))
    assert "strand" in query.lines[hit.query_line].name
    assert hit.evalue < 1e-9 and hit.work_share > 0.8


@pytest.mark.parametrize("seed", range(6))
def test_the_smoothest_strand_is_worth_as_much_as_the_twin_s(seed):
    rng = np.random.default_rng(seed)
    notes = rng.integers(40, 80, 60), np.sort(rng.integers(0, 60, 60)) / 2, rng.choice([0.25, 0.5, 1, 3], 60)
    listing = list(zip(*notes, strict=True))
    assert naive.strand_worth([listing[row] for row in smoothest(*notes)]) == pytest.approx(naive.best_strand(listing))
