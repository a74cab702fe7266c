"""The Wyoming server of the running service, with the real model."""

import asyncio
import json
import random
import socket
import subprocess
from contextlib import AsyncExitStack

import pytest
from wyoming.asr import Transcribe
from wyoming.audio import AudioStart, AudioStop
from wyoming.event import Event, async_read_event
from wyoming.info import Describe, Info
from wyoming.ping import Ping

from tests.support.harness import ServiceHarness, normalize_text, run_wsbridge
from tests.support.media import RAW_INPUT, build_ffmpeg_command
from tests.support.processes import LOOPBACK, TIMEOUT_SECONDS, find_free_port, wait_until
from tests.support.speech import build_audio, encode_pcm
from tests.support.wyoming_client import connect, read_until, request_transcript, send_audio
from wsbridge.asr.whisper.loading import prepare_model

LIGHTS, DOOR = "Turn on the kitchen lights.", "Is the front door open?"
START = AudioStart(16000, 2, 1).event()


def start_server(harness, *sources, model=None, env=None, **keys):
    port = find_free_port()
    wyoming = {"enabled": True, "port": port, **keys}
    service = harness.start_service(*sources, wyoming=wyoming, model=model or {}, env=env)
    service.wait_for_log("Wyoming: listening")
    wait_until(
        lambda: asyncio.run(request_transcript(port, b"")).events[-1].type != "error", "the model"
    )
    return port


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ServiceHarness(tmp_path_factory.mktemp("server")) as harness:
        harness.port = start_server(
            harness, "kitchen", max_clients=4, max_seconds=60, idle_seconds=120
        )
        yield harness
        log = harness.services[0].log
        assert "Traceback" not in log
        assert "Unexpected" not in log
        assert "front door" not in log


@pytest.fixture(scope="module")
def restricted_port(tmp_path_factory):
    """The port of a server with low limits and no sources."""
    with ServiceHarness(tmp_path_factory.mktemp("restricted")) as harness:
        yield start_server(
            harness, model={"name": "base.en"}, max_clients=1, idle_seconds=2, max_seconds=3
        )


async def fetch_info(port):
    async with connect(port) as client:
        await client.write_event(Describe().event())
        return Info.from_event(await client.read_event())


async def fetch_error_code(port, data):
    reader, writer = await asyncio.open_connection(LOOPBACK, port)
    writer.write(data)
    async with asyncio.timeout(TIMEOUT_SECONDS):
        events = []
        while event := await async_read_event(reader):
            events.append(event)
    writer.close()
    return events[-1].data["code"]


async def test_describe_returns_info(server, restricted_port):
    [program] = (await fetch_info(server.port)).asr
    assert (program.name, program.installed) == ("wsbridge", True)
    assert program.supports_transcript_streaming
    assert {"en", "de", "zh", "zh-TW"} < set(program.models[0].languages)
    assert (await fetch_info(restricted_port)).asr[0].models[0].languages == ["en"]


async def test_streams_chunks_then_sends_one_transcript(server):
    async with connect(server.port) as client:
        await client.write_event(Transcribe(language="en-GB").event())
        await client.write_event(START)
        await send_audio(client, encode_pcm(build_audio(0.3, DOOR, 0.7)), real_time=True)
        events = await read_until(client, "transcript-chunk")
        await client.write_event(AudioStop().event())
        events += await read_until(client, "transcript-stop")
        await client.write_event(Ping("more?").event())
        assert await client.read_event() == Event("pong", {"text": "more?"})
    start, *chunks, transcript, _ = events
    assert start == Event("transcript-start", {"language": "en"})
    assert {chunk.type for chunk in chunks} == {"transcript-chunk"}
    assert (transcript.type, transcript.data["language"]) == ("transcript", "en")
    assert normalize_text(transcript.data["text"]) == normalize_text(DOOR)
    assert not server.mqtt.get_messages("wsbridge/+/phrase")


async def test_connection_serves_consecutive_requests(server):
    transcripts = []
    async with connect(server.port) as client:
        for audio in (build_audio(LIGHTS), build_audio(2), build_audio(0), build_audio(DOOR)):
            await send_audio(client, encode_pcm(audio))
            await client.write_event(AudioStop().event())
            transcripts.append(
                normalize_text((await read_until(client, "transcript-stop"))[-2].data["text"])
            )
    assert transcripts == [normalize_text(LIGHTS), "", "", normalize_text(DOOR)]


