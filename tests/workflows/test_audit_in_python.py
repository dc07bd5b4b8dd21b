import pyarrow as pa
import pytest

import screening
from tests.music import midi_bytes, tune, work
from tests.workflows.results import read


@pytest.fixture
def catalog(lab):
    with screening.Catalog.open(lab / "catalog", cluster=screening.Cluster(workers=1)) as opened:
        yield opened


def test_pieces_in_memory_give_tables_and_no_file_until_they_are_written(catalog, lab):
    before = set(lab.rglob("*"))
    sampled = (midi_bytes(tune(seed)) if seed else b"?" for seed in (100, 1, 2, 2, 0))
    sets = {"live": sampled, "saved": lab / "samples" / "leaky"}

    audit = catalog.audit(sets, baseline=lab / "human.parquet", flag_evalue=1e-8, gate={"max": {"verbatim_32": 0.3}})

    rates = audit.rates.select(["set", "judged", "flagged", "skipped", "verbatim_32"]).to_pylist()
    assert [tuple(row.values()) for row in rates] == [
        ("live", 4, 1, 1, 0.25),
        ("saved", 8, 3, 0, 0.125),
        ("human.parquet", 5, 0, 0, 0),
    ]
    assert ([item.source for item in audit.skipped], list(audit.failures)) == (["<bytes 5>"], ["live"])
    assert set(lab.rglob("*")) == before
    page = audit.write(lab / "out")
    assert len(read(page.with_name("pieces.csv"))) == audit.pieces.num_rows == 18
    assert page.with_name("summary.md").read_text() == audit.summary


def test_an_audit_and_a_report_each_replace_their_own_kind_and_never_the_other(catalog, lab):
    piece = work("a", tune(100))
    audit, results = catalog.audit([piece], baseline_sample=0), catalog.screen(piece)
    for _ in range(2):
        audit.write(lab / "audit")
        results.write_report(lab / "report")
    with pytest.raises(screening.MelscreenError, match="not a melscreen report"):
        results.write_report(lab / "audit")
    with pytest.raises(screening.MelscreenError, match="not a melscreen audit"):
        audit.write(lab / "report")


def test_each_pieces_prompt_can_come_in_a_table(catalog):
    prompts = pa.table({"id": ["a", "b"], "prompt_notes": [24, None], "text": ["a jig", "a reel"]})
    audit = catalog.audit([work("a", tune(100)), work("b", tune(100))], prompts=prompts, baseline_sample=0)
    assert audit.pieces["verbatim_notes"].to_pylist() == [36, 60]


def test_a_sets_name_stays_text_in_the_summary(catalog):
    summary = catalog.audit({"a|<b>\n*c": [work("a", tune(1))]}, baseline_sample=0).summary
    assert r"| a\|\<b> \*c | 1 |" in summary


@pytest.mark.parametrize(
    ("generated", "keys", "message"),
    [
        ([work("a", tune(1))], {"prompt_note": 4}, "Did you mean prompt_notes"),
        ([work("a", tune(1))], {"gate": {"max": {"verbatim_30": 0.1}}}, "no measure 'verbatim_30'"),
        ({"baseline": []}, {"baseline": []}, "2 sets are named 'baseline'"),
        (work("a", tune(1)), {}, "put a single piece in a list"),
        ({}, {}, "no generated set"),
    ],
)
def test_a_mistaken_call_names_its_cause(catalog, generated, keys, message):
    with pytest.raises(screening.MelscreenError, match=message):
        catalog.audit(generated, **keys)
