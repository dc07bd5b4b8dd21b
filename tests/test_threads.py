import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import screening
from tests.music import borrow, midi_bytes, tune, work

THREADS = 4
PIECES = [midi_bytes(borrow(tune(100 + k), tune(k), notes=30)) for k in range(24)]


def result(screened):
    return [(hit.work_id, hit.score, hit.evalue, hit.passages) for hit in screened.hits]


def check_together(path):
    """The threads make the very first calls, so that they also meet in the imports and the caches."""
    catalog, start = screening.Catalog.open(path), Barrier(THREADS)
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(THREADS, initializer=start.wait) as pool:
        together = list(pool.map(lambda piece: result(catalog.check(piece)), PIECES))
    assert together == [result(catalog.check(piece)) for piece in PIECES]
    assert [hits[0][0] for hits in together] == [f"old-{k}" for k in range(len(PIECES))]


def filled(path):
    catalog = screening.Catalog.create(path)
    catalog.add([work(f"old-{k}", tune(k)) for k in range(40)])
    return catalog


def test_threads_that_share_a_catalog_get_what_one_thread_gets(tmp_path):
    filled(tmp_path / "catalog")
    script = "import sys, tests.test_threads as test; test.check_together(sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, tmp_path / "catalog"], cwd=Path(__file__).parents[1], check=True)


def test_threads_go_on_checking_while_another_changes_the_catalog(tmp_path):
    catalog = filled(tmp_path / "catalog")
    with ThreadPoolExecutor(THREADS) as pool:
        checks = []
        for k, piece in enumerate(PIECES):
            checks.append(pool.submit(catalog.check, piece))
            if k % 8 == 4:
                catalog.add([work(f"new-{k}", tune(200 + k))])
    assert [check.result().hits[0].work_id for check in checks] == [f"old-{k}" for k in range(len(PIECES))]
    assert catalog.check(work("late", tune(220))).hits[0].work_id == "new-20"
