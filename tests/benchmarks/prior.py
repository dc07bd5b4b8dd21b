"""Counts the shipped prior for rarity, from the MIT-licensed melodies alone."""

from importlib import resources

import numpy as np
import pyarrow.parquet as pq

from screening.similarity.encoding.contours import contours
from screening.similarity.encoding.rarity import count
from screening.works import flatten
from tests.conftest import DATA

MIT_LICENSED = ("lakh:", "pop909:", "ewld:", "cm:")

if __name__ == "__main__":
    table = pq.read_table(DATA / "melodies" / "background.parquet")
    table = table.filter([id.startswith(MIT_LICENSED) for id in table["id"].to_pylist()])
    lines = contours(*flatten(table["pitch"]), flatten(table["onset"])[1])
    counts = count(lines.start, lines.notes)
    np.savez_compressed(str(resources.files("screening.similarity.encoding") / "prior.npz"), counts=counts)
