"""Records each alert that waits for the rest of its sentence, so that a crash cannot lose it."""

from collections.abc import Iterable

from wsbridge.core.clock import Clock
from wsbridge.core.health import HealthRegistry
from wsbridge.core.markers import MarkerStore
from wsbridge.core.storage import DataDirectory
from wsbridge.triggers.deduplication import Detection


class PendingAlertStore:
    """Stores the trigger's id and time for each source's earliest pending alert, and no speech."""

    def __init__(self, data: DataDirectory, clock: Clock, health: HealthRegistry) -> None:
        directory = data.path / f"outbox-{data.instance}.pending"
        self._markers = MarkerStore(directory, r"\d+-.+", "Alerts", health)
        self._clock = clock
        self._states = dict(self._markers.list_markers())

    def list_alerts(self) -> list[tuple[str, str, float]]:
        """Return the source, the trigger's id and the monotonic time of each stored alert."""
        fields = ((slug, *state.split("-", 1)) for slug, state in self._states.items())
        return [
            (slug, trigger_id, int(unix_time) - self._clock.wall_offset)
            for slug, unix_time, trigger_id in fields
        ]

    def save_alerts(self, detections: Iterable[Detection]) -> None:
        """Replace the stored alerts with `detections`, each of which has one match."""
        states: dict[str, str] = {}
        for item in detections:
            trigger = item.matches[0].trigger
            if not item.identification.get_refusal(trigger.allowed_speakers):
                unix_time = round(item.end + self._clock.wall_offset)
                states.setdefault(item.source, f"{unix_time}-{trigger.id}")
        for slug in self._states | states:
            if states.get(slug) != self._states.get(slug):
                self._markers.set_state(slug, states.get(slug))
        self._states = states
