from tests.music import tune, write_midi


def test_a_forgotten_name_after_out_overwrites_no_music(melscreen, tmp_path):
    first, second = (write_midi(tmp_path / f"{seed}.mid", tune(seed)) for seed in range(2))
    before = first.read_bytes()
    assert "named as music" in melscreen("screen", tmp_path / "catalog", "--out", first, second, expect=2).stderr
    assert first.read_bytes() == before
