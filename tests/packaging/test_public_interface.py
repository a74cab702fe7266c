"""The released config keys, commands, topics, payload fields and metrics, which must keep working.

Additions are allowed. Remove an entry only together with an upgrade step in the changelog.
"""

import json
from urllib.request import Request, urlopen

import trustme

from tests.support.harness import normalize_text, run_wsbridge
from tests.support.processes import LOOPBACK, TIMEOUT_SECONDS

TIMER, BUDGET = "Set a timer for twelve minutes.", "We need to talk about the budget."
TOKEN = "0123456789abcdef0123456789abcdef"
CONFIG = """
instance: house
data_dir: data
sources:
  - {name: Küche Süd, id: kitchen, area: Downstairs, microphone: default, language: de}
  - {name: call, pipe: /run/call.fifo, engine: {preset: fast}, draft_words: 10}
  - name: porch
    url: rtsp://camera.invalid/stream
    username: me
    password: !secret camera
    transport: udp
model: {name: base, language: en, translate: false, device: cpu, threads: 0, vocabulary: [Léa]}
engine:
  preset: balanced
  mode: sliding
  window_seconds: 10
  advance_seconds: 2
  stitching_algorithm: boundary_weighted
  minimum_word_match: 2
  discard_previous_words: 4
  use_weighting: true
  confidence_threshold: medium
  draft_words: 20
  anchor_window: false
  probability_votes: false
  chunk_seconds: 8
  overlap_seconds: 2
  pause_seconds: 0.3
  trigger_pause_seconds: 0.8
  max_phrase_seconds: 20
mqtt:
  enabled: true
  host: broker.invalid
  port: 8883
  username: me
  password: !env_var UNSET_PASSWORD fallback
  tls: true
  ca_file: client.pem
  cert_file: client.pem
  key_file: client.pem
  base_topic: home/speech
  publish: [phrase, trigger, speech, words, draft, answer]
  discovery: true
  discovery_prefix: homeassistant
triggers:
  - {id: lights, sentences: ["turn off the {room} light[s]"], sources: [call], match: phrase}
  - {id: help, sentences: [help], match: anywhere, cooldown_seconds: 10}
  - {id: begin, sentences: ["start the meeting [about {title}]"], meeting: start}
lists:
  - {name: room, values: [kitchen, {in: "(living room|lounge)", out: living_room}]}
  - {name: rooms, wildcard: true}
meetings:
  rooms: [{name: board room, sources: [kitchen, call]}]
  silence_minutes: 15
  max_hours: 8
  retention_days: 0
slack:
  token: xoxb-1
  app_token: xapp-1
  allowed_users: [U012AB3CD]
  base_url: https://slack.invalid/api/
  channels: [{channel: "#standup", sources: [call], post: meetings}]
web: {enabled: true, host: 127.0.0.1, port: 8099, token: 0123456789abcdef0123456789abcdef}
wyoming:
  enabled: true
  host: 127.0.0.1
  port: 10300
  zeroconf: false
  max_clients: 8
  max_seconds: 300
  idle_seconds: 30
"""
PHRASE_FIELDS = "id source area text start end language confidence words"
PAYLOAD_FIELDS = {
    "state": "state reason meeting instance",
    "phrase": PHRASE_FIELDS,
    "words": "source phrase_id text",
    "draft": "source text",
    "caption": "source text",
    "trigger/timer": "id trigger source area text slots time",
    "answer": f"{PHRASE_FIELDS} request",
    "meeting": "event id title sources channels start seconds reason",
    "readings": "speech delay load trigger_problem meeting_problem slack_problem",
}
METRICS = [
    'source_state{source="desk",state="listening"} 1',
    'source_level{source="desk"}',
    *(f'part_up{{part="{part}"}} 1' for part in ("model", "mqtt", "triggers", "meetings")),
    'word_delay_seconds_count{source="desk"}',
    *(f'{name}_total{{source="desk"}}' for name in ("words", "phrases", "windows")),
    'lost_speech_seconds_total{source="desk"}',
    'triggers_fired_total{source="desk",trigger="timer"} 1',
    *("triggers_missed_total", "triggers_dropped_total", "mqtt_expired_total", "info{version="),
]


def test_every_config_key_loads(tmp_path):
    identity = trustme.CA().issue_cert("client.invalid").private_key_and_cert_chain_pem
    identity.write_to_path(tmp_path / "client.pem")
    (tmp_path / "secrets.yaml").write_text("camera: s3cret")
    (tmp_path / "config.yaml").write_text(CONFIG)
    result = run_wsbridge("match", "Turn off the lounge light, please.", "--source", "call")
    assert result.returncode == 0, result.stderr
    expected = {"trigger": "lights", "slots": {"room": "living_room"}}
    assert expected.items() <= json.loads(result.stdout).items()


def test_topics_metrics_and_commands(harness):
    timer = {"id": "timer", "sentences": ["(set|start) [a] timer for {1..120:minutes} minute[s]"]}
    service = harness.start_service(
        "desk",
        triggers=[timer],
        mqtt={"publish": ["phrase", "trigger", "speech", "words", "draft", "answer"]},
        web={"token": TOKEN},
    )
    mqtt, desk = harness.mqtt, harness.players["desk"]
    mqtt.publish("wsbridge/desk/hold/set", {"seconds": 0, "id": "doorbell"})
    desk.play(0.5, TIMER)
    assert mqtt.wait_for_messages("wsbridge/desk/trigger/timer")[0]["slots"] == {"minutes": 12}
    mqtt.publish("wsbridge/desk/ask/set", {"request": "topic?", "seconds": 60})
    mqtt.publish("wsbridge/desk/meeting/set", {"action": "start", "title": "B", "channel": "none"})
    meeting_id = mqtt.wait_for_messages("wsbridge/desk/meeting")[0]["id"]
    desk.play(1, BUDGET, 1)
    [answer] = mqtt.wait_for_messages("wsbridge/desk/answer")
    assert (answer["request"], normalize_text(answer["text"])) == ("topic?", normalize_text(BUDGET))
    mqtt.publish("wsbridge/desk/meeting/set", "STOP")
    mqtt.wait_for_latest("wsbridge/desk/meeting", event="stopped", reason="command")

    for name, fields in PAYLOAD_FIELDS.items():
        assert set(fields.split()) <= set(mqtt.wait_for_messages(f"wsbridge/desk/{name}")[0]), name
    assert {"text", "start", "end", "probability"} <= set(answer["words"][0])
    assert set(mqtt.get_payloads("wsbridge/desk/speech")) == {"ON", "OFF"}

    def fetch_text(path, **headers):
        url = f"http://{LOOPBACK}:{service.config['web']['port']}/{path}"
        with urlopen(Request(url, headers=headers), timeout=TIMEOUT_SECONDS) as response:
            return response.read().decode()

    assert fetch_text("healthz")
    assert fetch_text("readyz")
    metrics = fetch_text("metrics", Authorization=f"Bearer {TOKEN}")
    assert [name for name in METRICS if f"wsbridge_{name}" not in metrics] == []

    def run_meetings_command(*arguments):
        return run_wsbridge("meetings", *arguments, "-c", service.config_file, check=True).stdout

    assert service.stop() == 0
    assert meeting_id in run_meetings_command("list")
    assert "budget" in run_meetings_command("search", "budget", "--limit", 1)
    for export_format in ("md", "txt", "srt", "vtt", "jsonl"):
        assert "budget" in run_meetings_command("export", meeting_id, "--format", export_format)
    run_meetings_command("delete", meeting_id)
    assert meeting_id not in run_meetings_command("list")
