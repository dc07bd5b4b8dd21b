import pytest

from screening import Catalog, Cluster
from screening.reading.pieces import together
from tests.arrangements import accompaniment, arranged, sung, work_of
from tests.benchmarks.accompaniments import part
from tests.music import tune, work


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    catalog = Catalog.create(tmp_path_factory.mktemp("catalog"), cluster=Cluster(workers=1))
    catalog.add([*(arranged(f"song-{k}", k) for k in range(6)), work("tune", tune(70))])
    return catalog


def bars(seed, first, stop, *, at):
    whole = accompaniment(seed)
    kept = whole.take((whole.onset >= 4 * first) & (whole.onset < 4 * stop))
    return part(kept.pitch, kept.onset + 4 * (at - first), kept.duration)


def test_a_model_of_accompaniments_that_recites_is_above_the_baseline(catalog):
    model = [work_of(str(k), accompaniment(k)) for k in range(5)] + [arranged("whole song", 5)]
    human = [work_of(str(k), sung(k), accompaniment(k)) for k in range(20, 25)] + [
        work_of("no tune", accompaniment(53, 8))
    ]
    audit = catalog.audit(model, baseline=human, gate={"max": {"arrangement_share": 0.1}})
    assert audit.rates["arrangement_rate"].to_pylist() == [1, 0]
    assert audit.rates["judged"].to_pylist() == [6, 6]
    assert audit.rates["above_baseline"].to_pylist() == [True, None]
    assert audit.pieces["arrangement_work_id"].to_pylist()[:6] == [f"song-{k}" for k in range(6)]
    assert list(audit.failures) == ["generated"]
    assert "1 work of 7 in the catalog came without an arrangement" in audit.summary


def test_a_prompt_and_its_repeats_are_left_out_of_the_arrangement(catalog):
    rests = {
        "fresh": [bars(30, 0, 8, at=8)],
        "echo": [bars(1, 0, 8, at=8), bars(30, 0, 8, at=16), bars(1, 0, 8, at=24)],
        "recited": [bars(1, 8, 16, at=8)],
    }
    pieces = [work_of(id, together([bars(1, 0, 8, at=0), *rest])) for id, rest in rests.items()]
    rows = catalog.audit(pieces, prompt_bars=8).pieces.to_pylist()
    found = [(row["verdict"], row["prompt_source_id"], row["follows_source"]) for row in rows]
    assert found == [("pass", "song-1", False), ("pass", "song-1", False), ("flag", "song-1", True)]
    assert len({row["prompt_id"] for row in rows}) == 1


def test_a_catalog_of_melodies_clears_no_arrangement(tmp_path):
    catalog = Catalog.create(tmp_path)
    catalog.add(work("tune", tune(70)))
    audit = catalog.audit([arranged("new", 1)], gate={"max": {"arrangement_rate": 0.5}})
    assert audit.rates["arrangement_rate"].to_pylist() == [None]
    assert list(audit.failures) == ["generated"]
