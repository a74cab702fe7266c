"""Classifies Slack API errors, and describes each with its fix."""

from dataclasses import dataclass

UNREACHABLE = "unreachable"  # The request was not sent
NO_RESPONSE = "no_response"
RATE_LIMITED = "ratelimited"

REINSTALL_HINT = "under 'OAuth & Permissions' in the app's settings, then reinstall the app there."

_AMBIGUOUS_CODES = {NO_RESPONSE, "internal_error", "fatal_error", "request_timeout"}
_TRANSIENT_CODES = {*_AMBIGUOUS_CODES, UNREACHABLE, RATE_LIMITED, "service_unavailable"}
_TOKEN_CODES = {
    "invalid_auth",
    "not_authed",
    "token_revoked",
    "token_expired",
    "account_inactive",
    "not_allowed_token_type",
}
_NOT_EDITABLE_CODES = {
    "message_not_found",
    "cant_update_message",
    "cant_delete_message",
    "edit_window_closed",
}
_FORBIDDEN_UPLOAD_CODES = {
    "blocked_file_type",
    "file_type_not_allowed",
    "file_upload_size_restricted",
    "file_uploads_disabled",
    "file_uploads_except_images_disabled",
    "slack_connect_blocked_file_type",
    "slack_connect_file_upload_sharing_blocked",
    "storage_limit_reached",
}
_INVITE_HINT = "Type '/invite @wsbridge' in it."
_CHANNEL_ERRORS = {
    "not_in_channel": ("The bot is not in {}.", _INVITE_HINT),
    "channel_not_found": (
        "The bot cannot see {}.",
        f"{_INVITE_HINT} If the name is wrong, correct it under 'slack.channels'.",
    ),
    "is_archived": ("{} is archived.", "Unarchive it, or replace it under 'slack.channels'."),
    "restricted_action": (
        "The workspace does not let the bot post in {}.",
        "Ask a Slack admin to allow it in the channel's posting permissions.",
    ),
}


@dataclass(eq=False)
class SlackError(Exception):
    """A failed call. It holds Slack's error code and no request data."""

    code: str
    detail: str = ""  # The missing scope, or the network error
    retry_after_seconds: float = 0.0

    @property
    def may_have_succeeded(self) -> bool:
        return self.code in _AMBIGUOUS_CODES

    @property
    def is_transient(self) -> bool:
        """Whether a retry can succeed without user action."""
        return self.code in _TRANSIENT_CODES

    @property
    def is_token_error(self) -> bool:
        return self.code in _TOKEN_CODES

    @property
    def is_edit_forbidden(self) -> bool:
        return self.code in _NOT_EDITABLE_CODES

    @property
    def is_upload_forbidden(self) -> bool:
        return self.code in _FORBIDDEN_UPLOAD_CODES

    @property
    def is_read_forbidden(self) -> bool:
        """Whether a read is refused although posting may work, as Slack may do for bot tokens."""
        is_retryable = self.is_transient or self.is_token_error
        return not is_retryable or self.code == "not_allowed_token_type"

    @property
    def is_global(self) -> bool:
        return self.is_transient or self.is_token_error or self.code == "missing_scope"

    @property
    def is_channel_error(self) -> bool:
        return self.code.startswith(tuple(_CHANNEL_ERRORS))

    def describe_error(self, channel: str = "", key: str = "token") -> tuple[str, str]:
        """Return the description and the fix. `key` is the config key of the token used."""
        if self.code == RATE_LIMITED:
            return (
                "Slack is limiting the app's calls.",
                "If it persists, create a separate Slack app for this instance, from the manifest.",
            )
        if self.is_transient:
            return (
                f"Slack does not answer ({self.detail or self.code}).",
                "Check this machine's internet connection, and Slack's status page.",
            )
        if key == "app_token":
            return (
                f"Slack refuses 'slack.app_token' ({self.code}), so the slash command is off.",
                "Turn on Socket Mode, make an App-Level Token with the scope connections:write "
                "under the app's 'Basic Information', and restart wsbridge with it.",
            )
        if self.is_token_error:
            return (
                f"Slack refuses 'slack.token' ({self.code}).",
                "Copy the Bot User OAuth Token from the app's 'OAuth & Permissions' page, "
                "and restart wsbridge with it.",
            )
        if self.code == "missing_scope":
            return f"The Slack app lacks the scope {self.detail}.", f"Add it {REINSTALL_HINT}"
        for code, (description, fix) in _CHANNEL_ERRORS.items():
            if self.code.startswith(code):
                return description.format(channel), fix
        return (
            f"Slack answers '{self.code}'{f' for {channel}' if channel else ''}.",
            "Look that error up at https://docs.slack.dev/reference/methods.",
        )
