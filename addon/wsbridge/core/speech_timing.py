"""The durations that separate an isolated command from continuous speech."""

MAX_COMMAND_SECONDS = 3.5
ISOLATING_GAP_SECONDS = 1.5
