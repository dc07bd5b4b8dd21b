"""The order in which bars are played: repeats, endings and jumps, for every format."""

from collections.abc import Iterator, Sequence
from itertools import islice

from screening.reading.bars import EVERY_PASS, Bar, Jump, Mark
from screening.reading.limits import MAX_JUMPS, MAX_SCORE_NOTES, check_limit

EXITS = frozenset({Mark.CODA, Mark.TO_CODA, Mark.FINE})


def playing_order(bars: Sequence[Bar]) -> Iterator[Bar]:
    """The bars as a player takes them.

    Signs that make no sense must not hide music. So an ending that no pass reaches is played where it stands, and bars
    that are still left over, such as a movement after a Fine, follow at the end.
    """
    while bars:
        passes = _passes(bars)
        played = set(rows := _route(bars, passes))
        if any(own and row not in played for row, own in enumerate(passes)):
            played = set(rows := _route(bars, [own if row in played else EVERY_PASS for row, own in enumerate(passes)]))
        yield from (bars[row] for row in rows)
        bars = [bar for row, bar in enumerate(bars) if row not in played]


def _passes(bars: Sequence[Bar]) -> list[frozenset[int]]:
    """The passes of each bar, with the brackets of endings taken as they are meant.

    A bracket that stops short reaches to the repeat sign before the next ending. One within which a new repeat starts
    stops there.
    """
    passes, bracket = [bar.passes for bar in bars], None
    for row, bar in enumerate(bars):
        if bracket is not None and bar.passes and bars[row - 1].times > 1 and 1 not in bar.passes:
            passes[bracket:row] = [passes[bracket]] * (row - bracket)
        if bar.passes:
            bracket = row if bar.times == 1 else None
        elif Mark.REPEAT_START in bar.marks or bars[row - 1].times > 1:
            bracket = None
    for row, bar in enumerate(bars):
        goes_on = row and bar.passes == bars[row - 1].passes and not passes[row - 1]
        if goes_on or (Mark.REPEAT_START in bar.marks and 1 not in bar.passes):
            passes[row] = EVERY_PASS
    return passes


def _route(bars: Sequence[Bar], passes: Sequence[frozenset[int]]) -> list[int]:
    """The rows of the bars in playing order. A jump is made once. It is made, and left, on the last pass of its bar."""
    jumps = {row: jump for row, bar in enumerate(bars) if (jump := _jump(bar))}
    check_limit(len(jumps), MAX_JUMPS, "jumps")
    route: list[int] = []
    exits: dict[int, int] = {}
    used: set[int] = set()
    at, plain_until = 0, -1
    while True:
        road = list(islice(_road(bars, passes, at, plain_until, set(route)), MAX_SCORE_NOTES + 1))
        last_visits = {row: step for step, row in enumerate(road) if row in jumps or row in exits}
        route += road[: min(last_visits.values(), default=len(road)) + 1]
        check_limit(max(len(route), len(road)), MAX_SCORE_NOTES, "bars, with its repeats")
        if not last_visits:
            return route
        if (row := route[-1]) in exits:
            at, exits = exits[row], {}
            used |= {row, at}
        else:
            jump = jumps.pop(row)
            at = _target(bars, row, jump)
            exits, plain_until = _exits(bars, at, row, jump, used), -1 if jump.repeats else row


def _road(
    bars: Sequence[Bar], passes: Sequence[frozenset[int]], at: int, plain_until: int, played: set[int]
) -> Iterator[int]:
    """The rows from `at` to the end, by repeats and endings alone. Those up to `plain_until` are not repeated."""
    while 0 <= plain_until < len(bars) - 1 and passes[plain_until] and passes[plain_until + 1]:
        plain_until += 1
    start, current, closed = at, 1, False
    while at < len(bars):
        if at != start and (Mark.REPEAT_START in bars[at].marks or (closed and not passes[at])):
            start, current = at, 1
        own, stop, plain = passes[at], at + 1, at <= plain_until
        while own and stop < len(bars) and passes[stop] == own and bars[stop - 1].times == 1:
            stop += 1
        times = bars[stop - 1].times
        closed = bool(own) and (closed or times > 1)
        last_pass = _last_pass(own, passes, range(start, min(stop + 1, len(bars))))
        if own and plain:
            left_here = any(bar.marks & EXITS for bar in bars[at:stop])
            another_follows = at in played and stop < len(bars) and bool(passes[stop]) and not left_here
            skipped = not last_pass and (times > 1 or another_follows)
        else:
            skipped = bool(own) and current not in own
        rows, at = range(at, stop), stop
        if skipped:
            continue
        yield from rows
        if times > 1 and not plain and (current != last_pass if own else current < times):
            at, current, closed = start, current + 1, False
        elif times > 1:
            start, current = at, 1


def _last_pass(own: frozenset[int], passes: Sequence[frozenset[int]], section: range) -> int:
    """The pass after which an ending's repeat sign no longer leads back, or 0 if it always does.

    In the endings "1, 3" and "2, 4", the last sign is there for the second pass, unless an ending names a fifth.
    """
    if len(own) < 2 or 1 in own:
        return 0
    last = max(own)
    return 0 if any(last + 1 in passes[row] for row in reversed(section)) else last


def _jump(bar: Bar) -> Jump | None:
    if bar.jump or not bar.marks & {Mark.DA_CAPO, Mark.DAL_SEGNO}:
        return bar.jump
    return Jump(Mark.SEGNO if Mark.DAL_SEGNO in bar.marks else "")


def _marked(bars: Sequence[Bar], *marks: str) -> list[int]:
    """The rows of the bars with the first of these marks that any bar has."""
    return next(filter(None, ([row for row, bar in enumerate(bars) if mark in bar.marks] for mark in marks)), [])


def _target(bars: Sequence[Bar], row: int, jump: Jump) -> int:
    """Where the jump at this row leads: to the nearest sign before it, or to the start if there is none at all."""
    signs = _marked(bars, jump.to, Mark.SEGNO) if jump.to else []
    return max((sign for sign in signs if sign < row), default=signs[0] if signs else 0)


def _exits(bars: Sequence[Bar], target: int, row: int, jump: Jump, used: set[int]) -> dict[int, int]:
    """The rows at which the music is left after the jump at this row, each with the row at which it goes on.

    The coda sign often stands both for "to coda" and for the coda. Of several such exits, each jump takes a new one.
    """
    if jump.until == Mark.FINE:
        return dict.fromkeys(_marked(bars, Mark.FINE), len(bars))
    codas = _marked(bars, jump.then, Mark.CODA)
    coda = next((sign for sign in codas if sign > row), codas[-1] if codas else row + 1)
    worded = _marked(bars, jump.until, Mark.TO_CODA)
    if worded and coda <= worded[0]:
        coda = row + 1
    signs = [sign for sign in worded or codas if target <= sign < coda]
    ends = [] if signs and jump.until else _marked(bars, Mark.FINE)
    fresh = [sign for sign in signs if sign not in used and sign < row]
    return dict.fromkeys(fresh or signs, coda) | dict.fromkeys(ends, len(bars))
