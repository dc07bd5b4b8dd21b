import json
import os
import pickle
from pathlib import Path

import pytest

from screening.catalog.changes import add
from screening.cluster import Runner
from screening.errors import InputError
from screening.reading.limits import MAX_FILE_BYTES
from screening.reading.one_file import read
from screening.reading.sources import find_sources, read_sources
from screening.reading.stream import read_batches
from tests.music import line, tune, work, write_midi, write_table
from tests.reading.handmade import END, PITCHES, chunk, meta, midi, notes


def load(*paths):
    """The ids that are read, and the reason for each skipped file or row by its name."""
    sources, skipped = find_sources(paths)
    ids = []
    with Runner() as runner:
        for batch, more in read_batches(sources, runner):
            ids += batch.works["id"].to_pylist()
            skipped += more
    return ids, {item.source.rpartition("/")[2]: item.reason for item in skipped}


def test_a_folder_is_searched_in_depth_and_litter_is_passed_over(tmp_path):
    for name in ("B.MID", "a/中文.kar", "a/b/v1.2.rmi", "...and more.midi", "no suffix"):
        write_midi(tmp_path / name, tune(0))
    for name in ("._B.MID", "__MACOSX/x.mid", "$RECYCLE.BIN/x.mid", ".DS_Store", "Thumbs.db", "desktop.ini", "README"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"litter")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert load(tmp_path) == (["...and more", "B", "a/b/v1.2", "a/中文", "no suffix"], {})


def test_a_catalog_within_the_folder_is_not_input(tmp_path):
    add(tmp_path / "catalog", find_sources([write_midi(tmp_path / "song.mid", tune(0))])[0])
    assert load(tmp_path) == (["song"], {})


def test_a_file_given_alone_has_its_name_as_id_and_counts_once(tmp_path):
    path = write_midi(tmp_path / "deep" / "song.mid", tune(0))
    assert load(path, path, tmp_path) == (["song"], {})
    assert read(path)[0].digest == work("song", tune(0)).digest


def test_a_name_that_is_not_text_still_gives_an_id(tmp_path):
    write_midi(tmp_path / os.fsdecode(b"caf\xe9.mid"), tune(0))
    assert load(tmp_path) == (["caf\\xe9"], {})


def test_two_files_with_one_id_are_never_merged(tmp_path):
    write_midi(tmp_path / "song.kar", tune(0))
    write_midi(tmp_path / "song.mid", tune(1))
    ids, skipped = load(tmp_path)
    assert ids == ["song"]
    assert "is taken by" in skipped["song.mid"] and "song.kar" in skipped["song.mid"]


def test_an_id_that_a_table_repeats_is_never_merged(tmp_path):
    write_midi(tmp_path / "a.mid", tune(0))
    write_table(tmp_path / "t.parquet", {"a": tune(1), "b": tune(2)})
    ids, skipped = load(tmp_path)
    assert ids == ["a", "b"]
    assert "same id" in skipped["t.parquet"]


def test_each_unreadable_file_is_named_with_its_reason_and_the_rest_go_on(tmp_path):
    write_midi(tmp_path / "good.mid", line([60] * 5))
    write_midi(tmp_path / "short.mid", line([60, 62, 64, 65]))
    for name in ("take.WMA", "score.sib", "empty.mid", "huge.mid"):
        (tmp_path / name).touch()
    os.truncate(tmp_path / "huge.mid", MAX_FILE_BYTES + 1)
    os.mkfifo(tmp_path / "pipe.mid")
    (tmp_path / "link.mid").symlink_to("nowhere")
    expected = {"short.mid": "too short", "take.WMA": "convert", "score.sib": "export", "empty.mid": "empty"}
    expected |= {"huge.mid": "limit", "pipe.mid": "not a regular file", "link.mid": "No such file"}
    ids, skipped = load(tmp_path)
    assert ids == ["good"]
    assert {name: reason for name, reason in expected.items() if reason in skipped[name]} == expected


def test_a_mistyped_path_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no such file or folder"):
        find_sources([tmp_path / "typo"])


def test_a_source_can_be_read_from_another_working_directory(tmp_path, monkeypatch):
    write_midi(tmp_path / "in" / "a.mid", tune(0))
    monkeypatch.chdir(tmp_path)
    sent = pickle.dumps(find_sources(["in"])[0])
    monkeypatch.chdir("/")
    assert len(read_sources(pickle.loads(sent))[0]) == 1


def test_progress_counts_works(tmp_path):
    write_midi(tmp_path / "a.mid", tune(0))
    write_table(tmp_path / "t.parquet", {"b": tune(1), "c": tune(2)})
    calls = []
    with Runner() as runner:
        list(read_batches(find_sources([tmp_path])[0], runner, lambda *call: calls.append(call[1:])))
    assert calls == [(0, 3), (1, 3), (3, 3)]


def test_inspect_shows_the_lines_the_reason_and_the_repairs(tmp_path, melscreen):
    path = tmp_path / "song.mid"
    path.write_bytes(midi(chunk(notes([36, 43] * 4, 1) + END), chunk(meta(3, b"Vocal\x1b[2J") + notes())))
    shown = melscreen("inspect", path).stdout
    assert "8 notes in bars 1 to 2: C4 D4 E4" in shown and "is named as the melody" in shown
    assert "Repaired: ended a track" in shown and "\x1b" not in shown
    found = json.loads(melscreen("inspect", path, "--json").stdout)
    assert [(one["pitch"], one["onset"], one["duration"]) for one in found["lines"]] == [
        (PITCHES, [*range(8)], [1] * 8)
    ]
    assert len(found["repairs"]) == 1
    assert "track 1, channel 2" in melscreen("inspect", path, "--track", "9", expect=1).stderr


def test_a_link_that_leads_nowhere_costs_only_itself(tmp_path):
    write_midi(tmp_path / "a.mid", tune(1))
    (tmp_path / "self").symlink_to("self")
    sources, skipped = find_sources([tmp_path])
    assert ([source.id for source in sources], [Path(item.source).name for item in skipped]) == (["a"], ["self"])


def test_a_file_that_is_not_music_is_named_and_so_is_the_cause_of_its_rows_failure(tmp_path, caplog):
    write_midi(tmp_path / "a.mid", tune(1))
    for name in ("a.pdf", "b.pdf", ".DS_Store"):
        (tmp_path / name).write_bytes(b"%PDF")
    (tmp_path / "works.csv").write_text("file,id\na,A\nb.pdf,B")
    sources, [skipped] = find_sources([tmp_path], metadata=tmp_path / "works.csv")
    assert ([source.id for source in sources], Path(skipped.source).name) == (["A"], "b.pdf")
    assert "it is not MIDI" in skipped.reason
    assert caplog.messages == ["Passed over as not music: 'a.pdf'"]


@pytest.mark.parametrize("suffix", [".mid", ".abc", ".musicxml", ".mscz", ".mei", ".krn"])
def test_an_empty_file_is_said_to_be_empty(tmp_path, suffix):
    (path := tmp_path / f"song{suffix}").touch()
    with pytest.raises(InputError, match="the file is empty"):
        read(path)
