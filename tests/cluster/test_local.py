import itertools
import os
import subprocess
import sys
import time

import psutil
import pytest

from screening.catalog import changes, staging
from screening.cluster import Cluster, Runner
from screening.errors import ClusterError, InputError, UsageError
from screening.reading.sources import find_sources
from tests.cluster import tasks
from tests.music import tune, write_table

SCRIPT = """
import os, sys
from screening.cluster import Cluster, Runner
with Runner(Cluster(workers=2)) as runner:
    print(next(runner.map(lambda _: os.getpid(), [0], seconds=60)), flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def runner():
    with Runner(Cluster(workers=2)) as started:
        yield started


def test_a_small_job_starts_no_cluster():
    with Runner() as runner:
        assert set(runner.map(lambda _: os.getpid(), range(9), seconds=2)) == {os.getpid()}
    with Runner(Cluster(workers=1)) as runner:
        assert runner.width(3600) == 1


def test_an_automatic_cluster_stays_within_the_cores_it_may_use(monkeypatch):
    monkeypatch.setattr("distributed.system.MEMORY_LIMIT", 64 << 30)
    monkeypatch.setattr("dask.system.CPU_COUNT", 8)
    assert [Runner().width(seconds) for seconds in (1, 10, 3600)] == [1, 3, 8]
    monkeypatch.setattr("distributed.system.MEMORY_LIMIT", 5 << 30)
    assert Runner().width(3600) == 2


def test_results_come_in_order_from_the_client_and_a_worker(runner):
    items, pids = zip(*runner.map(tasks.slowly, range(12), seconds=60), strict=True)
    assert (items, len(set(pids)), os.getpid() in pids) == (tuple(range(12)), 2, True)


def test_a_map_draws_its_items_lazily_even_from_another_map(runner):
    drawn = itertools.count()
    assert list(itertools.islice(runner.map(abs, runner.map(abs, drawn, seconds=1), seconds=1), 5)) == [0, 1, 2, 3, 4]
    assert next(drawn) < 30


def test_a_tasks_error_reaches_the_caller_as_itself(runner):
    with pytest.raises(InputError, match="this is wrong"):
        list(runner.map(tasks.refuse, ["this"], seconds=1))


def test_nothing_listens_beyond_loopback(runner):
    [(_, worker)] = runner.map(tasks.slowly, [0], seconds=1)
    for pid in (os.getpid(), worker):
        listening = {c.laddr.ip for c in psutil.Process(pid).net_connections() if c.status == psutil.CONN_LISTEN}
        assert listening == {"127.0.0.1"}


def test_a_worker_killed_midway_changes_nothing(runner, tmp_path):
    items = [tmp_path / "once", 1, 2]
    assert list(runner.map(tasks.die_once, items, seconds=1)) == items
    assert items[0].exists()


def test_a_file_that_kills_its_worker_is_set_aside_and_named(runner, tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "_read", tasks.read_or_die)
    (tmp_path / "poison.mid").write_bytes(b"MThd")
    sources, _ = find_sources([tmp_path / "poison.mid", write_table(tmp_path / "a.parquet", {"a": tune(1)})])
    change = changes.add(tmp_path / "catalog", sources, runner=runner)
    assert (change.added, [(item.id, "killed" in item.reason) for item in change.skipped]) == (1, [("poison", True)])


def test_a_deadly_task_that_nobody_expects_is_an_error(runner):
    with pytest.raises(ClusterError, match="killed its workers"):
        list(runner.map(tasks.die_of_poison, ["poison"], seconds=1))


@pytest.mark.parametrize("killed", [False, True])
def test_a_script_needs_no_main_guard_and_leaves_no_noise_and_no_worker(tmp_path, killed):
    (tmp_path / "script.py").write_text(SCRIPT)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], **pipes) as client:
        worker = psutil.Process(int(client.stdout.readline()))
        assert worker.ppid() == client.pid
        if killed:
            client.kill()
        assert client.communicate(timeout=60) == (b"", b"")  # The worker shares this stderr, so it has closed it too.
    while worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        # Settings only parse text, so none of these addresses is looked up or contacted.
        ({"scheduler": "tcp://scheduler.invalid:8786"}, "beyond loopback"),
        ({"scheduler": "127.0.0.1.invalid:8786"}, "beyond loopback"),
        ({"scheduler": "tcp://127.0.0.1:1@scheduler.invalid:8786"}, "not a scheduler's address"),
        ({"scheduler": "tls://scheduler.invalid:8786", "tls_ca_file": "ca"}, "all three"),
        ({"scheduler": "tcp://scheduler.invalid:1", "tls_ca_file": "a", "tls_cert": "b", "tls_key": "c"}, "tls://"),
        ({"scheduler": "localhost:8786", "workers": 2}, "not both"),
        ({"workers": 0}, "1 or more"),
    ],
)
def test_unsafe_or_senseless_settings_are_refused_before_any_connection(settings, message):
    with pytest.raises(UsageError, match=message):
        Cluster(**settings)
