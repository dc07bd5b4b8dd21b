import numpy as np
import pytest

from screening.reading.listening import FRAME_SECONDS, SAMPLE_RATE, listen
from tests.singing import sung

pytest.importorskip("swift_f0", reason="it needs the extra `audio`")
TUNE = [60, 62, 64, 67, 65, 64, 69, 67, 60, 64, 62, 59, 60, 65, 64, 62]


def stereo(samples):
    return np.array_split(np.stack([samples, samples], 1), 3)


def test_a_clearly_sung_tune_is_heard_note_for_note():
    heard = listen(stereo(sung(TUNE)))
    line = heard.lines[0]
    assert line.pitch + line.cents / 100 == pytest.approx(TUNE, abs=0.2)
    assert line.onset == pytest.approx(0.3 * np.arange(len(TUNE)), abs=0.06)
    assert heard.seconds == pytest.approx(len(heard.curve) * FRAME_SECONDS, abs=0.05)


def test_noise_is_not_conclusive():
    heard = listen(stereo(np.random.default_rng(0).normal(0, 0.1, 3 * SAMPLE_RATE).astype(np.float32)))
    assert not heard.conclusive and heard.reason
