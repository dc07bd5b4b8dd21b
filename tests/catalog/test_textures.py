"""A catalog keeps the notes of all the parts of its works."""

from dataclasses import replace

import numpy as np
import pytest

from screening import Catalog, melody, read
from screening.catalog.upkeep import compact, reindex
from screening.errors import CatalogError
from screening.textures import DRUMS
from tests.arrangements import accompaniment, arranged, sung, write_parts
from tests.benchmarks.accompaniments import part
from tests.catalogs import add, flip_a_byte, songs


def texture(catalog, id):
    with Catalog.open(catalog) as opened:
        return opened.work(id).texture


def counts(catalog):
    with Catalog.open(catalog) as opened:
        info = opened.info(quick=True)
    return info.textures, info.unknown_textures, info.outdated_shards


def test_a_file_keeps_every_note_with_its_part(tmp_path):
    parts = sung(1), accompaniment(1), part([36, 38] * 8, range(16), drums=True)
    (work,) = read(write_parts(tmp_path / "a.mid", *parts))
    kept = zip(*(column.tolist() for column in work.texture.notes()), strict=True)
    given = [
        zip(p.pitch, p.onset, p.duration, [n] * len(p), strict=True) for p, n in zip(parts, (0, 1, DRUMS), strict=True)
    ]
    assert sorted(kept) == sorted(note for own in given for note in own)
    assert read(write_parts(tmp_path / "b.mid", *reversed(parts)))[0].texture_digest == work.texture_digest


def test_a_single_line_has_an_empty_texture_and_notes_in_memory_have_theirs(tmp_path):
    assert len(read(write_parts(tmp_path / "a.mid", sung(1)))[0].texture) == 0
    chords = accompaniment(1)
    assert len(melody(chords.pitch, chords.onset, chords.duration).texture) == len(chords)


def test_a_prompt_is_left_out_and_the_other_notes_keep_their_times():
    whole = arranged("a", 1).texture
    notes, later = whole.notes(), whole.since(8).notes()
    for before, after in zip(notes, later, strict=True):
        np.testing.assert_array_equal(before[notes.onset >= 8], after)
    assert not whole.since(1000)


def test_textures_outlast_merging_removal_and_reindexing(tmp_path):
    works = [arranged("a", 1), arranged("b", 2)]
    add(tmp_path, songs([3]))
    assert not list(tmp_path.glob("shards/*/textures*"))
    add(tmp_path, works)
    Catalog.open(tmp_path).remove("a")
    compact(tmp_path)
    reindex(tmp_path)
    assert (texture(tmp_path, "b"), texture(tmp_path, "song-3")) == (works[1].texture, None)
    assert counts(tmp_path) == (1, 1, 0)


def test_adding_a_file_again_gives_a_work_the_texture_that_it_was_stored_without(tmp_path):
    work = arranged("a", 1)
    add(tmp_path, [replace(work, texture=None, metadata=replace(work.metadata, title="Kept"))])
    assert counts(tmp_path) == (0, 1, 0)
    assert (add(tmp_path, [work]).updated, add(tmp_path, [work]).unchanged) == (1, 1)
    stored = Catalog.open(tmp_path).work("a")
    assert (stored.texture, stored.digest, stored.metadata.title) == (work.texture, work.digest, "Kept")


def test_new_metadata_without_a_texture_leaves_the_stored_one(tmp_path):
    work = arranged("a", 1)
    add(tmp_path, [*songs([2]), work])
    titled = replace(work, texture=None, metadata=replace(work.metadata, title="New"))
    assert add(tmp_path, [*songs([3]), titled]).updated == 1
    assert texture(tmp_path, "a") == work.texture


def test_another_arrangement_of_the_same_lines_is_other_notes(tmp_path):
    work = arranged("a", 1)
    other = replace(work, texture=arranged("a", 2).texture)
    add(tmp_path, [work])
    assert "other notes" in add(tmp_path, [other]).skipped[0].reason
    assert texture(tmp_path, "a") == work.texture
    assert add(tmp_path, [other], replace=True).replaced == 1
    assert texture(tmp_path, "a") == other.texture


def test_a_damaged_table_of_textures_gives_no_answer(tmp_path):
    add(tmp_path, [arranged("a", 1)])
    flip_a_byte(next(tmp_path.glob("shards/*/textures.parquet")))
    with pytest.raises(CatalogError, match="backup"):
        texture(tmp_path, "a")