@pytest.mark.parametrize(
    ("sample_format", "pcm_format"),
    [
        ("u8", (8000, 1, 1)),
        ("s16le", (44100, 2, 2)),
        ("s24le", (48000, 3, 6)),
        ("s32le", (22050, 4, 8)),
    ],
)
async def test_pcm_formats_with_unaligned_chunks(server, sample_format, pcm_format):
    pan = f"pan={pcm_format[2]}c|" + "|".join(f"c{index}=c0" for index in range(pcm_format[2]))
    command = build_ffmpeg_command(
        *RAW_INPUT, "-af", pan, "-ar", pcm_format[0], "-f", sample_format, "pipe:"
    )
    result = await asyncio.to_thread(
        subprocess.run,
        command,
        input=encode_pcm(build_audio(0.3, DOOR, 0.3)),
        capture_output=True,
        check=True,
    )
    reply = await request_transcript(server.port, result.stdout, pcm_format, chunk_bytes=4099)
    assert normalize_text(reply.text) == normalize_text(DOOR)


async def test_long_recording_in_one_chunk(server):
    audio = encode_pcm(build_audio(LIGHTS, 35, DOOR))
    reply = await request_transcript(server.port, audio, chunk_bytes=len(audio))
    assert normalize_text(reply.text) == normalize_text(f"{LIGHTS} {DOOR}")


async def test_max_clients_rejects_request_but_describe_and_sources_work(server):
    async with AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(connect(server.port)) for _ in range(4)]
        for client in clients:
            await client.write_event(START)
            await read_until(client, "transcript-start")
        assert (await request_transcript(server.port, encode_pcm(build_audio(DOOR)))).events[
            -1
        ].data["code"] == "busy"
        assert (await fetch_info(server.port)).asr
        server.players["kitchen"].play(LIGHTS, wait=False)
        for client, text in zip(clients, (DOOR, LIGHTS) * 2, strict=True):
            await send_audio(client, encode_pcm(build_audio(text)))
            await client.write_event(AudioStop().event())
        replies = [await read_until(client, "transcript-stop") for client in clients]
    assert [normalize_text(events[-2].data["text"]) for events in replies] == [
        normalize_text(DOOR),
        normalize_text(LIGHTS),
    ] * 2
    assert server.wait_for_phrases("kitchen") == [normalize_text(LIGHTS)]


async def test_request_selects_language(server):
    audio = encode_pcm(
        build_audio(0.3, "Everything that you hear is written down on this computer.", 0.3)
    )
    detected = await request_transcript(server.port, audio, language="auto")
    assert detected.events[-1].data["language"] == "en"
    assert "written down on this computer" in normalize_text(detected.text)
    french = await request_transcript(server.port, audio, language="fr-FR")
    assert french.events[-1].data["language"] == "fr"
    assert french.text


def test_model_download_for_other_language_blocks_no_request(harness, tmp_path):
    english = prepare_model("openai/whisper-base.en", "cpu")
    (tmp_path / english.name).symlink_to(english)
    with socket.create_server((LOOPBACK, 0)) as hub:  # accepts connections and never responds
        address = f"http://{LOOPBACK}:{hub.getsockname()[1]}"
        env = {"WSBRIDGE_MODELS": str(tmp_path), "HF_ENDPOINT": address}
        port = start_server(harness, "kitchen", env=env, idle_seconds=2)

        def request_language(language):
            return asyncio.run(
                request_transcript(port, encode_pcm(build_audio(DOOR)), language=language)
            )

        assert "Not ready yet" in request_language("de").text
        harness.players["kitchen"].play(LIGHTS)
        assert harness.wait_for_phrases("kitchen") == [normalize_text(LIGHTS)]
        assert normalize_text(request_language("en").text) == normalize_text(DOOR)
    wait_until(lambda: "could not be downloaded" in request_language("de").text, "the reason")


def encode_header(**header):
    return json.dumps(header).encode() + b"\n"


def encode_chunk(payload=b"\0\0", **changes):
    data = {"rate": 16000, "width": 2, "channels": 1, **changes}
    return encode_header(type="audio-chunk", data=data, payload_length=len(payload)) + payload


