import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from screening.catalog import versions
from screening.cluster import Cluster, Runner
from screening.errors import CatalogError, InputError
from screening.workflows.nightly import inbox, run
from screening.workflows.nightly.replay import replay
from screening.workflows.results import Record, hits_digest
from tests.music import tune, work
from tests.workflows.office import Office, copies, copy_of
from tests.workflows.results import read


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


def die_before_registering(office, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(run, "register", die)
        office.run()


def test_a_night_s_record_says_how_well_the_evalues_hold_in_the_version_that_it_searched(office):
    office.add(*(work(f"more-{k}", tune(300 + k)) for k in range(20)))
    office.receive("a.mid", copy_of(100, 1))
    record = Record.read(office.run().folder)
    assert (record.spot_check.catalog_version, record.spot_check.holds) == (record.catalog_version, True)
    assert record.spot_check.sampled == record.catalog_works


def test_a_night_screens_against_the_catalog_and_itself_then_registers(office, melscreen):
    office.receive("a.mid", copy_of(100, 1))
    office.receive("b.mid", copy_of(101, 2))
    office.receive("sub/c.mid", tune(3))
    office.receive("d.mid", copy_of(3, 4))
    (office.inbox / "broken.mid").write_bytes(b"not music")
    office.describe("a.mid,A1,First,Writer 0")
    before, version = files_in(office.inbox), versions.current(office.catalog)

    done = melscreen("run", office.folder / "job.toml", expect=3)

    [night] = (office.folder / "results").glob("2*")
    assert sorted(map(sorted, copies(night))) == [["A1", "old-0"], ["b", "old-1"], ["d", "sub/c"]]
    last = read(night / "hits.csv")[-1]
    assert (last["query_id"], last["rank"], last["relation"], last["earlier"]) == ("A1", "1", "shared writer", "work")
    assert [row["source"] for row in read(night / "skipped.csv")] == ["broken.mid"]
    record = Record.read(night)
    assert (record.catalog_version, record.counts["screened"], record.counts["skipped"]) == (version, 4, 1)
    assert (night / "report" / "index.html").is_file()
    assert str(night / "hits.csv") in done.stdout
    assert sorted(office.registered()) == office.screened() == ["A1", "b", "d", "sub/c"]
    assert files_in(office.inbox) == before
    (office.inbox / "broken.mid").unlink()
    melscreen("run", office.folder / "job.toml")
    assert "Nothing new" in melscreen("run", office.folder / "job.toml").stdout
    office.assert_at_rest()


def test_a_dry_run_says_what_would_happen_and_writes_nothing(office, melscreen):
    office.receive("a.mid", tune(1))
    (office.inbox / "take.wav").write_bytes(b"RIFF")
    before = files_in(office.folder)
    said = melscreen("run", office.folder / "job.toml", "--dry-run").stdout
    assert "Would screen and register 1:\n  a.mid" in said
    assert "Would skip 1:\n  take.wav (take): it is damaged" in said
    assert files_in(office.folder) == before


def test_an_empty_inbox_is_a_success_and_a_missing_one_is_not(office):
    office.assert_at_rest()
    with pytest.raises(InputError, match="inbox: there is no folder"):
        office.run(inbox="elsewhere")


def test_a_first_night_starts_a_catalog_but_a_later_one_does_not(office):
    office.receive("a.mid", tune(1))
    office.receive("b.mid", copy_of(1, 2))
    assert list(map(sorted, copies(office.run(catalog="new").folder))) == [["a", "b"]]
    with pytest.raises(CatalogError, match="earlier night"):
        office.run(catalog="mistyped")


def test_a_second_run_on_one_day_gets_its_own_folder_and_opens_no_old_file(office, monkeypatch):
    office.receive("a.mid", tune(1))
    first = office.run().folder
    shutil.copy(office.inbox / "a.mid", office.inbox / "b.mid")
    hashed, sha256 = [], inbox.checksum
    monkeypatch.setattr(inbox, "checksum", lambda path: hashed.append(path.name) or sha256(path))
    second = office.run().folder
    assert first < second
    assert hashed == ["b.mid"]
    [hit] = [row for row in read(second / "hits.csv") if row["work_id"] == "a"]
    assert (hit["query_id"], hit["relation"], hit["status"]) == ("b", "identical melody", "open")


def test_an_inbox_restored_from_a_backup_holds_nothing_new(office):
    office.receive("a.mid", tune(1))
    office.run()
    shutil.copytree(office.inbox, office.folder / "restored")
    office.assert_at_rest(inbox="restored", results="results-2")


def test_runs_at_once_screen_each_work_once(office):
    for k in range(3):
        office.receive(f"{k}.mid", tune(k))
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: office.run(), range(2)))
    assert sum(result.folder is not None for result in results) == 1
    assert sorted(office.registered()) == office.screened() == ["0", "1", "2"]


def test_a_run_that_dies_while_screening_leaves_nothing(office):
    def die(stage, *_):
        if stage == "Writing the report":
            raise KeyboardInterrupt

    office.receive("a.mid", copy_of(100, 1))
    with pytest.raises(KeyboardInterrupt):
        office.run(die)
    assert (office.registered(), office.screened()) == ({}, [])
    office.run()
    assert list(office.registered()) == office.screened() == ["a"]


