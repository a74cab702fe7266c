"""JSON payloads and subtitles."""
