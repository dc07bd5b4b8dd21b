from itertools import combinations

import numpy as np

from screening.catalog import changes, versions
from screening.workflows.duplicates.groups import TOP, Link, group_versions
from screening.works import Batch
from tests.music import borrow, line, tune, work
from tests.workflows.results import read


def version(melody, seed):
    """The melody in another key and tempo, with a few notes changed."""
    pitch = melody.pitch + seed
    pitch[np.random.default_rng(seed).choice(len(pitch), 4)] += 2
    return line(pitch, melody.duration * 2)


def ids(links):
    return [[member.id for member in group] for group in group_versions(links, 1000)]


def test_versions_are_grouped_and_neither_a_medley_nor_a_quotation_chains_two_songs(tmp_path, melscreen):
    a, b = tune(1), tune(2)
    melodies = {f"a{k}": version(a, k) for k in range(3)} | {f"b{k}": version(b, k) for k in range(2)}
    melodies |= {"medley": borrow(a, b, at=60, start=0, notes=60), "quotes": borrow(tune(3, 200), a, notes=18)}
    melodies |= {f"other-{k}": tune(10 + k) for k in range(10)}
    changes.add(tmp_path / "catalog", [Batch.of([work(id, one, title=id.upper()) for id, one in melodies.items()])])
    (tmp_path / "job.toml").write_text('job = "duplicates"\ncatalog = "catalog"\nresults = "out"')
    before = versions.current(tmp_path / "catalog")
    assert "the 17 works" in melscreen("run", tmp_path / "job.toml", "--dry-run").stdout
    assert not (tmp_path / "out").exists()

    assert "found 2 groups" in melscreen("run", tmp_path / "job.toml").stdout

    rows = read(tmp_path / "out" / "groups.csv")
    groups = [{row["id"] for row in rows if row["group"] == number} - {"medley"} for number in "12"]
    assert sorted(groups, key=min) == [{"a0", "a1", "a2"}, {"b0", "b1"}]
    assert all(row["title"] == row["id"].upper() for row in rows)
    shown = [frozenset((row["query_id"], row["work_id"])) for row in read(tmp_path / "out" / "hits.csv")]
    assert sorted(shown, key=sorted) == sorted({frozenset((r["id"], r["closest_id"])) for r in rows}, key=sorted)
    assert versions.current(tmp_path / "catalog") == before


def test_a_chain_of_pairwise_likenesses_is_not_one_song():
    links = [Link(str(k), str(k + 1), 1e-20, 0.5, 0.5) for k in range(7)]
    assert ids(links) == [["0", "1"], ["2", "3"], ["4", "5"], ["6", "7"]]


def test_a_song_with_more_copies_than_a_work_has_hits_is_one_group():
    copies = [f"{k:03}" for k in range(3 * TOP)]
    links = [Link(a, b, 1e-30, 1, 1) for a in copies for b in [b for b in copies if b != a][:TOP]]
    assert ids(links) == [copies]


def test_groups_do_not_depend_on_the_order_of_the_catalog():
    rng = np.random.default_rng(0)
    links = [Link(a, b, 1e-9, 1, 1) for a, b in combinations("abcdefghijkl", 2) if rng.random() < 0.4]
    assert ids(links)
    assert ids(links) == ids(links[::-1])
