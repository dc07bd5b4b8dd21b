"""Decodes audio in a stream, and makes the small copy that pages play. It needs the extra `audio`."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from screening.arrays import Float32s
from screening.errors import InputError
from screening.reading.limits import MAX_RECORDING_SECONDS, check_limit
from screening.recordings import SOUND_BIT_RATE, SOUND_RATE
from screening.works import DIGEST_DIGITS

ALLOWED = {"format_whitelist": "wav,w64,aiff,caf,flac,mp3,aac,ogg,mov,matroska", "protocol_whitelist": "none"}
"""FFmpeg reads only these containers, and may open nothing itself. So no playlist leads it to a file or an address."""
BLOCK_SECONDS = 10
SILENCE = 1e-3
"""A recording whose peak is below this share of full scale, which is -60 dB, is silent."""
MOST_BAD_PACKETS, MOST_MISSING_SECONDS = 10, 1.0
"""Sound files have such flaws too: a tag after the last frame, or a length that counts the encoder's padding."""
UNKNOWN_RIFF_BYTES = 0x7FFF0000
"""A program that writes WAV to a pipe declares this size or more."""
OGG_PAGE, OGG_PAGE_BYTES = b"OggS\0", 65_307
"""How a page of an Ogg file starts, and the most that it holds."""
EXPORT_AGAIN = "export it again"


class Audio:
    """The first audio stream of an open file. It can be gone through once."""

    def __init__(self, container: InputContainer) -> None:
        if not container.streams.audio:
            raise InputError("it has no audio track")
        self._container, self._stream = container, container.streams.audio[0]
        self._hash, self._bad_packets = hashlib.sha256(), 0

    @property
    def title(self) -> str:
        tags = {name.lower(): text for name, text in (self._stream.metadata | self._container.metadata).items()}
        return " ".join(tags.get("title", "").encode(errors="replace").decode().split())

    def digest(self) -> str:
        """A hash of the encoded audio, which is the same on every machine. What has not been decoded is passed over."""
        for _ in self._packets():
            pass
        return self._hash.hexdigest()[:DIGEST_DIGITS]

    def blocks(self, rate: int) -> Iterator[Float32s]:
        """The samples in the shape (samples, 2). Raises `InputError` if it proves too long, damaged or silent."""
        declared, seconds, peak = self._declared_seconds(), 0.0, 0.0
        check_limit(declared, MAX_RECORDING_SECONDS, "seconds")
        for frame in self._resampled(rate):
            block = np.nan_to_num(frame.to_ndarray().astype(np.float32).reshape(-1, 2), posinf=0, neginf=0)
            seconds, peak = seconds + len(block) / rate, max(peak, float(np.abs(block).max()))
            check_limit(seconds, MAX_RECORDING_SECONDS, "seconds")
            yield block
        if seconds < declared - MOST_MISSING_SECONDS or (self._bad_packets and not seconds):
            raise InputError(f"it is damaged or cut short: only {seconds:.0f} s of it can be decoded; {EXPORT_AGAIN}")
        if peak < SILENCE:
            raise InputError("it is silent; check that the right track was exported")

    def _declared_seconds(self) -> float:
        """0 where the length is only guessed, as in an MP3 file with no encoder's header."""
        stream, guessed = self._stream, self._container.duration_estimation_method == "bitrate"
        return 0.0 if guessed else (stream.duration or 0) * float(stream.time_base or 0)

    def _packets(self) -> Iterator["av.Packet[av.AudioStream]"]:
        for packet in self._container.demux(self._stream):
            self._hash.update(bytes(packet))
            yield packet

    def _frames(self) -> Iterator[av.AudioFrame]:
        for packet in self._packets():
            try:
                yield from self._stream.decode(packet)
            except av.FFmpegError:
                self._bad_packets += 1
                if self._bad_packets > MOST_BAD_PACKETS:
                    raise

    def _resampled(self, rate: int) -> Iterator[av.AudioFrame]:
        """Files that were joined end to end may change their format on the way."""
        for _, frames in groupby(self._frames(), lambda one: (one.format.name, one.layout.name, one.sample_rate)):
            resampler = av.AudioResampler("flt", "stereo", rate, BLOCK_SECONDS * rate)
            for frame in frames:
                yield from resampler.resample(frame)
            yield from resampler.resample(None)


@contextmanager
def opened(content: Path | bytes) -> Iterator[Audio]:
    """The audio in a file or in its bytes, whatever it is named."""
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
        _require_whole(file)
        try:
            with av.open(file, "r", container_options=ALLOWED) as container:
                yield Audio(container)
        except av.FFmpegError as error:
            raise InputError(f"it is damaged, or not audio that melscreen reads; {EXPORT_AGAIN} as WAV") from error


def _require_whole(file: BinaryIO) -> None:
    """FFmpeg takes a WAV or Ogg file that has been cut short for a shorter one."""
    head, size = file.read(32), file.seek(0, io.SEEK_END)
    if not size:
        raise InputError("the file is empty")
    file.seek(max(size - OGG_PAGE_BYTES, 0))
    page = file.read().rpartition(OGG_PAGE)[2]
    file.seek(0)
    declared, bytes_a_second = (int.from_bytes(head[at : at + 4], "little") for at in (4, 28))
    if head.startswith(b"RIFF") and size + MOST_MISSING_SECONDS * bytes_a_second < declared < UNKNOWN_RIFF_BYTES:
        raise InputError(f"it is damaged or cut short: it has {size:,} of its {declared + 8:,} bytes; {EXPORT_AGAIN}")
    # The header of a page ends with a count, and the lengths of so many segments.
    if head.startswith(OGG_PAGE) and (len(page) < 22 or len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]])):
        raise InputError(f"it is damaged or cut short: it ends in mid-page; {EXPORT_AGAIN}")


def small_copy(content: Path | bytes) -> tuple[str, bytes]:
    """A file's digest, and its audio as `Recording.sound` has it."""
    encoder = av.CodecContext.create("libmp3lame", "w")
    assert isinstance(encoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.bit_rate, encoder.layout, encoder.format = SOUND_RATE, SOUND_BIT_RATE, "mono", "fltp"
    # Without a reservoir, no frame needs the bytes of an earlier one.
    encoder.options = {"reservoir": "0", "compression_level": "7"}
    packets = []
    with opened(content) as audio:
        # Silence pushes the last frames out, since the encoder's own flush fails on some input.
        for block in chain(audio.blocks(SOUND_RATE), [np.zeros((SOUND_RATE // 4, 2), np.float32)]):
            frame = av.AudioFrame.from_ndarray(block.mean(axis=1).clip(-1, 1)[None], "fltp", "mono")
            frame.sample_rate = SOUND_RATE
            packets += encoder.encode(frame)
        return audio.digest(), b"".join(map(bytes, packets))
