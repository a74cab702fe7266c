"""The commands and the worker process, with the real model and synthesized voices."""

import asyncio
import json
import os
import pickle
import stat
import subprocess
import sys
import wave
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import onnx
import pytest
import yaml

from tests.support.hub import Hub
from tests.support.speakers import SPEAKER_MODEL
from tests.support.speech import build_audio, encode_pcm
from wsbridge.app.cli import main
from wsbridge.asr.settings import ModelConfig
from wsbridge.core.errors import ModelError
from wsbridge.core.onnx_session import open_session
from wsbridge.inference.speaker_model import InProcessSpeakerModel, SpeakerModel
from wsbridge.pipeline.speaker_service import SpeakerService
from wsbridge.speakers.activity import SegmentationModel
from wsbridge.speakers.augmentation import simulate_distance, simulate_narrowband
from wsbridge.speakers.campplus import build_campplus
from wsbridge.speakers.checkpoint import read_state_dict
from wsbridge.speakers.conversion import convert_embedding_model
from wsbridge.speakers.enrollment import EnrollmentStore
from wsbridge.speakers.model import DEFAULT_FILE, load_embedder

ENROLLMENT_TEXT = (
    "The delivery arrives on Thursday morning, and somebody should be at home to sign for it. "
    "After that we can paint the kitchen ceiling."
)
COMMAND = "Turn on the lights in the living room."


