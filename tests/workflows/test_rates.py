import math

import numpy as np
import pytest

from screening.workflows.rates import Estimate, difference, wilson
from tests.benchmarks.intervals import coverage


def independent(count, pieces):
    return Estimate.of(np.arange(pieces) < count, np.arange(pieces))


@pytest.mark.parametrize(("flagged", "judged"), [(0, 20), (1, 29), (15, 148), (81, 263), (7, 7)])
def test_the_interval_holds_the_rates_that_the_score_test_accepts(flagged, judged):
    rates = np.linspace(0, 1, 100_001)
    accepted = rates[(flagged / judged - rates) ** 2 <= 1.96**2 * rates * (1 - rates) / judged]
    assert wilson(flagged, judged) == pytest.approx((accepted[0], accepted[-1]), abs=1e-4)


@pytest.mark.parametrize(("count", "pieces"), [(0, 20), (3, 50), (7, 7)])
def test_independent_pieces_have_wilsons_interval(count, pieces):
    assert independent(count, pieces).interval == pytest.approx(wilson(count, pieces))


def test_samples_that_agree_within_each_prompt_count_as_their_prompts():
    many = Estimate.of(np.repeat(np.arange(40) < 4, 25), np.arange(1000) // 25)
    assert (many.value, many.groups) == (0.1, 40)
    assert many.interval == pytest.approx(wilson(4, 40))


def test_samples_that_differ_within_each_prompt_as_between_them_count_nearly_in_full():
    assert Estimate.of(np.arange(4000) % 4 == 0, np.arange(4000) // 8).effective > 3000


@pytest.mark.parametrize(("one", "other"), [((10, 500), (0, 266)), ((1, 10), (5, 500)), ((30, 80), (20, 90))])
def test_a_difference_has_the_mid_p_value_of_fishers_exact_test(one, other):
    (ours, size), (theirs, other_size), total = one, other, one[0] + other[0]
    ways = [math.comb(size, k) * math.comb(other_size, total - k) for k in range(total + 1)]
    found = difference(independent(*one), independent(*other))
    assert found.p_value == pytest.approx(2 * (sum(ways[ours:]) - ways[ours] / 2) / sum(ways), rel=0.2)
    assert (found.low > 0) == (found.p_value < 0.05)
    assert found.value == pytest.approx(ours / size - theirs / other_size)


def test_two_sets_without_a_copy_do_not_differ_however_unequal_in_size():
    found = difference(independent(0, 3), independent(0, 5000))
    assert (found.p_value, found.cohens_h) == (1, 0)
    assert found.low < 0 < found.high


def test_the_interval_holds_where_prompts_decide_and_one_that_ignores_them_does_not():
    held = coverage(rate=0.1, prompts=40, samples=20, correlation=0.5, trials=300, differences=0)
    assert held.grouped > 0.92
    assert held.ungrouped < 0.7
