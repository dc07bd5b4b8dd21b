"""Recordings through the commands and the jobs."""

import json
import shutil
from dataclasses import replace

import pytest

import screening
from screening.errors import InputError, UsageError
from screening.report import wording
from screening.report.research_wording import found_summary, verdict
from screening.workflows.audit.run import run_audit
from screening.workflows.nightly.night import Night
from tests.music import tune, write_midi
from tests.singing import encoded, memo, mumble, noise, recorded
from tests.workflows.lab import ALONE, job
from tests.workflows.office import Office
from tests.workflows.results import read

pytest.importorskip("av", reason="it needs the extra `audio`")
COPY, MUMBLE, NOISE = memo(tune(100, 60)), mumble(), encoded(noise())


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return Office(tmp_path_factory.mktemp("office"))


@pytest.fixture
def office(template, tmp_path):
    office = Office.__new__(Office)
    office.folder = shutil.copytree(template.folder, tmp_path / "office")
    office.catalog, office.inbox = office.folder / "catalog", office.folder / "inbox"
    return office


def fill(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / f"{name}.wav").write_bytes(data)
    return folder


def test_the_command_finds_a_sung_copy_in_seconds_and_clears_nothing_that_it_did_not_hear(office, melscreen):
    fill(office.inbox, copy=COPY, mumble=MUMBLE, noise=NOISE)
    arguments = "screen", "catalog", "inbox", "--out", "hits.csv", "--report", "report", "--workers", 1, "--json"
    done = melscreen(*arguments, cwd=office.folder, expect=3)
    rows = {row["query_id"]: row for row in reversed(read(office.folder / "hits.csv"))}
    hit = rows["copy"]
    assert (hit["work_id"], hit["flagged"], hit["query_bars"], hit["inconclusive"]) == ("old-0", "true", "", "")
    assert (
        hit["query_times"].startswith("0:0") and hit["work_bars"] and float(hit["tempo_ratio"]) == pytest.approx(1, 0.1)
    )
    assert all("vocal stem" in rows[id]["inconclusive"] for id in ("mumble", "noise"))
    assert rows["noise"]["status"] == "inconclusive"
    assert [item["id"] for item in json.loads(done.stdout)["inconclusive"]] == ["mumble", "noise"]
    assert "2 recordings are inconclusive" in done.stderr and "vocal stem" in done.stderr
    page = (office.folder / "report" / "index.html").read_text()
    assert 'id="inconclusive"' in page and "Nothing was found" not in page


def test_comparing_with_a_poorly_heard_recording_is_inconclusive(office, melscreen):
    write_midi(fill(office.inbox, mumble=MUMBLE) / "score.mid", tune(1))
    done = melscreen("compare", "score.mid", "mumble.wav", "--json", cwd=office.inbox, expect=3)
    assert "vocal stem" in json.loads(done.stdout)["inconclusive"] and "mumble is inconclusive" in done.stderr


def test_nothing_found_is_said_only_of_what_was_heard(office):
    catalog, settings = screening.Catalog.open(office.catalog), {"max_evalue": 1e-9}
    alone = catalog.screen(MUMBLE, **settings)
    assert "found" not in wording.summary(alone) and "inconclusive" in catalog.check(MUMBLE).inconclusive
    both = catalog.screen([MUMBLE, write_midi(office.inbox / "new.mid", tune(1))], **settings)
    assert "Nothing was found for 1 query. 1 recording is inconclusive" in wording.summary(both)
    assert "The query is inconclusive" in verdict(catalog.explain(MUMBLE, "old-0"))


def test_a_poorly_heard_copy_still_has_its_hit_and_its_flag(office):
    [work] = screening.read(COPY)
    work = replace(work, recording=replace(work.recording, unheard="it is noisy"))
    catalog = screening.Catalog.open(office.catalog)
    result = catalog.screen(work)
    result.write_csv(office.folder / "hits.csv")
    assert result.hits[0].flagged and "it is noisy" in read(office.folder / "hits.csv")[0]["inconclusive"]
    assert catalog.audit([work]).pieces["verdict"].to_pylist() == ["flag"]


