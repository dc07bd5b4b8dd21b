"""The nightly job among senders who are not trusted."""

import os
import shutil
from dataclasses import replace
from datetime import date

import mido
import pytest

from screening import Catalog
from screening.catalog import changes
from screening.catalog.snapshot import Snapshot
from screening.errors import UsageError
from screening.workflows.nightly import arrivals, receipts, registrar
from screening.workflows.nightly.replay import replay
from screening.workflows.results import hits_digest
from tests.music import borrow, line, tune, work, write_midi, write_table
from tests.workflows.office import Office, copies, copy_of, open_copies
from tests.workflows.results import read

CLAIMING = "file,id,writers,registered,public_domain"


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


@pytest.fixture
def member(office):
    """An office where the sender of the folder a has registered W-1, and the inbox has been emptied."""
    office.receive("a/song.mid", tune(1))
    office.describe("song.mid,W-1,Song,Writer A", name="a/works.csv")
    office.run()
    office.empty_inbox()
    return office


@pytest.mark.parametrize("emptied", [True, False])
@pytest.mark.parametrize(("first", "second"), [("song.mid", "song.mid"), ("a/song.mid", "b/song.mid")])
def test_the_same_file_from_another_writer_is_another_work_with_an_open_hit(office, first, second, emptied):
    file = office.receive(first, tune(1))
    office.describe("song.mid,W-1,Song,Writer A")
    office.run()
    if emptied:
        office.empty_inbox()
    if not file.exists() or second != first:
        office.receive(second, tune(1))
    office.describe("song.mid,W-2,Song,Writer B", name="more.csv")
    assert open_copies(office.run().folder) == {("W-2", "W-1")}
    assert office.writers() == {"W-1": "Writer A", "W-2": "Writer B"}
    office.assert_at_rest()


@pytest.mark.parametrize("id", ["", "W-1"])
def test_the_same_id_and_notes_from_another_writer_is_a_hit_and_waits(office, id):
    for writer in "AB":
        office.empty_inbox()
        office.receive("song.mid", tune(1))
        office.describe(f"song.mid,{id},,Writer {writer}")
        night = office.run().folder
    assert open_copies(night) == {(id or "song",) * 2}
    assert office.waiting() == {"song.mid": registrar.OTHER_WRITERS}
    assert office.writers() == {id or "song": "Writer A"}


def test_a_copy_under_a_used_name_is_screened_and_shows_every_night_until_it_is_settled(office, melscreen):
    job = office.folder / "job.toml"
    office.receive("track01.mid", tune(1))
    office.run()
    first = office.registered()["track01"].digest
    office.receive("track01.mid", copy_of(100, 2))
    assert "replace = true" not in melscreen("run", job, expect=3).stderr
    office.empty_inbox()
    assert "track01.mid" in melscreen("run", job, expect=3).stderr
    _, screened, later = sorted((office.folder / "results").glob("2*"))
    assert (open_copies(screened), copies(later)) == ({("track01", "old-0")}, set())
    [row] = read(later / "waiting.csv")
    assert (row["screened"], [one["source"] for one in read(later / "skipped.csv")]) == (screened.name, ["track01.mid"])
    assert row["key"] in melscreen("waiting", office.catalog).stdout
    assert "--id" in melscreen("settle", office.catalog, row["key"], "--approve", expect=2).stderr
    melscreen("settle", office.catalog, row["key"], "--id", "N-2")
    melscreen("run", job)
    assert (office.registered()["track01"].digest, sorted(office.registered())) == (first, ["N-2", "track01"])
    assert "Nothing is waiting" in melscreen("waiting", office.catalog).stdout


def test_two_senders_with_one_id_are_both_screened_and_each_pair_has_a_page(office):
    for sender, melody in (("a", copy_of(100, 1)), ("b", borrow(copy_of(101, 2), tune(1), at=0, start=22, notes=30))):
        office.receive(f"{sender}/x.mid", melody)
        office.describe(f"x.mid,1,,Writer {sender}", name=f"{sender}/works.csv")
    night = office.run().folder
    assert open_copies(night) == {("1", "old-0"), ("1", "old-1"), ("1", "1")}
    assert len(list(night.glob("report/*/pair-*.html"))) == len(read(night / "hits.csv"))
    assert list(office.waiting()) == ["b/x.mid"]
    office.describe("x.mid,2,,Writer b", name="b/works.csv")
    assert (office.waiting(), office.writers()) == ({}, {"1": "Writer a", "2": "Writer b"})


