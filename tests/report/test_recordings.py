"""The page of a pair in which a side is a recording."""

import numpy as np
import pytest
from playwright.sync_api import expect

from screening.cases.evidence import Evidence, decode, encode, evidence_of
from screening.report import names
from screening.report.pages import PAGES, write_report
from screening.report.singing import Singing
from screening.workflows.verbs import compare
from tests.browser import CHROMIUM, chromium
from tests.music import borrow, tune, work
from tests.singing import memo, recorded

pytest.importorskip("av", reason="it needs the extra `audio`")
SCORE = work("score", tune(100))
RECORD_SOUNDS = """
    window.sounds = [];
    for (const kind of [OscillatorNode, AudioBufferSourceNode]) {
        const start = kind.prototype.start;
        kind.prototype.start = function (when) {
            sounds.push(this.buffer?.duration ?? "note");
            start.call(this, when);
        };
    }
"""


@pytest.fixture(scope="module")
def filed(tmp_path_factory):
    """A case's hit on a borrowing in the middle of a voice memo, whose file has since gone."""
    path = tmp_path_factory.mktemp("memo") / "memo.wav"
    path.write_bytes(memo(borrow(tune(1, 50), tune(100), notes=24)))
    [evidence] = evidence_of(compare(path, SCORE, method="default"))
    path.unlink()
    return decode(encode(evidence), Evidence)


def page_of(screening, folder):
    return write_report(screening, folder).parent / PAGES / names.pair_page(screening.hits[0])


def test_a_case_keeps_the_sound_of_its_passages_and_no_more(filed):
    recording, (start, end) = filed.hit.query.recording, filed.hit.passages[0].query.seconds
    assert recording.clip(start, end) and not recording.clip(0, recording.seconds)
    assert len(encode(filed)) < 0.8 * len(recording.sound)


def test_the_notes_of_the_score_lie_under_the_sung_pitch(filed):
    singing = Singing.of(filed.hit, passage := filed.hit.passages[0])
    times, sung = filed.hit.query.recording.sung()
    same = [note for note in singing.schedule["work"] if note[0] in dict(passage.same).values()]
    _, pitch, start, _ = np.array(same).T
    assert len(same) >= 20 and np.nanmedian(np.abs(sung[np.searchsorted(times, start + 0.05)] - pitch)) < 0.15


def test_only_a_written_side_is_engraved_or_has_bars(tmp_path):
    first, second = (recorded(id, tune(100).pitch + up).without_sound() for up, id in enumerate("ab"))
    both = page_of(compare(first, second, method="default"), tmp_path / "both").read_text()
    one = page_of(compare(SCORE, second, method="default"), tmp_path / "one").read_text()
    assert 'class="system"' not in both and ">bar " not in both and "audio is not at hand" in both
    assert "The query as written" in one and "Query bars 1" in one and "and work 0:00.0" in one


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
def test_the_buttons_play_the_recording_and_the_notes_with_no_network(filed, tmp_path):
    faults, passage = [], filed.hit.passages[0]
    with chromium() as browser:
        page = browser.new_page()
        for event in ("console", "pageerror", "requestfailed"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda sent: sent.url.startswith("file:") or faults.append(sent.url))
        page.add_init_script(RECORD_SOUNDS)
        page.goto(page_of(filed.screening(), tmp_path).as_uri())
        played = {}
        for side in ("query", "work", "both"):
            page.get_by_label(f"Play {side}").first.click()
            page.wait_for_function("sounds.length")
            expect(page.locator(".singing .sounding").first).to_be_attached()
            played[side] = page.evaluate("sounds.splice(0)")
    seconds, notes = pytest.approx(np.ptp(passage.query.seconds) + 1, abs=0.2), len(range(*passage.work.notes))
    assert played == {"query": [seconds], "work": ["note"] * notes, "both": [seconds, *["note"] * notes]}
    assert not faults