INVALID_EVENTS = {
    "http": (b"GET / HTTP/1.1\r\n\r\n", "bad-event"),
    "tls without a newline": (b"\x16\x03\x01", "bad-event"),
    "broken json": (b"{nope\n", "bad-event"),
    "endless line": (b"{" * 200_000, "bad-event"),
    "deep json": (b'{"a":' + b"[" * 30_000 + b"\n", "bad-event"),
    "no type": (encode_header(data={}), "bad-event"),
    "length as text": (encode_header(type="describe", payload_length="9"), "bad-event"),
    "huge payload": (encode_header(type="audio-chunk", payload_length=2**40), "too-large"),
    "huge data": (encode_header(type="describe", data_length=2**40), "too-large"),
    "rate": (encode_chunk(rate=0), "bad-audio"),
    "width": (encode_chunk(width=5), "bad-audio"),
    "channels": (encode_chunk(channels="two"), "bad-audio"),
    "language": (encode_header(type="transcribe", data={"language": "klingon"}), "language"),
    "language as a list": (encode_header(type="transcribe", data={"language": ["en"]}), "language"),
}


@pytest.mark.parametrize(("data", "code"), INVALID_EVENTS.values(), ids=INVALID_EVENTS)
async def test_invalid_event_returns_error_code(server, data, code):
    assert await fetch_error_code(server.port, data) == code


async def test_corrupt_events_do_not_affect_later_requests(server):
    rng = random.Random(0)
    valid = (
        encode_header(type="transcribe", data={"language": "en"})
        + encode_chunk()
        + encode_header(type="audio-stop")
    )
    for _ in range(60):
        data = bytearray(valid)
        data[rng.randrange(len(data))] = rng.choice(b'0-9"{}[]:,\n\xff')
        reader, writer = await asyncio.open_connection(LOOPBACK, server.port)
        writer.write(data)
        writer.write_eof()
        assert b"internal" not in await reader.read()
        writer.close()
    assert normalize_text(
        (await request_transcript(server.port, encode_pcm(build_audio(DOOR)))).text
    ) == normalize_text(DOOR)


async def test_limits_end_request_and_release_slot(restricted_port):
    assert await fetch_error_code(restricted_port, encode_header(type="audio-start")) == "idle"
    speech = encode_pcm(
        build_audio(LIGHTS, LIGHTS, LIGHTS)
    )  # cancelling pending speech must not mask the error code
    assert (await request_transcript(restricted_port, speech)).events[-1].data["code"] == "too-long"
    assert (
        await fetch_error_code(
            restricted_port, encode_header(type="transcribe", data={"language": "de"})
        )
        == "language"
    )
    assert (await request_transcript(restricted_port, encode_pcm(build_audio(3)))).text == ""


async def test_slow_client_exceeds_max_seconds(restricted_port):
    async with connect(restricted_port) as client:
        await client.write_event(START)
        read_task = asyncio.create_task(read_until(client))
        while not (await asyncio.wait([read_task], timeout=0.1))[0]:
            await send_audio(client, b"\0\0")
    assert read_task.result()[-1].data["code"] == "too-long"


async def test_disconnect_mid_event_releases_slot(restricted_port):
    reader, writer = await asyncio.open_connection(LOOPBACK, restricted_port)
    writer.write(encode_header(type="audio-start") + encode_chunk()[:-1])
    writer.write_eof()
    await reader.read()
    writer.close()
    assert normalize_text(
        (await request_transcript(restricted_port, encode_pcm(build_audio(DOOR)))).text
    ) == normalize_text(DOOR)


async def test_disconnect_during_long_recording_releases_slot(server):
    audio = encode_pcm(build_audio(*[LIGHTS, 3] * 10))
    for _ in range(5):  # one more than max_clients
        reader, writer = await asyncio.open_connection(LOOPBACK, server.port)
        writer.write(encode_chunk(payload=audio))
        writer.write_eof()
        assert b"error" not in await reader.read()
        writer.close()
    assert normalize_text(
        (await request_transcript(server.port, encode_pcm(build_audio(DOOR)))).text
    ) == normalize_text(DOOR)


def test_port_in_use_is_reported(harness):
    with socket.create_server((LOOPBACK, 0)) as other:
        port = other.getsockname()[1]
        service = harness.create_service(wyoming={"enabled": True, "port": port})
        result = run_wsbridge("run", "-c", service.config_file)
    assert result.returncode == 1
    assert f"port {port} is in use" in result.stderr
    assert "Traceback" not in result.stderr
