"""What checking a catalog's files costs one query in a new process.

python -m tests.benchmarks.checking CATALOG
"""

import sys
import time
from unittest import mock

from tests.benchmarks.machine import python
from tests.benchmarks.page import print_rows

REPEATS = 3


def one_query(folder):
    """The processor seconds that a query spends on checksums and stamps. Its hit makes it read tables too."""
    from screening import Catalog, Work
    from screening.catalog import guard, shard, snapshot

    spent = []

    def timed(*arguments):
        start = time.thread_time()
        try:
            return guard.require_intact(*arguments)
        finally:
            spent.append(time.thread_time() - start)

    with mock.patch.object(shard, "require_intact", timed), mock.patch.object(snapshot, "require_intact", timed):
        catalog = Catalog.open(folder)
        [source] = catalog.snapshot.shards[-1].take([0])
        assert catalog.check(Work("copy", source.lines)).hits
    return sum(spent)


def rows(folder):
    code = "import sys; from tests.benchmarks.checking import one_query; print(one_query(sys.argv[1]))"
    seconds = min(float(python("-c", code, folder).output) for _ in range(REPEATS))
    return [("Of that new process, checking the catalog's files", f"{seconds:.2f} s", "0.5 s")]


if __name__ == "__main__":
    print_rows(rows(sys.argv[1]))
