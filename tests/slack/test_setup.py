"""The config's `slack` and `meetings` sections, the manifest, and the check that doctor runs."""

from importlib.resources import files

import pytest
import yaml

from wsbridge.app.config.load import load_config
from wsbridge.core.errors import ConfigError
from wsbridge.core.schema import Section
from wsbridge.integrations.slack.check import check_slack
from wsbridge.integrations.slack.settings import SlackConfig

SOURCES = "sources: [{name: Desk, pipe: a}, {name: call, pipe: b}]\n"
TOKEN = "slack:\n  token: xoxb-hush\n"
CHANNEL = "  channels: [standup]\n"


def load_config_text(tmp_path, text):
    (tmp_path / "config.yaml").write_text(SOURCES + text)
    return load_config(tmp_path / "config.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TOKEN + "  channels:\n    - channel: #standup\n", ":5: .*unquoted # for a comment"),
        (TOKEN + "  channels:\n    - #standup\n", "unquoted # for a comment"),
        (TOKEN + "  channels: #standup\n", "unquoted # for a comment"),
        (TOKEN + "  channels: ['stand up']\n", "channel's name"),
        (TOKEN + "  channels: [{channel: a, sources: [dsk]}]\n", "Did you mean 'desk'"),
        (TOKEN + "  channels: [{channel: a, post: all}]\n", "meetings, phrases, triggers"),
        (TOKEN + "  channels: [{channel: a, sources: []}]\n", "sources: .*(empty|no entries)"),
        (TOKEN + "  channels:\n    - channel: a\n      sources:\n      # - desk\n", "sources: "),
        (TOKEN + "  channels: [{channel: a, post: phrases, default: true}]\n", "only to 'post: m"),
        ("slack:\n" + CHANNEL, "channels: needs a 'token'"),
        ("slack:\n  app_token: xapp-hush\n", "app_token: needs a 'token'"),
        ("slack:\n  token: xapp-hush\n" + CHANNEL, "must start with xoxb-"),
        ("slack:\n  token: xoxp-hush\n" + CHANNEL, "Bot User OAuth Token"),
        (TOKEN + CHANNEL + "  app_token: xoxb-hush\n", "must start with xapp-"),
        (TOKEN + CHANNEL + "  allowed_users: [U012AB3CD]\n", "needs an 'app_token'"),
        (TOKEN + CHANNEL + "  app_token: xapp-1\n  allowed_users: ['@anna']\n", "member ID"),
        (TOKEN + CHANNEL + "  base_url: slack.com\n", "an address such as"),
        (
            "meetings:\n  rooms: [{name: a, sources: [desk]}, {name: b, sources: [call, Desk]}]",
            r"rooms\[1\].sources: 'desk' is already in the room 'a'",
        ),
        ("meetings:\n  rooms: [{name: a, sources: []}]", "at least one source"),
    ],
)
def test_invalid_config_error_names_cause(tmp_path, text, message):
    with pytest.raises(ConfigError, match=message) as error:
        load_config_text(tmp_path, text)
    assert "hush" not in str(error.value)


def test_channel_spellings_are_normalized(tmp_path):
    text = TOKEN + "  channels: [standup, '#Standup', {channel: C012AB3CD, sources: call}]"
    slack = load_config_text(tmp_path, text).slack
    assert slack.get_channels("meetings", ["desk"]) == ("#standup",)
    assert slack.get_channels("meetings", ["desk", "call"]) == ("#standup", "C012AB3CD")


def run_check(slack, **overrides):
    channels = ["#standup", "#board", slack.channels["log"].id]
    findings = check_slack(Section(SlackConfig)(slack.build_config(channels, **overrides)))
    assert not any(channel.messages for channel in slack.channels.values())
    return {
        finding.subject: (finding.ok, f"{finding.detail} {finding.fix}")
        for finding in findings
        if finding.fix
    }


def test_manifest_lists_exactly_the_required_scopes(slack):
    manifest = yaml.safe_load((files("wsbridge.integrations.slack") / "manifest.yaml").read_text())
    scopes = set(manifest["oauth_config"]["scopes"]["bot"])
    slash_options = {"app_token": slack.app_token, "allowed_users": ["U012AB3CD"]}
    slack.scopes = scopes
    assert run_check(slack, **slash_options) == {}
    for scope in scopes:
        slack.scopes = scopes - {scope}
        assert scope in str(run_check(slack, **slash_options))


def test_check_reports_fix_for_each_error(slack):
    slack.channels["standup"].member = False
    slack.channels["board"].archived = True
    finding = run_check(slack, app_token="xapp-wrong")
    assert {subject: ok for subject, (ok, _) in finding.items()} == dict.fromkeys(
        ("#standup", "#board", "app_token"), False
    )
    assert "/invite" in finding["#standup"][1]
    assert "Unarchive" in finding["#board"][1]
    assert "Bot User OAuth Token" in run_check(slack, token="xoxb-wrong")["token"][1]
    slack.stop_listening()
    assert "internet connection" in run_check(slack)["connection"][1]


@pytest.mark.parametrize(
    ("channels", "expected"),
    [
        ("[a]", ("#a",)),
        ("[a, {channel: b, sources: [call]}, {channel: c, post: phrases}]", ("#a",)),
        ("[a, b]", ()),
        ("[a, b, {channel: c, default: true, sources: [call]}]", ()),
        ("[a, {channel: b, default: true}, {channel: c, default: true}]", ("#b", "#c")),
    ],
)
def test_default_channels_follow_config(tmp_path, channels, expected):
    slack = load_config_text(tmp_path, f"{TOKEN}  channels: {channels}").slack
    assert slack.get_default_channels(iter(["desk"])) == expected