def test_a_night_left_unregistered_is_finished_without_its_inbox(office, monkeypatch):
    file = office.receive("a.mid", copy_of(100, 1))
    die_before_registering(office, monkeypatch)
    assert (office.registered(), office.screened()) == ({}, ["a"])
    file.unlink()
    assert len(office.run().resumed) == 1
    assert list(office.registered()) == office.screened() == ["a"]
    office.assert_at_rest()


def test_a_run_killed_just_after_its_commit_commits_nothing_again(office):
    office.receive("a.mid", tune(1))
    (office.run().folder / "NOT-YET-REGISTERED").touch()
    version = versions.current(office.catalog)
    office.run()
    assert versions.current(office.catalog) == version
    office.assert_at_rest()


def test_works_that_another_writer_adds_meanwhile_give_late_hits_and_are_not_overwritten(office, monkeypatch):
    office.receive("a.mid", copy_of(7, 1))
    office.receive("b.mid", tune(2))
    die_before_registering(office, monkeypatch)
    office.add(work("arrival", tune(7)), work("b", tune(9)))
    result = office.run()
    [late] = result.resumed[0].late_folders()
    assert copies(late) == {("a", "arrival")}
    assert office.registered()["b"].digest == work("b", tune(9)).digest
    assert [item.id for item in result.skipped] == ["b"]
    with Runner(Cluster(workers=1)) as runner:
        screening, record = replay(late, office.folder / "again", runner=runner)
    assert hits_digest(screening) == record.hits_digest
    office.empty_inbox()
    assert list(office.waiting()) == ["b.mid"]
    office.settle("b.mid", "register", "B")
    office.run()
    assert list(office.registered()["B"].lines[0].pitch) == list(tune(2).pitch)
    office.assert_at_rest()


def test_a_night_is_replayed_after_the_catalog_has_grown_and_the_inbox_is_emptied(office, melscreen):
    office.receive("a.mid", copy_of(100, 1))
    office.receive("b.mid", copy_of(1, 2))
    night = office.run().folder
    shutil.rmtree(office.inbox)
    office.add(work("later", tune(1)))
    melscreen("replay", night, "--out", office.folder / "again")
    assert copies(night)
    assert (office.folder / "again" / "hits.csv").read_bytes() == (night / "hits.csv").read_bytes()


def test_the_nights_since_a_backup_are_registered_again_from_their_folders(office):
    backup = shutil.copytree(office.catalog, office.folder / "backup")
    for k, name in enumerate("ab"):
        file = office.receive(f"{name}.mid", copy_of(100, k))
        office.run()
        file.unlink()
    shutil.rmtree(office.catalog)
    backup.rename(office.catalog)
    for night in (office.folder / "results").glob("2*"):
        (night / "NOT-YET-REGISTERED").touch()
    assert [night.late_folders() for night in office.run().resumed] == [[], []]
    assert sorted(office.registered()) == office.screened() == ["a", "b"]


def test_versions_expire_by_the_jobs_retention(office):
    office.receive("a.mid", tune(1))
    night = office.run(retention_days=0).folder
    with Runner(Cluster(workers=1)) as runner, pytest.raises(CatalogError, match="expired"):
        replay(night, office.folder / "again", runner=runner)


def test_a_growing_file_waits_even_with_an_old_modification_time(office):
    file, stop = office.receive("a.mid", tune(1)), threading.Event()
    office.receive("b.mid", tune(2))

    def keep_writing():
        while not stop.is_set():
            with file.open("r+b") as stream:
                stream.write(b"MThd")
            os.utime(file, (0, 0))
            time.sleep(0.01)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(keep_writing)
        try:
            result = office.run(settle_seconds=1)
        finally:
            stop.set()
    assert ([item.request.file for item in result.intake.waiting], office.screened()) == (["a.mid"], ["b"])
    office.run()
    assert office.screened() == ["a", "b"]


def test_a_stalled_copy_waits_and_is_screened_whole(office):
    file = office.receive("a.mid", tune(1))
    whole = file.read_bytes()
    for size in (40, len(whole) // 2):
        file.write_bytes(whole[:size])
        assert office.waiting() == {"a.mid": inbox.CUT_SHORT}
    file.write_bytes(whole)
    office.run()
    assert (office.screened(), len(office.registered()["a"].lines[0])) == (["a"], 60)


def test_the_rest_of_a_file_that_was_taken_cut_short_is_screened_and_may_replace_its_first_part(office, monkeypatch):
    monkeypatch.setattr(inbox, "STALL_SECONDS", 0)
    file = office.receive("a.mid", tune(1))
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2])
    office.run()
    assert len(office.registered()["a"].lines[0]) < 60
    file.write_bytes(whole)
    assert copies(office.run().folder) == {("a", "a")}
    office.settle("a.mid", "replace")
    office.run()
    assert len(office.registered()["a"].lines[0]) == 60
