"""RTTM, the format in which diarization tools exchange speaker turns."""

from collections.abc import Iterable, Iterator


def format_rttm(
    recording: str, turns: Iterable[tuple[float, float, str]], channel: int = 1
) -> Iterator[str]:
    """Yield a line for each start, end and speaker in `turns`."""
    for start, end, speaker in turns:
        fields = f"{_format_name(recording)} {channel} {start:.3f} {end - start:.3f}"
        yield f"SPEAKER {fields} <NA> <NA> {_format_name(speaker)} <NA> <NA>\n"


def _format_name(name: str) -> str:
    """Return valid UTF-8 with underscores for spaces, since spaces separate the fields."""
    return "_".join(name.split()).encode(errors="replace").decode()
