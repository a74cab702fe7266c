"""The client side of one worker process."""

import asyncio
import math
import os
import signal
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import NamedTuple, Self, cast

from wsbridge.asr.settings import ModelConfig
from wsbridge.inference.messages import (
    AnyRequest,
    Call,
    Ping,
    Reply,
    Request,
    T,
    decode_message,
    encode_message,
)

_HEADER = struct.Struct("!i")  # The length prefix of `multiprocessing.connection`
CUDA_SLOT_COUNT = 64  # Concurrent requests, which the CUDA backend combines into batches
# glibc otherwise keeps the peak of every thread's own heap, which adds 20 to 40 MB to a worker.
_MALLOC_VARIABLES = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**20),
    "MALLOC_TRIM_THRESHOLD_": str(2**24),
}


class WorkerSetup(NamedTuple):
    config: ModelConfig
    thread_count: int
    slot_count: int  # Concurrent inferences on the CPU
    is_background: bool = False  # Yields CPU time and memory to other processes


class WorkerExitedError(Exception):
    pass


class WorkerProcess:
    def __init__(
        self,
        process: asyncio.subprocess.Process,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self._process = process
        self._writer = writer
        self._call_ids = count()
        self._pending_replies: dict[int, asyncio.Future[Reply | None]] = {}
        self._has_timed_out = False
        self._reader_task = asyncio.create_task(self._read_replies(reader))

    @classmethod
    async def start(cls, setup: WorkerSetup) -> Self:
        parent_socket, child_socket = socket.socketpair()
        with child_socket:
            process = await asyncio.create_subprocess_exec(
                *(
                    sys.executable,
                    "-P",
                    "-m",
                    "wsbridge.inference.worker",
                    str(child_socket.fileno()),
                ),
                stdin=asyncio.subprocess.DEVNULL,
                env=_MALLOC_VARIABLES | dict(os.environ),
                pass_fds=[child_socket.fileno()],
                # In the service's autogroup, other programs of that session would starve a worker.
                start_new_session=True,
            )
        worker = cls(process, *await asyncio.open_connection(sock=parent_socket))
        worker._send_message(setup)
        return worker

    async def send_request(self, request: Request[T]) -> T:
        if self._reader_task.done():
            raise WorkerExitedError
        call_id = next(self._call_ids)
        self._pending_replies[call_id] = asyncio.get_running_loop().create_future()
        try:
            self._send_message(Call(1, call_id, cast(AnyRequest, request)))
            reply = await self._pending_replies[call_id]
        finally:
            del self._pending_replies[call_id]
        if reply is None:
            raise WorkerExitedError
        return reply.get_result(request)

    async def run_watchdog(
        self, get_timeout: Callable[[], float], on_download: Callable[[float], None]
    ) -> None:
        """Ping every second, and kill the process after `get_timeout()` s without a reply."""
        while True:
            await asyncio.sleep(1)
            with suppress(WorkerExitedError):
                if (fraction := await self.call_with_timeout(Ping(), get_timeout())) is not None:
                    on_download(fraction)

    async def call_with_timeout(self, request: Request[T], seconds: float) -> T:
        """Wait in 1 s steps, so that suspending this process does not time the worker out."""
        call = asyncio.create_task(self.send_request(request))
        try:
            for _ in range(math.ceil(seconds)):
                if (await asyncio.wait([call], timeout=1))[0]:
                    return call.result()
        finally:
            call.cancel()
        self._has_timed_out = True
        self.kill()
        raise WorkerExitedError

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    async def wait_for_exit(self) -> str:
        """Wait for the process to exit, and return the reason."""
        status = await self._process.wait()
        if self._has_timed_out:
            return "it did not answer"
        if status == -signal.SIGILL:
            return (
                "this processor lacks an instruction that the model needs. "
                "In a virtual machine, set the CPU type to 'host'"
            )
        return f"signal {signal.Signals(-status).name}" if status < 0 else f"exit status {status}"

    def _send_message(self, message: object) -> None:
        body = bytes(encode_message(message))
        self._writer.write(_HEADER.pack(len(body)) + body)

    async def _read_replies(self, reader: asyncio.StreamReader) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                [length] = _HEADER.unpack(await reader.readexactly(_HEADER.size))
                reply = decode_message(await reader.readexactly(length), Reply)
                self._resolve_call(reply.id, reply)
        self._writer.close()
        for call_id in self._pending_replies:
            self._resolve_call(call_id, None)

    def _resolve_call(self, call_id: int, reply: Reply | None) -> None:
        if (future := self._pending_replies.get(call_id)) and not future.done():
            future.set_result(reply)
