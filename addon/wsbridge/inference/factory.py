"""Creates the clients that a config selects: local models, or those of `model.server_url`."""

from collections.abc import Collection

from wsbridge.asr.local import LocalRecognizer
from wsbridge.asr.settings import OFF, ModelConfig
from wsbridge.inference.client import InferenceClient, SecondPassClient
from wsbridge.inference.in_process import InProcessClient, load_second_pass
from wsbridge.inference.second_pass import SecondPassModel
from wsbridge.inference.speaker_client import SpeakerClient
from wsbridge.inference.speaker_model import InProcessSpeakerModel, SpeakerModel
from wsbridge.inference.supervisor import WorkerSupervisor

# The remote clients are imported on demand, since aiohttp would slow down every local command.


def create_recognizer(
    config: ModelConfig, languages: Collection[str], *, wait_online: bool = True
) -> WorkerSupervisor:
    if not config.server_url:
        return WorkerSupervisor(config, languages, wait_online=wait_online)
    from wsbridge.inference.remote.client import RemoteRecognizer

    return RemoteRecognizer(config, languages, wait_online=wait_online)


def create_second_pass(config: ModelConfig, languages: Collection[str]) -> SecondPassModel:
    if not config.server_url:
        return SecondPassModel(config, languages)
    from wsbridge.inference.remote.client import RemoteSecondPass

    return RemoteSecondPass(config, languages)


def create_speaker_model(config: ModelConfig) -> SpeakerClient:
    if not config.server_url:
        return SpeakerModel(config)
    from wsbridge.inference.remote.speakers import RemoteSpeakerModel

    return RemoteSpeakerModel(config)


def load_file_speaker_model(config: ModelConfig) -> SpeakerClient:
    """Return the speaker model for a command that reads files, loaded or with `error_message`."""
    if not config.server_url or config.speaker_embedding == OFF:
        return InProcessSpeakerModel(config)
    from wsbridge.inference.remote.speakers import BlockingSpeakerModel

    return BlockingSpeakerModel(config)


def load_file_recognizer(config: ModelConfig, language: str, thread_count: int) -> InferenceClient:
    """Load the first-pass model, and return its client for a command that reads files."""
    if not config.server_url:
        recognizer = LocalRecognizer(config, thread_count)
        recognizer.get_model(language)
        return InProcessClient(recognizer)
    from wsbridge.inference.remote.blocking import connect_first_pass

    return connect_first_pass(config, language)


def load_file_second_pass(
    config: ModelConfig, language: str, thread_count: int | None = None
) -> SecondPassClient | None:
    """Return the second pass for a command that reads files, once its model is loaded."""
    if not config.server_url:
        return load_second_pass(config, [language], thread_count)
    from wsbridge.inference.remote.blocking import connect_second_pass

    return connect_second_pass(config)
