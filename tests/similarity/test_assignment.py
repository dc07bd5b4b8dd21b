import networkx as nx
import numpy as np
import pytest

from screening.kernels.assignment import best_assignment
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


@pytest.mark.parametrize("distinct", [1, 3, 30])
def test_a_looped_melodys_equal_segments_are_matched_as_well_as_any(distinct):
    rng = np.random.default_rng(distinct)
    weights = rng.integers(0, 50, (distinct, 72))[rng.integers(0, distinct, 70)]
    graph = nx.Graph((i, 70 + j, {"weight": int(weight)}) for (i, j), weight in np.ndenumerate(weights))
    columns = best_assignment(weights / 7)
    assert len(set(columns)) == 70
    assert weights[range(70), columns].sum() == sum(graph.edges[e]["weight"] for e in nx.max_weight_matching(graph))
