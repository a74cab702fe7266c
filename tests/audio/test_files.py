"""Decoding of media files in common formats, intact and corrupt."""

import random
import re
import struct
import subprocess
import sys
from contextlib import suppress
from threading import Event

import numpy as np
import pytest

from tests.support.media import save_audio
from tests.support.speech import build_audio
from wsbridge.audio.sources.stream import Stream
from wsbridge.core.errors import SourceError

VIDEO = "-f lavfi -i color=size=64x64:rate=5:duration=2"
FORMATS = [
    ("wav", "-ar 8000 -c:a pcm_u8"),
    ("wav", "-ar 8000 -c:a pcm_mulaw"),
    ("wav", "-ar 11025 -ac 2"),
    ("wav", "-ar 22050 -ac 3 -c:a pcm_s24le"),
    ("wav", "-ar 44100 -ac 4 -c:a pcm_s32le"),
    ("wav", "-ar 48000 -ac 5 -c:a pcm_f32le"),
    ("wav", "-ar 96000 -ac 6 -c:a pcm_f64le"),
    ("aiff", "-ar 32000 -c:a pcm_s8"),
    ("flac", "-ar 88200 -ac 6"),
    ("mp3", "-ar 44100 -ac 2"),
    ("opus", "-ac 2"),
    ("m4a", "-ar 48000 -ac 6"),
    ("mp4", f"{VIDEO} -c:v mpeg4"),
    ("mkv", f"{VIDEO} -c:v mpeg4 -c:a ac3 -ar 48000 -ac 6"),
]


@pytest.fixture(scope="module")
def speech():
    return build_audio(0.2, "Is the front door open?", 0.2)


def read_file(path, **options):
    chunks = Stream(str(path), real_time=False, **options).read(Event())
    return np.concatenate([np.zeros(0, np.float32), *chunks])


def truncate_file(path, fraction):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * fraction) + 1])
    return path


def compute_correlation(decoded, original):
    """Return the peak normalized cross-correlation, which ignores gain and codec delay."""
    size = len(decoded) + len(original)
    products = np.fft.irfft(np.fft.rfft(decoded, size) * np.fft.rfft(original, size).conj())
    return products.max() / np.linalg.norm(decoded) / np.linalg.norm(original)


@pytest.mark.parametrize(("extension", "options"), FORMATS)
def test_every_format_decodes_to_the_same_signal(tmp_path, speech, extension, options):
    decoded = read_file(save_audio(speech, tmp_path / f"a b: ü#%.{extension}", *options.split()))
    assert decoded.dtype == np.float32
    assert len(decoded) == pytest.approx(len(speech), abs=1600)
    assert compute_correlation(decoded, speech) > 0.95
    assert 0.1 < decoded.std() / speech.std() < 1.1


@pytest.mark.parametrize("extension", ["wav", "flac", "mp3", "mka", "m4a", "aiff"])
def test_truncated_file_yields_remaining_audio_then_reports_its_end(tmp_path, speech, extension):
    speech, chunks = np.tile(speech, 4), []
    path = save_audio(speech, tmp_path / f"cut.{extension}", "-movflags", "faststart")
    with pytest.raises(SourceError, match=r"cut\.\w+: .*truncated.* at \d") as exception_info:
        chunks.extend(Stream(str(truncate_file(path, 0.75)), real_time=False).read(Event()))
    decoded = np.concatenate(chunks)
    assert 0.55 < len(decoded) / len(speech) < 0.85
    assert compute_correlation(decoded, speech[: len(decoded)]) > 0.9
    end_seconds = float(re.search(r" at ([\d.]+) s", str(exception_info.value))[1])
    assert end_seconds == pytest.approx(len(decoded) / 16000, abs=0.3)


