"""Two services on two Ray Serve replicas over TLS, of which the busier is killed in mid-speech."""

import os
import secrets
import subprocess
import sys
import time
from argparse import ArgumentParser
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import psutil
import trustme
import yaml

from benchmarks.harness.network import isolate_network
from benchmarks.harness.report import format_table
from benchmarks.harness.resources import ResourceMonitor, list_process_tree
from benchmarks.harness.service import BenchmarkHarness, create_harness
from tests.support.harness import normalize_text
from tests.support.inference_server import TOKEN
from tests.support.processes import LOOPBACK, ROOT, Process, find_free_port, wait_until
from tests.support.speech import build_audio
from wsbridge.core.samples import get_duration

_SENTENCES = (
    "The door is open.",
    "The budget is approved.",
    "Dinner is ready in the kitchen.",
    "Please close the window.",
    "The meeting starts tomorrow morning.",
    "Turn on the garden light.",
)
_SOURCES = ("first", "second")
_REPLICA_COUNT = 2
_RAY_PORT = 6379  # Unused in the new network namespace
_START_TIMEOUT_SECONDS = 300
_KILL_TIME_FRACTION = 0.4  # Fraction of the audio
_SUSPENSION_SECONDS = 1.5  # Longer than the interval between an active source's requests
_DRAIN_SECONDS = 6.0
_SCRIPTS_DIRECTORY = Path(sys.executable).parent


def create_certificate(directory: Path) -> tuple[dict[str, str], Path]:
    """Return the TLS keys of Serve's `http_options`, and the certificate authority's file."""
    authority, ca_file = trustme.CA(), directory / "ca.pem"
    cert_file, key_file = directory / "fullchain.pem", directory / "privkey.pem"
    certificate = authority.issue_cert(LOOPBACK)
    authority.cert_pem.write_to_path(ca_file)
    certificate.cert_chain_pems[0].write_to_path(cert_file)
    certificate.private_key_pem.write_to_path(key_file)
    return {"ssl_certfile": str(cert_file), "ssl_keyfile": str(key_file)}, ca_file


def start_cluster(
    harness: BenchmarkHarness, http_options: dict[str, object], model: dict[str, str]
) -> Process:
    """Start a head node with the shipped Serve config, and return its process."""
    import ray

    directory, address = harness.directory, f"{LOOPBACK}:{_RAY_PORT}"
    model_file, serve_file = directory / "server.yaml", directory / "serve.yaml"
    model_file.write_text(yaml.safe_dump({"model": {"server_token": TOKEN, "threads": 1, **model}}))
    config = yaml.safe_load((ROOT / "deploy/ray-serve.yaml").read_text())
    config["http_options"] |= http_options
    config["applications"][0]["args"]["config_file"] = str(model_file)
    serve_file.write_text(yaml.safe_dump(config))
    options = (
        f"start --head --block --node-ip-address {LOOPBACK} --port {_RAY_PORT} --num-cpus 4 "
        "--include-dashboard false --disable-usage-stats --object-store-memory 100000000"
    )
    command = [_SCRIPTS_DIRECTORY / "ray", *options.split(), "--temp-dir", directory / "ray"]
    head = Process(command, directory / "ray.log").start()
    harness.callback(kill_process_tree, head.process.pid)
    wait_until(
        lambda: "Ray runtime started" in head.log or head.process.poll() is not None,
        lambda: head.log,
        _START_TIMEOUT_SECONDS,
    )
    assert head.process.poll() is None, head.log
    subprocess.run(
        [_SCRIPTS_DIRECTORY / "serve", "run", "--non-blocking", "--address", address, serve_file],
        stdout=sys.stderr,
        check=True,
    )
    ray.init(address)
    harness.callback(ray.shutdown)
    return head


def wait_for_replicas(head: Process, excluded_pid: int | None = None) -> list[psutil.Process]:
    """Wait until all replicas are running, and return their processes."""
    from ray import serve

    def find_replicas() -> list[psutil.Process] | None:
        time.sleep(0.5)
        applications = serve.status().applications.values()
        replicas = [
            process
            for process in list_process_tree(head.process.pid)
            if process.pid != excluded_pid and is_replica(process)
        ]
        is_running = [application.status for application in applications] == ["RUNNING"]
        return replicas if is_running and len(replicas) == _REPLICA_COUNT else None

    return wait_until(find_replicas, lambda: str(serve.status()), _START_TIMEOUT_SECONDS)


