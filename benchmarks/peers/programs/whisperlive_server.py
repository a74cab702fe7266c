"""WhisperLive's server, which its package has no command for."""

import sys

from whisper_live.server import TranscriptionServer

host, port, model = sys.argv[1:]
TranscriptionServer().run(
    host,
    int(port),
    backend="faster_whisper",
    faster_whisper_custom_model_path=model,
    single_model=True,
    max_connection_time=24 * 3600,
)
