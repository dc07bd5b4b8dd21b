"""What reaches a terminal."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from screening.catalog import changes
from screening.works import Batch
from tests.music import tune, work, write_midi

TITLE = "Air\x1b[2J\x9b31m\x85\x1c"


@pytest.fixture
def folder(tmp_path):
    changes.add(tmp_path / "catalog", [Batch.of([work("old", tune(0), title=TITLE)])])
    write_midi(tmp_path / "new.mid", tune(0))
    return tmp_path


def on_a_terminal(folder, *arguments):
    screen, terminal = pty.openpty()
    command, shown = [sys.executable, "-m", "screening", *arguments], b""
    with subprocess.Popen(command, cwd=folder, stdout=terminal, stderr=subprocess.DEVNULL):
        os.close(terminal)
        with suppress(OSError):  # Linux's way of saying that the command has closed it.
            while chunk := os.read(screen, 1 << 16):
                shown += chunk
    os.close(screen)
    return shown.decode()


@pytest.mark.parametrize("out", ["-", "/dev/stdout"])
def test_a_title_in_the_hits_cannot_steer_a_terminal(folder, out):
    assert "Air\ufffd[2J\ufffd31m\ufffd\ufffd," in on_a_terminal(folder, "screen", "catalog", "new.mid", "--out", out)


def test_a_program_gets_the_title_exactly(folder, melscreen):
    assert TITLE in melscreen("screen", "catalog", "new.mid", "--out", "-", cwd=folder).stdout


def test_a_name_in_a_warning_cannot_steer_a_terminal(folder, melscreen):
    (folder / f"{TITLE}.csv").write_text("file,title\nnew.mid,Café", encoding="cp1252")
    warning = melscreen("screen", "catalog", "new.mid", "--metadata", f"{TITLE}.csv", cwd=folder).stderr
    assert "Air\ufffd[2J\ufffd31m\ufffd\ufffd.csv is not Unicode" in warning


def test_inputs_that_are_skipped_for_one_reason_are_counted_and_named_under_it(tmp_path, melscreen):
    recordings = [tmp_path / f"take-{number}.wma" for number in range(44)]
    for path in recordings:
        path.touch()
    (tmp_path / "empty.mid").touch()
    short = {"id": ["a", "b"]} | {name: [[1, 2]] * 2 for name in ("pitch", "onset", "duration")}
    pq.write_table(pa.table(short), tmp_path / "short.parquet")
    write_midi(tmp_path / "good.mid", tune(0))
    said = melscreen("add", tmp_path / "catalog", tmp_path, expect=3).stderr
    assert len([line for line in said.splitlines() if line.startswith("skipped")]) == 3
    assert "skipped 44 inputs" in said and said.count("too short") == 1
    assert all(str(name) in said for name in (*recordings, "the file is empty", "(a), row 1", "(b), row 2"))
