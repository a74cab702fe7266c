"""Stitchers decide where a new window's text replaces the previous text."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING

from wsbridge.engine.stitchers.boundary_weighted import BoundaryWeightedStitcher
from wsbridge.engine.stitchers.seam import Seam, Stitcher, align_words, seam_after
from wsbridge.engine.stitchers.simple import SimpleStitcher
from wsbridge.engine.stitchers.timestamp import TimestampStitcher

if TYPE_CHECKING:
    from wsbridge.engine.settings import EngineConfig

__all__ = [
    "Seam",
    "Stitcher",
    "align_words",
    "create_stitcher",
    "list_stitcher_names",
    "seam_after",
]

_BUILT_IN: dict[str, type[Stitcher]] = {
    "boundary_weighted": BoundaryWeightedStitcher,
    "simple": SimpleStitcher,
    "timestamp": TimestampStitcher,
}


@cache
def _discover_plugins() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="wsbridge.stitchers")}


def list_stitcher_names() -> tuple[str, ...]:
    return (*_BUILT_IN, *_discover_plugins())


def create_stitcher(settings: "EngineConfig") -> Stitcher:
    name = settings.stitching_algorithm
    stitcher: type[Stitcher] = _BUILT_IN.get(name) or _discover_plugins()[name].load()
    return stitcher(settings)