def write_audio(name, *parts, voice="ljspeech"):
    with wave.open(name, "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(encode_pcm(build_audio(*parts, voice=voice)))
    return name


def write_config(speaker_embedding=SPEAKER_MODEL):
    trigger = {"id": "lights", "sentences": [COMMAND[:-1]], "allowed_speakers": ["ann"]}
    model = {"language": "en", "speaker_embedding": speaker_embedding}
    config = {"data_dir": "data", "model": model, "triggers": [trigger]}
    Path("config.yaml").write_text(yaml.safe_dump(config))


@pytest.fixture
def run_command(capsys):
    def run(*arguments):
        status = main([*arguments, "-c", "config.yaml"])
        return (status, *capsys.readouterr())

    write_config()
    return run


def test_enroll_list_and_delete(run_command):
    assert run_command("speakers", "enroll", " Ann ", write_audio("a.wav", ENROLLMENT_TEXT))[0] == 0
    [file] = Path("data/speakers").iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert run_command("speakers", "list")[1].endswith(" s  Ann\n")
    assert "resembles that of Ann" in run_command("speakers", "enroll", "Bo", "a.wav")[2]
    assert [run_command("speakers", "delete", n)[0] for n in ("ANN", "Bo", "Bo")] == [0, 0, 1]
    assert not list(Path("data/speakers").iterdir())


def test_invalid_enrollment_is_refused(run_command):
    voices = [build_audio(ENROLLMENT_TEXT, voice=voice) for voice in ("ljspeech", "john")]
    turns = [voice[start:][:24000] for start in range(0, 96000, 24000) for voice in voices]
    for *arguments, expected in [
        ("Ann", write_audio("turns.wav", *turns), "turns.wav has more than one speaker"),
        ("Ann", write_audio("two.wav", *voices), "two.wav has more than one speaker"),
        ("Ann", *map(write_audio, ("a.wav", "b.wav"), voices), "a.wav and b.wav have different"),
        ("Ann", write_audio("short.wav", COMMAND, 8), "at least 5 s of speech"),
        ("Ann", "missing.wav", "missing.wav"),
        ("a.wav", "b.wav", "NAME is missing"),
        ("ann.mp3", "b.wav", "NAME is missing"),
        ("speaker 2", "two.wav", "reserved"),
        ("\u200b", "a.wav", "printable"),
    ]:
        status, _, error = run_command("speakers", "enroll", *arguments)
        assert status == 1
        assert expected in error
    assert not Path("data/speakers").exists()


def test_enrollment_accepts_one_speaker_on_several_channels(run_command):
    audio = build_audio(ENROLLMENT_TEXT)
    parts = (audio, simulate_distance(audio, 1) / 30, simulate_narrowband(build_audio(COMMAND)))
    files = map(write_audio, ("close.wav", "distant.wav", "camera.wav"), parts)
    assert run_command("speakers", "enroll", "Ann", *files)[0] == 0


def test_narrowband_projection_separates_voices_and_joins_channels():
    """The expected gains are relative to the model's own output."""
    embedder = load_embedder(SPEAKER_MODEL)
    wideband, other = (build_audio(COMMAND, voice=voice) for voice in ("ljspeech", "john"))
    clips = [wideband, simulate_narrowband(wideband), simulate_narrowband(other)]
    raw, projected = (
        np.array([embed(clip[:32000]) for clip in clips])
        for embed in (embedder.embed_chunk, embedder.compute_embedding)
    )
    same_voice_gain, _, other_voice_gain = projected @ projected[1] - raw @ raw[1]
    assert same_voice_gain > 0.02
    assert other_voice_gain < -0.02


def test_allowed_speakers_fires_for_the_enrolled_voice_only(run_command):
    run_command("speakers", "enroll", "Ann", write_audio("a.wav", ENROLLMENT_TEXT))
    files = [write_audio(f"{voice}.wav", COMMAND, voice=voice) for voice in ("ljspeech", "john")]
    _, output, error = run_command("match", "--audio", *files)
    assert json.loads(output) == {
        "file": "ljspeech.wav",
        "trigger": "lights",
        "slots": {},
        "speaker": "Ann",
    }
    assert "matches no enrolled speaker" in error
    write_config("off")
    status, output, error = run_command("match", "--audio", files[0])
    assert (status, output) == (1, "")
    assert "unknown. model.speaker_embedding is off" in error


def test_refusal_names_missing_and_duplicate_enrollments(run_command):
    enrollment, command = write_audio("a.wav", ENROLLMENT_TEXT), write_audio("b.wav", COMMAND)
    errors = [run_command("speakers", "enroll", n, enrollment)[2] for n in ("Anne", "Bo", "bo")]
    assert ["replaces" in error for error in errors] == [False, False, True]
    error = run_command("match", "--audio", command)[2]
    assert "The voice matches Anne and bo." in error
    assert "Nobody is enrolled as ann." in error


def test_allowed_speakers_rejects_a_command_that_another_voice_completes(run_command):
    run_command("speakers", "enroll", "Ann", write_audio("ann.wav", ENROLLMENT_TEXT))
    config = yaml.safe_load(Path("config.yaml").read_text())
    config["triggers"] += [
        {"id": "tv", "sentences": ["turn on the television"], "allowed_speakers": ["Ann"]}
    ]
    Path("config.yaml").write_text(yaml.safe_dump(config))
    files = []
    for voice in ("ljspeech", "john"):
        ending = build_audio("and turn on the television.", voice=voice) / 2
        files.append(write_audio(f"{voice}.wav", COMMAND[:-1], 0.1, ending))
    _, output, _ = run_command("match", "--audio", *files)
    payloads = map(json.loads, output.splitlines())
    assert [item["file"] for item in payloads if item["trigger"] == "tv"] == ["ljspeech.wav"]


def test_enrolled_speaker_needs_no_pause_between_other_speech(run_command):
    run_command("speakers", "enroll", "Ann", write_audio("ann.wav", ENROLLMENT_TEXT))
    texts = ("It will rain tomorrow.", "The roads are closed.")
    before, after = (build_audio(text, voice="john") for text in texts)
    files = [
        write_audio("other.wav", before, 0.25, COMMAND, 0.25, after),
        write_audio("own.wav", before, 0.25, COMMAND, 0.25, texts[1]),
    ]
    _, output, _ = run_command("match", "--audio", *files)
    assert [json.loads(line)["file"] for line in output.splitlines()] == ["other.wav"]


def test_enrolled_speaker_is_foreground_under_continuous_speech(run_command):
    run_command("speakers", "enroll", "Ann", write_audio("ann.wav", ENROLLMENT_TEXT))
    text = "It will rain in the north for most of the week and the roads over the hills are closed "
    background = build_audio(f"{text} to all traffic until the end of the month.", voice="john")
    background, files = simulate_distance(background, seed=0), []
    for name, command in (("command.wav", COMMAND), ("negated.wav", f"Don't {COMMAND}")):
        speech = build_audio(2.5, command)
        scene = background * (0.5 * np.abs(speech).max() / np.abs(background).max())
        scene[: len(speech)] += speech
        files.append(write_audio(name, scene / 2))
    _, output, _ = run_command("match", "--audio", *files)
    assert [json.loads(line)["file"] for line in output.splitlines()] == ["command.wav"]


async def test_speaker_of_the_background_is_not_identified(run_command):
    await asyncio.to_thread(
        run_command, "speakers", "enroll", "Ann", write_audio("a.wav", ENROLLMENT_TEXT)
    )
    model = InProcessSpeakerModel(ModelConfig(speaker_embedding=SPEAKER_MODEL))
    speakers = SpeakerService(model, EnrollmentStore(Path("data")))
    for voice, expected in (("john", "Ann"), ("ljspeech", None)):
        background = simulate_distance(build_audio(ENROLLMENT_TEXT, voice=voice), 0)[:24000]
        result = await speakers.identify_audio(build_audio(COMMAND), None, 0, [background])
        assert result.name == expected


def test_segmentation_model_error_names_the_key(tmp_path, monkeypatch):
    monkeypatch.setenv("WSBRIDGE_MODELS", str(tmp_path / "cache"))
    with pytest.raises(ModelError, match=r"speaker_segmentation must contain model\.onnx"):
        SegmentationModel(str(tmp_path))
    (tmp_path / "model.onnx").write_text("corrupt")
    with pytest.raises(ModelError, match=r"speaker_segmentation: .* cannot be converted"):
        SegmentationModel(str(tmp_path))
    graph = '<ir_version: 8, opset_import: ["": 13]> g (float[1] x) => (float[1] y) {y = Neg(x)}'
    onnx.save(onnx.parser.parse_model(graph), tmp_path / "model.onnx")
    with pytest.raises(ModelError, match=r"speaker_segmentation: .* must be an export"):
        SegmentationModel(str(tmp_path))


def test_transcribe_labels_each_turn(run_command):
    turns = [build_audio(COMMAND, 0.7, voice=voice) for voice in ("ljspeech", "john")]
    file = write_audio("dialog.wav", 0.5, *turns, ENROLLMENT_TEXT)
    _, output, _ = run_command("transcribe", "--diarize", file)
    labels = [line.partition(":")[0] for line in output.splitlines()]
    assert labels[:2] == ["Speaker 1", "Speaker 2"]
    assert set(labels[2:]) == {"Speaker 1"}


def test_rttm_has_both_speakers_of_an_overlap(run_command):
    first, second = (build_audio(ENROLLMENT_TEXT, voice=voice) for voice in ("ljspeech", "john"))
    offset = len(first) - 3 * 16000
    file = write_audio(
        "a b.wav", (np.pad(first, (0, len(second) - 3 * 16000)) + np.pad(second, (offset, 0))) / 2
    )
    _, output, _ = run_command("transcribe", "--format", "rttm", file)
    rows = [line.split() for line in output.splitlines()]
    assert {row[1] for row in rows} == {"a_b"}

    def get_speakers(time):
        return {row[7] for row in rows if 0 <= time - float(row[3]) <= float(row[4])}

    assert get_speakers(1) == {"Speaker_1"}
    assert get_speakers(offset / 16000 + 1) == {"Speaker_1", "Speaker_2"}
    assert get_speakers(offset / 16000 + 4) == {"Speaker_2"}


def test_rttm_without_the_segmentation_model_fails(run_command):
    config = yaml.safe_load(Path("config.yaml").read_text())
    config["model"]["speaker_segmentation"] = "off"
    Path("config.yaml").write_text(yaml.safe_dump(config))
    status, _, error = run_command("transcribe", "--format", "rttm", "unread.wav")
    assert status == 1
    assert "model.speaker_segmentation is off" in error


def test_diarize_without_a_model_fails_and_names_the_key(run_command):
    Path("empty").mkdir()
    write_config("empty")
    status, _, error = run_command("transcribe", "--diarize", "unread.wav")
    assert status == 1
    assert "model.speaker_embedding must contain one ONNX file" in error


async def test_worker_with_an_onnx_file_matches_the_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setenv("WSBRIDGE_MODELS", str(tmp_path / "cache"))
    [checkpoint] = Path(SPEAKER_MODEL).glob("*.pt")  # noqa: ASYNC240
    onnx.save(build_campplus(read_state_dict(checkpoint)), tmp_path / "speaker.onnx")
    model = SpeakerModel(ModelConfig(speaker_embedding=str(tmp_path)))
    reference = InProcessSpeakerModel(ModelConfig(speaker_embedding=SPEAKER_MODEL))
    clips, task = [build_audio(COMMAND), np.zeros(10, np.float32)], asyncio.create_task(model.run())
    await model.wait_until_ready()
    embeddings = await model.compute_embeddings(clips)
    task.cancel()
    await asyncio.wait([task])
    assert np.allclose(embeddings, await reference.compute_embeddings(clips), atol=1e-4)
    assert model.probe @ reference.probe > 0.999


def test_conversion_clears_count_include_pad_only_without_padding(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 13]> graph (float[1, 1, T] x) => (float[1, 1, U] z) {
            y = AveragePool<kernel_shape = [9], count_include_pad = 1, pads = [0, 0]>(x)
            z = AveragePool<kernel_shape = [9], count_include_pad = 1, pads = [1, 1]>(y)
        }""")
    onnx.save(model, tmp_path / "input.onnx")
    convert_embedding_model(tmp_path / "input.onnx", tmp_path / "output.onnx")
    nodes = onnx.load(tmp_path / "output.onnx").graph.node
    assert [onnx.helper.get_node_attr_value(node, "count_include_pad") for node in nodes] == [0, 1]


def test_conversion_computes_an_exported_mask_per_segment(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 13]> graph (float[1, 1, T] x) => (float[1, 1, T] y)
        <float[1, 1, 1] w = {2}, int64[1] first = {0}, int64[1] last = {-1},
         int64[4] repeats = {1, 1, 1, 4}, int64[3] flat = {1, 1, -1}> {
            mean = ReduceMean<axes = [2]>(x)
            pooled = AveragePool<kernel_shape = [4], strides = [4], ceil_mode = 1>(x)
            column = Unsqueeze(pooled, last)
            expanded = Expand(column, repeats)
            padded = Reshape(expanded, flat)
            shape = Shape(x)
            frame_count = Gather(shape, last)
            frames = Slice(padded, first, frame_count, last)
            context = Add(mean, frames)
            hidden = Conv(context, w)
            active = Relu(hidden)
            logits = Conv(active, w)
            mask = Sigmoid(logits)
            y = Mul(x, mask)
        }""")
    paths = [tmp_path / "input.onnx", tmp_path / "output.onnx"]
    onnx.save(model, paths[0])
    convert_embedding_model(*paths)
    inputs = {"x": np.linspace(-1, 1, 10, dtype=np.float32)[None, None]}
    expected, actual = (open_session(path, threads=1).run(None, inputs) for path in paths)
    assert np.allclose(actual, expected)
    assert "Expand" not in {node.op_type for node in onnx.load(paths[1]).graph.node}


