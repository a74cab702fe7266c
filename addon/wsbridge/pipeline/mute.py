"""Persists each source's listening switch. A source whose saved state is uncertain starts muted.

Markers are keyed by slug, but a config change can move a muted input to another slug. Each slug
therefore has a second marker, with the fingerprint of its input.
"""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from wsbridge.audio.urls import remove_credentials
from wsbridge.core.health import HealthRegistry
from wsbridge.core.markers import MarkerStore
from wsbridge.core.storage import DataDirectory
from wsbridge.pipeline.settings import SourceConfig

_MUTED, _MUTED_IN_MEETING = "muted", "meeting-muted"
_INPUT, _REMOVED = "input-", "removed-"  # Prefixes of a fingerprint marker
_FINGERPRINT_BYTES = 4


class MuteStore:
    def __init__(
        self, data_directory: DataDirectory, sources: Iterable[SourceConfig], health: HealthRegistry
    ) -> None:
        # The instance name distinguishes this service's sources in a shared directory.
        self._listening = f"listening-{data_directory.instance}"
        self._directory = directory = data_directory.path
        pattern = f"{_MUTED}|{re.escape(self._listening)}"
        self.markers = MarkerStore(directory, pattern, "Listening switch", health)
        self._input_markers = MarkerStore(
            directory, rf"(?:{_INPUT}|{_REMOVED})\w+", "Source inputs", health
        )
        # For the meeting-only sources, which are not in `sources` and have no fingerprint
        self._meeting_markers = MarkerStore(directory, _MUTED_IN_MEETING, "Meeting mute", health)
        self._fingerprints = {source.slug: _compute_fingerprint(source) for source in sources}

    def load_mutes(self) -> dict[str, str]:
        """Return the slugs that start muted, each with a reason unless the user muted it."""
        markers, slugs = self.markers.list_markers(), self._fingerprints.keys()
        inputs = dict(self._input_markers.list_markers())
        muted = {slug for slug, state in markers if state == _MUTED}
        listening = {slug for slug, state in markers if state != _MUTED} - muted
        private = muted | list_meeting_slugs(self._directory, "paused")
        mutes = dict.fromkeys(muted & slugs, "")
        for slug in slugs - muted:
            if reason := self._find_mute_reason(slug, slug not in listening, private, inputs):
                mutes[slug] = reason
            self.markers.set_state(slug, _MUTED if reason else self._listening)
            if self.markers.error_message or not self.markers.is_writable:
                mutes[slug] = f"a mute may have been lost, since {self._directory} is not writable"
        if not self.markers.error_message:  # Keep the old fingerprints until the mutes are saved.
            for slug in slugs - (private & inputs.keys()):
                self._input_markers.set_state(slug, _INPUT + self._fingerprints[slug])
            for slug in (private & inputs.keys()) - slugs:
                self._input_markers.set_state(slug, inputs[slug].replace(_INPUT, _REMOVED))
            for slug in listening - slugs:
                self.markers.set_state(slug, None)
                if slug not in private:
                    self._input_markers.set_state(slug, None)
        return mutes | {slug: "" for slug, _ in self._meeting_markers.list_markers()}

    def save_mute(self, slug: str, is_muted: bool) -> None:
        """Persist `is_muted`. While muted, a source keeps its input's stored fingerprint."""
        if slug not in self._fingerprints:
            self._meeting_markers.set_state(slug, _MUTED_IN_MEETING if is_muted else None)
            return
        self.markers.set_state(slug, _MUTED if is_muted else self._listening)
        if not is_muted:
            self._input_markers.set_state(slug, _INPUT + self._fingerprints[slug])

    def _find_mute_reason(
        self, slug: str, is_new: bool, private: set[str], inputs: dict[str, str]
    ) -> str | None:
        """Return a mute reason if `slug` may use the input of a muted or paused slug in `private`.

        `inputs` has each slug's fingerprint marker. Data of release 0.1.0 has none.
        """
        fingerprint = self._fingerprints[slug]
        if not is_new and inputs.get(slug, fingerprint).endswith(fingerprint):
            return None
        for other in sorted(private - {slug}):
            marker = inputs.get(other, "")
            if other in self._fingerprints:
                is_displaced = bool(marker) and not marker.endswith(self._fingerprints[other])
            else:
                is_displaced = is_new or marker.startswith(_INPUT)
            if is_displaced or marker.endswith(fingerprint):
                return f"this source may be '{other}' renamed, which was muted or paused"
        has_other_input = any(inputs[key].endswith(fingerprint) for key in inputs.keys() - {slug})
        if has_other_input and slug in list_meeting_slugs(self._directory, "on"):
            return "its meeting would continue with the input of another source"
        return None


def get_mute_filename(slug: str) -> str:
    return f"{slug}.{_MUTED}"


def list_meeting_slugs(directory: Path, state: str) -> set[str]:
    """Return the slugs, except meeting-only ones, whose marker in `directory` has `state`."""
    slugs = (path.name.partition(".meeting-")[0] for path in directory.glob(f"*.meeting-*-{state}"))
    return {slug for slug in slugs if "." not in slug}


def _compute_fingerprint(source: SourceConfig) -> str:
    """Hash the settings that select the audio of `source`."""
    address = remove_credentials(source.url) if source.url else getattr(source, source.kind)
    settings = (source.kind, address, source.token, source.audio_track, source.channel_index)
    return hashlib.blake2s(ascii(settings).encode(), digest_size=_FINGERPRINT_BYTES).hexdigest()
