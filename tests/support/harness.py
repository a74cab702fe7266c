"""Runs the service as a subprocess, with a broker and real-time pipe sources."""

import os
import subprocess
import sys
from contextlib import ExitStack
from functools import cached_property

import yaml

from tests.support.broker import Mosquitto, Subscriber
from tests.support.player import PipePlayer
from tests.support.processes import LOOPBACK, TIMEOUT_SECONDS, Process, find_free_port, wait_until
from wsbridge.pipeline.settings import create_slug

WSBRIDGE = (sys.executable, "-m", "wsbridge")


def run_wsbridge(*arguments, env=None, **options):
    """Run the CLI with `arguments` to completion."""
    command = [*WSBRIDGE, *map(str, arguments)]
    options = {"capture_output": True, "text": True, "timeout": 3 * TIMEOUT_SECONDS, **options}
    return subprocess.run(command, env=os.environ | (env or {}), **options)


class RunningService(Process):
    def __init__(self, config_file, config, env=None):
        self.config_file, self.config = config_file, config
        self.save_config()
        command = [*WSBRIDGE, "run", "-c", config_file]
        super().__init__(command, config_file.with_suffix(".log"), env=os.environ | (env or {}))

    def save_config(self):
        self.config_file.write_text(yaml.safe_dump(self.config, allow_unicode=True))

    def wait_until(self, condition, describe, timeout_seconds=TIMEOUT_SECONDS):
        """Like the function `wait_until`, but fails with the log as soon as the service exits."""

        def check_condition():
            exit_status, value = self.process.poll(), condition()
            assert value or exit_status is None, f"exit status {exit_status}:\n{self.log}"
            return value

        return wait_until(
            check_condition, lambda: f"{describe()}. The log:\n{self.log}", timeout_seconds
        )

    def wait_for_log(self, text, count=1):
        self.wait_until(lambda: self.log.count(text) >= count, lambda: f"{text!r} {count} time(s)")

    def start_and_wait_for_log(self, text):
        """Start the service and wait for a new occurrence of `text`, ignoring earlier runs."""
        previous_count = self.log.count(text)
        self.start().wait_for_log(text, previous_count + 1)


class ServiceHarness(ExitStack):
    """On exit, closes everything that it started or that `register_resource` was given."""

    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.players = {}
        self.services = []

    def register_resource(self, resource):
        self.callback(resource.close)
        return resource

    @cached_property
    def broker(self):
        return self.register_resource(Mosquitto(self.directory)).start()

    @cached_property
    def mqtt(self):
        return self.register_resource(Subscriber(self.broker.port))

    def create_pipe_source(self, name):
        """Return the config of a pipe source that is fed by `players[name]`."""
        if name not in self.players:
            self.players[name] = self.register_resource(
                PipePlayer(self.directory / f"{create_slug(name)}.fifo")
            )
        return {"name": name, "pipe": str(self.players[name].path), "accept_commands": True}

    def create_service(self, *sources, env=None, **config):
        """Create a service on free ports, unstarted. A source is a config or a pipe's name."""
        name = f"service{len(self.services)}"
        config = {
            "sources": [
                self.create_pipe_source(item) if isinstance(item, str) else item for item in sources
            ],
            "instance": name,
            "data_dir": str(self.directory / name),
            **config,
            "mqtt": {"host": LOOPBACK, "port": self.broker.port, **config.get("mqtt", {})},
            "web": {"port": find_free_port(), **config.get("web", {})},
        }
        self.services.append(
            self.register_resource(RunningService(self.directory / f"{name}.yaml", config, env))
        )
        return self.services[-1]

    def start_service(self, *sources, **config):
        """Start a service and wait until all its sources are listening."""
        subscriber, service = self.mqtt, self.create_service(*sources, **config).start()
        expected = {"state": "listening", "instance": service.config["instance"]}
        topics = [
            f"wsbridge/{source.get('id') or create_slug(source['name'])}/state"
            for source in service.config["sources"]
        ]

        def get_states():
            return [state for topic in topics for state in subscriber.get_payloads(topic)[-1:]]

        service.wait_until(
            lambda: (
                sum(state != "" and expected.items() <= state.items() for state in get_states())
                == len(topics)
            ),
            lambda: f"every source to listen ({get_states()})",
        )
        return service

    def wait_for_phrases(self, slug, count=1):
        """Wait for at least `count` phrases from a source, and return their normalized texts."""
        return [
            normalize_text(phrase["text"])
            for phrase in self.mqtt.wait_for_messages(f"wsbridge/{slug}/phrase", count)
        ]


def normalize_text(text):
    """Remove case and punctuation, which vary with the model."""
    return " ".join("".join(c for c in text.lower() if c.isalnum() or c in " \n'").split())