def is_replica(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return any("wsbridge.inference.worker" in child.cmdline() for child in process.children())
    return False


def kill_process_tree(pid: int) -> None:
    for process in list_process_tree(pid):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def kill_during_request(replica: psutil.Process) -> None:
    """Suspend the replica's workers first, so that it holds an unanswered request."""
    for worker in replica.children():
        worker.suspend()
    time.sleep(_SUSPENSION_SECONDS)
    kill_process_tree(replica.pid)


def main() -> None:
    parser = ArgumentParser(description=__doc__, epilog="The models must already be cached.")
    parser.add_argument("--model", default="base", help="default: %(default)s")
    parser.add_argument("--second-pass", default="off", help="default: %(default)s")
    arguments = parser.parse_args()
    if not find_spec("ray"):
        print("Skipped: install the extra `ray`.")
        return
    isolate_network()  # Ray's ports can run arbitrary code.
    os.environ.update(
        PYTHONUNBUFFERED="1",
        RAY_USAGE_STATS_ENABLED="0",
        RAY_AUTH_MODE="token",
        RAY_worker_niceness="0",  # The default of 15 delays inference behind any other process.
        RAY_AUTH_TOKEN=secrets.token_hex(32),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # Ray then uses the loopback address on Linux too.
    )
    audio = build_audio(*(part for sentence in _SENTENCES for part in (sentence, 1.0)))
    seconds, port = get_duration(audio), find_free_port()
    with create_harness() as harness:
        model = {"name": arguments.model, "second_pass": arguments.second_pass}
        tls_options, ca_file = create_certificate(harness.directory)
        head = start_cluster(harness, {"host": LOOPBACK, "port": port, **tls_options}, model)
        replicas = wait_for_replicas(head)
        client = {
            "server_url": f"https://{LOOPBACK}:{port}",
            "server_token": TOKEN,
            "server_ca_file": str(ca_file),
        }
        services = [harness.start_service(name, model=client) for name in _SOURCES]

        monitors = {replica: ResourceMonitor(replica.pid) for replica in replicas}
        cluster_monitor, start_time = ResourceMonitor(head.process.pid), time.monotonic()
        for name in _SOURCES:
            harness.players[name].play(audio, wait=False)
        for delay_seconds in (0, _KILL_TIME_FRACTION * seconds):
            time.sleep(delay_seconds)
            for monitor in (cluster_monitor, *monitors.values()):
                monitor.take_sample()
        most_loaded = max(replicas, key=lambda replica: monitors[replica].cores)
        kill_during_request(most_loaded)
        kill_time = time.monotonic()
        wait_for_replicas(head, most_loaded.pid)
        replacement_seconds = time.monotonic() - kill_time
        time.sleep(max(start_time + seconds + _DRAIN_SECONDS - time.monotonic(), 0))

        expected = [normalize_text(sentence) for sentence in _SENTENCES]
        phrases = {name: harness.wait_for_phrases(name) for name in _SOURCES}
        rows = [
            {
                "Source": name,
                "Phrases": f"{len(phrases[name])} of {len(expected)}",
                "Exact text": "yes" if phrases[name] == expected else " / ".join(phrases[name]),
                "Outages reported": service.log.count("WARNING Model"),
            }
            for name, service in zip(_SOURCES, services, strict=True)
        ]
    replica_cores = sum(monitor.cores for monitor in monitors.values())
    print(
        f"The replicas used {replica_cores / len(_SOURCES):.2f} core per talker, and the rest of "
        f"Ray {cluster_monitor.cores - replica_cores:.2f} core. The killed replica was replaced "
        f"after {replacement_seconds:.0f} s.\n\n{format_table(rows)}"
    )
    if any(texts != expected for texts in phrases.values()):
        sys.exit("The published phrases differ from the spoken sentences.")


if __name__ == "__main__":
    main()
