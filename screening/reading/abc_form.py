"""Puts an ABC tune's voices together, and its bars in playing order."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, groupby
from operator import attrgetter

from screening.reading.bars import EVERY_PASS, Bar, Mark
from screening.reading.repeats import playing_order

SAME_QUARTERS = 1e-6


def complete_repeats(bars: list[Bar], double_bars: set[int]) -> None:
    """Add the signs that writers leave out. `double_bars` has the rows that follow a double bar line."""
    _complete_endings(bars)
    _add_starts(bars, double_bars)


def _complete_endings(bars: list[Bar]) -> None:
    """A first ending leads back, and a last one that runs on into further endings is as long as the first."""
    runs = [list(run) for _, run in groupby(bars, attrgetter("passes"))]
    for first, second, following in zip(runs, runs[1:], [*runs[2:], [Bar()]], strict=False):
        if 1 in first[0].passes and second[0].passes and 1 not in second[0].passes:
            if first[-1].times == 1:
                first[-1].times, second[-1].times = 2, 1
            for bar in second[len(first) :] if 1 in following[0].passes else ():
                bar.passes = EVERY_PASS


def _add_starts(bars: list[Bar], double_bars: set[int]) -> None:
    """The first repeat without a start goes back to the beginning, and a later one to the latest double bar line."""
    start, opened, repeated = 0, False, False
    for row, bar in enumerate(bars):
        opened |= Mark.REPEAT_START in bar.marks
        if row in double_bars and not bar.passes:
            start = row
        if bar.times > 1:
            if repeated and start and not opened:
                bars[start].marks.add(Mark.REPEAT_START)
            start, opened, repeated = 0, False, True


def together(voices: Sequence[list[Bar]]) -> list[Bar]:
    """The bars of all voices as one list.

    Voices go bar against bar, so that a bar of the wrong length harms no other. Only a voice that has its bar lines
    elsewhere is placed by time.
    """
    bars, *others = sorted(voices, key=lambda own: -len(own))
    for own in others:
        if len(own) == len(bars) or all(
            abs(a.length - b.length) < SAME_QUARTERS for a, b in zip(own, bars, strict=False)
        ):
            for bar, target in zip(own, bars, strict=False):
                _add_signs(bar, [target])
                target.notes += bar.notes
                target.chords |= bar.chords
                target.words += bar.words
                target.length = max(target.length, bar.length)
        else:
            _add_by_time(own, bars)
    return bars


def _add_signs(bar: Bar, targets: Sequence[Bar]) -> None:
    targets[0].marks |= bar.marks
    targets[0].tempos = targets[0].tempos or bar.tempos
    targets[-1].times = max(targets[-1].times, bar.times)
    for target in targets:
        target.passes = target.passes or bar.passes


def _add_by_time(own: list[Bar], bars: list[Bar]) -> None:
    starts, now = [0.0, *accumulate(bar.length for bar in bars[:-1])], 0.0
    for bar in own:
        first, stop = (bisect_right(starts, at) for at in (now + SAME_QUARTERS, now + bar.length - SAME_QUARTERS))
        if abs(starts[first - 1] - now) < SAME_QUARTERS and stop >= first:
            _add_signs(bar, bars[first - 1 : stop])
        for note in bar.notes:
            row = bisect_right(starts, now + note.onset + SAME_QUARTERS) - 1
            bars[row].notes.append(note._replace(onset=max(now + note.onset - starts[row], 0)))
        for onset, mask in bar.chords.items():
            row = bisect_right(starts, now + onset + SAME_QUARTERS) - 1
            bars[row].chords[now + onset - starts[row]] = mask
        for words in bar.words:
            row = bisect_right(starts, now + words.onset + SAME_QUARTERS) - 1
            bars[row].words.append(words._replace(onset=now + words.onset - starts[row]))
        now += bar.length
    bars[-1].length = max(bars[-1].length, now - starts[-1])


def in_order(bars: list[Bar], sections: dict[int, str], form: str) -> Iterator[Bar]:
    """The bars in playing order. `sections` has the letter of the section that starts at a row.

    A form such as "ABA" is followed if the tune has all its sections, and all have letters. Any that it leaves out
    are played last.
    """
    labelled: dict[str, list[Bar]] = {"": []}
    label = ""
    for row, bar in enumerate(bars):
        label = sections.get(row, label)
        labelled.setdefault(label, []).append(bar)
    if not form or not labelled.keys() >= set(form) or max(map(len, labelled)) > 1:
        return playing_order(bars)
    played = {label: list(playing_order(own)) for label, own in labelled.items()}
    return chain.from_iterable(played[label] for label in ["", *form, *(one for one in labelled if one not in form)])
