"""`wsbridge inference-server` and its clients, with the real model."""

import asyncio
import json
import ssl
import wave
from contextlib import aclosing, closing
from dataclasses import replace

import aiohttp
import numpy as np
import psutil
import pytest
import trustme
import uvicorn
import yaml

from tests.support.faults import wait_for_state
from tests.support.harness import normalize_text, run_wsbridge
from tests.support.inference_server import TOKEN, RunningInferenceServer
from tests.support.processes import LOOPBACK, accepts_connections, find_free_port, wait_until
from tests.support.speakers import SPEAKER_MODEL, enroll_fake_voice
from tests.support.speech import build_audio, encode_pcm
from tests.support.wyoming_client import request_transcript
from wsbridge.app.config.load import parse_config
from wsbridge.asr.protocol import Window
from wsbridge.asr.settings import ModelConfig
from wsbridge.core.errors import ConfigError
from wsbridge.core.samples import SILENCE
from wsbridge.inference.factory import create_speaker_model, load_file_speaker_model
from wsbridge.inference.messages import Call, Transcribe, WarmUp, encode_message
from wsbridge.inference.progress import Progress
from wsbridge.inference.remote import blocking
from wsbridge.inference.remote import connection as connection_module
from wsbridge.inference.remote import server as server_module
from wsbridge.inference.remote.connection import (
    ServerConnection,
    ServerError,
    ServerLoadingError,
    ServerUnavailableError,
)
from wsbridge.inference.remote.models import ServedModels
from wsbridge.inference.remote.protocol import MAX_MESSAGE_BYTES, PROTOCOL_VERSION, VERSION_HEADER

HEADERS = {"Authorization": f"Bearer {TOKEN}", VERSION_HEADER: str(PROTOCOL_VERSION)}
COMMAND = "Turn on the kitchen light."
TRIGGERS = [{"id": "light", "sentences": ["turn on the kitchen light"]}]
WINDOW = Window(SILENCE, 0.0, "en")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("server")
    with closing(
        RunningInferenceServer(
            directory, name="base.en", speaker_embedding=str(SPEAKER_MODEL)
        ).start()
    ) as server:
        yield server.wait_until_ready()
        assert server.stop() == 0
        assert "kitchen" not in server.log.lower() and "Traceback" not in server.log


def open_connection(**keys):
    return aclosing(ServerConnection(ModelConfig(**keys)))


def encode_request(request):
    return bytes(encode_message([bytes(encode_message(Call(PROTOCOL_VERSION, 0, request)))]))


async def post_body(server, body, headers=HEADERS):
    async with aiohttp.request("POST", f"{server.url}/first_pass", data=body, headers=headers) as r:
        return r.status, await r.text(errors="replace")


def write_client_config(tmp_path, model, **sections):
    path = tmp_path / "client.yaml"
    path.write_text(yaml.safe_dump({"model": model, **sections}))
    return path


