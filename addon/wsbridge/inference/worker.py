"""The child process that holds the models, so that a native crash or hang causes only a retry.

It reads a `WorkerSetup` from its socket, then answers each `Call` with a `Reply`. It exits when
the socket closes, so it never outlives the service.
"""

import os
import signal
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Lock

from wsbridge.asr.local import LocalRecognizer
from wsbridge.core.logs import start_logging
from wsbridge.inference.messages import (
    Call,
    Ping,
    Reply,
    Transcribe,
    decode_message,
    encode_message,
    execute_call,
)
from wsbridge.inference.process import CUDA_SLOT_COUNT, WorkerSetup

_BACKGROUND_NICENESS = 2
_PHRASE_NICENESS = 8  # In addition to `_BACKGROUND_NICENESS`


def serve_requests(connection: Connection) -> None:
    setup = decode_message(connection.recv_bytes(), WorkerSetup)
    if setup.is_background:
        _lower_priority()
    progress: deque[float] = deque(maxlen=1)  # Latest download progress since the last ping
    recognizer = LocalRecognizer(setup.config, setup.thread_count, on_download=progress.append)
    send_lock = Lock()

    def send_reply(reply: Reply) -> None:
        if reply.error:
            progress.clear()
        with send_lock:
            connection.send_bytes(encode_message(reply))

    thread_count = CUDA_SLOT_COUNT if recognizer.device == "cuda" else setup.slot_count
    default_pool = ThreadPoolExecutor(thread_count)
    # On Linux, niceness applies to one thread, so a phrase yields the CPU to a command's search.
    phrase_pool = ThreadPoolExecutor(
        thread_count, initializer=os.nice, initargs=(_PHRASE_NICENESS,)
    )
    while True:
        call = decode_message(connection.recv_bytes(), Call)
        if isinstance(call.request, Ping):
            send_reply(Reply(call.id, encode_message(next(iter(progress.copy()), None))))
            progress.clear()
        else:
            is_phrase = isinstance(call.request, Transcribe) and not call.request.window.is_command
            pool = phrase_pool if setup.is_background and is_phrase else default_pool
            pool.submit(lambda call: send_reply(execute_call(call, recognizer)), call)


def _lower_priority() -> None:
    """Raise this process's niceness and out-of-memory score, to protect the live model."""
    os.nice(_BACKGROUND_NICENESS)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def main() -> None:
    # After a signal to the process group, the service still needs the worker to flush its audio.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    start_logging()
    try:
        serve_requests(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        os._exit(0)  # Skips joining the threads, which may be blocked


if __name__ == "__main__":
    main()
