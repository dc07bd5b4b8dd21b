import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import screening
from tests.music import borrow, tune, work, write_midi

DOCS = Path(__file__).parents[1] / "docs"
BORROWER = borrow(tune(100), tune(0), notes=30)


@pytest.fixture
def catalog(tmp_path):
    with screening.Catalog.create(tmp_path / "catalog") as created:
        created.add([work(f"old-{seed}", tune(seed)) for seed in range(5)])
        yield created


def test_the_examples_in_the_manual_run_as_a_plain_script(tmp_path):
    write_midi(tmp_path / "repertoire" / "old.mid", tune(0))
    write_midi(tmp_path / "new-works" / "new.mid", BORROWER)
    write_midi(tmp_path / "sample.mid", BORROWER)
    pages = "".join((DOCS / page).read_text("utf-8") for page in ("api.md", "audit.md"))
    (tmp_path / "example.py").write_text("".join(re.findall(r"```python\n(.*?)```", pages, re.DOTALL)))
    printed = subprocess.check_output([sys.executable, "example.py"], cwd=tmp_path, text=True).splitlines()
    assert [line.split()[:2] for line in printed] == [["new", "old"], ["flag", "old"]]
    assert (tmp_path / "hits.csv").exists()


def test_what_read_returns_can_be_compared_and_checked(catalog, tmp_path):
    old, new = write_midi(tmp_path / "old.mid", tune(0)), write_midi(tmp_path / "new.mid", BORROWER)
    assert screening.compare(screening.read(new), screening.read(old)).score == screening.compare(new, old).score
    assert catalog.check(screening.read(new, track=1)).hits[0].work_id == "old-0"


def test_melodies_without_ids_each_get_their_own_pages(catalog, tmp_path):
    lines = [borrow(tune(seed), tune(0), notes=30) for seed in (100, 101)]
    results = catalog.screen([screening.melody(one.pitch, one.onset, one.duration) for one in lines], top=1)
    assert [hit.work_id for hit in results.hits] == ["old-0", "old-0"]
    results.write_report(tmp_path / "report")
    assert [len(list(tmp_path.rglob(f"{kind}-*.html"))) for kind in ("query", "pair")] == [2, 2]


def test_the_excerpts_in_a_report_are_never_taken_for_works(catalog, tmp_path):
    write_midi(tmp_path / "new.mid", BORROWER)
    catalog.screen(tmp_path).write_report(tmp_path / "report")
    assert list((tmp_path / "report").rglob("*.mid"))
    assert catalog.add(tmp_path).added == 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda catalog: catalog.check([60, 62, 64, 65, 67]), "makes a work from notes"),
        (lambda catalog: catalog.check([work("a", tune(0)), work("b", tune(1))]), "holds 2 works"),
        (lambda catalog: catalog.check(work("new", BORROWER), at_least=-1), "at_least must be"),
        (lambda catalog: screening.judge(catalog.check(work("new", BORROWER), method="paper")), "needs evalues"),
        (lambda _: screening.melody(np.full((2, 8), 60)), "several rows"),
    ],
)
def test_a_mistaken_call_names_its_cause(catalog, mistake, message):
    with pytest.raises(screening.MelscreenError, match=message):
        mistake(catalog)
