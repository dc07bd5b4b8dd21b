"""The catalog of format 1 that is kept as a fixture, for later releases to open.

`python -m tests.catalog.first_format` makes it. Once released it is never made again: a new format gets a new fixture.
"""

from datetime import date
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa

from screening.catalog import changes, upkeep
from tests.catalogs import add
from tests.music import tune, work

FIXTURE = Path(__file__).parents[1] / "fixtures" / "catalog-v1"


def make(folder):
    """Two shards, a work of two lines, a removed work and a side table."""
    described = work("春 1", tune(1), tune(2), title="Spring", writers=("Writer A",), registered=date(2001, 2, 3))
    with patch.object(changes, "tidy", return_value=()):
        add(folder, [described, work("gone", tune(3)), work("b", tune(4))])
        add(folder, [work("c", tune(5))], records={"example": pa.table({"id": ["c"]})}, remove=["gone"])
    upkeep.expire(folder, purge=True)
    return folder


if __name__ == "__main__":
    FIXTURE.mkdir(parents=True)
    make(FIXTURE)
