import json
import os
import re
import select
import signal
import subprocess
from argparse import ArgumentParser
from itertools import pairwise
from pathlib import Path

import pytest

from tests.support.harness import WSBRIDGE, normalize_text, run_wsbridge
from tests.support.media import save_audio
from tests.support.scripted_recognizer import build_timed_words
from tests.support.speech import build_audio
from wsbridge.app.cli.transcribe import _apply_options, configure_parser
from wsbridge.app.config.load import parse_config
from wsbridge.app.transcribe import _enable_language_detection
from wsbridge.app.transcribe_output import TranscriptWriter
from wsbridge.core.events import Phrase
from wsbridge.formats.subtitles import format_subtitles
from wsbridge.words import Word, find_word_spans

LIGHTS, DOOR = "Turn on the kitchen lights.", "Is the front door open?"
LONG = (
    "When the rain had stopped at last, we packed our things into the old car, and drove "
    "all through the night to reach the little house by the sea before the others did."
)


@pytest.fixture
def recording(tmp_path):
    return save_audio(build_audio(1, LIGHTS, 3, DOOR), tmp_path / "two words.m4a")


@pytest.mark.parametrize("options", [[], ["--live"]], ids=str)
def test_text_output_has_one_line_per_phrase(recording, options):
    result = run_wsbridge("transcribe", recording, *options)
    assert result.returncode == 0
    assert [normalize_text(line) for line in result.stdout.splitlines()] == [
        normalize_text(LIGHTS),
        normalize_text(DOOR),
    ]


def test_invalid_file_is_reported_and_others_are_transcribed(recording, tmp_path):
    (tmp_path / "empty.wav").touch()
    result = run_wsbridge("transcribe", "empty.wav", "gone.mp3", recording, "--format", "jsonl")
    assert result.returncode == 1
    assert "empty.wav: not audio" in result.stderr
    assert "gone.mp3: No such file" in result.stderr
    first, _ = map(json.loads, result.stdout.splitlines())
    assert (first["source"], normalize_text(first["text"])) == (
        "two words.m4a",
        normalize_text(LIGHTS),
    )


def test_a_url_is_refused_without_its_password():
    result = run_wsbridge("transcribe", "rtsp://me:s3cret@camera.invalid/live")
    assert (result.returncode, "not URLs" in result.stderr) == (2, True)
    assert "s3cret" not in result.stderr


def test_file_without_speech_is_reported(tmp_path):
    result = run_wsbridge("transcribe", save_audio(build_audio(1), tmp_path / "silence.wav"))
    assert (result.returncode, result.stdout) == (0, "")
    assert "silence.wav: no speech" in result.stderr


def test_output_is_utf_8_for_any_locale_and_file_name(recording):
    name = recording.rename(os.fsdecode("é".encode() + b"\xe9.m4a"))
    result = run_wsbridge(
        "transcribe", name, "--format", "jsonl", env={"PYTHONIOENCODING": "ascii"}
    )
    assert json.loads(result.stdout.splitlines()[0])["source"] == "é?.m4a"


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("我们在一起等了很久直到2021年大桥终于建成并且开始通车", "2021年"),
        ("私は毎朝早く起きて台所でコーヒーを一杯飲んでから出る", "コーヒーを"),
    ],
)
def test_subtitles_without_spaces_break_between_words(text, word):
    words = [Word(text[a:b], a / 10, b / 10) for a, b in find_word_spans(text)]
    [cue] = format_subtitles([(words, None)], "srt")
    first, second = cue.splitlines()[2:4]
    assert first + second == text
    assert word in first or word in second


def test_srt_output_format(recording):
    cue = r"\d\n00:00:0\d,\d{3} --> 00:00:0\d,\d{3}\n.+\n\n"
    assert re.fullmatch(cue * 2, run_wsbridge("transcribe", recording, "--format", "srt").stdout)


def test_subtitles_are_readable_and_lose_no_word():
    header, *cues = (
        cue.splitlines()[:-1] for cue in format_subtitles([(build_timed_words(LONG), None)], "vtt")
    )
    assert header == ["WEBVTT"]
    assert " ".join(line for _, *lines in cues for line in lines) == LONG
    assert all(len(lines) <= 2 and max(map(len, lines)) <= 42 for _, *lines in cues)
    assert all(a[0].split(" --> ")[1] <= b[0] for a, b in pairwise(cues))