def test_checkpoint_with_other_objects_than_tensors_is_refused(tmp_path):
    with ZipFile(tmp_path / "campplus.pt", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({"weight": Path("x")}))
    with pytest.raises(ModelError, match="UnpicklingError"):
        load_embedder(str(tmp_path))


def test_imported_meeting_has_a_paragraph_for_each_turn(run_command):
    file = write_audio("plan.wav", COMMAND, 0.7, build_audio(ENROLLMENT_TEXT, voice="john"))
    meeting_id = run_command("meetings", "import", file)[1].strip()
    assert run_command("meetings", "rename-speaker", meeting_id, "Speaker 2", "John")[0] == 0
    title, _, first, second = filter(
        None, run_command("meetings", "export", meeting_id, "--format", "txt")[1].splitlines()
    )
    assert title == "plan"
    assert first.lower().startswith("[00:00] speaker 1: turn on")
    assert "] john: the delivery" in second.lower()
    turns = run_command("meetings", "export", meeting_id, "--format", "rttm")[1].splitlines()
    assert {turn.split()[7] for turn in turns} == {"Speaker_1", "John"}


def test_imported_meeting_notes_a_read_error(run_command):
    write_config("off")
    file = Path(write_audio("cut.wav", COMMAND, 20.0))
    file.write_bytes(file.read_bytes()[:200_000])
    status, meeting_id, _ = run_command("meetings", "import", str(file))
    transcript = run_command("meetings", "export", meeting_id.strip(), "--format", "txt")[1]
    assert status == 1
    assert transcript.rstrip().endswith("(Gap: part of the recording could not be read)")


