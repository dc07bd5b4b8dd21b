import re
import xml.etree.ElementTree as ET

import pytest

from screening.catalog import changes
from screening.workflows.audit.findings import Finding
from screening.workflows.audit.run import run_audit
from screening.workflows.audit.standing import failure, standings
from screening.workflows.audit.tally import Tally
from screening.workflows.jobs import GateKeys
from screening.works import Batch
from tests.music import borrow, tune, work, write_midi, write_table
from tests.workflows.lab import ALONE, job
from tests.workflows.results import read


def tally(recited, pieces, *, samples=1, baseline=False, skipped=0):
    """Each prompt has so many samples, which are all recited or all new."""
    counted = Tally("set", baseline, skipped=skipped)
    for k in range(pieces * samples):
        notes, prompt = 80 * (k // samples < recited), str(k // samples) * (samples > 1)
        counted.count(
            Finding("flag" if notes else "pass", 80, verbatim_notes=notes, near_notes=notes, prompt_id=prompt)
        )
    return counted


def test_stretches_are_counted_whether_or_not_their_pieces_are_flagged(lab):
    changes.add(lab / "catalog", [Batch.of([work("long", tune(7, 120))])])
    lengths = (0, 10, 20, 40, 70)
    write_table(lab / "model.parquet", {str(n): borrow(tune(n + 1), tune(7, 120), notes=n) for n in lengths})
    run_audit(job(lab, generated="model.parquet", flag_evalue=1e-300, find_closest=False, **ALONE))
    [rates] = read(lab / "out" / "rates.csv")
    assert [rates[f"verbatim_{n}"] for n in (8, 16, 32, 64)] == ["0.8", "0.6", "0.4", "0.2"]
    assert rates["flag_rate"] == "0"
    shares = [float(row["verbatim_share"]) for row in read(lab / "out" / "pieces.csv")]
    assert shares == pytest.approx([0, 0, 20 / 80, 40 / 100, 70 / 130], abs=0.02)
    reaching = {row["at_least"]: row["verbatim"] for row in read(lab / "out" / "shares.csv")}
    assert [reaching[share] for share in ("0.05", "0.3", "0.5", "1")] == ["0.6", "0.4", "0.2", "0"]
    assert {row["query_id"] for row in read(lab / "out" / "hits.csv")} == {"model.parquet: 40", "model.parquet: 70"}


def test_ten_recited_pieces_stand_out_unless_they_are_samples_from_one_prompt():
    sets = [tally(10, 500), tally(1, 50, samples=10), tally(0, 500), tally(0, 500, baseline=True)]
    assert [one.above_baseline for one in standings(sets)[0]] == [True, False, False, None]


@pytest.mark.parametrize(
    ("gate", "skipped", "reason"),
    [
        ({"max": {"verbatim_64": 0.05}}, 0, ""),
        ({"max": {"verbatim_64": 0.03}}, 0, "has a rate of 64 .* of 4%, where 3% is"),
        ({"max": {"verbatim_64": 0.05}}, 2, "may have a rate of 64 .* of 5.882%, .* since 2 of its pieces"),
        ({"max": {"verbatim_64": 0.05}, "on_interval": True}, 0, "has a rate of 64 .* of up to 9.8"),
        ({"max": {"follow_rate": 0.5}}, 0, "has no follow rate that could be measured"),
        ({"max_excess": {"near_32": 0.025}}, 0, ""),
        ({"max_excess": {"near_32": 0.01}}, 0, "has a rate of 32 .* near 2 points above"),
        ({"fail_above_baseline": True}, 0, ""),
        ({"fail_above_baseline": True}, 10, "may have more copying than the baseline"),
    ],
)
def test_the_gate_holds_any_measure_to_a_limit(gate, skipped, reason):
    [ours, _], _ = standings([tally(4, 100, skipped=skipped), tally(2, 100, baseline=True)])
    assert re.match(reason or "$", failure(ours, GateKeys(**gate)))


@pytest.mark.parametrize("gate", [{"max_excess": {"near_32": 1.0}}, {"fail_above_baseline": True}])
def test_a_gate_on_the_baseline_fails_without_one(gate):
    assert "no baseline" in failure(standings([tally(0, 100)])[0][0], GateKeys(**gate))


def test_a_human_version_of_a_work_is_counted_apart_and_a_quotation_is_not(lab):
    human = {"cover": tune(102), "quotes": borrow(tune(1, 90), tune(103), notes=22), "new": tune(2)}
    write_table(lab / "human.parquet", human)
    run_audit(job(lab, generated="samples/clean.parquet", flag_evalue=0.001))
    rows = {row["id"]: (row["verdict"], row["version_of"]) for row in read(lab / "out" / "pieces.csv")}
    assert [rows[id] for id in human] == [("version", "song-2"), ("flag", ""), ("pass", "")]
    rates = read(lab / "out" / "rates.csv")[1]
    assert (rates["judged"], rates["versions"], rates["flag_rate"]) == ("2", "1", "0.5")


def test_without_a_baseline_the_catalogs_works_are_compared_with_each_other(lab):
    changes.add(lab / "catalog", [Batch.of([work("twin", tune(100))])])
    sample = run_audit(job(lab, generated="samples/clean.parquet", baseline=[])).sets[1]
    assert (sample.tally.name, sample.tally.judged, sample.tally.versions) == ("catalog sample", 29, 2)
    assert sample.estimates["verbatim_16"].value == 0


def test_checkpoints_are_in_order_and_share_the_pages_that_the_summary_links_to(lab):
    (lab / "run").mkdir()
    write_table(lab / "run" / "step-1000.parquet", {str(k): tune(100 + k // 4) for k in range(12)})
    write_table(lab / "run" / "step-900.parquet", {"a": borrow(tune(1), tune(110), notes=30), "b": tune(2)})
    run_audit(job(lab, generated="run/*", report_pieces=4))
    assert [row["set"] for row in read(lab / "out" / "rates.csv")][:2] == ["step-900.parquet", "step-1000.parquet"]
    assert sorted(row["work_id"] for row in read(lab / "out" / "hits.csv")) == ["song-0", "song-1", "song-10", "song-2"]
    page = (lab / "out" / "index.html").read_text()
    links = set(re.findall(r'<a href="([^"]+)"', page))
    assert sum("/pair-" in link for link in links) == 4
    assert all(f'id="{link[1:]}"' in page if link[0] == "#" else (lab / "out" / link).is_file() for link in links)
    for plot in ("stretches", "shares", "checkpoints"):
        assert "step-900.parquet" in "".join(ET.parse(lab / "out" / f"{plot}.svg").getroot().itertext())
    assert "**step-1000.parquet** copies more than the baseline" in (lab / "out" / "summary.md").read_text()


def test_sets_share_one_metadata_csv_and_only_a_row_that_fits_none_is_listed(lab):
    write_midi(lab / "a" / "one.mid", tune(1))
    write_midi(lab / "b" / "two.mid", tune(2))
    (lab / "about.csv").write_text("file,id\none.mid,first\ntwo.mid,second\nthree.mid,third\n")
    audit = run_audit(job(lab, generated=["a", "b"], metadata="about.csv", max_flag_rate=0.0, **ALONE))
    assert [row["id"] for row in read(lab / "out" / "pieces.csv")] == ["first", "second"]
    assert ([item.id for item in audit.skipped], audit.failures) == (["third"], {})


def test_a_track_is_named_for_the_job_or_for_one_set(lab):
    write_midi(lab / "a" / "one.mid", tune(1))
    write_midi(lab / "b" / "two.mid", tune(2))
    audit = run_audit(job(lab, generated=["a", {"path": "b", "track": 1, "name": "B"}], track="flute", **ALONE))
    assert [(one.name, one.judged, one.skipped) for one in audit.tallies] == [("a", 0, 1), ("B", 1, 0)]
