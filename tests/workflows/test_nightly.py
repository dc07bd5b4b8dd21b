import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from screening.catalog import changes, versions
from screening.catalog.snapshot import Snapshot
from screening.cluster import Cluster, Runner
from screening.errors import CatalogError, InputError
from screening.workflows.jobs import NightlyJob
from screening.workflows.nightly import inbox, intake, run
from screening.workflows.nightly.replay import replay
from screening.workflows.results import Record, hits_digest
from screening.works import Batch
from tests.music import borrow, tune, work, write_midi, write_table
from tests.workflows.results import read

JOB = 'job = "nightly"\ncatalog = "catalog"\ninbox = "inbox"\nresults = "results"\nsettle_seconds = 0\n'
OLD = {f"old-{k}" for k in range(8)}


class Office:
    """A catalog of eight works, an inbox, and a job."""

    def __init__(self, folder):
        self.folder, self.catalog, self.inbox = folder, folder / "catalog", folder / "inbox"
        self.inbox.mkdir()
        (folder / "job.toml").write_text(JOB)
        self.add(
            *(work(f"old-{k}", tune(100 + k), writers=(f"Writer {k}",), registered=date(2001, 1, 1)) for k in range(8))
        )

    def add(self, *works, replace=False):
        with Runner(Cluster(workers=1)) as runner:
            changes.add(self.catalog, [Batch.of(works)], replace=replace, runner=runner)

    def job(self, **keys):
        paths = {name: name for name in ("catalog", "inbox", "results")}
        keys = {"job": "nightly", "settle_seconds": 0, "cluster": {"workers": 1}} | paths | keys
        return NightlyJob.model_validate(keys, context=self.folder)

    def run(self, progress=lambda *_: None, **keys):
        return run.run_nightly(self.job(**keys), progress=progress)

    def receive(self, name, melody):
        return write_midi(self.inbox / name, melody)

    def describe(self, *rows, name="metadata.csv"):
        (self.inbox / name).write_text("\n".join(["file,id,title,writers", *rows]))

    def registered(self):
        with Snapshot.open(self.catalog) as snapshot:
            return {one.id: one for batch in snapshot.batches() for one in batch if one.id not in OLD}

    def screened(self):
        """Each id as often as a night's folder says that it was screened."""
        rows = [row for path in self.folder.glob("results*/*/receipts.csv") for row in read(path)]
        return sorted(row["id"] for row in rows if row["outcome"] == "screened")

    def assert_at_rest(self, **keys):
        version = versions.current(self.catalog)
        again = self.run(**keys)
        assert (again.folder, again.resumed, again.skipped, versions.current(self.catalog)) == (None, [], [], version)


def copies(folder):
    """The pairs that are far beyond chance."""
    return {(row["query_id"], row["work_id"]) for row in read(folder / "hits.csv") if float(row["evalue"]) < 1e-9}


def copy_of(seed, host):
    return borrow(tune(host), tune(seed), notes=30)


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
    assert copies(night) == {("A1", "old-0"), ("b", "old-1"), ("sub/c", "d"), ("d", "sub/c")}
    last = read(night / "hits.csv")[-1]
    assert (last["query_id"], last["rank"], last["relation"], last["earlier"]) == ("A1", "1", "shared writer", "work")
    assert [row["source"] for row in read(night / "skipped.csv")] == ["broken.mid"]
    record = Record.read(night)
    assert (record.catalog_version, record.counts["screened"], record.counts["skipped"]) == (version, 4, 1)
    assert (night / "report" / "index.html").is_file()
    assert str(night / "hits.csv") in done.stdout
    assert sorted(office.registered()) == office.screened() == ["A1", "b", "d", "sub/c"]
    assert files_in(office.inbox) == before
    assert "Nothing new" in melscreen("run", office.folder / "job.toml").stdout
    office.assert_at_rest()


def test_a_dry_run_says_what_would_happen_and_writes_nothing(office, melscreen):
    office.receive("a.mid", tune(1))
    (office.inbox / "take.wav").write_bytes(b"RIFF")
    before = files_in(office.folder)
    said = melscreen("run", office.folder / "job.toml", "--dry-run").stdout
    assert "Would screen and register 1:\n  a.mid" in said
    assert "Would skip 1:\n  take.wav: it is audio" in said
    assert files_in(office.folder) == before


def test_an_empty_inbox_is_a_success_and_a_missing_one_is_not(office):
    office.assert_at_rest()
    with pytest.raises(InputError, match="inbox: there is no folder"):
        office.run(inbox="elsewhere")


def test_a_first_night_starts_a_catalog_but_a_later_one_does_not(office):
    office.receive("a.mid", tune(1))
    office.receive("b.mid", copy_of(1, 2))
    assert copies(office.run(catalog="new").folder) == {("a", "b"), ("b", "a")}
    with pytest.raises(CatalogError, match="earlier night"):
        office.run(catalog="mistyped")


def test_a_second_run_on_one_day_gets_its_own_folder_and_opens_no_old_file(office, monkeypatch):
    office.receive("a.mid", tune(1))
    first = office.run().folder
    shutil.copy(office.inbox / "a.mid", office.inbox / "b.mid")
    hashed, sha256 = [], inbox._sha256
    monkeypatch.setattr(inbox, "_sha256", lambda path: hashed.append(path.name) or sha256(path))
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
    assert ([item.source for item in result.intake.waiting], office.screened()) == (["a.mid"], ["b"])
    office.run()
    assert office.screened() == ["a", "b"]


