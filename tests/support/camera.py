"""An RTSP camera: MediaMTX, fed by FFmpeg."""

import base64
import hashlib
import json
import subprocess

from tests.support.media import RAW_INPUT, build_ffmpeg_command
from tests.support.player import AudioPlayer
from tests.support.processes import (
    LOOPBACK,
    Process,
    accepts_connections,
    find_free_port,
    find_program,
    wait_until,
)

CODECS = {
    "aac": ("-c:a", "aac", "-ar", "44100"),
    "alaw": ("-c:a", "pcm_alaw", "-ar", "8000"),
    "mulaw": ("-c:a", "pcm_mulaw", "-ar", "8000"),
    "opus": ("-c:a", "libopus", "-ar", "48000", "-ac", "2"),
}
_VIDEO = ("-re", "-f", "lavfi", "-i", "color=size=64x64:rate=5", "-c:v", "mpeg4")
_LOW_LATENCY = ("-probesize", "32", "-analyzeduration", "0")


class RtspServer(Process):
    """Publishing is unauthenticated. Reading requires `login`, if given."""

    def __init__(self, directory, login=None):
        self.port = find_free_port()
        self._directory = directory
        self._publishers = []
        reader = {"user": "any"}
        if login:
            digest = base64.b64encode(hashlib.sha256(login[1].encode()).digest()).decode()
            reader = {"user": login[0], "pass": f"sha256:{digest}"}
        settings = {
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "rtspAddress": f"{LOOPBACK}:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {**reader, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        config_file = directory / f"mediamtx-{self.port}.yml"
        config_file.write_text(json.dumps(settings))
        super().__init__(
            [find_program("mediamtx"), config_file], config_file.with_suffix(".log"), cwd=directory
        )

    def start(self):
        super().start()
        wait_until(lambda: accepts_connections(self.port), lambda: f"MediaMTX:\n{self.log}")
        return self

    def get_url(self, path, login=""):
        return f"rtsp://{login and f'{login}@'}{LOOPBACK}:{self.port}/{path}"

    def create_camera(self, path, codec="aac"):
        """Return an `AudioPlayer` that publishes to `path`, and reconnects after a restart."""
        command = build_ffmpeg_command(
            *_LOW_LATENCY, *RAW_INPUT, *CODECS[codec], *self._get_output_options(path)
        )

        def open_output():
            publisher = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
            self._publishers.append(publisher)
            return publisher.stdin

        return self._start_publisher(path, lambda: AudioPlayer(open_output))

    def create_camera_without_audio(self, path):
        publisher = Process(
            build_ffmpeg_command(*_VIDEO, *self._get_output_options(path)),
            self._directory / "video.log",
        )
        self._publishers.append(self._start_publisher(path, publisher.start).process)

    def close(self):
        for publisher in self._publishers:
            publisher.kill()
            publisher.wait()
        super().close()

    def _get_output_options(self, path):
        return "-muxdelay", "0", "-f", "rtsp", "-rtsp_transport", "tcp", self.get_url(path)

    def _start_publisher(self, path, start):
        line = f"is publishing to path '{path}'"
        previous_count, publisher = self.log.count(line), start()
        wait_until(lambda: self.log.count(line) > previous_count, lambda: f"a camera:\n{self.log}")
        return publisher
