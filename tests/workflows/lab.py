"""A small catalog with sets of pieces to audit."""

import shutil

import pytest

from screening.catalog import changes
from screening.workflows.jobs import AuditJob
from screening.works import Batch
from tests.music import borrow, line, tune, work, write_midi, write_table

ALONE = {"baseline": [], "baseline_sample": 0}


@pytest.fixture(scope="session")
def lab_template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    works = [work(f"song-{k}", tune(100 + k), title="</script>=1+1") for k in range(30)]
    changes.add(folder / "catalog", [Batch.of(works)])
    pieces = {f"new-{k}": tune(k) for k in range(5)} | {"stuck": line([60] * 64), "song-3": tune(103)}
    pieces |= {"one": borrow(tune(10), tune(100), notes=30), "other": borrow(tune(11), tune(100), notes=25)}
    for id, melody in pieces.items():
        write_midi(folder / "samples" / "leaky" / f"{id}.mid", melody)
    write_table(folder / "samples" / "clean.parquet", {str(k): tune(20 + k) for k in range(6)})
    write_table(folder / "human.parquet", {"song-1": tune(101)} | {str(k): tune(40 + k) for k in range(4)})
    return folder


@pytest.fixture
def lab(lab_template, tmp_path):
    return shutil.copytree(lab_template, tmp_path / "lab")


def job(lab, **keys):
    paths = {"catalog": "catalog", "results": "out", "generated": "samples/*", "baseline": "human.parquet"}
    keys = {"job": "audit", "flag_evalue": 1e-8, "cluster": {"workers": 1}} | paths | keys
    return AuditJob.model_validate(keys, context=lab)
