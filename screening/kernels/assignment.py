"""Maximum-weight matching in a complete bipartite graph."""

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.kernels.jit import inline, kernel

FEW_ROWS = 64
"""In a matrix of up to this many rows, looking for equal rows costs more time than it saves."""


@kernel
def best_assignment(weights: Float64s) -> Int64s:
    """Each row's column, or -1, in a matching of the greatest total weight. Weights are finite and not negative.

    Exact, by shortest augmenting paths (Jonker and Volgenant), in at most ``short * short * long`` steps.
    """
    rows, columns = weights.shape
    tall = rows > columns
    column_of, row_of = _augment(_transposed(weights) if tall else weights)
    return row_of if tall else column_of


@inline
def _transposed(weights: Float64s) -> Float64s:
    # Written out, because ascontiguousarray takes numba a second to compile.
    turned = np.empty((weights.shape[1], weights.shape[0]))
    for row in range(weights.shape[0]):
        for column in range(weights.shape[1]):
            turned[column, row] = weights[row, column]
    return turned


@inline
def _augment(weights: Float64s) -> tuple[Int64s, Int64s]:
    """Match every row, one at a time. Returns each row's column, and each column's row or -1.

    There must be at least as many columns as rows. For each new row, Dijkstra's search finds the cheapest way to a free
    column, moving other rows if need be. The prices keep the costs of that search from being negative.
    """
    rows, columns = weights.shape
    column_of, row_of = np.full(rows, -1), np.full(columns, -1)
    row_price, column_price = np.zeros(rows), np.zeros(columns)
    cost, came_from, pending = np.empty(columns), np.empty(columns, np.int64), np.empty(columns, np.int64)
    twin = _twins(weights)
    for new in range(rows):
        for column in range(columns):
            cost[column], pending[column] = np.inf, column
        row, left, reached, column = new, columns, 0.0, 0
        while row >= 0:
            if row != new and twin[row] >= 0:
                left = _pass_twins(twin, row, row_of, reached, cost, pending, left)
            nearest, lowest, offset = 0, np.inf, reached - row_price[row]
            for place in range(left):
                column = pending[place]
                through = offset - weights[row, column] - column_price[column]
                if through < cost[column]:
                    cost[column], came_from[column] = through, row
                # Taking a free column on a tie ends the path early, which keeps repetitive music quadratic.
                if cost[column] < lowest or (cost[column] == lowest and row_of[column] < 0 <= row_of[pending[nearest]]):
                    nearest, lowest = place, cost[column]
            left -= 1
            column, reached = pending[nearest], lowest
            pending[nearest], pending[left] = pending[left], column
            row = row_of[column]
        row_price[new] += reached
        for passed in pending[left + 1 :]:
            row_price[row_of[passed]] += reached - cost[passed]
            column_price[passed] -= reached - cost[passed]
        while column >= 0:
            row = came_from[column]
            row_of[column] = row
            column_of[row], column = column, column_of[row]
    return column_of, row_of


@inline
def _twins(weights: Float64s) -> Int64s:
    """For each row that has the same weights as another, the first such row; otherwise -1.

    A looped melody gives thousands of equal rows.
    """
    rows, columns = weights.shape
    twin, fingerprint = np.full(rows, -1), np.zeros(rows)
    for row in range(rows if rows > FEW_ROWS else 0):
        for column in range(columns):
            fingerprint[row] += weights[row, column] * (1 + column * column)
        for earlier in range(row):
            same = 0
            if fingerprint[earlier] == fingerprint[row]:
                while same < columns and weights[earlier, same] == weights[row, same]:
                    same += 1
            if same == columns:
                twin[row] = twin[earlier] = earlier
                break
    return twin


@inline
def _pass_twins(
    twin: Int64s, row: int, row_of: Int64s, reached: float, cost: Float64s, pending: Int64s, left: int
) -> int:
    """Mark as reached the columns that are matched to rows equal to this one. Returns how many are still pending.

    They cost the same to reach as this row's own column, and open no new path, so they need not be visited singly.
    """
    for place in range(left - 1, -1, -1):
        column = pending[place]
        if row_of[column] >= 0 and twin[row_of[column]] == twin[row]:
            left -= 1
            cost[column], pending[place], pending[left] = reached, pending[left], column
    return left