async def test_remote_result_equals_local_result(server, recognizer):
    audio = build_audio(0.3, COMMAND, 0.5)
    async with open_connection(**server.client_keys) as connection:
        for end in (len(audio) // 2, len(audio)):  # The second window has references.
            window = Window(audio[:end], 3.0, "en")
            expected = recognizer.transcribe_window(window)
            assert expected.words
            assert await connection.execute_request("first_pass", Transcribe(window)) == expected


@pytest.mark.parametrize(
    ("headers", "expected_code", "expected_text"),
    [
        ({}, 401, "model.server_token"),
        (HEADERS | {"Authorization": "Bearer é"}, 401, "model.server_token"),
        (HEADERS | {VERSION_HEADER: "99"}, 412, "but the client has 99"),
    ],
)
async def test_wrong_token_or_version_is_refused(server, headers, expected_code, expected_text):
    code, text = await post_body(server, encode_request(Transcribe(WINDOW)), headers)
    assert code == expected_code and expected_text in text


@pytest.mark.parametrize(
    ("create_body", "expected_code"),
    [
        (lambda: b"\xc1", 400),
        (lambda: encode_request(WarmUp("en")), 400),
        (lambda: encode_request(Transcribe(replace(WINDOW, language="../model"))), 400),
        (lambda: encode_request(Transcribe(replace(WINDOW, language="de"))), 422),
        (lambda: encode_request(Transcribe(replace(WINDOW, audio=SILENCE * np.nan))), 400),
        (lambda: encode_request(Transcribe(replace(WINDOW, audio=np.tile(SILENCE, 251)))), 400),
        (lambda: bytes(encode_message([[b"unknown digest"]])), 409),
    ],
)
async def test_invalid_request_is_refused_before_the_worker(server, create_body, expected_code):
    workers = psutil.Process(server.process.pid).children()
    assert (await post_body(server, create_body()))[0] == expected_code
    assert (await post_body(server, encode_request(Transcribe(WINDOW))))[0] == 200
    assert psutil.Process(server.process.pid).children() == workers


async def test_oversized_request_is_refused(server):
    async def generate_body():
        yield bytes(MAX_MESSAGE_BYTES + 1)

    assert (await post_body(server, generate_body()))[0] == 413


async def test_requests_beyond_the_rate_limit_are_refused(monkeypatch):
    monkeypatch.setattr(server_module, "time", type("Time", (), {"monotonic": lambda: 5.0}))
    app = server_module.InferenceServer(None, TOKEN).app
    codes = []

    async def record_code(message):
        codes.append(message.get("status"))

    for address in ["a"] * (server_module.MAX_REQUESTS_PER_SECOND + 1) + ["b"]:
        scope = {"type": "http", "method": "GET", "path": "/status", "headers": []}
        await app(scope | {"client": (address, 1)}, None, record_code)
    assert list(filter(None, codes))[-3:] == [401, 429, 401]


@pytest.mark.parametrize(
    ("keys", "language", "expected"),
    [
        ({"server_token": "wrong"}, "en", "model.server_token must be the same"),
        ({"translate": True}, "en", "model.translate must be the same"),
        ({}, "de", "base.en, does not support the language 'de'"),
    ],
)
async def test_config_mismatch_error_names_the_cause(server, keys, language, expected):
    async with open_connection(**server.client_keys | keys) as connection:
        with pytest.raises(ServerError, match=expected):
            await connection.get_status([language])


async def test_tls_verifies_the_certificate(tmp_path):
    authority, certificate_file = trustme.CA(), tmp_path / "server.pem"
    authority.issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(certificate_file)
    authority.cert_pem.write_to_path(ca_file := str(tmp_path / "ca.pem"))
    with closing(RunningInferenceServer(tmp_path, "--cert-file", certificate_file).start()) as tls:
        await asyncio.to_thread(wait_until, lambda: accepts_connections(tls.port), lambda: tls.log)
        keys = tls.client_keys | {"server_url": tls.url.replace("http", "https")}
        async with open_connection(**keys, server_ca_file=ca_file) as connection:
            assert (await connection.get_status(["en"])).model_name == "base"
        for client_keys, expected in [
            (keys, "set model.server_ca_file"),
            (tls.client_keys, "must have https"),
        ]:
            async with open_connection(**client_keys) as connection:
                with pytest.raises(ServerError, match=expected):
                    await connection.get_status(["en"])


async def test_certificate_for_another_host_names_the_cause(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("other.invalid").configure_cert(context)
    authority.cert_pem.write_to_path(ca_file := str(tmp_path / "ca.pem"))
    async with await asyncio.start_server(lambda *_: None, LOOPBACK, 0, ssl=context) as listener:
        url = f"https://{LOOPBACK}:{listener.sockets[0].getsockname()[1]}"
        keys = {"server_url": url, "server_token": TOKEN, "server_ca_file": ca_file}
        async with open_connection(**keys) as connection:
            with pytest.raises(ServerError, match="server_url must have a host name"):
                await connection.get_status(["en"])


async def test_remote_speaker_models_equal_local_ones(server):
    clips = [build_audio(COMMAND)]
    local = load_file_speaker_model(ModelConfig(speaker_embedding=str(SPEAKER_MODEL)))
    config = ModelConfig(speaker_embedding="auto", **server.client_keys)
    live = create_speaker_model(config)
    task = asyncio.create_task(live.run())
    await asyncio.wait_for(live.wait_until_ready(), 60)
    expected = await local.compute_embeddings(clips)
    activity = await local.detect_activity(clips[0])
    assert activity.max() > 0.5
    for model in (live, await asyncio.to_thread(load_file_speaker_model, config)):
        assert await model.compute_embeddings(clips) == pytest.approx(expected, abs=1e-5)
        assert model.probe == pytest.approx(local.probe, abs=1e-5)
        assert await model.detect_activity(clips[0]) == pytest.approx(activity, abs=1e-5)
    task.cancel()
    await asyncio.wait([task])


@pytest.mark.parametrize(
    ("message", "expected_type"),
    [
        (Progress("converting the model"), ServerLoadingError),
        ("an error occurred while loading the model", ServerUnavailableError),
        pytest.param(f"{'x' * 300} Set model.name", ServerUnavailableError, id="long"),
    ],
)
async def test_loading_is_distinguished_from_failure_by_type(message, expected_type):
    models = ServedModels(ModelConfig(), ["en"])
    models.get_model("first_pass", "en").error_message = message
    app = server_module.InferenceServer(models, TOKEN).app
    port = find_free_port()
    http_server = uvicorn.Server(
        uvicorn.Config(app, LOOPBACK, port, lifespan="off", log_config=None)
    )
    task = asyncio.create_task(http_server.serve())
    await asyncio.to_thread(wait_until, lambda: http_server.started, "the server")
    async with open_connection(
        server_url=f"http://{LOOPBACK}:{port}", server_token=TOKEN
    ) as client:
        assert (await client.get_status(["en"])).error_message == message
        with pytest.raises(ServerUnavailableError, match=message) as raised:
            await client.execute_request("first_pass", Transcribe(WINDOW))
    http_server.should_exit = True
    await task
    assert raised.type is expected_type


def test_server_requires_a_token():
    result = run_wsbridge("inference-server", "--port", find_free_port())
    assert result.returncode == 2 and "requires model.server_token" in result.stderr


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ({"server_url": "http://host:8098"}, "requires server_token"),
        ({"server_url": "host:8098", "server_token": TOKEN}, "must be a URL"),
        ({"server_url": "http://me:secret@host", "server_token": TOKEN}, "without a login"),
        ({"server_token": "é"}, "must be ASCII"),
    ],
)
def test_invalid_server_keys_are_rejected(model, expected):
    with pytest.raises(ConfigError, match=expected):
        parse_config({"model": model})


