import json
import random
from contextlib import suppress

import pytest

from wsbridge.meetings.commands import ACTIONS, MeetingCommand, parse_command


@pytest.mark.parametrize(
    ("payload", "command"),
    [
        ("START", MeetingCommand("start")),
        (" Stop\n", MeetingCommand("stop")),
        ('{"action": "PAUSE"}', MeetingCommand("pause")),
        ('{"action": "start", "title": "", "channel": null}', MeetingCommand("start")),
        ('{"action": "start", "title": " a\\n\\u001bb\\ud800"}', MeetingCommand("start", "a b")),
    ],
)
def test_valid_payload_is_parsed(payload, command):
    assert parse_command(payload) == command


@pytest.mark.parametrize(
    "payload",
    [
        *("", "ON", "{}", "{", '["start"]', '{"title": "x"}', '{"action": null}'),
        '{"action": "start", "channel": false}',
        '{"action": "start", "channels": "none"}',
        json.dumps({"action": "start", "title": "x" * 201}),
        '{"action":' + "[" * 4000,
    ],
    ids=lambda payload: payload[:40],
)
def test_invalid_payload_is_rejected(payload):
    with pytest.raises(ValueError, match=r"\.$"):
        parse_command(payload)


def test_random_payload_is_parsed_or_rejected():
    rng, accepted = random.Random(0), 0
    values = [*ACTIONS, None, 1, 1e999, [], {}, "", "\0", "\ud800", "a\u2028b", "x" * 300]
    for _ in range(3000):
        keys = rng.sample(["action", "title", "channel", "self"], rng.randint(0, 3))
        payload = json.dumps({key: rng.choice(values) for key in keys})
        with suppress(ValueError):
            command = parse_command(payload[: rng.choice([None, rng.randrange(40)])])
            assert command.action in ACTIONS
            assert (command.title or "").isprintable()
            accepted += 1
    assert accepted
