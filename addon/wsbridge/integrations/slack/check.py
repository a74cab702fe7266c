"""Checks the tokens, scopes and channels of a config, without posting anything."""

from collections.abc import Iterator
from dataclasses import dataclass

from wsbridge.integrations.slack.api import ChannelInfo, SlackApi, get_header
from wsbridge.integrations.slack.errors import REINSTALL_HINT, SlackError
from wsbridge.integrations.slack.settings import SlackConfig

_SCOPE_PREFIXES = {"public": "channels", "private": "groups"}


@dataclass(frozen=True)
class Finding:
    """A check result. With both `ok` and `fix` set, it is a warning."""

    subject: str
    ok: bool
    detail: str
    fix: str = ""


def check_slack(config: SlackConfig) -> list[Finding]:
    """Run all checks, blocking. Return no findings if Slack is not configured."""
    if not config.token:
        return []
    api = SlackApi(config)
    try:
        findings = list(check_posting(api, config))
    except SlackError as error:
        return [Finding("connection", False, *error.describe_error())]
    if config.app_token:
        try:
            api.call_method("apps_connections_open", app_token=config.app_token)
        except SlackError as error:
            findings.append(Finding("app_token", False, *error.describe_error(key="app_token")))
        else:
            fix = "" if config.allowed_users else "List their member IDs in 'slack.allowed_users'."
            detail = f"{len(config.allowed_users)} user(s) may use the slash command."
            findings.append(Finding("app_token", True, detail, fix))
    return findings


def check_posting(api: SlackApi, config: SlackConfig) -> Iterator[Finding]:
    """Check the bot token, scopes and channels. Raise `SlackError` on a transient error."""
    try:
        identity = api.call_method("auth_test")
    except SlackError as error:
        if error.is_transient:
            raise
        yield Finding("token", False, *error.describe_error())
        return
    yield Finding("token", True, f"Signed in to {identity['team']} as {identity['user']}.")

    scope_header = get_header(identity, "x-oauth-scopes")
    granted_scopes = {scope.strip() for scope in (scope_header or "").split(",")}
    has_meetings = any(entry.post == "meetings" for entry in config.channels)
    required_scopes = [
        "chat:write",
        *["files:write"] * has_meetings,
        *["commands"] * bool(config.app_token),
    ]
    if scope_header is not None:
        missing_scopes = ", ".join(
            scope for scope in required_scopes if scope not in granted_scopes
        )
        description = SlackError("missing_scope", missing_scopes).describe_error()
        yield Finding(
            "scopes",
            not missing_scopes,
            *(description if missing_scopes else [", ".join(required_scopes)]),
        )

    joined_channels = {kind: api.list_channels(kind) for kind in _SCOPE_PREFIXES}
    for channel in config.channel_names:
        yield _check_channel(channel, joined_channels, granted_scopes)


def _check_channel(
    channel: str,
    joined_channels: dict[str, dict[str, ChannelInfo] | None],
    granted_scopes: set[str],
) -> Finding:
    for kind, channels in joined_channels.items():
        if channels and channel in channels:
            if channels[channel].is_archived:
                return Finding(channel, False, *SlackError("is_archived").describe_error(channel))
            if (scope := f"{_SCOPE_PREFIXES[kind]}:history") not in granted_scopes:
                detail = f"Posts in {channel} cannot be read back, so a restart opens a new thread."
                return Finding(channel, True, detail, f"Add the scope {scope} {REINSTALL_HINT}")
            return Finding(channel, True, f"The bot is in {channel}.")
    if missing_scopes := [
        f"{_SCOPE_PREFIXES[kind]}:read"
        for kind, channels in joined_channels.items()
        if channels is None
    ]:
        detail = f"Cannot tell whether the bot is in {channel}."
        return Finding(
            channel, True, detail, f"Add {' and '.join(missing_scopes)} {REINSTALL_HINT}"
        )
    return Finding(
        channel,
        "chat:write.public" in granted_scopes,
        *SlackError("channel_not_found").describe_error(channel),
    )
