"""WhisperLiveKit's server. The first argument names the model, and the others are its own."""

import sys

from whisperlivekit.whisper import _ALIGNMENT_HEADS

# WhisperLiveKit sets the alignment heads only for a model that it downloads, not for a directory.
sys.argv[1] = f"--custom-alignment-heads={_ALIGNMENT_HEADS[sys.argv[1]].decode()}"

from whisperlivekit.basic_server import main  # noqa: E402 (it reads the arguments on import)

main()
