"""Configures the service for the demo, and runs it."""

from mimetypes import guess_type
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.text import Text

from wsbridge.app.config.load import parse_config
from wsbridge.app.demo import CLIP
from wsbridge.app.demo.broker import LOOPBACK, print_messages, run_embedded_broker
from wsbridge.app.service import Service
from wsbridge.core.errors import SourceError
from wsbridge.core.events import Status
from wsbridge.integrations.web.token import TOKEN_FILE_NAME

_TRIGGERS = [
    {"id": "lights", "sentences": ["turn {state} [the] {room} light[s]"]},
    {"id": "good_night", "sentences": ["good night"]},
]
_LISTS = [
    {"name": "state", "values": ["on", "off"]},
    {"name": "room", "values": ["kitchen", "bedroom", "living room"]},
]


async def run_demo(source: str | None, web_port: str | None) -> None:
    async with run_embedded_broker() as port:
        with TemporaryDirectory() as data_dir:
            settings = {
                "sources": [_build_source_config(source or str(CLIP))],
                "mqtt": {"host": LOOPBACK, "port": port, "discovery": False},
                "model": {"second_pass": "off"},  # avoids a 2.5 GB download
                "triggers": _TRIGGERS,
                "lists": _LISTS,
                "web": {"port": web_port},
                "instance": "demo",
                "data_dir": data_dir,
            }
            config = parse_config(settings, lambda key: "--port" if "web" in key else "--source")
            service = Service(config, wait_online=False)
            async with print_messages(config.mqtt, service.console):
                service.tasks.spawn_task(_print_web_address(service))
                await _run_until_source_fails(service)


def _build_source_config(source: str) -> dict[str, str]:
    # Uses the file extension, since the file may not exist
    is_media = (guess_type(source)[0] or "").startswith(("audio/", "video/"))
    is_url = "://" in source or is_media or Path(source).exists()
    return {"name": "demo", "url" if is_url else "microphone": source}


async def _print_web_address(service: Service) -> None:
    web = service.web
    await web.started.wait()
    await web.token.save_attempted.wait()
    token_path = service.config.data_dir / TOKEN_FILE_NAME
    service.console.print_line(Text(f"Open {web.url} for the web UI. Its token: {token_path}"))


async def _run_until_source_fails(service: Service) -> None:
    """Raise `SourceError` on the first source failure, which the service would retry."""

    async def raise_source_error(reason: str) -> None:
        raise SourceError(reason)

    def handle_status(status: Status) -> None:
        if failure := service.pipelines[status.source].failure:
            service.tasks.spawn_task(raise_source_error(failure))

    service.bus.subscribe(Status, handle_status)
    await service.run()
