"""Archives and data sets in the nightly inbox."""

import os

import pytest

from screening.workflows.nightly import arrivals, inbox
from screening.workflows.nightly.waiting import Choice
from tests.music import midi_bytes, tune, write_archive, write_data_set
from tests.reading.test_archives import NOISE
from tests.workflows.office import Office, copies, copy_of
from tests.workflows.results import read

TWO = {"a.mid": tune(1), "b.mid": tune(2)}


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


@pytest.mark.parametrize("kind", [".zip", ".tar.gz"])
def test_each_member_is_screened_once_with_its_row_and_has_its_own_receipt(office, kind):
    files = {"pop/a.mid": copy_of(100, 1), "b.mid": tune(2), "c.mid": tune(3), "notes.pdf": b"%PDF"}
    files |= {"pop/works.csv": b"file,id,writers\na.mid,W-1,Ann", "__MACOSX/._b.mid": b"?"}
    path = write_archive(office.inbox / "ann" / f"may{kind}", files)
    office.describe("b.mid,W-2,,Bo", name="ann/beside.csv")
    folder = office.run().folder
    assert office.writers() == {"W-1": "Ann", "W-2": "Bo", "ann/may/c": ""}
    assert copies(folder) == {("W-1", "old-0")}
    outcomes = {row["file"].removeprefix(f"ann/may{kind}/"): row["outcome"] for row in read(folder / "receipts.csv")}
    assert outcomes == dict.fromkeys(("pop/a.mid", "b.mid", "c.mid"), "screened") | {"notes.pdf": "skipped"}
    office.assert_at_rest()
    write_archive(path, {"d.mid": tune(4)} | files)
    office.run()
    assert office.screened() == ["W-1", "W-2", "ann/may/c", "ann/may/d"]
    office.assert_at_rest()


def test_a_member_waits_alone_and_keeps_its_notes_when_the_archive_has_gone(office):
    files = TWO | {"take.wav": b"", "bad.mid": b"?", "works.csv": b"file,id\na.mid,old-0"}
    write_archive(office.inbox / "ann" / "may.zip", files)
    assert set(office.waiting()) == {f"ann/may.zip/{name}" for name in ("a.mid", "take.wav", "bad.mid")}
    office.empty_inbox()
    assert set(office.waiting()) == {"ann/may.zip/a.mid"}
    office.settle("ann/may.zip", Choice.REGISTER, "W-9")
    assert (office.waiting(), set(office.registered())) == ({}, {"ann/may/b", "W-9"})


@pytest.mark.parametrize("kind", [".zip", ".tar"])
def test_an_unfinished_archive_waits_whole_until_its_rest_has_come(office, kind):
    files = TWO | {"noise.csv.bin": NOISE, "works.csv": b"file,id\na.mid,W-1\nb.mid,W-2"}
    os.truncate(write_archive(office.inbox / f"may{kind}", files), len(NOISE) // 2)
    assert (list(office.waiting()), office.registered()) == ([f"may{kind}"], {})
    write_archive(office.inbox / f"may{kind}", files)
    assert (office.waiting(), office.screened()) == ({}, ["W-1", "W-2"])


def test_an_archive_speaks_for_the_sender_in_whose_folder_it_lies_and_at_the_top_for_nobody(office):
    withdrawal = {"orders.csv": b"instruction,id\nwithdraw,ann/a\nwithdraw,ann/may/a"}
    write_archive(office.inbox / "ann.zip", {"a.mid": tune(3)})
    write_archive(office.inbox / "ann" / "may.zip", TWO)
    office.run()
    write_archive(office.inbox / "ann.zip", withdrawal | {"../ann/more.csv": b"instruction,id\nwithdraw,ann/may/b"})
    assert set(office.waiting()) == {"ann.zip/orders.csv", "ann.zip/ann/more.csv"}
    assert set(office.registered()) == {"ann/a", "ann/may/a", "ann/may/b"}
    write_archive(office.inbox / "ann" / "june.zip", withdrawal)
    office.run()
    assert set(office.registered()) == {"ann/a", "ann/may/b"}


def test_the_music_of_an_archive_that_stays_is_not_unpacked_again(office, monkeypatch):
    write_archive(office.inbox / "may.zip", TWO)
    office.run()
    asked = []
    monkeypatch.setattr(inbox, "contents", lambda members: asked.extend(members) or ())
    office.assert_at_rest()
    assert asked == []


def test_an_archive_with_nothing_in_it_is_listed_once(office):
    write_archive(office.inbox / "may.zip", {})
    assert [item.source for item in office.run().skipped] == ["may.zip"]
    office.assert_at_rest()


@pytest.mark.parametrize(("limit", "most"), [("MAX_WORKS", 1), ("MAX_NOTES", 100)])
def test_an_archive_or_a_data_set_has_the_limits_of_one_file(office, monkeypatch, limit, most):
    monkeypatch.setattr(arrivals, limit, most)
    write_archive(office.inbox / "may.zip", TWO)
    write_data_set(office.inbox / "may.jsonl", [{"midi": midi_bytes(tune(k))} for k in (3, 4)])
    office.receive("c.mid", tune(5))
    assert office.waiting() == dict.fromkeys(("may.zip/a.mid", "may.zip/b.mid", "may.jsonl"), arrivals.TOO_MUCH)
    assert office.screened() == ["c"]


def test_a_data_sets_rows_are_registered_once_and_a_bad_one_waits(office):
    rows = [{"id": f"W-{k}", "midi": data, "writers": "Ann"} for k, data in enumerate([midi_bytes(tune(1)), b"?"])]
    write_data_set(office.inbox / "may.parquet", rows)
    assert (office.waiting()["may.parquet"][:6], office.writers()) == ("row 2:", {"W-0": "Ann"})
    write_data_set(office.inbox / "may.parquet", [rows[0], rows[1] | {"midi": midi_bytes(tune(2))}])
    assert (office.waiting(), office.screened()) == ({}, ["W-0", "W-1"])
    office.assert_at_rest()
