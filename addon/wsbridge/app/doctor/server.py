"""Checks the inference server that `model.server_url` names, with a test clip."""

import asyncio
import time
from collections.abc import Iterator
from threading import Event

import numpy as np

from wsbridge.app.config.root import Config
from wsbridge.app.demo import CLIP
from wsbridge.app.doctor.findings import (
    DEVICE_NAMES,
    Finding,
    create_failure,
    create_success,
    create_warning,
)
from wsbridge.asr.protocol import Window
from wsbridge.asr.settings import OFF
from wsbridge.audio.sources.stream import Stream
from wsbridge.core.errors import RecognitionError
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.inference.messages import Transcribe
from wsbridge.inference.remote.connection import (
    ServerConnection,
    ServerError,
    ServerUnavailableError,
    describe_ignored_vocabulary,
)

_CLIP_SECONDS = 4
_MAX_LATENCY_SECONDS = 1.0


def check_server(config: Config) -> Iterator[Finding]:
    try:
        yield from asyncio.run(_query_server(config))
    except ServerUnavailableError as error:
        yield create_failure(
            str(error),
            "Check model.server_url. The server needs --host 0.0.0.0 to admit other machines.",
        )
    except ServerError as error:
        yield create_failure(f"{error}.")
    except RecognitionError:
        yield create_failure("inference fails on the server", "Read the server's log.")


async def _query_server(config: Config) -> list[Finding]:
    connection = ServerConnection(config.model)
    try:
        status = await connection.get_status(config.languages)
        if status.error_message:
            text = f"{connection.name} is not ready: {status.error_message}"
            return [create_failure(text, "Wait for it, or read the server's log.")]
        audio = np.concatenate(list(Stream(str(CLIP), real_time=False).read(Event())))
        window = Window(audio[: _CLIP_SECONDS * SAMPLE_RATE], 0.0, config.languages[0])
        start_time = time.monotonic()
        await connection.execute_request("first_pass", Transcribe(window))
        seconds = time.monotonic() - start_time
    finally:
        await connection.aclose()
    text = (
        f"{status.model_name}, on {connection.name}, "
        f"transcribes {_CLIP_SECONDS} s of audio in {seconds:.2f} s"
        f"{_describe_device(status.device)}"
    )
    fix = "Use a smaller model.name on the server, or a faster network."
    findings = [
        create_warning(text, fix) if seconds > _MAX_LATENCY_SECONDS else create_success(text)
    ]
    if warning := describe_ignored_vocabulary(config.model, status):
        findings.append(create_warning(f"{warning}."))
    if config.model.second_pass != OFF:
        second_pass = status.second_pass
        text = f"the server's second pass: {second_pass.description}"
        text += _describe_device(second_pass.device)
        findings.append(
            create_warning(f"{text}; {second_pass.error_message}", "Read the server's log.")
            if second_pass.error_message and not second_pass.is_preparing
            else create_success(text)
        )
    return findings


def _describe_device(device: str | None) -> str:
    return f"; it runs on {DEVICE_NAMES[device]}" if device else ""
