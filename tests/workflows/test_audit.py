import xml.etree.ElementTree as ET

import numpy as np
import pytest

from screening.catalog import changes, versions
from screening.errors import CatalogError, InputError
from screening.search.hits import Screened
from screening.workflows.audit import findings
from screening.workflows.audit.run import run_audit
from screening.workflows.audit.sets import find_sets
from screening.workflows.audit.verdict import judge
from screening.workflows.results import Record
from screening.works import Batch
from tests.music import line, midi_bytes, tune, work, write_archive, write_data_set, write_midi
from tests.workflows.lab import ALONE, job
from tests.workflows.results import read


def sets_of(job):
    return find_sets(job.generated, job.baseline, job)


@pytest.fixture
def screened_ids(monkeypatch):
    """The pieces that reach the search."""
    ids, screen = [], findings.screen

    def watched(snapshot, queries, *arguments, **options):
        for one in screen(snapshot, queries, *arguments, **options):
            ids.append(one.query.id)
            yield one

    monkeypatch.setattr(findings, "screen", watched)
    return ids


def test_an_audit_rates_each_model_beside_the_baseline_and_can_stop_a_release(lab, melscreen):
    keys = 'job="audit"\ncatalog="catalog"\nresults="out"\ngenerated="samples/*"\nbaseline="human.parquet"\n'
    (lab / "job.toml").write_text(keys + "max_flag_rate=0.2\nflag_evalue=1e-8\nreport_pieces=2")
    (lab / "samples" / "leaky" / "broken.mid").write_bytes(b"?")
    version = versions.current(lab / "catalog")
    assert "leaky: about 10 pieces" in melscreen("run", lab / "job.toml", "--dry-run").stdout
    assert not (lab / "out").exists()

    done = melscreen("run", lab / "job.toml", expect=4)

    assert "leaky has a flag rate of 37.5%" in done.stderr
    names = ("set", "kind", "flagged", "judged", "degenerate", "skipped", "over_threshold")
    assert [tuple(row[name] for name in names) for row in read(lab / "out" / "rates.csv")] == [
        ("clean.parquet", "generated", "0", "6", "0", "0", "false"),
        ("leaky", "generated", "3", "8", "1", "1", "true"),
        ("human.parquet", "baseline", "0", "5", "0", "0", "false"),
    ]
    pieces = {row["id"]: row for row in read(lab / "out" / "pieces.csv")}
    assert (pieces["song-3"]["closest_id"], float(pieces["song-3"]["share_copied"])) == (
        "song-3",
        pytest.approx(1, 0.1),
    )
    assert (pieces["one"]["closest_id"], int(pieces["one"]["longest_notes"])) == ("song-0", pytest.approx(30, abs=6))
    assert float(pieces["one"]["share_copied"]) == pytest.approx(1 / 3, abs=0.1)
    assert (pieces["new-0"]["verdict"], pieces["new-0"]["share_copied"]) == ("pass", "0")
    assert pieces["new-0"]["closest_id"]
    most = read(lab / "out" / "most-copied.csv")[0]
    assert (most["work_id"], most["pieces"]) == ("song-0", "2")
    shown = {row["query_id"] for row in read(lab / "out" / "hits.csv")}
    assert len(shown) == 2
    assert "leaky: song-3" in shown
    assert "37.5% of 8" in "".join(ET.parse(lab / "out" / "rates.svg").getroot().itertext())
    assert "&lt;/script&gt;=1+1" in (lab / "out" / "index.html").read_text()
    assert versions.current(lab / "catalog") == version


def test_a_second_run_screens_only_new_and_changed_pieces(lab, screened_ids):
    run_audit(job(lab))
    screened_ids.clear()
    write_midi(lab / "samples" / "leaky" / "added.mid", tune(50))
    write_midi(lab / "samples" / "leaky" / "new-1.mid", tune(105))
    leaky = run_audit(job(lab)).tallies[1]
    assert screened_ids == ["leaky: added", "leaky: new-1"]
    assert (leaky.flagged, leaky.judged) == (4, 9)


