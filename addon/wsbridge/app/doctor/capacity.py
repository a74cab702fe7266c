"""Estimates source capacity and recommends a model from a measured load."""

from collections.abc import Iterator

from wsbridge.app.config.root import Config
from wsbridge.app.doctor.findings import Finding, create_failure, create_success, create_warning

# Inference cost relative to base: measured up to small, and extrapolated for larger models.
_RELATIVE_COSTS = {
    "tiny": 0.5,
    "base": 1.0,
    "small": 2.6,
    "medium": 8.0,
    "large-v3-turbo": 10.0,
    "large-v2": 16.0,
    "large-v3": 16.0,
}
_MEASURED_SIZES = ("tiny", "base", "small")
_MAX_UTILIZATION = 0.7  # Above this utilization, requests queue and latency grows
# Below this utilization, the engine compensates by running fewer inferences
_OVERLOAD_UTILIZATION = 1.25
_TYPICAL_ACTIVE_SOURCE_COUNT = 2
_MIN_LOAD_SETTINGS = "model.name: tiny with engine.preset: fast"


def assess_capacity(config: Config, load: float, live_load: float) -> Iterator[Finding]:
    """Yield findings on capacity, given the recognizer utilization of one continuous speaker.

    `load` is measured with the settings in `config`, and `live_load` with the `live` preset.
    """
    source_count = max(len(config.sources), 1)
    recommendation = _recommend_model(
        config.model.name, live_load, min(source_count, _TYPICAL_ACTIVE_SOURCE_COUNT)
    )
    cost = f"a source uses {load:.1%} of the recognizer during speech"
    fix = f"Use {recommendation}, or a faster machine."
    if load > _OVERLOAD_UTILIZATION:
        yield create_failure(f"{cost}, so this machine cannot keep up with one", fix)
    elif not (active_count := int(_MAX_UTILIZATION / load)):
        yield create_warning(f"{cost}, so latency will be high", fix)
    else:
        capacity = f"{active_count} source{'s' * (active_count > 1)} with concurrent speech"
        text = f"{cost}, so this machine supports {capacity}; idle ones cost little"
        if active_count >= source_count:
            yield create_success(text)
        else:
            yield create_warning(
                text,
                f"If all {source_count} are active, use a smaller model or a second machine.",
            )
        yield create_success(f"the most accurate setting for this machine is {recommendation}")


def _recommend_model(name: str, live_load: float, active_count: int) -> str:
    current_cost = _RELATIVE_COSTS.get(name.removesuffix(".en"))
    cost_ratios = (
        {size: _RELATIVE_COSTS[size] / current_cost for size in _MEASURED_SIZES}
        if current_cost
        else {}
    )
    loads = {size: ratio * live_load for size, ratio in ({name: 1.0} | cost_ratios).items()}
    feasible_sizes = [
        size for size, load in loads.items() if load * active_count <= _MAX_UTILIZATION
    ]
    if not feasible_sizes:
        return _MIN_LOAD_SETTINGS
    return f"model.name: {max(feasible_sizes, key=loads.__getitem__)} with engine.preset: live"
