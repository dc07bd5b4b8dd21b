import numpy as np
import pytest

from screening.similarity.assignment import best_assignment
from tests.naive.published import best_total


@pytest.mark.parametrize("levels", [2, 4, 1000])
def test_no_matching_is_heavier_whatever_the_shape_and_the_ties(levels):
    rng = np.random.default_rng(levels)
    for _ in range(100):
        weights = rng.integers(0, levels, rng.integers(0, 7, 2)) / 7
        columns = best_assignment(weights)
        rows = np.flatnonzero(columns >= 0)
        assert len(columns) == len(weights)
        assert len(set(columns[rows])) == len(rows) == min(weights.shape)
        assert weights[rows, columns[rows]].sum() == pytest.approx(best_total(weights))
