"""How sure a rate is that was counted on a sample."""

import math

Z_95 = 1.959964


def wilson(flagged: int, judged: int) -> tuple[float, float]:
    """Wilson's 95% interval for a rate. Unlike the normal one, it holds for small counts and for none."""
    if not judged:
        return 0.0, 1.0
    centre, width = flagged + Z_95**2 / 2, Z_95 * math.sqrt(flagged * (judged - flagged) / judged + Z_95**2 / 4)
    low, high = ((centre + sign * width) / (judged + Z_95**2) for sign in (-1, 1))
    return (low if flagged else 0.0), min(high, 1.0)
