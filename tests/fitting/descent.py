"""A search for the least of a loss that has no gradient."""


def descend(loss, group, steps):
    """A named tuple with the fields in `steps` moved while the loss falls, by four, two and then one step."""
    least = loss(group)
    for stride in (4, 2, 1):
        moved = True
        while moved:
            moved = False
            for name, step in steps.items():
                for sign in (1, -1):
                    while (tried := loss(trial := _moved(group, name, sign * stride * step))) < least:
                        group, least, moved = trial, tried, True
    return group


def _moved(group, name, change):
    return group._replace(**{name: round(getattr(group, name) + change, 6)})