def test_a_poorly_heard_work_in_the_catalog_is_named_until_it_goes(office):
    catalog, query = screening.Catalog.open(office.catalog), write_midi(office.inbox / "new.mid", tune(1))
    change = catalog.add([recorded("faint", tune(2).pitch, unheard="it is noisy"), recorded("clear", tune(3).pitch)])
    about = catalog.info(quick=True)
    assert change.inconclusive == about.inconclusive == ("faint",) and about.recordings == 2
    for said in (wording.summary(catalog.screen(query)), " ".join(found_summary(catalog.find("C D E")))):
        assert "poorly heard, so a copy may be missed: faint" in said.replace("'", "")
    catalog.remove("faint")
    assert not catalog.screen(query).unheard_works


def test_a_stored_recording_is_found_by_a_score_and_by_its_seconds(office):
    catalog, folder = screening.Catalog.open(office.catalog), fill(office.inbox, memo=memo(tune(7)))
    assert catalog.add(folder).added == 1 and catalog.add(folder).unchanged == 1
    hit = catalog.check(write_midi(office.folder / "score.mid", tune(7))).hits[0]
    assert hit.flagged and hit.work_id == "memo" and hit.passages[0].work.bars is None and hit.passages[0].query.bars
    alone = catalog.find(work="memo", seconds="0:05.0 to 0:12.0")
    assert "finding no other work is inconclusive" in alone.inconclusive
    [found] = alone.works
    assert found.places[0].span.bars is None and 4.9 < found.places[0].span.seconds[0] < 6
    with pytest.raises(UsageError, match="--seconds"):
        catalog.find(work="memo", bars="1-2")
    with pytest.raises(UsageError, match="is a recording"):
        catalog.exhibit("memo", "old-0")


def test_a_night_registers_what_it_hears_and_holds_back_the_rest(office):
    fill(office.inbox / "ann", copy=COPY, mumble=MUMBLE, noise=NOISE)
    night = Night(office.run().folder)
    outcomes = {receipt.id: receipt.outcome for receipt in night.receipts}
    assert outcomes == {"ann/copy": "screened", "ann/mumble": "inconclusive", "ann/noise": "inconclusive"}
    assert set(office.registered()) == {"ann/copy"} and night.record.counts["inconclusive"] == 2
    assert all("vocal stem" in reason for reason in office.waiting().values())
    office.empty_inbox()
    office.settle("ann/mumble.wav", "approve")
    assert not office.waiting() and office.registered()["ann/mumble"].inconclusive
    hit = next(one.evidence.hit for one in night.found() if one.evidence.hit.work_id == "old-0")
    assert hit.query.recording.clip(*hit.passages[0].query.seconds)


def test_a_clearer_recording_takes_the_place_of_one_that_waits(office):
    fill(office.inbox / "ann", song=MUMBLE)
    assert set(office.waiting()) == {"ann/song.wav"}
    fill(office.inbox / "ann", song=memo(tune(7)))
    assert not office.waiting() and not office.registered()["ann/song"].inconclusive


def test_an_audit_counts_the_inconclusive_apart_and_its_gate_takes_them_for_copies(lab):
    fill(lab / "sung", new=memo(tune(7)), mumble=MUMBLE, noise=NOISE)
    audit = run_audit(job(lab, generated="sung", gate={"max": {"flag_rate": 0.5}}, **ALONE))
    verdicts = {row["id"]: row["verdict"] for row in read(lab / "out" / "pieces.csv")}
    assert verdicts == {"new": "pass", "mumble": "inconclusive", "noise": "inconclusive"}
    [rates] = read(lab / "out" / "rates.csv")
    assert [rates[name] for name in ("judged", "inconclusive", "skipped", "over_threshold")] == ["1", "2", "0", "true"]
    assert "2 inconclusive" in audit.failures["sung"] and "inconclusive" in (lab / "out" / "summary.md").read_text()
    with pytest.raises(InputError, match="prompt_seconds"):
        run_audit(job(lab, generated="sung", prompt_bars=2, **ALONE))
