"""Counts the prior, and fits the listener by maximum likelihood, from the MIT-licensed melodies alone."""

from importlib import resources

import numpy as np
import pyarrow.parquet as pq

from screening.similarity.encoding import rarity
from screening.similarity.encoding.contours import contours
from screening.works import flatten
from tests.conftest import DATA
from tests.fitting.descent import descend

MIT_LICENSED = ("lakh:", "pop909:", "ewld:", "cm:")
EVERY = 4
STEPS = {"fidelity": 0.001, "goes_on": 0.01, "starts": 0.01}


def free_melodies():
    table = pq.read_table(DATA / "melodies" / "background.parquet")
    table = table.filter([id.startswith(MIT_LICENSED) for id in table["id"].to_pylist()])
    return contours(*flatten(table["pitch"]), flatten(table["onset"])[1])


def write_prior(lines):
    """Stored sizes rest on the prior. If it changes, a test says that the index's version must rise."""
    path, counts = resources.files(rarity.__package__) / "prior.npz", rarity.count(lines.start, lines.notes)
    if not np.array_equal(counts, np.load(path)["counts"]):
        np.savez_compressed(str(path), counts=counts)
        rarity.prior.cache_clear()


def fit_listener(lines, start):
    bounds = zip(lines.start[:-1:EVERY], lines.start[1::EVERY], strict=True)
    heard = [rarity.hear(lines.notes, first, stop, rarity.prior()) for first, stop in bounds]

    def loss(listener):
        if not 0 < min(listener) <= max(listener) < 1:
            return np.inf
        return -sum(np.log2(rarity.expect_repeats(*one, listener), dtype=np.float64).sum() for one in heard)

    return descend(loss, start, STEPS)
