"""Network namespaces, and a link with delay and packet loss that needs no netem in the kernel."""

import fcntl
import os
import random
import select
import struct
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event, Thread

CLIENT_LINK, _SERVER_LINK = "wsbridge0", "wsbridge1"
SERVER_ADDRESS, _CLIENT_ADDRESS = "198.18.77.2", "198.18.77.1"  # RFC 2544's benchmark range
_NAMESPACE = "wsbridge-benchmark"
IN_SERVER_NAMESPACE = ("ip", "netns", "exec", _NAMESPACE)
_TUNSETIFF, _IFF_TUN, _IFF_NO_PI = 0x400454CA, 0x0001, 0x1000  # From linux/if_tun.h
_MAX_PACKET_BYTES = 65_536
_POLL_SECONDS = 0.1


def isolate_network() -> None:
    """Restart this process in a new network namespace that has only loopback."""
    if not os.environ.get("WSBRIDGE_BENCHMARK_ISOLATED"):
        environment = os.environ | {"WSBRIDGE_BENCHMARK_ISOLATED": "1"}
        command = ["unshare", "--net", "--map-root-user", *sys.orig_argv]
        os.execvpe(command[0], command, environment)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


@contextmanager
def create_lossy_link(delay_seconds: float, loss_probability: float) -> Iterator[None]:
    """Connect a new network namespace to this one, impaired in each direction. It requires root."""
    prefix, stopped = " ".join(IN_SERVER_NAMESPACE), Event()
    with ExitStack() as stack:
        subprocess.run(["ip", "netns", "add", _NAMESPACE], check=True)
        stack.callback(subprocess.run, ["ip", "netns", "delete", _NAMESPACE], check=True)
        ends = [stack.enter_context(_open_tunnel(name)) for name in (CLIENT_LINK, _SERVER_LINK)]
        for command in (
            f"ip link set {_SERVER_LINK} netns {_NAMESPACE}",
            f"ip address add {_CLIENT_ADDRESS}/30 dev {CLIENT_LINK}",
            f"ip link set {CLIENT_LINK} up",
            f"{prefix} ip address add {SERVER_ADDRESS}/30 dev {_SERVER_LINK}",
            f"{prefix} ip link set {_SERVER_LINK} up",
        ):
            subprocess.run(command.split(), check=True)
        for seed, (source, destination) in enumerate((ends, ends[::-1])):
            arguments = (source, destination, delay_seconds, loss_probability, seed, stopped)
            thread = Thread(target=_forward_packets, args=arguments, daemon=True)
            thread.start()
            stack.callback(thread.join)
        stack.callback(stopped.set)
        yield


@contextmanager
def _open_tunnel(name: str) -> Iterator[int]:
    with Path("/dev/net/tun").open("r+b", buffering=0) as device:
        fcntl.ioctl(
            device, _TUNSETIFF, struct.pack("16sH22x", name.encode(), _IFF_TUN | _IFF_NO_PI)
        )
        yield device.fileno()


def _forward_packets(
    source: int,
    destination: int,
    delay_seconds: float,
    loss_probability: float,
    seed: int,
    stopped: Event,
) -> None:
    generator, queue = random.Random(seed), deque[tuple[float, bytes]]()
    while not stopped.is_set():
        timeout_seconds = max(queue[0][0] - time.monotonic(), 0) if queue else _POLL_SECONDS
        if select.select([source], [], [], timeout_seconds)[0]:
            packet = os.read(source, _MAX_PACKET_BYTES)
            if generator.random() >= loss_probability:
                queue.append((time.monotonic() + delay_seconds, packet))
        while queue and queue[0][0] <= time.monotonic():
            os.write(destination, queue.popleft()[1])