def test_default_model_with_other_weights_is_refused(tmp_path, monkeypatch):
    [checkpoint] = Path(SPEAKER_MODEL).glob("*.pt")
    weights = dict(read_state_dict(checkpoint))
    weights["head.conv1.weight"] = -weights["head.conv1.weight"]
    onnx.save(build_campplus(weights), tmp_path / "model.onnx")
    monkeypatch.setattr("wsbridge.speakers.model.get_converted_model", lambda *_: tmp_path)
    assert not load_embedder(str(tmp_path)).is_calibrated
    with pytest.raises(ModelError, match="not the model that the thresholds were calibrated for"):
        load_embedder.__wrapped__("auto")


def test_default_model_downloads_only_its_own_file(tmp_path):
    """In a subprocess, since the Hub's client reads its endpoint at import."""
    (directory := tmp_path / "hub").mkdir()
    [checkpoint] = Path(SPEAKER_MODEL).glob("*.pt")
    onnx.save(build_campplus(read_state_dict(checkpoint)), directory / DEFAULT_FILE)
    (directory / "other_model.onnx").touch()
    with closing(Hub(directory)) as hub:
        hub.start()
        code = "from wsbridge.speakers.model import load_embedder; load_embedder('auto')"
        environment = os.environ | hub.environment | {"WSBRIDGE_MODELS": str(tmp_path / "cache")}
        subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    assert [name for name, _ in hub.requests if name.endswith(".onnx")] == [DEFAULT_FILE]
