from dataclasses import replace

import numpy as np
import pytest

from screening.catalog.changes import add
from screening.catalog.snapshot import Snapshot
from screening.recordings import SOUND_FRAME_BYTES
from screening.works import Batch
from tests.singing import recorded

TUNE = [60, 62, 64, 67, 65, 64, 69, 67]


def stored(catalog):
    with Snapshot.open(catalog) as snapshot:
        return snapshot.find(["memo"])["memo"]


def test_a_catalog_keeps_all_that_was_heard_but_not_the_sound(tmp_path):
    work = recorded("memo", TUNE, unheard="it is noisy")
    add(tmp_path / "c", [Batch.of([work])])
    kept = stored(tmp_path / "c")
    assert work.recording.sound and kept.recording == work.without_sound().recording
    assert kept.digest == work.digest and "it is noisy" in kept.inconclusive
    assert kept.lines[0].cents.tolist() == work.lines[0].cents.tolist()
    assert kept.lines[0].doubt.tolist() == work.lines[0].doubt.tolist()
    times, pitch = kept.recording.sung()
    assert pitch[np.searchsorted(times, kept.lines[0].onset + 0.1)] == pytest.approx(np.add(TUNE, 0.2))


def test_a_newer_listening_changes_a_stored_recording_only_when_it_is_replaced(tmp_path):
    old, heard = recorded("memo", TUNE), recorded("memo", [*TUNE, 72])
    new = replace(heard, recording=replace(old.recording, model="newer"))
    add(tmp_path / "c", [Batch.of([old])])
    assert add(tmp_path / "c", [Batch.of([new])]).unchanged == 1
    assert len(stored(tmp_path / "c").lines[0]) == len(TUNE)
    assert add(tmp_path / "c", [Batch.of([new])], replace=True).updated == 1
    assert len(stored(tmp_path / "c").lines[0]) == len(TUNE) + 1
    assert stored(tmp_path / "c").digest == old.digest


def test_only_the_stretches_that_were_kept_can_be_played():
    whole = recorded("memo", TUNE * 4).recording
    cut = whole.with_sound_of([(2.0, 3.0)])
    start, sound = cut.clip(2.0, 3.0)
    assert (start, sound) == whole.clip(2.0, 3.0) and start == pytest.approx(1.5, abs=0.04)
    assert len(sound) % SOUND_FRAME_BYTES == 0
    assert cut.clip(2.0, 5.0) is None and cut.clip(6.0, 7.0) is None
