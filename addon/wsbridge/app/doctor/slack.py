"""Converts the results of the Slack integration's check to findings."""

from collections.abc import Iterator

from wsbridge.app.doctor.findings import Finding, create_failure, create_success, create_warning
from wsbridge.integrations.slack import check
from wsbridge.integrations.slack.settings import SlackConfig


def check_slack(config: SlackConfig) -> Iterator[Finding]:
    for result in check.check_slack(config):
        text = f"{result.subject}: {result.detail}"
        if not result.ok:
            yield create_failure(text, result.fix)
        else:
            yield create_warning(text, result.fix) if result.fix else create_success(text)