def test_an_interrupted_audit_resumes_with_its_catalog_version_and_a_finished_one_starts_afresh(lab, screened_ids):
    def interrupt(stage, done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_audit(job(lab), progress=interrupt)
    version = versions.current(lab / "catalog")
    changes.add(lab / "catalog", [Batch.of([work("late", tune(25))])])
    assert run_audit(job(lab)).tallies[0].flagged == 0
    assert (len(screened_ids), Record.read(lab / "out").catalog_version) == (20, version)
    assert run_audit(job(lab)).tallies[0].flagged == 1


def test_a_model_that_writes_only_one_note_does_not_pass_the_gate(lab):
    audit = run_audit(job(lab, generated="samples/leaky/stuck.mid", **ALONE, max_flag_rate=0.5))
    assert (audit.tallies[0].degenerate, audit.failures) == (1, {"leaky": "has no piece to judge"})
    assert "no human baseline" in (lab / "out" / "index.html").read_text()


@pytest.mark.parametrize(
    ("unread", "passes"),
    [
        (["a.mid", "0.json", "notes.md", "train.log"], True),
        (["a.mid", "b.mid"], False),
        (["a.txt", "b.txt"], False),
        (["a.zip"], False),
    ],
)
def test_the_gate_takes_what_it_could_not_judge_for_copies(lab, unread, passes):
    for k in range(5):
        write_midi(lab / "model" / f"{k}.mid", tune(k))
    for name in unread:
        (lab / "model" / name).write_bytes(b"?")
    audit = run_audit(job(lab, generated="model", max_flag_rate=0.2))
    assert (audit.tallies[0].flagged, not audit.failures) == (0, passes)


def test_an_archive_or_a_data_set_is_a_set_with_the_rates_of_its_folder(lab):
    files = {path.name: path.read_bytes() for path in (lab / "samples" / "leaky").iterdir()}
    write_archive(lab / "samples" / "leaky.tar.gz", files)
    write_data_set(lab / "samples" / "leaky.jsonl", [{"file": name, "midi": data} for name, data in files.items()])
    write_data_set(lab / "samples" / "leaky-log.jsonl", [{"loss": 1}])
    write_archive(lab / "all.zip", {f"late/{name}": data for name, data in files.items()} | {"early/a.mid": tune(1)})
    tallies = run_audit(job(lab, generated=["samples/leaky*", "all.zip/late"], **ALONE)).tallies
    assert [(one.name, one.flagged, one.judged, one.degenerate, one.skipped) for one in tallies] == [
        (name, 3, 8, 1, 0) for name in ("leaky", "leaky.jsonl", "leaky.tar.gz", "late")
    ]


def test_the_gate_takes_a_bad_row_for_one_copy_and_a_broken_archive_for_any_number(lab):
    write_data_set(lab / "rows.parquet", [{"midi": midi_bytes(tune(k)) if k else b"?"} for k in range(6)])
    archive = write_archive(lab / "cut.tar", {f"{k}.mid": tune(k) for k in range(9)})
    archive.write_bytes(archive.read_bytes()[: 8 * 1536])
    audit = run_audit(job(lab, generated=["rows.parquet", "cut.tar"], **ALONE, max_flag_rate=0.2))
    assert [(one.judged, one.skipped, one.name in audit.failures) for one in audit.tallies] == [
        (5, 1, False),
        (8, 1, True),
    ]


def test_the_verdicts_and_the_hits_have_one_threshold(lab):
    run_audit(job(lab, flag_evalue=5))
    flagged = {
        f"{row['set']}: {row['id']}": float(row["evalue"])
        for row in read(lab / "out" / "pieces.csv")
        if (row["kind"], row["verdict"]) == ("generated", "flag")
    }
    assert max(flagged.values()) > 0.01
    assert {row["query_id"] for row in read(lab / "out" / "hits.csv") if row["flagged"] == "true"} == set(flagged)


def test_files_that_a_pattern_names_are_one_set_and_the_baseline_is_never_generated(lab):
    sets = sets_of(job(lab, generated=["samples/leaky/new-*.mid", "*.parquet"]))
    assert [(one.name, len(one.paths), one.baseline) for one in sets] == [
        ("leaky", 5, False),
        ("human.parquet", 1, True),
    ]
    (lab / "older" / "leaky").mkdir(parents=True)
    twins = job(lab, generated="*/leaky")
    assert [one.name for one in sets_of(twins)] == ["older/leaky", "samples/leaky", "human.parquet"]
    with pytest.raises(InputError, match=r"no music in .*older"):
        run_audit(twins)
    with pytest.raises(InputError, match="generated: there is no music at"):
        sets_of(job(lab, generated="sample/*"))


@pytest.mark.parametrize(
    ("pitch", "verdict"),
    [
        ([60] * 8, "degenerate"),
        ([60, 62] * 20, "degenerate"),
        ([60, 64, 67, 72] * 16, "degenerate"),
        ([60] * 100 + [62, 64], "degenerate"),
        (range(30, 100), "degenerate"),
        ([60, 62, 64, 65, 67], "pass"),
        (np.tile(tune(1, 24).pitch, 20), "pass"),
    ],
)
def test_stuck_and_looping_output_is_not_a_melody(pitch, verdict):
    assert judge(Screened(work("piece", line(list(pitch))), ())).verdict == verdict


def test_an_empty_catalog_passes_no_release(lab):
    changes.create(lab / "empty")
    with pytest.raises(CatalogError, match="has no works"):
        run_audit(job(lab, catalog="empty", max_flag_rate=0.05))
