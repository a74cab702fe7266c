"""Sessions over TCP, with a stub recognizer that records its windows."""

import asyncio

import pytest
from wyoming.asr import Transcribe
from wyoming.audio import AudioStart, AudioStop

from tests.support.processes import TIMEOUT_SECONDS, find_free_port
from tests.support.speech import build_audio, encode_pcm
from tests.support.wyoming_client import connect, read_until, send_audio
from wsbridge.asr.protocol import Hypothesis
from wsbridge.asr.settings import ModelConfig
from wsbridge.core.bus import EventBus
from wsbridge.core.tasks import TaskSupervisor
from wsbridge.engine.settings import EngineConfig
from wsbridge.inference.scheduler import InferenceScheduler
from wsbridge.integrations.wyoming.pool import RecognizerPool
from wsbridge.integrations.wyoming.server import WyomingServer
from wsbridge.integrations.wyoming.settings import WyomingConfig
from wsbridge.words import Word

SENTENCE = "Turn on the kitchen lights."
START, STOP = AudioStart(16000, 2, 1).event(), AudioStop().event()


class StubRecognizer:
    """Returns the window's language as its only word."""

    error_message = vocabulary = None

    def __init__(self):
        self.scheduler, self.windows, self.latency_seconds = InferenceScheduler(1), [], 0.0
        self.has_words = True

    async def wait_until_ready(self):
        pass

    async def transcribe_window(self, window):
        self.windows.append(window)
        await asyncio.sleep(self.latency_seconds)
        word = Word(window.language, window.start + 0.4, window.start + 0.6)
        return Hypothesis((word,) if self.has_words and not window.prefix else (), window.language)


@pytest.fixture
async def server():
    model, tasks, recognizer = ModelConfig(), TaskSupervisor(), StubRecognizer()
    pool = RecognizerPool(model, ["en", "de"], recognizer, EventBus(), tasks)
    config = WyomingConfig(enabled=True, port=find_free_port(), zeroconf=False)
    server = WyomingServer(config, model, EngineConfig(), "test", pool, tasks)
    server.port, server.recognizer = config.port, recognizer
    await server.start()
    yield server
    await server.stop()
    await tasks.cancel_all()


async def wait_until(predicate):
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while not predicate():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


@pytest.mark.parametrize("follows_audio", [False, True])
async def test_transcribe_after_audio_start_selects_the_language(server, follows_audio):
    audio, windows = encode_pcm(build_audio(SENTENCE, 0.5)), server.recognizer.windows
    async with connect(server.port) as client:
        await client.write_event(START)
        if follows_audio:
            await send_audio(client, audio)
            await read_until(client, "transcript-chunk")
        await client.write_event(Transcribe(language="de").event())
        await client.write_event(Transcribe().event())
        if not follows_audio:
            await send_audio(client, audio)
        await client.write_event(STOP)
        transcript = (await read_until(client, "transcript-stop"))[-2]
    assert transcript.data == {"text": "de", "language": "de"}
    assert {window.language for window in windows} == ({"en", "de"} if follows_audio else {"de"})


@pytest.mark.parametrize("is_live", [False, True])
async def test_disconnect_after_audio_stop_ends_the_inferences(server, is_live):
    recognizer, utterance = server.recognizer, encode_pcm(build_audio(SENTENCE, 2.5))
    recognizer.latency_seconds, utterance_count = 0.5, 16
    recognizer.has_words = False  # No change of the text causes a write.
    async with connect(server.port) as client:
        await client.write_event(START)
        if is_live:
            await send_audio(client, utterance[:64_000])
            await wait_until(lambda: recognizer.windows)
        await send_audio(client, utterance * utterance_count, chunk_bytes=2**16)
        await client.write_event(STOP)
        await wait_until(lambda: len(recognizer.windows) >= 3)
    count_at_disconnect = len(recognizer.windows)
    await wait_until(lambda: not server._connection_count)
    assert len(recognizer.windows) <= count_at_disconnect + 3 < utterance_count


async def test_client_that_closes_its_output_gets_the_transcript(server):
    server.recognizer.latency_seconds = 0.8
    async with connect(server.port) as client:
        await send_audio(client, encode_pcm(build_audio(SENTENCE)))
        await client.write_event(STOP)
        client._writer.write_eof()
        assert (await read_until(client, "transcript"))[-1].data["text"] == "en"
