"""Copied stretches, found by trying every pair of places. Notes are (pitch, rhythm), as the contours store them."""

SEED, EDIT, RESUME = 8, 2, 3


def is_verbatim(ours, theirs, shift):
    pitches = [a[0] - b[0] == shift for a, b in zip(ours, theirs, strict=True)]
    return all(pitches) and all(abs(a[1] - b[1]) <= 2 for a, b in zip(ours[2:], theirs[2:], strict=True))


def run(ours, i, theirs, j, way, shift):
    """How many notes are verbatim from these on, in this direction."""
    count = 0
    while all(0 <= at + way * k < len(own) for at, own in ((i, ours), (j, theirs)) for k in (0, count)):
        a, b = (own[min(at, at + way * count) : max(at, at + way * count) + 1] for at, own in ((i, ours), (j, theirs)))
        if not is_verbatim(a, b, shift):
            break
        count += 1
    return count


def near_end(ours, i, theirs, j, way, shift):
    skips = [(a, b) for a in range(EDIT + 1) for b in range(EDIT + 1)]
    for a, b in sorted(skips, key=lambda skip: (max(skip), skip[0] != skip[1], abs(skip[0] - skip[1]))):
        if (count := run(ours, i + way * (a + 1), theirs, j + way * (b + 1), way, shift)) >= RESUME:
            return near_end(ours, i + way * (a + count), theirs, j + way * (b + count), way, shift)
    return i


def stretches(ours, theirs):
    """The first note and the stop of each verbatim stretch, and of each near one."""
    verbatim, near = set(), set()
    for i in range(len(ours) - SEED + 1):
        if len({ours[k + 1][0] - ours[k][0] for k in range(i, i + SEED - 1)}) == 1:
            continue
        for j in range(len(theirs) - SEED + 1):
            shift = ours[i][0] - theirs[j][0]
            if is_verbatim(ours[i : i + SEED], theirs[j : j + SEED], shift):
                back = run(ours, i + SEED - 1, theirs, j + SEED - 1, -1, shift) - SEED
                on = run(ours, i, theirs, j, 1, shift) - 1
                verbatim.add((i - back, i + on + 1))
                first = near_end(ours, i - back, theirs, j - back, -1, shift)
                near.add((first, near_end(ours, i + on, theirs, j + on, 1, shift) + 1))
    return verbatim, near