def test_ca_file_requires_https(tmp_path):
    trustme.CA().cert_pem.write_to_path(ca_file := str(tmp_path / "ca.pem"))
    model = {"server_url": "http://host", "server_token": TOKEN, "server_ca_file": ca_file}
    with pytest.raises(ConfigError, match="must start with https"):
        parse_config({"model": model})


def test_file_commands_and_doctor_use_the_server(server, tmp_path):
    with wave.open(str(recording := tmp_path / "command.wav"), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(encode_pcm(build_audio(0.3, COMMAND, 0.5)))
    config = write_client_config(
        tmp_path,
        server.client_keys | {"second_pass": "auto"},
        triggers=TRIGGERS,
        sources=[{"name": "stdin", "pipe": "-"}],
        mqtt={"enabled": False},
    )
    env = {"WSBRIDGE_MODELS": str(models := tmp_path / "models"), "HF_HUB_OFFLINE": "1"}
    transcript = run_wsbridge("transcribe", recording, "-c", config, env=env)
    assert normalize_text(transcript.stdout) == normalize_text(COMMAND), transcript.stderr
    match = run_wsbridge("match", "--audio", recording, "-c", config, env=env)
    assert json.loads(match.stdout)["trigger"] == "light"
    report = " ".join(run_wsbridge("doctor", "-c", config).stdout.split())
    assert "base.en, on the inference server" in report and "s; it runs on the CPU" in report
    assert not models.exists()


def test_file_command_fails_without_the_server(tmp_path):
    model = {"server_url": f"http://{LOOPBACK}:{find_free_port()}", "server_token": TOKEN}
    result = run_wsbridge("transcribe", "any.wav", "-c", write_client_config(tmp_path, model))
    assert result.returncode == 1 and result.stderr.endswith("is unreachable\n")


def test_server_error_is_printed_once(tmp_path):
    model = {"server_url": f"http://{LOOPBACK}:{find_free_port()}", "server_token": TOKEN}
    config = write_client_config(tmp_path, model, data_dir=str(tmp_path))
    enroll_fake_voice(tmp_path, "Ann", 0)
    assert run_wsbridge("transcribe", "any.wav", "-c", config).stderr.count("is unreachable") == 1


def test_file_requests_share_one_outage_timeout(server, monkeypatch):
    monkeypatch.setattr(connection_module, "_STATUS_TIMEOUT_SECONDS", 0.1)
    connection = blocking.BlockingConnection(ModelConfig(**server.client_keys))
    server.suspend()
    try:
        with pytest.raises(ServerUnavailableError, match="does not answer"):
            connection.execute_request("first_pass", Transcribe(WINDOW), 0)
        connection._outage_start_time -= 3600
        with pytest.raises(ServerUnavailableError):
            connection.execute_request("first_pass", Transcribe(WINDOW), 3600)
    finally:
        server.resume()


def test_outage_is_reported_loses_no_meeting_text_and_fires_no_late_command(harness, server):
    harness.callback(server.resume)
    service = harness.start_service("desk", model=server.client_keys, triggers=TRIGGERS)
    assert not psutil.Process(service.process.pid).children()
    player = harness.players["desk"]
    harness.mqtt.publish("wsbridge/desk/meeting/set", "START")
    service.wait_for_log("started")

    server.suspend()  # Simulates total packet loss
    player.play(0.5, COMMAND, 1.0)
    wait_for_state(harness, "desk", "disconnected", "does not answer")
    player.play("The budget is approved.", 3.0)
    server.resume()

    wait_for_state(harness, "desk", "listening")
    expected = [normalize_text(COMMAND), "the budget is approved"]
    assert harness.wait_for_phrases("desk", 2) == expected
    assert not harness.mqtt.get_payloads("wsbridge/desk/trigger/light")
    player.play(COMMAND, 1.0)
    assert len(harness.mqtt.wait_for_messages("wsbridge/desk/trigger/light", 1)) == 1
    meeting_id = service.log.partition("Meeting ")[2].split()[0]
    harness.mqtt.publish("wsbridge/desk/meeting/set", "STOP")
    command = ("meetings", "export", meeting_id, "-c", service.config_file)
    wait_until(lambda: "approved" in run_wsbridge(*command).stdout, "the buffered speech")


async def test_outage_fails_wyoming_requests_and_releases_their_slots(harness, server):
    harness.callback(server.resume)
    port, audio = find_free_port(), encode_pcm(build_audio(0.3, COMMAND, 0.5))
    harness.start_service("desk", model=server.client_keys, wyoming={"enabled": True, "port": port})
    assert normalize_text((await request_transcript(port, audio)).text) == normalize_text(COMMAND)

    server.suspend()
    replies = await asyncio.gather(*(request_transcript(port, audio) for _ in range(3)))
    assert [reply.events[-1].type for reply in replies] == ["error"] * 3
    assert "does not answer" in (await request_transcript(port, audio)).text

    server.resume()
    assert normalize_text((await request_transcript(port, audio)).text) == normalize_text(COMMAND)
