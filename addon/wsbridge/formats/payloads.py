"""Serializes events and states to the public JSON payloads."""

from datetime import UTC, datetime
from typing import Any

from wsbridge.core.events import Phrase, Status


def format_iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def build_phrase_payload(phrase: Phrase, source: str, area: str | None) -> dict[str, Any]:
    return {
        "id": phrase.id,
        "source": source,
        "area": area,
        "text": phrase.text,
        "speaker": phrase.speaker,
        "start": format_iso_time(phrase.start),
        "end": format_iso_time(phrase.end),
        "language": phrase.language,
        "confidence": round(phrase.confidence, 3),
        "words": [
            {
                "text": word.text.strip(),
                "start": round(word.start - phrase.start, 3),
                "end": round(word.end - phrase.start, 3),
                "probability": round(word.probability, 3),
            }
            for word in phrase.words
        ],
    }


def build_state_payload(status: Status) -> dict[str, Any]:
    return {"state": status.state, "reason": status.reason, "meeting": status.meeting}