def test_a_stalled_copy_waits_and_is_screened_whole(office):
    file = office.receive("a.mid", tune(1))
    whole = file.read_bytes()
    for size in (40, len(whole) // 2):
        file.write_bytes(whole[:size])
        office.assert_at_rest()
    file.write_bytes(whole)
    office.run()
    assert (office.screened(), len(office.registered()["a"].lines[0])) == (["a"], 60)


def test_the_rest_of_a_file_that_was_taken_cut_short_replaces_its_first_part(office, monkeypatch):
    monkeypatch.setattr(inbox, "STALL_SECONDS", 0)
    file = office.receive("a.mid", tune(1))
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2])
    office.run()
    assert len(office.registered()["a"].lines[0]) < 60
    file.write_bytes(whole)
    office.run()
    assert len(office.registered()["a"].lines[0]) == 60


def test_late_metadata_amends_the_work_without_screening_it_again(office):
    office.receive("a.mid", tune(1))
    office.run()
    for id, title in [("", "First"), ("A1", "First"), ("A1", "Second"), ("A1", "First"), ("", "First")]:
        office.describe(f"a.mid,{id},{title},Writer A")
        office.run()
        assert {key: one.metadata.title for key, one in office.registered().items()} == {id or "a": title}
        office.assert_at_rest()
    assert office.screened() == ["a"]


def test_each_nights_metadata_may_take_the_place_of_the_last(office):
    for name in "ab":
        office.receive(f"{name}.mid", tune(ord(name)))
        office.describe(f"{name}.mid,{name.upper()},Title,Writer A")
        office.run()
    assert sorted(office.registered()) == office.screened() == ["A", "B"]


def test_each_subfolder_may_bring_its_own_metadata(office):
    for name in "ab":
        office.receive(f"{name}/song.mid", tune(ord(name)))
        office.describe(f"song.mid,{name.upper()},Title,Writer A", name=f"{name}/Delivery.CSV")
    office.run()
    assert office.screened() == ["A", "B"]


def test_a_row_without_a_file_is_reported_once_and_not_when_its_file_has_left(office):
    office.receive("a.mid", tune(1))
    office.describe("a.mid,A,,", "b.mid,B,,")
    assert [item.id for item in office.run().skipped] == ["B"]
    (office.inbox / "a.mid").unlink()
    office.assert_at_rest()
    office.receive("b.mid", tune(2))
    office.run()
    assert office.screened() == ["A", "B"]


def test_a_file_can_be_made_to_wait_for_its_metadata(office):
    office.receive("a.mid", tune(1))
    office.assert_at_rest(require_metadata=True)
    office.describe("a.mid,A,,")
    office.run(require_metadata=True)
    assert office.screened() == ["A"]


def test_other_notes_under_an_old_name_replace_the_work_only_if_the_job_says_so(office):
    office.receive("a.mid", tune(1))
    office.run()
    first = office.registered()["a"].digest
    office.receive("a.mid", tune(2))
    assert [item.reason for item in office.run().skipped] == [intake.ID_TAKEN]
    office.assert_at_rest()
    assert office.registered()["a"].digest == first
    office.run(replace=True)
    assert office.registered()["a"].digest != first
    office.receive("a.mid", tune(1))
    office.run(replace=True)
    assert (office.registered()["a"].digest, office.screened()) == (first, ["a"] * 3)


def test_two_files_with_one_id_never_take_turns(office):
    office.receive("a.mid", tune(1))
    office.receive("a.midi", tune(2))
    assert [item.source for item in office.run(replace=True).skipped] == ["a.midi"]
    office.assert_at_rest(replace=True)


def test_a_skipped_file_is_listed_once_and_screened_when_it_is_mended(office):
    (office.inbox / "a.mid").write_bytes(b"")
    assert len(office.run().skipped) == 1
    assert office.run().intake.still_skipped == 1
    office.assert_at_rest()
    office.receive("a.mid", tune(1))
    office.run()
    assert list(office.registered()) == office.screened() == ["a"]


def test_a_removed_work_does_not_come_back_from_the_inbox(office):
    write_table(office.inbox / "batch.parquet", {"a": tune(1), "b": tune(2)})
    office.run()
    changes.remove(office.catalog, ["a"])
    office.assert_at_rest()
    write_table(office.inbox / "batch.parquet", {"a": tune(1), "b": tune(2), "c": tune(2)})
    office.run()
    assert (sorted(office.registered()), office.screened()) == (["b", "c"], ["a", "b", "c"])
    office.assert_at_rest()


def test_a_work_that_the_catalog_has_is_listed_as_known_and_keeps_its_metadata(office):
    write_table(office.inbox / "batch.parquet", {"old-0": tune(100)}, title=["Another"])
    assert [row["outcome"] for row in read(office.run().folder / "receipts.csv")] == ["known"]
    assert Snapshot.open(office.catalog).find(["old-0"])["old-0"].metadata.writers == ("Writer 0",)
    office.assert_at_rest()