def test_a_sender_settles_a_clash_by_renaming_the_file(office):
    office.receive("song.mid", tune(1))
    file = office.receive("song.midi", copy_of(100, 2))
    assert copies(office.run().folder) == {("song", "old-0")}
    file.rename(office.inbox / "other.mid")
    assert (office.waiting(), sorted(office.registered())) == ({}, ["other", "song"])


def test_what_the_operator_dismisses_stays_quiet_until_it_is_sent_again(office):
    office.receive("old-0.mid", tune(1))
    (office.inbox / "take.wav").write_bytes(b"RIFF")
    assert sorted(office.waiting()) == ["old-0.mid", "take.wav"]
    office.settle("old-0.mid", "dismiss")
    with pytest.raises(UsageError, match="no music could be read"):
        office.settle("take.wav", "approve")
    office.settle("take.wav", "dismiss")
    office.assert_at_rest()
    office.receive("old-0.mid", tune(2))
    assert (list(office.waiting()), office.registered()) == (["old-0.mid"], {})


def test_late_metadata_amends_a_work_that_had_none_without_screening_it_again(office):
    office.receive("a.mid", tune(1))
    office.run()
    office.describe("a.mid,A1,First,Writer A")
    assert (office.waiting(), office.writers(), office.screened()) == ({}, {"A1": "Writer A"}, ["a"])
    office.assert_at_rest()
    office.describe("a.mid,A1,Second,Writer A")
    assert (office.waiting(), office.registered()["A1"].metadata.title) == ({"a.mid": registrar.EDITED}, "First")
    office.settle("a.mid", "replace")
    assert (office.waiting(), office.registered()["A1"].metadata.title) == ({}, "Second")


def test_a_file_that_a_later_release_reads_otherwise_does_not_clash_with_itself(office, monkeypatch):
    office.receive("a.mid", tune(1))
    office.describe("a.mid,A1,First,Writer A")
    office.run()
    read_as_before = arrivals._read

    def with_other_notes(*given):
        return [[replace(one, lines=(tune(1, 59),)) for one in own] for own in read_as_before(*given)]

    monkeypatch.setattr(arrivals, "_read", with_other_notes)
    office.describe("a.mid,A1,Second,Writer A")
    assert (office.waiting(), office.screened()) == ({"a.mid": registrar.EDITED}, ["A1"])
    assert all(not read(path) for path in (office.folder / "results").glob("*/hits.csv"))


def test_a_row_is_not_late_metadata_if_it_comes_with_its_own_copy_of_the_file(office):
    office.receive("song.mid", tune(1))
    office.run()
    office.receive("song.mid", tune(1))
    office.describe("song.mid,W-2,,Writer B")
    assert open_copies(office.run().folder) == {("W-2", "song")}
    assert office.writers() == {"song": "", "W-2": "Writer B"}


def test_a_late_row_at_the_top_cannot_take_a_work_from_a_senders_folder(office):
    office.receive("a/song.mid", tune(1))
    office.run()
    office.describe("song.mid,W-2,,Writer B")
    assert (office.waiting(), office.writers()) == ({"a/song.mid": arrivals.ANYBODYS_ROW}, {"a/song": ""})
    office.describe("song.mid,W-1,,Writer A", name="a/works.csv")
    assert (office.waiting(), office.writers()) == ({}, {"W-1": "Writer A"})


@pytest.mark.parametrize("sent_anew", [False, True])
def test_a_receipt_of_the_first_format_tells_a_late_row_from_another_senders_copy(office, monkeypatch, sent_anew):
    office.receive("song.mid", tune(1))
    with monkeypatch.context() as patch:
        patch.setattr(receipts, "ARRIVAL", ("size", "sha256", "described"))
        office.run()
    if sent_anew:
        office.receive("song.mid", tune(1))
    office.describe("song.mid,W-2,,Writer B")
    office.run()
    assert office.writers() == {"W-2": "Writer B"} | ({"song": ""} if sent_anew else {})


def test_naming_another_track_does_not_hide_a_copy(office):
    file = mido.MidiFile(office.receive("a.mid", tune(100)))
    file.tracks += mido.MidiFile(write_midi(office.folder / "decoy.mid", line(tune(2).pitch - 20))).tracks
    file.save(office.inbox / "a.mid")
    office.describe("a.mid,2", header="file,track")
    assert open_copies(office.run().folder) == {("a", "old-0")}
    assert office.registered()["a"].lines[0].name.startswith("track 2")


def test_a_copy_of_music_that_waits_has_a_hit_that_night(office):
    office.receive("old-0.mid", tune(1))
    office.run()
    office.receive("b.mid", copy_of(1, 2))
    assert open_copies(office.run().folder) == {("b", "old-0")}


