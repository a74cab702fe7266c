"""Runs `wsbridge inference-server` as a subprocess."""

import urllib.request
from contextlib import suppress

import yaml

from tests.support.harness import WSBRIDGE
from tests.support.processes import LOOPBACK, Process, find_free_port, wait_until

TOKEN = "3f9c1e7a5b2d4086"


class RunningInferenceServer(Process):
    def __init__(self, directory, *arguments, **model):
        self.port = find_free_port()
        self.url = f"http://{LOOPBACK}:{self.port}"
        config_file = directory / f"inference-{self.port}.yaml"
        config_file.write_text(yaml.safe_dump({"model": {"server_token": TOKEN, **model}}))
        command = [*WSBRIDGE, "inference-server", "-c", config_file, "--port", self.port]
        super().__init__([*command, *arguments], config_file.with_suffix(".log"))

    @property
    def client_keys(self):
        """The `model` section of a client."""
        return {"server_url": self.url, "server_token": TOKEN}

    def wait_until_ready(self):
        def is_ready():
            assert self.process.poll() is None, self.log
            with suppress(OSError), urllib.request.urlopen(f"{self.url}/healthz", timeout=5):
                return True
            return False

        wait_until(is_ready, lambda: f"the inference server. Its log:\n{self.log}")
        return self
