"""Reads a recording as a work, and goes back to its file for the sound."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from screening.errors import InputError
from screening.notes import Timeline
from screening.reading import listening
from screening.reading.bounded import bounded
from screening.reading.folders import content_at
from screening.reading.limits import MAX_RECORDING_BYTES, check_limit, size_of
from screening.reading.pieces import Reading
from screening.reading.reader_process import leave_compiling_untimed
from screening.recordings import Recording, inconclusive, pack_curve
from screening.textures import Texture
from screening.works import Work

IN_SECONDS = Timeline(tempo_onset=(0.0,), tempo_qpm=(60.0,))
EXTRA = ("av", "swift_f0", "onnxruntime")
NO_EXTRA = "it is audio, which needs the extra `audio`: pip install 'melscreen[audio]'"
REMEMBERED_SOUNDS = 12
"""Enough for a query and its hits."""


def read_recording(content: Path | bytes, blank: Work, *, stored: Work | None, further: bool) -> Iterator[Reading]:
    """A work with the id, metadata and source of `blank`. If `stored` has the same audio, it is not listened to again.

    A query, which gets its `further` lines, also gets its sound if it has no file of its own to go back to.
    """
    check_limit(size_of(content), MAX_RECORDING_BYTES, "bytes")
    try:
        work = _as_stored(content, blank, stored) or _heard(content, blank)
    except ModuleNotFoundError as error:
        raise InputError(NO_EXTRA) if error.name in EXTRA else error from None
    if not further:
        work = replace(work, lines=work.kept_lines)
    elif isinstance(content, bytes):
        work = _sounding(work, next(_small_copy(content, work.digest)))
    others = ["it was heard too"] * (len(work.lines) - 1)
    yield Reading(work, ("it is the likeliest melody that was heard", *others))


def with_sound(work: Work) -> Work:
    """A recording's work with its sound, if it lacks that and its file still holds the same audio."""
    if not work.recording or work.recording.sound or not Path(work.source).is_absolute():
        return work
    with suppress(InputError, OSError):
        return _sounding(work, _sound_at(Path(work.source), work.digest))
    return work


def _heard(content: Path | bytes, blank: Work) -> Work:
    from screening.reading.audio import opened

    leave_compiling_untimed()
    with opened(content) as audio:
        heard = listening.listen(audio.blocks(listening.SAMPLE_RATE))
        digest, title = audio.digest(), audio.title
    unheard = "" if heard.conclusive and heard.lines else heard.reason or "no melody was heard"
    if not heard.lines:
        raise InputError(inconclusive(unheard))
    recording = Recording(digest, listening.MODEL, heard.seconds, unheard, pack_curve(heard.curve))
    return _work(blank, replace(blank, lines=heard.lines, recording=recording), title)


def _as_stored(content: Path | bytes, blank: Work, stored: Work | None) -> Work | None:
    from screening.reading.audio import opened

    if not stored:
        return None
    with opened(content) as audio:
        return _work(blank, stored, audio.title) if audio.digest() == stored.digest else None


def _work(blank: Work, heard: Work, title: str) -> Work:
    metadata = replace(blank.metadata, title=blank.metadata.title or title)
    return Work(blank.id, heard.lines, IN_SECONDS, metadata, blank.source, Texture(), heard.recording)


def _sounding(work: Work, sound: bytes) -> Work:
    return replace(work, recording=work.recording and replace(work.recording, sound=sound))


@lru_cache(REMEMBERED_SOUNDS)
def _sound_at(path: Path, digest: str) -> bytes:
    content = content_at(path)
    if isinstance(content, Path) and not content.is_file():
        raise InputError("it has gone")
    return bounded(partial(_small_copy, content, digest), content)[0]


def _small_copy(content: Path | bytes, digest: str) -> Iterator[bytes]:
    from screening.reading.audio import small_copy

    found, sound = small_copy(content)
    if found != digest:
        raise InputError("it holds other audio now")
    yield sound
