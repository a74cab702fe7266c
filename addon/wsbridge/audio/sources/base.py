"""The interface of all source types."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from threading import Event

from wsbridge.core.samples import Samples

# Includes the time that an on-demand RTSP proxy takes to reach its camera
OPEN_TIMEOUT_SECONDS = 15.0
STALL_TIMEOUT_SECONDS = 5.0


@dataclass(frozen=True)
class Interruption:
    """Audio has stopped arriving, but the source remains open."""

    reason: str


class Source(ABC):
    """One connection to an audio source. `read` blocks, so it runs in its own thread."""

    description = ""  # describes the original audio format; set once the source is open
    is_finite = False  # If true, the source is not reopened after its end
    supports_backpressure = False  # If true, unread audio accumulates, and is drained while muted
    is_buffered = True  # If true, a short delay between reads loses no audio

    def get_unread_seconds(self) -> float:
        """Return the duration of the audio that waits in the system's buffer, if it is known."""
        return 0.0

    @abstractmethod
    def read(self, stop: Event) -> Iterator[Samples | Interruption]:
        """Yield audio until the stream ends or `stop` is set. Raise `SourceError` on failure.

        An empty array means that a poll timed out.
        """
