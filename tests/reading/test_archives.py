"""An archive is read as the folder that it would unpack to."""

import gzip
import os
import tarfile
import zipfile

import numpy as np
import pytest

from screening.cluster import Cluster, Runner
from screening.errors import InputError
from screening.reading import archives, limits, stream
from screening.reading.bounded import streamed
from screening.reading.one_file import read
from screening.reading.sources import find_sources, read_sources
from tests.music import midi_bytes, tune, work, write_archive, write_midi
from tests.reading.test_sources import load

KINDS = [".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"]
BOOK = b"X:1\nT:One\nK:C\nCDEF|GABc|\n\nX:2\nT:Two\nK:G\ngfed|cBAG|\n"
THREE = {f"{k}.mid": tune(k) for k in range(3)}
NOISE = np.random.default_rng(0).bytes(200_000)


def described(*paths, **options):
    sources, skipped = find_sources(paths, **options)
    batch, unread = read_sources(sources)
    return {one.id: (one.digest, one.metadata) for one in batch}, sorted(item.reason for item in skipped + unread)


@pytest.mark.parametrize("kind", KINDS)
def test_members_get_the_ids_notes_and_metadata_of_the_same_files_in_a_folder(tmp_path, kind):
    files = {"z/中文.MID": midi_bytes(tune(0)), "a/v1.2.mid": midi_bytes(tune(1)), "no suffix": midi_bytes(tune(2))}
    files |= {"book.abc": BOOK, "take.wav": b"RIFF", "empty.mid": b"", "README": b"Hello", "log.jsonl": b'{"loss": 1}'}
    files |= dict.fromkeys(("__MACOSX/a/._v1.2.mid", "a/._v1.2.mid", ".DS_Store", "melscreen_pages/x.mid"), b"?")
    for name, content in files.items():
        (path := tmp_path / "plain" / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    archive = write_archive(tmp_path / "packed" / f"set{kind}", files)
    (csv := tmp_path / "works.csv").write_text("file,id,title\nv1.2.mid,W-1,First\nbook,B,")
    works, reasons = described(archive, metadata=csv)
    assert (set(works), len(reasons)) == ({"z/中文", "W-1", "no suffix", "B#1", "B#2"}, 2)
    assert (works, reasons) == described(tmp_path / "plain" / "set", metadata=csv)
    assert described(archive.parent) == described(tmp_path / "plain")
    assert os.listdir(archive.parent) == [archive.name]  # noqa: PTH208


@pytest.mark.parametrize("spelling", ["pop/a.mid", "set/pop/a.mid", "set.zip/pop/a.mid", "set/pop/a", "A.MID"])
def test_a_row_names_a_member_with_or_without_its_archive(tmp_path, spelling):
    write_archive(tmp_path / "set.zip", {"pop/a.mid": tune(0), "pop/b.mid": tune(1)})
    (csv := tmp_path / "works.csv").write_text(f"file,id\n{spelling},W-1")
    assert list(described(tmp_path, metadata=csv)[0]) == ["W-1", "set/pop/b"]


def test_a_path_may_go_through_an_archive_to_a_file_a_folder_or_the_metadata(tmp_path):
    files = {"pop/a.mid": tune(0), "pop/b.mid": tune(1), "popular.mid": tune(2), "pop/works.csv": b"file,id\na.mid,W"}
    archive = write_archive(tmp_path / "set.tar.gz", files)
    assert load(archive / "pop" / "b.mid") == (["b"], {})
    assert list(described(archive / "pop", metadata=archive / "pop" / "works.csv")[0]) == ["W", "b"]
    with pytest.raises(InputError, match="no such file"):
        load(archive / "rock")


@pytest.mark.parametrize("kind", [".zip", ".tar"])
def test_odd_paths_stay_within_the_archive(tmp_path, kind):
    files = {"./a.mid": tune(0), "/root/b.mid": tune(1), "../../c.mid": tune(2), "d/" * 600 + "e.mid": tune(3)}
    ids, skipped = load(write_archive(tmp_path / f"set{kind}", files))
    assert sorted(ids) == ["a", "c", "root/b"]
    assert ["over the limit of 1,024 characters" in reason for reason in skipped.values()] == [True]


def test_of_two_members_with_one_path_the_later_is_read_and_the_earlier_named(tmp_path):
    archive = write_archive(tmp_path / "set.tar", {"a.mid": tune(0), "./a.mid": tune(1)})
    works, [reason] = described(archive)
    assert (works["a"][0], "same path" in reason) == (work("a", tune(1)).digest, True)


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_a_zips_names_are_read_as_macos_and_windows_write_them(tmp_path, encoding):
    name = "pop\\café.mid".encode(encoding)
    path = write_archive(tmp_path / "set.zip", {"n" * len(name): tune(0)})
    path.write_bytes(path.read_bytes().replace(b"n" * len(name), name))
    assert load(path) == (["pop/café"], {})


def test_a_tars_name_that_is_not_text_gives_the_id_that_the_file_would(tmp_path):
    assert load(write_archive(tmp_path / "set.tar", {os.fsdecode(b"caf\xe9.mid"): tune(0)})) == (["caf\\xe9"], {})


def test_links_and_devices_are_named_and_never_followed(tmp_path):
    outside = write_midi(tmp_path / "outside.mid", tune(9))
    with tarfile.open(write_archive(tmp_path / "set.tar", THREE), "a") as archive:
        for name, kind in {"soft.mid": tarfile.SYMTYPE, "hard.mid": tarfile.LNKTYPE, "pipe": tarfile.FIFOTYPE}.items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, str(outside)
            archive.addfile(entry)
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        (entry := zipfile.ZipInfo("zipped.mid")).external_attr = 0o120777 << 16
        archive.writestr(entry, str(outside))
    links = dict.fromkeys(("soft.mid", "hard.mid", "zipped.mid"), archives.LINK)
    assert load(tmp_path / "set.tar", tmp_path / "set.zip") == (["0", "1", "2"], links | {"pipe": archives.NOT_REGULAR})


def test_a_member_that_is_encrypted_damaged_huge_or_nested_costs_only_itself(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "set.zip", "w") as archive:
        for name in ("locked.mid", "odd.mid"):
            archive.writestr(name, midi_bytes(tune(3)))
        archive.getinfo("locked.mid").flag_bits |= archives.ENCRYPTED_FLAG
        archive.getinfo("odd.mid").compress_type = 9
        archive.writestr("rotten.abc", BOOK)
        archive.writestr("huge.mid", bytes(limits.MAX_FILE_BYTES + 1), zipfile.ZIP_DEFLATED, 1)
        archive.write(write_archive(tmp_path / "inner.zip", THREE), "inner.zip")
        archive.writestr("set.jsonl", '{"abc": "K:C\\nCDEFG"}')
        archive.writestr("good.mid", midi_bytes(tune(4)), zipfile.ZIP_LZMA)
    path.write_bytes(path.read_bytes().replace(b"CDEF|", b"CDEE|"))
    expected = {"locked.mid": "password", "odd.mid": "Deflate", "rotten.abc": "damaged", "huge.mid": "limit"}
    expected |= dict.fromkeys(("inner.zip", "set.jsonl"), "within an archive")
    ids, skipped = load(path)
    assert (ids, {name: cause for name, cause in expected.items() if cause in skipped[name]}) == (["good"], expected)


@pytest.mark.parametrize("kind", [".tar", ".tar.gz", ".tar.xz"])
def test_a_tar_that_is_cut_short_gives_its_first_files_and_says_so(tmp_path, kind):
    path = write_archive(tmp_path / f"set{kind}", THREE | {"noise.bin": NOISE, "last.mid": tune(3)})
    os.truncate(path, path.stat().st_size // 2)
    ids, skipped = load(path)
    assert (ids, "cut short, so nothing after 'noise.bin'" in skipped[path.name]) == (["0", "1", "2"], True)


@pytest.mark.parametrize(("after", "cause"), [(b"", "cut short"), (b"?" * 200, "cut short"), (b"?" * 3000, "damaged")])
def test_a_tar_that_breaks_off_between_two_files_is_not_taken_for_whole(tmp_path, after, cause):
    path = write_archive(tmp_path / "set.tar", THREE)
    with tarfile.open(path) as archive:
        third = archive.getmember("2.mid").offset
    path.write_bytes(path.read_bytes()[:third] + after)
    ids, skipped = load(path)
    assert (ids, cause in skipped["set.tar"]) == (["0", "1"], True)


def test_nothing_is_trusted_in_a_tar_whose_checksum_fails(tmp_path):
    stored = gzip.compress(write_archive(tmp_path / "set.tar", {"book.abc": BOOK}).read_bytes(), compresslevel=0)
    (tmp_path / "set.tgz").write_bytes(stored.replace(b"CDEF|", b"CDEE|"))
    ids, skipped = load(tmp_path / "set.tgz")
    assert (ids, "damaged" in skipped["set.tgz"]) == ([], True)


@pytest.mark.parametrize("name", ["set.zip", "set.tar.gz", "set.7z", "song.mid.xz"])
def test_an_archive_that_cannot_be_opened_is_named_and_the_rest_go_on(tmp_path, name):
    write_midi(tmp_path / "a.mid", tune(0))
    (tmp_path / name).write_bytes(NOISE)
    ids, skipped = load(tmp_path)
    assert (ids, "pack it" in skipped[name]) == (["a"], True)


def test_an_archive_that_unpacks_out_of_all_proportion_is_refused_from_its_headers(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for k in range(20):
            archive.writestr(f"{k}.mid", b"")
            archive.getinfo(f"{k}.mid").file_size = limits.MAX_FILE_BYTES
    (entry := tarfile.TarInfo("endless.mid")).size = 1 << 40
    (tmp_path / "set.tgz").write_bytes(gzip.compress(entry.tobuf()))
    sources, skipped = find_sources([tmp_path])
    assert (sources, ["bytes when unpacked" in item.reason for item in skipped]) == ([], [True, True])


@pytest.mark.parametrize("kind", [".zip", ".tgz"])
def test_an_archive_of_too_many_files_is_refused(tmp_path, kind):
    members, fault = archives.list_members(write_archive(tmp_path / f"set{kind}", THREE), archives.Allowance(files=2))
    assert (members, "limit of 2 files" in fault) == ([], True)


def test_an_archive_that_is_replaced_after_its_listing_is_not_read(tmp_path):
    sources, _ = find_sources([write_archive(tmp_path / "set.zip", THREE)])
    write_archive(tmp_path / "set.zip", {"other.mid": tune(5)})
    batch, skipped = read_sources(sources)
    assert (len(batch), [archives.CHANGED in item.reason for item in skipped]) == (0, [True] * 3)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_tar_is_unpacked_in_one_forward_pass_however_many_tasks_read_it(tmp_path, monkeypatch, workers):
    path = write_archive(tmp_path / "set.tar.gz", {f"{k}.mid": tune(k) for k in reversed(range(9))})
    sources, passes = find_sources([path])[0], []
    monkeypatch.setattr(stream, "TASK_SECONDS", 1e-9)
    monkeypatch.setattr(archives, "streamed", lambda task, path: passes.append(task.args[1]) or streamed(task, path))
    with Runner(Cluster(workers=workers)) as runner:
        digests = [(one.id, one.digest) for [one], _ in stream.read_batches(sources, runner)]
    assert digests == [(str(k), work("", tune(k)).digest) for k in reversed(range(9))]
    assert passes == [sorted(passes[0])]


def test_a_works_source_is_a_path_that_reads_it_again(tmp_path):
    second = read(write_archive(tmp_path / "set.zip", THREE))[1]
    assert (second.source, read(second.source)[0].digest) == (f"{tmp_path}/set.zip/1.mid", second.digest)
