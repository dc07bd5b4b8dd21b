import base64
import hashlib
import io
import json
import socket
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import screening
from screening.errors import InputError
from screening.reading import limits
from screening.reading.recording import read_recording, with_sound
from screening.reading.sources import find_sources, read_sources
from screening.recordings import SOUND_FRAME_BYTES
from screening.works import Work
from tests.singing import ENCODERS, RATE, encoded, noise, sung

opened = pytest.importorskip("screening.reading.audio", reason="it needs the extra `audio`").opened
TUNE = [60, 62, 64, 67, 65, 64, 69, 67, 60, 64, 62, 59, 60, 65, 64, 62]
SAMPLES = sung(TUNE)
WAV = encoded(SAMPLES)
ABC = "X:1\nK:C\nCDEG FEAG|CEDB, CFED|\n"


def write(path, data):
    path.write_bytes(data)
    return path


def decoded(content):
    with opened(content) as audio:
        return np.concatenate(list(audio.blocks(RATE)))


@pytest.mark.parametrize("suffix", ENCODERS)
def test_every_format_gives_the_tune_from_a_path_and_from_bytes(tmp_path, suffix):
    data = encoded(sung(TUNE, rate=48000), suffix, rate=48000, layout="stereo")
    [work], [held] = screening.read(write(tmp_path / f"memo{suffix.upper()}", data)), screening.read(io.BytesIO(data))
    assert work.id == "memo" and work.digest == held.digest
    assert np.diff(work.lines[0].pitch).tolist() == np.diff(TUNE).tolist()
    assert work.timeline.seconds(work.lines[0].onset) == pytest.approx(0.3 * np.arange(len(TUNE)), abs=0.1)


@pytest.mark.parametrize("layout", ["mono", "5.1"])
def test_any_channels_become_two_equal_ones(layout):
    left, right = decoded(encoded(SAMPLES, layout=layout)).T
    assert np.array_equal(left, right) and np.corrcoef(left, SAMPLES)[0, 1] > 0.999


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".mp3", ".m4a"])
def test_the_digest_is_of_the_audio_and_not_of_its_tags(suffix):
    files = encoded(SAMPLES, suffix), encoded(SAMPLES, suffix, title="Sunday"), encoded(SAMPLES * 0.9, suffix)
    plain, tagged, other = (screening.read(data)[0] for data in files)
    assert plain.digest == tagged.digest != other.digest and tagged.metadata.title == "Sunday"


def test_the_digest_of_a_recording_never_changes():
    square = np.repeat(np.tile([0.25, -0.25], 500), 32)
    with opened(encoded(square)) as audio:
        assert audio.digest() == hashlib.sha256((square * 32768).astype("<i2").data).hexdigest()[:24]


