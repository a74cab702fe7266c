"""A PulseAudio server whose null sinks simulate microphones."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.player import AudioPlayer
from tests.support.processes import Process, find_program, wait_until


class SoundServer(Process):
    """`environment` directs clients to this server only."""

    def __init__(self, directory):
        self._runtime_directory = TemporaryDirectory()  # Unix socket paths are limited in length
        socket = Path(self._runtime_directory.name) / "native"
        alsa = directory / "asound.conf"
        alsa.write_text("pcm.pulse { type pulse hint.description Pulse }\npcm.!default pulse\n")
        self.environment = {"PULSE_SERVER": f"unix:{socket}", "ALSA_CONFIG_PATH": str(alsa)}
        self._modules = {}
        self._players = []
        command = [
            *(find_program("pulseaudio"), "-n", "--exit-idle-time=-1", "--use-pid-file=no"),
            f"--load=module-native-protocol-unix auth-anonymous=1 socket={socket}",
        ]
        private_directories = dict.fromkeys(
            ("HOME", "XDG_RUNTIME_DIR"), self._runtime_directory.name
        )
        super().__init__(
            command, directory / "pulseaudio.log", env=os.environ | private_directories
        )

    def start(self):
        super().start()
        wait_until(
            lambda: self._run_pactl("info").returncode == 0, lambda: f"PulseAudio:\n{self.log}"
        )
        return self

    def add_microphone(self, name, rate=48000, channels=2):
        """Add a microphone, which outputs zeros until `create_player(name)` is called."""
        modules = [
            (
                "module-null-sink",
                f"sink_name={name}_room rate={rate} channels={channels} norewinds=1",
            ),
            (
                "module-remap-source",
                f"master={name}_room.monitor source_name={name} "
                f"source_properties=device.description={name}",
            ),
        ]
        self._modules[name] = [
            self._run_pactl("load-module", *item).stdout.strip() for item in modules
        ]

    def add_loudspeaker(self, name):
        """Add a sink whose monitor carries the output of `create_player(name)`."""
        self._run_pactl("load-module", "module-null-sink", f"sink_name={name}_room norewinds=1")

    def remove_device(self, name):
        for module in reversed(self._modules.pop(name)):
            self._run_pactl("unload-module", module)

    def create_player(self, name):
        command = [
            *(find_program("pacat"), f"--device={name}_room", "--latency-msec=100"),
            *("--format=s16le", "--rate=16000", "--channels=1"),
        ]

        def open_output():
            options = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            self._players.append(
                subprocess.Popen(command, env=os.environ | self.environment, **options)
            )
            return self._players[-1].stdin

        return AudioPlayer(open_output)

    def close(self):
        for player in self._players:
            player.kill()
            player.wait()
        super().close()
        self._runtime_directory.cleanup()

    def _run_pactl(self, *arguments):
        command = [find_program("pactl"), *arguments]
        env = os.environ | self.environment
        return subprocess.run(command, env=env, capture_output=True, text=True)
