"""The inference server as a Ray Serve deployment. It requires the extra `ray`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ray import serve
from starlette.applications import Starlette

from wsbridge.app.config.load import load_config
from wsbridge.app.inference_server import create_server


class InferenceReplica:
    async def __init__(self, config_file: str) -> None:  # type: ignore[misc]
        """Load the default model. Ray Serve routes no request to a replica until then."""
        config = load_config(Path(config_file), needs_sources=False)
        self._server, self._models = create_server(config)
        await self._models.load_default_model()

    def __serve_build_asgi_app__(self) -> Starlette:
        return self._server.app

    async def check_health(self) -> None:
        """Raise if a worker supervisor has failed, so that Serve replaces this replica."""
        if failure := self._models.tasks.failure:
            raise failure


def build_app(arguments: Mapping[str, str]) -> Any:
    """`arguments["config_file"]` is the path of wsbridge's config on every node."""
    deployment = serve.deployment(name="inference")(serve.ingress()(InferenceReplica))
    return deployment.bind(arguments["config_file"])