@pytest.mark.parametrize("extension", ["ogg", "opus", "oga", "aac", "ts", "m2ts"])
def test_file_without_duration_is_truncated_if_it_ends_inside_a_frame(tmp_path, speech, extension):
    speech, rng = np.tile(speech, 8), random.Random(0)
    content = (path := save_audio(speech, tmp_path / f"cut.{extension}")).read_bytes()
    assert len(read_file(path)) == pytest.approx(len(speech), abs=3200)
    if "ts" not in extension:
        path.write_bytes(content + b"TAG" + bytes(125))  # ID3v1
        assert len(read_file(path)) == pytest.approx(len(speech), abs=3200)
    for size in rng.sample(range(len(content) // 2, len(content)), 8):
        path.write_bytes(content[:size])
        chunks = []
        with pytest.raises(SourceError, match=r"truncated.* at \d") as exception_info:
            chunks.extend(Stream(str(path), real_time=False).read(Event()))
        end_seconds = float(re.search(r" at ([\d.]+) s", str(exception_info.value))[1])
        assert end_seconds == pytest.approx(sum(map(len, chunks)) / 16000, abs=0.3)


def test_corrupt_section_is_skipped_and_reported(tmp_path, speech):
    speech, chunks = np.tile(speech, 10), []
    content = bytearray((path := save_audio(speech, tmp_path / "memo.m4a")).read_bytes())
    start = len(content) // 3
    content[start : 2 * start] = bytes(start)
    path.write_bytes(content)
    with pytest.raises(SourceError, match=r"skipped \d\.\d s of corrupt audio, starting at \d"):
        chunks.extend(Stream(str(path), real_time=False).read(Event()))
    tail = slice(len(speech) - 32000, len(speech))
    assert compute_correlation(np.concatenate(chunks)[tail], speech[tail]) > 0.9


@pytest.mark.parametrize("extension", ["flac", "ogg", "opus", "webm", "mka", "mp3", "aac", "ts"])
@pytest.mark.parametrize("is_zeroed", [True, False])
def test_bytes_skipped_by_the_demuxer_are_reported(tmp_path, speech, extension, is_zeroed):
    path = save_audio(np.tile(speech, 10), tmp_path / f"memo.{extension}")
    content = bytearray(path.read_bytes())
    size = len(content) // 5
    content[2 * size : 3 * size] = bytes(size) if is_zeroed else random.Random(0).randbytes(size)
    path.write_bytes(content)
    with pytest.raises(SourceError, match=r"skipped [\d.]+ s of corrupt audio") as exception_info:
        read_file(path)
    start_seconds = float(re.search(r" at ([\d.]+) s", str(exception_info.value))[1])
    assert start_seconds == pytest.approx(4 * len(speech) / 16000, abs=1.5)


def test_tag_between_concatenated_mp3_files_is_not_corruption(tmp_path, speech):
    options = "-write_xing", "0", "-metadata", f"comment={'x' * 20_000}"
    path = save_audio(speech, tmp_path / "book.mp3", *options)
    path.write_bytes(path.read_bytes() * 2)
    assert len(read_file(path)) == pytest.approx(2 * len(speech), abs=4800)


def test_concatenated_variable_bit_rate_mp3_files_are_not_truncated(tmp_path, speech):
    audio = np.pad(speech, (32000, 0))  # The low bit rate of silence inflates FFmpeg's estimate.
    path = save_audio(audio, tmp_path / "book.mp3", "-q:a", "2")
    path.write_bytes(path.read_bytes() * 2)
    assert len(read_file(path)) == pytest.approx(2 * len(audio), abs=4800)


def test_mp4_without_index_is_reported_as_unfinished(tmp_path, speech):
    with pytest.raises(SourceError, match=r"index \(moov atom\) is missing.* unfinished"):
        read_file(truncate_file(save_audio(speech, tmp_path / "memo.m4a"), 0.75))


@pytest.mark.parametrize(
    ("extension", "options"),
    [
        ("aac", ""),
        ("mp3", "-q:a 2 -write_xing 0"),
        ("mka", "-c:a pcm_s16le -live 1"),
        ("mkv", "-f lavfi -i color=size=64x64:rate=1:duration=90 -c:v mpeg4 -c:a flac"),
        ("mp4", "-f lavfi -i color=size=64x64:rate=1:duration=90 -c:v mpeg4"),
    ],
)
def test_estimated_duration_or_longer_video_is_not_truncation(tmp_path, speech, extension, options):
    audio = np.concatenate([np.zeros(60 * 16000, np.float32), speech])
    decoded = read_file(save_audio(audio, tmp_path / f"whole.{extension}", *options.split()))
    assert len(decoded) == pytest.approx(len(audio), abs=3200)


@pytest.mark.parametrize("declared_size", [0, 2, 16_000, 0x7FFF_F000, 0xFFFF_FFFF])
@pytest.mark.parametrize("is_riff_size_stale", [True, False])
def test_wav_with_stale_size_is_read_to_the_end(
    tmp_path, speech, declared_size, is_riff_size_stale
):
    content = bytearray((path := save_audio(speech, tmp_path / "live.wav")).read_bytes())
    size_offset = content.index(b"data") + 4
    struct.pack_into("<I", content, size_offset, declared_size)
    if is_riff_size_stale:
        struct.pack_into("<I", content, 4, min(declared_size + size_offset - 4, 0xFFFF_FFFF))
    path.write_bytes(content)
    assert len(read_file(path)) == len(speech)


def test_wav_chunks_after_the_data_are_not_decoded(tmp_path, speech):
    path = save_audio(speech, tmp_path / "tagged.wav")
    path.write_bytes(path.read_bytes() + b"id3 " + struct.pack("<I", 9000) + bytes(9000))
    assert len(read_file(path)) == len(speech)


def test_default_track_is_selected_unless_another_is_requested(tmp_path, speech):
    options = "-f lavfi -i anullsrc=duration=2 -map 1 -map 0 -c:a flac -metadata:s:1 language=fra"
    options += " -disposition:0 0 -disposition:1 default"
    path = save_audio(speech, tmp_path / "film.mkv", *options.split())
    assert compute_correlation(read_file(path), speech) > 0.99
    assert not read_file(path, audio_track=0).any()
    with pytest.raises(SourceError, match=r"track 2 does not exist; .* 0 \(und\), 1 \(fra\)"):
        read_file(path, audio_track=2)


@pytest.mark.parametrize(("extension", "is_pipe"), [("wav", True), ("m4a", True), ("m4a", False)])
def test_standard_input_gives_the_same_audio_as_the_file(tmp_path, speech, extension, is_pipe):
    path = save_audio(np.tile(speech, 20), tmp_path / f"memo.{extension}")
    code = (
        "import sys, threading; from wsbridge.audio.sources.stream import Stream;"
        "sys.stdout.buffer.writelines(Stream('-', real_time=False).read(threading.Event()))"
    )
    with path.open("rb") as file:
        stdin = {"input": file.read()} if is_pipe else {"stdin": file}
        output = subprocess.check_output([sys.executable, "-c", code], **stdin)
    assert output == read_file(path).tobytes()


def test_file_without_samples_yields_no_audio(tmp_path, speech):
    assert len(read_file(save_audio(speech[:0], tmp_path / "empty.wav"))) == 0


@pytest.mark.parametrize("content", [b"", b"RIFF", b"Minutes of the meeting\n" * 99])
def test_non_media_file_error_names_the_file(tmp_path, content):
    (path := tmp_path / "odd.wav").write_bytes(content)
    with pytest.raises(SourceError, match=r"odd\.wav: not audio or video"):
        read_file(path)


def test_missing_audio_track_and_missing_file_are_reported(tmp_path, speech):
    with pytest.raises(SourceError, match="there is no audio track"):
        read_file(save_audio(speech, tmp_path / "mute.mp4", *VIDEO.split(), "-c:v", "mpeg4", "-an"))
    with pytest.raises(SourceError, match="No such file"):
        read_file(tmp_path / "gone.wav")


@pytest.mark.parametrize("extension", ["wav", "flac", "mp3", "m4a", "mka", "opus"])
def test_corrupt_file_yields_audio_or_source_error(tmp_path, speech, extension):
    path = save_audio(speech, tmp_path / f"damaged.{extension}", "-metadata", "title=A title")
    content, rng, opened_count = path.read_bytes(), random.Random(0), 0
    for _ in range(40):
        corrupted = bytearray(content)
        for end in (200, len(content), len(content)):
            corrupted[rng.randrange(end)] = rng.randrange(256)
        path.write_bytes(corrupted)
        with suppress(SourceError):
            assert np.isfinite(read_file(path)).all()
            opened_count += 1
    assert opened_count


def test_non_utf8_metadata_is_ignored(tmp_path, speech):
    path = save_audio(speech, tmp_path / "tagged.wav", "-metadata", "title=Cafe")
    path.write_bytes(path.read_bytes().replace(b"Cafe", b"Caf\xe9"))
    assert len(read_file(path)) == len(speech)


@pytest.mark.parametrize(
    ("shift", "gap"), [("3/TB", 3), ("gte(T\\,1)*5/TB", 5), ("gte(T\\,1)*9000/TB", 0)]
)
def test_timestamp_gaps_are_filled_with_silence(speech, tmp_path, shift, gap):
    options = [*VIDEO.split(), "-c:v", "mpeg4", "-c:a", "pcm_s16le", "-af", f"asetpts=PTS+{shift}"]
    decoded = read_file(save_audio(speech, tmp_path / "film.mkv", *options))
    assert len(decoded) - len(speech) == pytest.approx(gap * 16000, abs=160)