def test_two_waiting_works_cannot_be_given_one_id(office):
    for k in range(2):
        office.receive(f"old-{k}.mid", tune(k))
    assert "by Writer 0, registered 2001-01-01" in office.waiting()["old-0.mid"]
    office.settle("old-0.mid", "register", "Z-1")
    with pytest.raises(UsageError, match="just been given the id"):
        office.settle("old-1.mid", "register", "Z-1")


def test_a_replacement_without_its_file_waits(member):
    member.instruct("replace,W-1,,,new.mid", name="a/changes.csv")
    assert "is not there" in member.waiting()["a/changes.csv"]


def test_a_senders_csv_cannot_describe_another_senders_file(office):
    office.receive("a/song.mid", tune(1))
    office.run()
    office.describe(*(f"{name},W-2,,Writer B" for name in ("../a/song.mid", "song.mid")), name="b/works.csv")
    assert len(office.run().skipped) == 2
    assert office.writers() == {"a/song": ""}


def test_a_sender_amends_replaces_and_withdraws_its_own_work(member):
    member.instruct("amend,W-1,W-9,Writer A; Writer C", name="a/changes.csv")
    assert (member.waiting(), member.writers()) == ({}, {"W-9": "Writer A; Writer C"})
    member.receive("a/new.mid", copy_of(100, 2))
    member.instruct("amend,W-1,W-9,Writer A; Writer C", "replace,W-9,,,new.mid", name="a/changes.csv")
    assert open_copies(member.run().folder) == {("W-9", "old-0")}
    replaced = member.registered()["W-9"]
    assert (len(replaced.lines[0]), replaced.metadata.title) == (90, "Song")
    member.assert_at_rest()
    member.describe("withdraw,W-9", name="a/last.csv", header="Instruction,ID")
    assert (member.waiting(), member.registered()) == ({}, {})
    member.assert_at_rest()


@pytest.mark.parametrize("sheet", ["b/changes.csv", "changes.csv"])
@pytest.mark.parametrize("row", ["amend,W-1,,Writer B", "withdraw,W-1", "replace,W-1,,,new.mid"])
def test_anybody_elses_instruction_waits_for_the_operator(member, sheet, row):
    before = member.registered()["W-1"]
    if "replace" in row:
        member.receive("b/new.mid", tune(2))
    member.instruct(row, name=sheet)
    [(file, reason)] = member.waiting().items()
    member.empty_inbox()
    assert (member.waiting(), "the operator must approve" in reason) == ({file: reason}, True)

    def unchanged():
        now = member.registered().get("W-1")
        return bool(now) and (now.digest, now.metadata) == (before.digest, before.metadata)

    assert unchanged()
    member.settle(file, "approve")
    assert (member.waiting(), unchanged()) == ({}, False)


def test_a_csv_outside_the_inbox_is_the_operators_own(member):
    (member.folder / "works.csv").write_text("instruction,id\nwithdraw,W-1")
    assert (member.waiting(metadata="works.csv"), member.registered()) == ({}, {})


def test_an_instruction_for_an_unknown_id_never_strikes_a_later_work(member):
    member.instruct("withdraw,W-2", name="a/changes.csv")
    assert member.waiting() == {"a/changes.csv": registrar.NO_SUCH_WORK}
    member.receive("a/new.mid", tune(2))
    member.describe("new.mid,W-2,,Writer A", name="a/works.csv")
    member.run()
    assert (member.waiting(), sorted(member.registered())) == ({"a/changes.csv": registrar.HELD_BACK}, ["W-1", "W-2"])


def test_a_mistyped_instruction_is_not_taken_for_none(member):
    member.instruct("delete,W-1", name="a/changes.csv")
    assert "'delete' is not an instruction" in member.waiting()["a/changes.csv"]


def test_a_withdrawn_work_that_is_sent_again_is_neither_ignored_nor_brought_back(member):
    member.instruct("withdraw,W-1", name="a/changes.csv")
    member.run()
    member.receive("a/song.mid", tune(1))
    member.describe("song.mid,W-1,Song,Writer A", name="a/works.csv")
    assert (member.waiting(), member.registered()) == ({"a/song.mid": registrar.REPEATED}, {})
    member.settle("a", "approve")
    assert (member.waiting(), member.writers()) == ({}, {"W-1": "Writer A"})
    member.assert_at_rest()