def test_a_stored_recording_is_not_listened_to_again():
    [work] = screening.read(WAV)
    stored = replace(work, lines=(replace(work.lines[0], name="as stored"),))
    same, other = (
        next(read_recording(data, Work("memo", ()), stored=stored, further=False)).work
        for data in (WAV, encoded(SAMPLES * 0.9))
    )
    assert same.lines == stored.lines and other.lines[0].name != "as stored"


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".mp3", ".m4a", ".ogg"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, suffix):
    data = encoded(SAMPLES, suffix)
    with pytest.raises(InputError, match=f"memo{suffix}: it is damaged"):
        screening.read(write(tmp_path / f"memo{suffix}", data[: len(data) // 2]))


def test_a_wav_file_from_a_pipe_and_joined_mp3_files_are_whole():
    piped = WAV[:4] + b"\xff" * 4 + WAV[8:]
    joined = encoded(SAMPLES, ".mp3") + encoded(sung(TUNE, rate=44100), ".mp3", rate=44100)
    assert len(decoded(piped)) == len(SAMPLES) and len(decoded(joined)) / len(SAMPLES) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not audio"),
        (encoded(np.zeros(RATE)), "silent"),
        (encoded(noise()), "inconclusive: .*vocal stem"),
    ],
    ids=["empty", "text", "silent", "noise"],
)
def test_a_file_with_no_melody_says_why(tmp_path, data, reason):
    with pytest.raises(InputError, match=reason):
        screening.read(write(tmp_path / "memo.wav", data))


def test_a_recording_over_a_limit_is_refused(tmp_path):
    long = write(tmp_path / "long.flac", encoded(np.zeros(100 * (limits.MAX_RECORDING_SECONDS + 5)), ".flac", rate=100))
    with pytest.raises(InputError, match="over the limit of 1,200 seconds"):
        screening.read(long)
    with long.open("wb") as file:
        file.truncate(limits.MAX_RECORDING_BYTES + 1)
    with pytest.raises(InputError, match=r"over the limit of .* bytes"):
        screening.read(long)


def test_a_playlist_leads_to_no_other_file_and_to_no_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    other = write(tmp_path / "other.mp3", encoded(SAMPLES, ".mp3"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\n{}\n#EXT-X-ENDLIST\n"
        address = f"http://127.0.0.1:{server.getsockname()[1]}/other.mp3"
        for playlist in (hls.format(other), hls.format(address), "ffconcat version 1.0\nfile other.mp3\n"):
            for name in ("list.mp3", "list.m3u8"):
                with pytest.raises(InputError, match="not audio"):
                    decoded(write(tmp_path / name, playlist.encode()))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_without_the_extra_the_error_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, "screening.reading.audio", raising=False)
    with pytest.raises(InputError, match=r"pip install 'melscreen\[audio\]'"):
        next(read_recording(WAV, Work("memo", ()), stored=None, further=True))


def test_archives_and_data_sets_hold_recordings(tmp_path):
    mp3 = encoded(SAMPLES, ".mp3")
    with zipfile.ZipFile(tmp_path / "set.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("large.wav", WAV + bytes(limits.MAX_FILE_BYTES))
    pq.write_table(pa.table({"audio": [{"bytes": mp3, "path": "row.mp3"}]}), tmp_path / "rows.parquet")
    (tmp_path / "text.jsonl").write_text(json.dumps({"id": "line", "sound": base64.b64encode(mp3).decode()}))
    write(tmp_path / "upload", mp3)
    batch, skipped = read_sources(find_sources([tmp_path])[0])
    assert not skipped and {work.id for work in batch if work.recording} == {"set/large", "row", "line", "upload"}


def test_written_music_goes_before_a_recording_of_it(tmp_path):
    pq.write_table(pa.table({"audio": [WAV], "abc": [ABC]}), tmp_path / "rows.parquet")
    write(tmp_path / "song.aac", WAV), write(tmp_path / "song.abc", ABC.encode())
    sources, [clash] = find_sources([tmp_path])
    assert [work.recording for work in read_sources(sources)[0]] == [None, None] and clash.source.endswith("song.aac")


def test_the_sound_comes_from_the_file_only_while_that_holds_the_same_audio(tmp_path):
    [work], [replaced] = (screening.read(write(tmp_path / name, WAV)) for name in ("a.wav", "b.wav"))
    write(tmp_path / "b.wav", encoded(SAMPLES * 0.9))
    assert not work.recording.sound and not with_sound(replaced).recording.sound
    sound = with_sound(work).recording.sound
    assert sound == screening.read(WAV)[0].recording.sound and set(sound[::SOUND_FRAME_BYTES]) == {0xFF}


def test_a_clip_plays_its_stretch_at_the_right_time():
    start, clip = screening.read(WAV)[0].recording.clip(2.0, 3.0)
    played, first = decoded(clip)[:, 0], round(start * RATE)
    assert np.corrcoef(played[RATE // 4 :], SAMPLES[first + RATE // 4 : first + len(played)])[0, 1] > 0.95
