"""No one file can stall a job or exhaust its memory."""

import fcntl
import os
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from screening.errors import InputError
from screening.reading import limits
from screening.reading.bounded import bounded
from screening.reading.one_file import read
from screening.reading.sources import find_sources, read_sources
from tests.cluster.tasks import add_up, die, ends
from tests.music import tune, write_midi
from tests.reading.test_scores import PLAIN, barline, score

HERE = Path(__file__)
STALLING_TUNE = "X:1\nK:C\nZ99999|\n" * 500
"""A book within every stated limit, each of whose tunes is a rest of very many bars."""


def fill(megabytes):
    hoard = [b"x" * (1 << 20) for _ in range(megabytes)]
    time.sleep(0.1)
    yield len(hoard)


def wait(seconds):
    yield time.sleep(seconds)


def own_pid():
    yield os.getpid()


@pytest.fixture
def impatient(monkeypatch, tmp_path):
    (tmp_path / "first.abc").write_text("X:1\nK:C\nCDEFG|")
    read(tmp_path / "first.abc")  # So short a limit leaves no time for imports.
    monkeypatch.setattr(limits, "MOST_READ_SECONDS", 0.5)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (score(PLAIN).replace("<beats>2<", "<beats>9999999<"), "256 beats in a bar"),
        (score([barline("left", "1-999999999") + PLAIN[0], *PLAIN[1:]]), "99 passes in an ending"),
    ],
    ids=["beats", "endings"],
)
def test_a_score_with_an_absurd_number_is_refused(tmp_path, text, reason):
    (tmp_path / "absurd.musicxml").write_text(text)
    with pytest.raises(InputError, match=f"absurd.musicxml: .*{reason}"):
        read(tmp_path / "absurd.musicxml")


def test_a_file_that_stalls_its_parser_is_named_and_the_others_are_read(tmp_path, monkeypatch):
    (tmp_path / "b.abc").write_text(STALLING_TUNE)
    for name in "ac":
        write_midi(tmp_path / f"{name}.mid", tune(1))
    monkeypatch.setattr(limits, "read_seconds", lambda path: 1 if path.suffix == ".abc" else 60)
    batch, [skipped] = read_sources(find_sources([tmp_path])[0])
    assert [work.id for work in batch] == ["a", "c"]
    assert (skipped.id, "over 1 s of CPU time" in skipped.reason) == ("b", True)


def test_the_bound_holds_in_any_thread_and_changes_nothing_in_the_caller(monkeypatch):
    def state():
        bounds = [resource.getrlimit(kind) for kind in (resource.RLIMIT_CPU, resource.RLIMIT_AS, resource.RLIMIT_DATA)]
        return bounds, [signal.getsignal(n) for n in signal.valid_signals()], signal.getitimer(signal.ITIMER_PROF)

    monkeypatch.setattr(limits, "MOST_READ_SECONDS", 0.3)
    before = state()
    with ThreadPoolExecutor(2) as threads:
        stalled, good = (threads.submit(bounded, partial(add_up, count), HERE) for count in (10**12, 3))
    assert ("CPU time" in str(stalled.exception()), good.result(), state()) == (True, [3], before)


def test_time_spent_waiting_for_a_busy_machine_does_not_count(monkeypatch):
    monkeypatch.setattr(limits, "MOST_READ_SECONDS", 0.3)
    assert bounded(partial(wait, 0.6), HERE) == [None]


def test_a_file_that_fills_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_READ_BYTES", 300 << 20)
    with pytest.raises(InputError, match="over 300 MiB of memory"):
        bounded(partial(fill, 1000), HERE)
    assert bounded(partial(fill, 10), HERE) == [10]


def test_a_crash_is_blamed_on_the_file_only_if_it_crashes_a_new_reader_too(tmp_path):
    with pytest.raises(InputError, match="crashed"):
        bounded(die, HERE)
    os.kill(*bounded(own_pid, HERE), signal.SIGKILL)
    assert len(read(write_midi(tmp_path / "good.mid", tune(1)))) == 1


def test_a_long_book_of_ordinary_tunes_may_take_longer_than_the_limit(tmp_path, impatient):
    (tmp_path / "book.abc").write_text("X:1\nK:C\nCDEF|GABc|cBAG|FEDC|\n" * 1200)
    assert len(read(tmp_path / "book.abc")) == 1200


def test_a_book_whose_tunes_each_swell_to_the_limit_is_refused(tmp_path):
    (tmp_path / "book.abc").write_text(f"X:1\nP:A999\nK:C\nP:A\n{'CDEFGABc' * 35}|\n" * 1000)
    with pytest.raises(InputError, match="notes for its size"):
        read(tmp_path / "book.abc")


def table(rows, notes, **columns):
    lists = pa.FixedSizeListArray.from_arrays(pa.repeat(pa.scalar(60, pa.int8()), rows * notes), notes)
    return pa.table({"id": pa.repeat("a", rows)} | dict.fromkeys(("pitch", "onset", "duration"), lists) | columns)


def test_a_small_table_of_endless_notes_is_refused_from_its_footer(tmp_path):
    group = table(10, 100_000)
    with pq.ParquetWriter(tmp_path / "swollen.parquet", group.schema) as writer:
        for _ in range(22):
            writer.write_table(group)
    sources, [skipped] = find_sources([tmp_path / "swollen.parquet"])
    assert (sources, "notes for its size" in skipped.reason) == ([], True)


def test_a_table_whose_text_unpacks_hugely_is_refused(tmp_path):
    titles = pa.DictionaryArray.from_arrays([0] * 1500, ["x" * 100_000])
    pq.write_table(table(1500, 5, title=titles), tmp_path / "swollen.parquet", store_schema=False)
    with pytest.raises(InputError, match="unpack to far more"):
        read(tmp_path / "swollen.parquet")


SCRIPT = """
import fcntl, sys, screening
with open(sys.argv[1]) as held:
    fcntl.flock(held, fcntl.LOCK_EX)
    screening.read(sys.argv[1])
print(flush=True)
screening.read(sys.argv[2])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a reader first finishes its file")
def test_a_reader_keeps_none_of_its_callers_locks_and_dies_with_it_in_mid_parse(tmp_path):
    good, stalling = write_midi(tmp_path / "good.mid", tune(1)), tmp_path / "stalling.abc"
    stalling.write_text(STALLING_TUNE)
    with subprocess.Popen([sys.executable, "-c", SCRIPT, good, stalling], stdout=subprocess.PIPE) as caller:
        caller.stdout.readline()
        [reader] = psutil.Process(caller.pid).children()
        with good.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        while reader.status() != psutil.STATUS_RUNNING:
            time.sleep(0.01)
        caller.kill()
    assert ends(reader)