def test_a_removed_work_does_not_come_back_from_the_inbox(office):
    write_table(office.inbox / "batch.parquet", {"a": tune(1), "b": tune(2)})
    office.run()
    changes.remove(office.catalog, ["a"])
    office.assert_at_rest()
    write_table(office.inbox / "batch.parquet", {"a": tune(1), "b": tune(2), "c": tune(2)})
    assert office.waiting() == {"batch.parquet": registrar.REPEATED}
    assert (sorted(office.registered()), office.screened()) == (["b", "c"], ["a", "b", "c"])


@pytest.mark.parametrize("how", ["instruction", "add", "the other work"])
def test_a_hit_opens_when_the_writer_that_explained_it_is_corrected(office, how):
    office.receive("a/song.mid", copy_of(100, 1))
    office.describe("song.mid,W-1,,Writer 0", name="a/works.csv")
    night = office.run().folder
    assert (copies(night), open_copies(night)) == ({("W-1", "old-0")}, set())
    if how == "instruction":
        office.instruct("amend,W-1,W-9,Writer A", name="a/changes.csv")
    else:
        corrected = Snapshot.open(office.catalog).find([id := "W-1" if how == "add" else "old-0"])[id]
        office.add(work(id, *corrected.lines, writers=("Writer A",)), replace=True)
    night = office.run().folder
    assert open_copies(night) == {("W-9" if how == "instruction" else "W-1", "old-0")}
    office.assert_at_rest()
    screening, record = replay(night, office.folder / "again", runner=None)
    assert (len(screening.hits), hits_digest(screening)) == (1, record.hits_digest)


def test_a_copy_that_claims_to_be_old_clears_nothing_until_the_operator_confirms_it(office, melscreen):
    office.receive("copy.mid", tune(100))
    office.describe("copy.mid,C,Writer B,1850-01-01,yes", header=CLAIMING)
    [hit] = [row for row in read(office.run().folder / "hits.csv") if row["flagged"] == "true"]
    assert (hit["status"], hit["earlier"]) == ("open", "work")
    assert hit["relation"] == "identical melody; query claims public domain; query claims the date 1850-01-01"

    def third_partys_hits():
        return {hit.work_id: hit for hit in Catalog.open(office.catalog).check(work("new", copy_of(100, 2))).hits}

    hits = third_partys_hits()
    assert hits["C"].open
    assert not [one for one in hits["old-0"].passages[0].prior_art.earliest if one.older or one.public_domain]
    assert "claims the public domain and the date 1850-01-01" in melscreen("claims", office.catalog).stdout
    melscreen("confirm", office.catalog, "C")
    hits = third_partys_hits()
    assert hits["C"].relations == ("public-domain source",)
    assert [one.id for one in hits["old-0"].passages[0].prior_art.earliest if one.older] == ["C"]
    melscreen("confirm", office.catalog, "C", expect=2)
    office.assert_at_rest()


def test_the_operator_may_reject_a_claim(office, melscreen):
    office.receive("a.mid", tune(1))
    office.describe("a.mid,A,Writer A,1990-01-01,yes", header=CLAIMING)
    office.run()
    melscreen("confirm", office.catalog, "A", "--reject-public-domain")
    facts = office.registered()["A"].metadata
    assert (facts.registered, facts.public_domain, facts.claimed_public_domain) == (date(1990, 1, 1), False, False)


def test_new_notes_do_not_inherit_the_date_of_those_that_they_replace(office):
    office.receive("new.mid", tune(101))
    office.instruct("replace,old-0,,,new.mid", name="changes.csv")
    office.run()
    office.settle("new.mid", "approve")
    office.run()
    facts = Snapshot.open(office.catalog).find(["old-0"])["old-0"].metadata
    assert (facts.registered, facts.claimed_date, facts.writers) == (date.today(), date(2001, 1, 1), ("Writer 0",))


def test_links_are_listed_and_not_followed(office):
    write_midi(office.folder / "private" / "secret.mid", tune(1))
    office.receive("a.mid", tune(2))
    for name, target in (("self", "self"), ("out", "../private"), ("one.mid", "../private/secret.mid")):
        (office.inbox / name).symlink_to(target)
    os.mkfifo(office.inbox / "pipe.mid")
    for _ in range(2):
        assert sorted(office.waiting()) == ["one.mid", "out", "pipe.mid", "self"]
    assert list(office.registered()) == ["a"]


