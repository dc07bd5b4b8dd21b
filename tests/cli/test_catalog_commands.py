import json

from tests.music import tune, write_midi, write_table


def test_an_operator_adds_replaces_removes_and_purges(tmp_path, melscreen):
    catalog = tmp_path / "catalog"
    write_midi(tmp_path / "in" / "a.mid", tune(1))
    write_table(tmp_path / "in" / "more.parquet", {"b": tune(2), "c": tune(3)})
    (tmp_path / "in" / "broken.mid").write_bytes(b"not music")
    added = melscreen("add", catalog, tmp_path / "in", expect=3)
    assert (added.stdout, "broken.mid" in added.stderr) == ("3 works added. The catalog has 3 works.\n", True)
    other = write_table(tmp_path / "other.parquet", {"b": tune(4)})
    assert "--replace" in melscreen("add", catalog, other, expect=3).stderr
    assert "1 work replaced" in melscreen("add", catalog, other, "--replace").stdout
    assert "1 work removed" in melscreen("remove", catalog, "a").stdout
    assert "in 1 shard" in melscreen("compact", catalog, "--purge", "--retain-days", 30).stdout
    melscreen("reindex", catalog)
    info = json.loads(melscreen("info", catalog, "--json").stdout)
    assert (info["works"], info["retain_days"], info["retained_versions"]) == (2, 30, [info["version"]])


def test_a_mistyped_path_makes_no_catalog(tmp_path, melscreen):
    assert "no catalog" in melscreen("info", tmp_path / "catalog", expect=1).stderr
    assert "found no music" in melscreen("add", tmp_path / "catalog", tmp_path, expect=1).stderr
    melscreen("add", tmp_path / "catalog", tmp_path, "--workers", 0, expect=2)
    assert not (tmp_path / "catalog").exists()
