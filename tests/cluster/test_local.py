import asyncio
import copy
import itertools
import logging
import os
import ssl
import subprocess
import sys
import tempfile
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import dask
import psutil
import pytest
from distributed import Security, get_worker, rpc

from screening.cluster import Cluster, Runner
from screening.errors import ClusterError, InputError, UsageError
from screening.reading.limits import MAX_FILE_BYTES
from tests.cluster import tasks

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


def test_results_come_in_order_from_two_workers(runner):
    items, pids = zip(*runner.map(tasks.slowly, range(30), seconds=60), strict=True)
    assert (items, len(set(pids) - {os.getpid()})) == (tuple(range(30)), 2)


def test_a_map_draws_its_items_lazily_even_from_another_map(runner):
    drawn = itertools.count()
    assert list(itertools.islice(runner.map(abs, runner.map(abs, drawn, seconds=1), seconds=1), 5)) == [0, 1, 2, 3, 4]
    assert next(drawn) < 30


@pytest.mark.filterwarnings("error")
def test_a_task_carries_the_largest_file_without_a_warning(runner):
    assert list(runner.map(len, [bytes(MAX_FILE_BYTES)], seconds=60)) == [MAX_FILE_BYTES]


def test_a_tasks_error_reaches_the_caller_as_itself(runner):
    with pytest.raises(InputError, match="this is wrong"):
        list(runner.map(tasks.refuse, ["this"], seconds=1))


def ports(runner):
    """Where the cluster's processes listen: the scheduler and both workers."""
    workers = {pid for _, pid in runner.map(tasks.slowly, range(30), seconds=60)}
    family = [psutil.Process(), (host := psutil.Process(workers.pop()).parent()), *host.children()]
    return [c.laddr for process in family for c in process.net_connections() if c.status == psutil.CONN_LISTEN]


def test_every_port_is_on_loopback_and_turns_away_whoever_lacks_the_key(runner):
    listening = ports(runner)
    assert [ip for ip, _ in listening] == ["127.0.0.1"] * 3
    keyless, stranger = (ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), Security.temporary().get_connection_args("client"))
    for context in (keyless, stranger["ssl_context"]):  # Neither minds whom it talks to.
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    for ip, port in listening:
        for context in (None, keyless, stranger["ssl_context"]):
            with pytest.raises(OSError, match="before comm was established"):
                asyncio.run(identify(f"{'tls' if context else 'tcp'}://{ip}:{port}", context))
        with closing(HTTPConnection(ip, port, timeout=30)) as web, pytest.raises((OSError, HTTPException)):
            web.request("GET", "/health")
            web.getresponse()
    address, key = runner._local.entrance
    assert asyncio.run(identify(address, key.get_connection_args("client")["ssl_context"], 30)) == "_Scheduler"


async def identify(address, context, seconds=0.5):
    async with rpc(address, connection_args={"ssl_context": context}, timeout=seconds) as node:
        return (await node.identity())["type"]


def test_workers_import_from_no_folder_that_another_user_can_make(runner):
    [scratch] = runner.map(lambda _: Path(get_worker().local_directory), [0], seconds=1)
    own = next(folder for folder in scratch.parents if folder.parent == Path(tempfile.gettempdir()))
    assert own.stat().st_mode & 0o077 == 0


def test_a_running_cluster_leaves_the_callers_settings_alone():
    def settings():
        loggers = [logging.getLogger(name) for name in ("", "distributed", "distributed.client", "tornado")]
        return sys.getswitchinterval(), copy.deepcopy(dask.config.config), [(o.level, *o.handlers) for o in loggers]

    before = settings()
    with Runner(Cluster(workers=2)) as runner:
        assert list(runner.map(abs, [-1], seconds=1)) == [1]
        assert settings() == before
    assert settings() == before


def test_a_worker_killed_midway_changes_nothing(runner, tmp_path):
    items = [tmp_path / "once", 1, 2]
    assert list(runner.map(tasks.die_once, items, seconds=1)) == items
    assert items[0].exists()


def test_a_worker_refuses_a_file_that_would_stall_it_and_reads_the_next(runner):
    [refusal, good] = runner.map(tasks.read_for_a_moment, [10**12, 3], seconds=1)
    assert ("CPU time" in refusal, good) == (True, [3])


def test_a_task_that_kills_every_worker_is_an_error(runner):
    with pytest.raises(ClusterError, match="killed its workers"):
        list(runner.map(tasks.die_of_poison, ["poison"], seconds=1))


@pytest.mark.parametrize("killed", [False, True])
def test_a_script_needs_no_main_guard_and_leaves_no_noise_and_no_worker(tmp_path, killed):
    (tmp_path / "script.py").write_text(SCRIPT)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, tmp_path / "script.py"], env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes
    ) as client:
        worker = psutil.Process(int(client.stdout.readline()))
        family = psutil.Process(client.pid).children(recursive=True)
        assert worker in family
        if killed:
            client.kill()
        assert client.communicate(timeout=60) == (b"", b"")  # The worker shares this stderr, so it has closed it too.
    assert all(map(tasks.ends, family))
    assert not list(tmp_path.glob("melscreen-*"))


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