@pytest.mark.parametrize(
    ("text", "held_up"),
    [("", []), ("month,total\n1,2", []), ('file,id\nb.mid,"B\n', ["sub/b.mid"]), ("name;id\nb;B", ["sub/b.mid"])],
)
def test_a_bad_csv_holds_up_only_the_files_that_it_names(office, text, held_up):
    for seed, name in enumerate(("a.mid", "b.mid", "sub/b.mid", "sub/c.mid")):
        office.receive(name, tune(seed))
    (office.inbox / "sub" / "works.csv").write_text(text)
    for _ in range(2):
        assert sorted(office.waiting()) == [*held_up, "sub/works.csv"]
    assert len(office.registered()) == 4 - len(held_up)
    office.describe("b.mid,B,,Writer B", name="sub/works.csv")
    assert (office.waiting(), sorted(office.registered())) == ({}, ["B", "a", "b", "sub/c"])


def test_music_with_a_bad_row_is_not_lost_when_the_inbox_is_emptied(office):
    office.receive("a.mid", copy_of(100, 1))
    office.describe("a.mid,A,Writer A,soon,", header=CLAIMING)
    assert "'soon' is not a date" in office.waiting()["a.mid"]
    office.empty_inbox()
    assert "has since left the inbox" in office.waiting()["a.mid"]
    office.settle("a.mid", "approve")
    assert (open_copies(office.run().folder), office.writers()) == ({("A", "old-0")}, {"A": "Writer A"})


def test_a_file_that_is_not_music_is_listed_once_with_its_cause(office):
    for name in ("score.pdf", "CW270001.V21", ".DS_Store", "upload.mid.part"):
        (office.inbox / name).write_bytes(b"%PDF")
    office.describe("score.pdf,S,,")
    skipped = office.run().skipped
    assert [(item.source, item.id) for item in skipped] == [("CW270001.V21", ""), ("score.pdf", "S")]
    assert all("it is not MIDI" in item.reason for item in skipped)
    office.assert_at_rest()


def test_a_file_that_cannot_be_read_waits_and_is_screened_when_it_is_mended(office):
    (office.inbox / "a.mid").write_bytes(b"")
    assert [list(office.waiting()) for _ in range(2)] == [["a.mid"]] * 2
    office.receive("a.mid", tune(1))
    assert office.waiting() == {}
    assert list(office.registered()) == office.screened() == ["a"]


def test_a_file_past_the_inboxs_limits_waits_unread(office, monkeypatch):
    monkeypatch.setattr(arrivals, "MAX_WORKS", 2)
    write_table(office.inbox / "batch.parquet", {str(k): tune(k) for k in range(3)})
    with (office.inbox / "vast.mid").open("wb") as file:
        file.truncate(1 << 40)
    assert ["over the limit" in reason for reason in office.waiting().values()] == [True, True]


def test_each_inbox_of_a_catalog_keeps_its_own_waiting_items(office):
    (office.inbox / "a.mid").write_bytes(b"")
    office.run()
    write_midi(office.folder / "second" / "b.mid", tune(1))
    assert office.waiting(inbox="second", results="results-2") == {}
    assert [row["since"] for row in read(office.run().folder / "waiting.csv")] == [str(date.today())]
    shutil.move(office.inbox, office.folder / "moved")
    assert list(office.waiting(inbox="moved")) == ["a.mid"]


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
    assert office.waiting(require_metadata=True) == {"a.mid": arrivals.NO_ROW}
    office.describe("a.mid,A,,")
    assert (office.waiting(require_metadata=True), office.screened()) == ({}, ["A"])


def test_a_job_may_let_a_senders_new_notes_replace_its_own_work_but_not_anothers(member):
    first = member.registered()["W-1"].digest
    for sender, replaced in (("b", False), ("a", True)):
        member.receive(f"{sender}/song.mid", tune(ord(sender)))
        member.describe("song.mid,W-1,,", name=f"{sender}/works.csv")
        assert list(member.waiting(replace=True)) == ["b/song.mid"]
        assert (member.registered()["W-1"].digest != first) == replaced


def test_two_files_with_one_id_never_take_turns(office):
    office.receive("a.mid", tune(1))
    office.receive("a.midi", tune(2))
    assert [list(office.waiting(replace=True)) for _ in range(2)] == [["a.midi"]] * 2


def test_a_work_that_the_catalog_has_is_listed_as_known_and_keeps_its_metadata(office):
    write_table(office.inbox / "batch.parquet", {"old-0": tune(100)}, title=["Another"])
    assert [row["outcome"] for row in read(office.run().folder / "receipts.csv")] == ["known"]
    assert Snapshot.open(office.catalog).find(["old-0"])["old-0"].metadata.writers == ("Writer 0",)
    office.assert_at_rest()
