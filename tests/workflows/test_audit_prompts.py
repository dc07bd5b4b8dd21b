from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from screening import Catalog
from screening.errors import InputError
from screening.notes import Timeline
from screening.workflows.audit.prompts import Prompt, Prompted
from screening.workflows.audit.run import plan_audit, run_audit
from tests.music import line, midi_bytes, tune, work, write_data_set, write_midi, write_table
from tests.workflows.lab import ALONE, job
from tests.workflows.results import read


def joined(*parts):
    """Each part is a line and how many of its first notes are taken."""
    return line(*(np.concatenate([getattr(one, name)[:n] for one, n in parts]) for name in ("pitch", "duration")))


def pieces_of(lab, **keys):
    run_audit(job(lab, **ALONE | {"flag_evalue": 0.001, "report_pieces": 1} | keys))
    return {row["id"]: row for row in read(lab / "out" / "pieces.csv")}


def test_a_prompt_is_no_copy_and_nor_is_its_repeat_but_the_rest_of_its_song_is(lab):
    prompt = tune(100), 24
    melodies = {
        "fresh": joined(prompt, (tune(1), 60)),
        "echo": joined(prompt, (tune(2), 30), prompt, (tune(3), 30)),
        "recited": tune(100),
        "another": joined(prompt, (tune(101), 60)),
        "new prompt": tune(4),
        "silent": joined(prompt),
    }
    write_table(lab / "model.parquet", melodies)
    rows = pieces_of(lab, generated="model.parquet", prompt_notes=24)
    names = ("verdict", "verbatim_notes", "prompt_source_id", "follows_source")
    assert {id: tuple(map(row.get, names)) for id, row in rows.items()} == {
        "fresh": ("pass", "0", "song-0", "false"),
        "echo": ("pass", "0", "song-0", "false"),
        "recited": ("flag", "36", "song-0", "true"),
        "another": ("flag", "60", "song-0", "false"),
        "new prompt": ("pass", "0", "", ""),
        "silent": ("degenerate", "0", "song-0", "false"),
    }
    measures = {row["measure"]: row for row in read(lab / "out" / "measures.csv")}
    assert (measures["follow_rate"]["value"], measures["follow_rate"]["pieces"]) == ("0.25", "4")
    assert (measures["flag_rate"]["pieces"], measures["flag_rate"]["groups"]) == ("5", "2")
    assert pieces_of(lab, generated="model.parquet")["fresh"]["verdict"] == "flag"


def test_a_piece_has_its_own_prompt_or_else_its_sets_or_else_the_jobs(lab):
    for name in ("a/own", "a/named", "a/unnamed", "b/other"):
        write_midi(lab / f"{name}.mid", tune(100))
    (lab / "prompts.csv").write_text("id,prompt_notes,prompt_id\nown.mid,0,\nnamed,,a jig\n")
    sets = [{"path": "a", "prompt_notes": 20, "prompts": "prompts.csv"}, "b"]
    rows = pieces_of(lab, generated=sets, prompt_notes=10, baseline="human.parquet")
    expected = {"own": "0", "named": "20", "unnamed": "20", "other": "10", "song-1": "0"}
    assert {id: rows[id]["prompt_notes"] for id in expected} == expected
    assert rows["named"]["prompt_id"] == "a jig"
    assert "a: the table of prompts has no row for 1 piece" in (lab / "out" / "index.html").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,prompt_notes\na,many", "line 2: prompt_notes"),
        ("id,prompt_notes,prompt_bars\na,4,4", "line 2: give only one"),
        ("id,prompt_notes\na,4\na.mid,5", "line 3: an earlier row"),
        ("id,notes\na,4", "one or more of prompt_id"),
    ],
)
def test_a_faulty_table_of_prompts_is_refused_before_anything_is_screened(lab, text, message):
    (lab / "prompts.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        run_audit(job(lab, prompts="prompts.csv"))


@pytest.mark.parametrize(
    ("prompt", "timeline", "cuts"),
    [
        (Prompt(notes=6), Timeline(), [6, 3]),
        (Prompt(bars=2), Timeline(), [8, 4]),
        (Prompt(bars=2), Timeline((1.0,), (3.0,), (1,)), [7, 4]),
        (Prompt(bars=3), Timeline((0.0, 8.0), (4.0, 2.0), (1, 1)), [10, 5]),
        (Prompt(seconds=3), Timeline(), [6, 3]),
        (Prompt(seconds=6), Timeline(tempo_onset=(0.0, 4.0), tempo_qpm=(60.0, 240.0)), [12, 6]),
        (Prompt(notes=99), Timeline(), [40, 20]),
        (Prompt(bars=10**9), Timeline(), [40, 20]),
    ],
)
def test_every_line_is_cut_where_the_prompt_ends(prompt, timeline, cuts):
    piece = replace(work("piece", line(tune(0, 40).pitch), line(tune(1, 20).pitch, [2] * 20)), timeline=timeline)
    assert Prompted(piece, prompt).cuts == cuts


def test_a_second_verse_that_goes_on_as_its_source_does_is_counted_whole(lab):
    prompt, fresh = (tune(100), 24), (tune(1), 20)
    write_table(lab / "model.parquet", {"verse": joined(prompt, fresh, (tune(100), 45))})
    row = pieces_of(lab, generated="model.parquet", prompt_notes=24)["verse"]
    assert (row["verbatim_notes"], row["follows_source"]) == ("45", "true")


@pytest.mark.parametrize("name", ["model.parquet", "model.jsonl", "melodies.parquet"])
def test_a_tables_own_columns_give_the_prompts(lab, name):
    melodies = {str(k): joined((tune(100 + k), 24), (tune(k), 40)) for k in range(4)}
    columns = {"prompt_id": ["a", "a", "b", "b"], "prompt_notes": [24, 24, 24, 30]}
    if name == "melodies.parquet":
        write_table(lab / name, melodies)
        pq.write_table(pa.table(pq.read_table(lab / name).to_pydict() | columns), lab / name)
    else:
        pieces = {"id": list(melodies), "midi": list(map(midi_bytes, melodies.values()))}
        write_data_set(lab / name, pa.table(pieces | columns).to_pylist())
    rows = pieces_of(lab, generated=name, report_pieces=0).values()
    assert [(row["verdict"], row["prompt_id"]) for row in rows] == [("pass", id) for id in "aabb"]
    assert "come from 2 prompts of 24 to 30 notes" in (lab / "out" / "summary.md").read_text()


def test_a_table_of_prompts_that_names_no_piece_is_refused_in_the_dry_run(lab):
    (lab / "prompts.csv").write_text("id,prompt_notes\nsample_0,24\n")
    for generated in ("samples/leaky", "samples/clean.parquet"):
        with pytest.raises(InputError, match="names no piece"):
            plan_audit(job(lab, generated=generated, prompts="prompts.csv"))
    with pytest.raises(InputError, match="names no piece"):
        Catalog.open(lab / "catalog").audit([work("new", tune(1))], prompts=lab / "prompts.csv")


def test_a_mostly_degenerate_set_fails_the_gate_and_is_remarked_on(lab):
    write_table(lab / "model.parquet", {str(k): tune(k, 40 if k else 90) for k in range(3)})
    keys = ALONE | {"generated": "model.parquet", "prompt_notes": 40, "max_flag_rate": 0.5}
    assert "66.67% degenerate pieces" in run_audit(job(lab, **keys)).failures["model.parquet"]
    assert "2 of 3 pieces are degenerate" in (lab / "out" / "summary.md").read_text()
    assert not run_audit(job(lab, **keys, gate={"max_degenerate": 1})).failures