@pytest.mark.parametrize("subtitle_format", ["srt", "vtt"])
def test_subtitles_escape_markup(subtitle_format):
    assert "<b>" not in "".join(
        format_subtitles([(build_timed_words("a <b>bold word"), None)], subtitle_format)
    )


def test_standard_input_is_read(recording):
    result = run_wsbridge("transcribe", "-", input=recording.read_bytes(), text=False)
    assert normalize_text(result.stdout.decode()) == normalize_text(f"{LIGHTS} {DOOR}")


def test_text_output_names_each_of_several_files(recording, tmp_path):
    other = save_audio(build_audio(0.5, DOOR), tmp_path / "other.wav")
    lines = run_wsbridge("transcribe", recording.name, other.name, "--language", "en").stdout
    assert lines.splitlines()[::3] == ["==> two words.m4a <==", "==> other.wav <=="]


def test_output_directory_gets_one_file_per_readable_recording(recording, tmp_path):
    same_stem_file = save_audio(build_audio(0.5, DOOR), tmp_path / "two words.wav")
    other = save_audio(build_audio(0.5, DOOR), tmp_path / "other.wav")
    files = (recording, same_stem_file, other, "gone.mp3")
    result = run_wsbridge("transcribe", *files, "--format", "srt", "--output-dir", "new/subs")
    assert (result.returncode, result.stdout) == (1, "")
    cue_counts = {path.name: path.read_text().count("-->") for path in tmp_path.glob("new/subs/*")}
    assert cue_counts == {"two words.m4a.srt": 2, "two words.wav.srt": 1, "other.srt": 1}


@pytest.mark.parametrize(
    ("output_format", "expected"),
    [
        ("srt", {"1/a.wav.srt", "2/A.wav.srt", "b.srt"}),
        ("jsonl", {"1/a.wav", "2/A.wav", "b.wav"}),
    ],
)
def test_equal_file_names_keep_their_directories(tmp_path, capsys, output_format, expected):
    files = [Path("../calls/1/a.wav"), Path("../calls/2/A.wav"), Path("../calls/2/b.wav")]
    writer = TranscriptWriter(files, output_format, tmp_path if output_format == "srt" else None)
    phrase = Phrase((Word(" Hello.", 0, 1),), "id", "en")
    for file in files:
        writer.add_phrase(file, phrase)
        writer.finish_file(file, [phrase])
    names = {json.loads(line)["source"] for line in capsys.readouterr().out.splitlines()}
    assert names | {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.srt")} == expected


def test_stalled_input_delays_neither_output_nor_interrupt(tmp_path):
    audio = save_audio(build_audio(0.5, DOOR, 8), tmp_path / "door.au").read_bytes()
    with subprocess.Popen(
        [*WSBRIDGE, "transcribe", "-", "--language", "en"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(audio)
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 60)[0]
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.wav", "b.wav", "--format", "vtt"], "needs --output-dir"),
        (["1/a.wav", "1/A.wav", "--output-dir", "out"], "would both be written"),
        (["a.wav", "--language", "klingon"], "--language: must be auto or a language code"),
        (["a.wav", "--model", "huge"], "--model: must be"),
        (["a.wav", "--model", "base.en", "--language", "de"], "only English"),
    ],
)
def test_conflicting_options_are_rejected(arguments, message):
    result = run_wsbridge("transcribe", *arguments)
    assert (result.returncode, message in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("keys", "options", "expected"),
    [
        ({}, [], "auto"),
        ({"language": "en"}, [], "en"),
        ({"name": "base.en"}, [], "en"),
        ({"language": "fr"}, ["--language", "de-AT"], "de"),
    ],
)
def test_language_is_detected_unless_it_is_named(keys, options, expected):
    parser = ArgumentParser()
    configure_parser(parser)
    config = _apply_options(parse_config({"model": keys}), parser.parse_args(["-", *options]))
    assert _enable_language_detection(config.model).language == expected


@pytest.mark.parametrize("options", [[], ["--live"], ["--model", "parakeet"]], ids=str)
def test_second_pass_model_is_used(tmp_path, options):
    sentence = "Set a timer for five minutes."  # Whisper writes the digit, and Parakeet the word.
    file = save_audio(build_audio(0.5, sentence, 1), tmp_path / "timer.wav")
    environment = {"WSBRIDGE_SECOND_PASS": "parakeet"}
    result = run_wsbridge("transcribe", file, "--format", "jsonl", *options, env=environment)
    phrase = json.loads(result.stdout)
    assert (normalize_text(phrase["text"]), phrase["language"]) == (normalize_text(sentence), "en")
