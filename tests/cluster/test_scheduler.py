"""Real `dask scheduler` and `dask worker` processes, on loopback."""

import json
import math
import os
import pickle
import pickletools
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import dask
import pytest
from distributed import Security

from screening.catalog import changes, integrity
from screening.catalog.shard import Shard
from screening.catalog.snapshot import Snapshot
from screening.cluster import Cluster, Runner
from screening.cluster.connection import _guarded
from screening.errors import CatalogError, ClusterError
from screening.reading.sources import find_sources
from screening.search.engine import screen
from screening.search.settings import Settings
from tests.catalogs import hits_of, stored
from tests.cluster import tasks
from tests.music import borrow, tune, work, write_table

ROOT = Path(__file__).parents[2]
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
ENVIRONMENT = {"PYTHONPATH": str(ROOT), "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}


@contextmanager
def dask_process(folder, *arguments, **environment):
    command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
    options = {"cwd": folder, "env": os.environ | ENVIRONMENT | environment, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def scheduler(folder, *options):
    """A scheduler's process and address."""
    file = folder / "scheduler.json"
    with dask_process(folder, "scheduler", "--port", 0, "--scheduler-file", file, *options) as process:
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            assert process.poll() is None
            time.sleep(0.05)
        yield process, json.loads(file.read_text())["address"]


def worker(folder, address, *options, **environment):
    return dask_process(folder, "worker", address, "--nthreads", 1, "--memory-limit", 0, *options, **environment)


def certificates(folder):
    """The TLS files of a new authority, as `Cluster` takes them."""
    made = Security.temporary()
    files = {"tls_ca_file": made.tls_ca_file, "tls_cert": made.tls_client_cert, "tls_key": made.tls_client_key}
    for name, text in files.items():
        (folder / name).write_text(text)
    return {name: folder / name for name in files}


def flags(files):
    return [word for name, path in files.items() for word in (f"--{name.replace('_', '-')}", path)]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and two workers that speak mutual TLS."""
    folder = tmp_path_factory.mktemp("cluster")
    files = certificates(folder)
    with scheduler(folder, *flags(files)) as (_, address), worker(folder, address, "--nworkers", 2, *flags(files)):
        yield Cluster(scheduler=address, **files)


@pytest.fixture
def impatient():
    with dask.config.set({"distributed.comm.timeouts.connect": "2s"}):
        yield


def test_hits_are_the_same_in_process_on_a_local_cluster_and_on_a_scheduler(cluster, tmp_path):
    lines = {f"song-{k}": tune(k % 30) for k in range(40)}  # Some are twins, so their scores tie.
    sources, _ = find_sources([write_table(tmp_path / "songs.parquet", lines)])
    queries = [work(f"query-{k}", borrow(tune(100 + k), tune(k))) for k in range(12)]
    outcomes = []
    for name, place in {"here": Cluster(workers=1), "local": Cluster(workers=2), "remote": cluster}.items():
        with Runner(place) as runner:
            changes.add(tmp_path / name, sources, runner=runner)
            snapshot = Snapshot.open(tmp_path / name)
            settings = [Settings(method=method, max_evalue=math.inf) for method in ("default", "paper")]
            hits = [hits_of(screen(snapshot, queries, one, runner=runner)) for one in settings]
        assert all(hits)
        outcomes.append((stored(tmp_path / name), integrity.check(snapshot), hits))
    assert outcomes[0] == outcomes[1] == outcomes[2]


def test_the_command_line_reaches_a_scheduler_over_tls(cluster, tmp_path, melscreen):
    write_table(tmp_path / "songs.parquet", {"a": tune(1)})
    options = ["--scheduler", cluster.scheduler, *flags(cluster.tls_files)]
    done = melscreen("add", "catalog", "songs.parquet", *options, cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("1 work added. The catalog has 1 work.\n", "")


def test_a_worker_killed_midway_changes_nothing(cluster, tmp_path):
    items = [0, 1, tmp_path / "once", 3, 4, 5]
    with Runner(cluster) as runner:
        assert list(runner.map(tasks.die_once, items, seconds=1)) == items
    assert items[2].exists()


def test_a_supervised_worker_refuses_a_file_that_would_stall_it(cluster):
    with Runner(cluster) as runner:
        [refusal, good] = runner.map(tasks.read_for_a_moment, [10**12, 3], seconds=1)
    assert ("CPU time" in refusal, good) == (True, [3])


def test_a_worker_that_cannot_see_the_catalog_says_so(cluster, tmp_path):
    with Runner(cluster) as runner, pytest.raises(CatalogError, match=r"cannot see .*unmounted: every worker must"):
        list(runner.map(Shard.read, [Shard(tmp_path / "unmounted", 1, 1, 5)], seconds=1))


def test_a_client_with_a_strangers_certificate_is_turned_away(cluster, tmp_path, impatient):
    stranger = replace(cluster, **certificates(tmp_path) | {"tls_ca_file": cluster.tls_ca_file})
    with Runner(stranger) as runner, pytest.raises(ClusterError, match="cannot connect"):
        list(runner.map(abs, [1], seconds=1))


def test_a_scheduler_that_is_not_there_is_an_error(impatient):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        absent = Cluster(scheduler=f"127.0.0.1:{reserved.getsockname()[1]}")
        with Runner(absent) as runner, pytest.raises(ClusterError, match="cannot connect"):
            list(runner.map(abs, [1], seconds=1))


def test_no_workers_is_an_error(tmp_path, impatient):
    with (
        scheduler(tmp_path) as (_, address),
        Runner(Cluster(scheduler=address)) as runner,
        pytest.raises(ClusterError, match="no workers"),
    ):
        list(runner.map(abs, [1], seconds=1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("import screening; screening.__version__ = '0.0.1'", r"has 0\.0\.1 of melscreen"),
        ("import sys; sys.version_info = type('V', (tuple,), {'major': 3, 'minor': 99})(sys.version_info)", r"3\.99"),
    ],
    ids=["melscreen", "Python"],
)
def test_a_worker_of_another_version_is_refused_whenever_it_joins(tmp_path, change, message):
    with scheduler(tmp_path) as (_, address), Runner(Cluster(scheduler=address)) as early:
        assert early.width(1) == 2
        with worker(tmp_path, address, "--no-nanny", "--preload", change):
            with pytest.raises(ClusterError, match=message):
                list(early.map(Path.touch, [tmp_path / "ran"], seconds=1))
            with Runner(Cluster(scheduler=address)) as late, pytest.raises(ClusterError, match=message):
                late.width(1)
    assert not (tmp_path / "ran").exists()


def test_the_guard_travels_without_bytecode_or_melscreen():
    names = {value for _, value, _ in pickletools.genops(pickle.dumps(_guarded(b""))) if isinstance(value, str)}
    assert {name for name in names if " " not in name} == {
        "functools",
        "partial",
        "builtins",
        "eval",
        "source",
        "wanted",
        "task",
    }


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_scheduler_that_dies_or_falls_silent_gives_an_error_not_a_hang(tmp_path, fate):
    with ExitStack() as stack:
        process, address = stack.enter_context(scheduler(tmp_path))
        stack.enter_context(worker(tmp_path, address, "--no-nanny"))
        with Runner(Cluster(scheduler=address)) as runner:
            assert list(runner.map(abs, [-1], seconds=1)) == [1]  # The worker has arrived, however slowly.
        stack.enter_context(dask.config.set({"distributed.comm.timeouts.connect": "2s"}))
        results = stack.enter_context(Runner(Cluster(scheduler=address))).map(tasks.slowly, range(999), seconds=1)
        next(results)
        process.send_signal(fate)
        with pytest.raises(ClusterError, match="lost the connection"):
            list(results)
