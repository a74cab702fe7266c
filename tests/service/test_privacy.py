"""Mutes and meeting commands, through the real service, model and broker."""

import os
import shutil
from pathlib import Path

from tests.support.faults import assert_transcribed, wait_for_state
from tests.support.harness import normalize_text
from tests.support.media import save_audio
from tests.support.processes import TIMEOUT_SECONDS
from tests.support.slack_fixtures import slack
from tests.support.speech import build_audio, encode_pcm
from wsbridge.meetings.database import Database
from wsbridge.meetings.repository import MeetingRepository

__all__ = ["slack"]

BUDGET, SECRET = "We need to talk about the budget.", "This part is a secret."
WEATHER = "The weather is very nice today."
LISTENING, STATE = "wsbridge/desk/listening/set", "wsbridge/desk/state"


def read_transcripts(service):
    repository = MeetingRepository(Database(Path(service.config["data_dir"])))
    return [
        normalize_text(
            " ".join(e.text for e in repository.read_transcript(meeting.id).entries if e.source)
        )
        for meeting in reversed(repository.list_meetings())
    ]


def send_meeting_command(harness, action, state):
    harness.mqtt.publish("wsbridge/desk/meeting/set", action)
    harness.mqtt.wait_for_latest(STATE, meeting=state)


def test_retained_off_mutes_until_on_and_mute_survives_the_loss_of_the_data_directory(harness):
    harness.mqtt.publish(LISTENING, "OFF", retain=True)
    service = harness.create_service("desk").start()
    wait_for_state(harness, "desk", "muted")
    assert {payload["state"] for payload in harness.mqtt.get_payloads(STATE)} == {"muted"}
    harness.mqtt.publish(LISTENING, "ON")
    wait_for_state(harness, "desk", "listening")
    assert service.stop() == 0
    service.start()
    wait_for_state(harness, "desk", "listening")
    assert_transcribed(harness, "desk", harness.players["desk"])

    harness.mqtt.publish(LISTENING, "OFF")
    wait_for_state(harness, "desk", "muted")
    assert service.stop() == 0
    shutil.rmtree(service.config["data_dir"])
    service.start()
    wait_for_state(harness, "desk", "muted", "last reported to the broker")


def test_commands_apply_at_audio_arrival_time_on_a_backlogged_pipe(harness):
    os.mkfifo(fifo := harness.directory / "desk.fifo")
    service = harness.create_service({"name": "desk", "pipe": str(fifo)}).start()
    with fifo.open("wb") as pipe:

        def write_audio(*parts):
            pipe.write(encode_pcm(build_audio(0.5, *parts, 0.5)))
            pipe.flush()

        write_audio(*["Is the front door open?", 0.3] * 12)
        for action, state, sentence in [
            ("START", "on", BUDGET),
            ("PAUSE", "paused", SECRET),
            ("RESUME", "on", WEATHER),
            ("STOP", "off", "Turn on the kitchen lights."),
            ("START", "on", "Good morning everyone."),
            ("STOP", "off", "Thanks for coming."),
        ]:
            send_meeting_command(harness, action, state)
            write_audio(sentence)
    harness.mqtt.wait_for_match("wsbridge/desk/phrase", lambda p: "coming" in p["text"], "the end")
    assert service.stop() == 0
    expected = [normalize_text(f"{BUDGET} {WEATHER}"), "good morning everyone"]
    assert read_transcripts(service) == expected
    assert "secret" not in " ".join(harness.wait_for_phrases("desk"))


def test_words_after_a_spoken_pause_are_excluded(harness):
    trigger = {"id": "pause", "sentences": ["pause the meeting"], "meeting": "pause"}
    service = harness.start_service("desk", triggers=[trigger])
    send_meeting_command(harness, "START", "on")
    harness.players["desk"].play(1, BUDGET, 2.5, "Pause the meeting.", 1, SECRET, 2)
    harness.mqtt.wait_for_latest(STATE, meeting="paused")
    assert service.stop() == 0
    [transcript] = read_transcripts(service)
    assert transcript.startswith(normalize_text(BUDGET))
    assert "secret" not in transcript + " ".join(harness.wait_for_phrases("desk"))


def test_meeting_on_a_file_ends_and_is_delivered(harness, slack):
    file = save_audio(build_audio(6, BUDGET), harness.directory / "talk.wav")
    service = harness.start_service({"name": "desk", "url": str(file)}, slack=slack.build_config())
    send_meeting_command(harness, "START", "on")
    assert service.process.wait(TIMEOUT_SECONDS) == 0
    assert harness.mqtt.wait_for_messages("wsbridge/desk/meeting", 2)[1]["reason"] == "audio"
    assert "budget" in str(slack.get_thread_file())
