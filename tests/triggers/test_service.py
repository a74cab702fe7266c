"""From speech to the broker, with the real service and model."""

import signal
import time
from datetime import datetime

import numpy as np
import psutil

from tests.support.harness import normalize_text
from tests.support.speech import build_audio

LOCK, LIGHTS = "Lock the front door.", "Turn on the kitchen lights."
TRIGGERS = [
    {"id": "lock", "sentences": ["lock the front door"]},
    {"id": "lights", "sentences": ["turn on the {room} light[s]"]},
    {"id": "timer", "sentences": ["set a timer for {1..120:minutes} minute[s]"]},
    {"id": "assist", "sentences": ["computer {request}"]},
    {"id": "fire", "sentences": ["emergency"], "match": "anywhere"},
    {"id": "night", "sentences": ["good night"], "cooldown_seconds": 600},
]
CONFIG = {"triggers": TRIGGERS, "lists": [{"name": "room", "values": ["kitchen", "bedroom"]}]}


def wait_for_triggers(harness, count):
    return [
        payload["trigger"]
        for payload in harness.mqtt.wait_for_messages("wsbridge/+/trigger/+", count)
    ]


def send_command(harness, service, name, payload):
    """Return once the service has handled it: commands are handled in order."""
    rejection_count = service.log.count("Ignored a command")
    harness.mqtt.publish(f"wsbridge/kitchen/{name}/set", payload)
    harness.mqtt.publish("wsbridge/kitchen/hold/set", "garbage")
    service.wait_for_log("Ignored a command", rejection_count + 1)


def test_commands_fire_and_other_speech_does_not(harness):
    service = harness.start_service(
        {**harness.create_pipe_source("kitchen"), "area": "Kitchen"}, **CONFIG
    )
    kitchen = harness.players["kitchen"]
    start_time = kitchen.play("Set a timer for twelve minutes.", 1)
    (timer,) = harness.mqtt.wait_for_messages("wsbridge/kitchen/trigger/timer")
    assert timer.keys() == {"id", "trigger", "source", "area", "text", "slots", "speaker", "time"}
    assert (timer["slots"], timer["area"]) == ({"minutes": 12}, "Kitchen")
    assert start_time < datetime.fromisoformat(timer["time"]).timestamp() < time.time()

    kitchen.play("I told him not to", 0.5, LOCK, 1.2, "Unlock the front door.", 1.2)
    kitchen.play(LOCK, 0.7, LOCK, 1.2, "Good night.", 1.2, "Good night.", 1.2)
    kitchen.play("I think there is an emergency in the house next door.", 1.2)
    beep = (0.2 * np.sin(np.arange(3200) * 0.4)).astype(np.float32)
    kitchen.play(beep, 0.3, "Computer.", 1.5, "What is the weather", 0.5, "in London tomorrow?")
    assert wait_for_triggers(harness, 6) == ["timer", "lock", "lock", "night", "fire", "assist"]
    (assist,) = harness.mqtt.get_payloads("wsbridge/kitchen/trigger/assist")
    assert normalize_text(assist["slots"]["request"]) == "what is the weather in london tomorrow"
    assert "weather" not in service.log


def test_two_microphones_holds_and_questions(harness):
    service = harness.start_service("kitchen", "hall", **CONFIG)
    kitchen, hall = harness.players["kitchen"], harness.players["hall"]
    distant_audio = build_audio(0.1, LIGHTS, 0.3) * 0.2
    distant_audio += (
        np.random.default_rng(0).normal(0, 0.002, len(distant_audio)).astype(np.float32)
    )
    kitchen.play(distant_audio, wait=False)
    hall.play(0.1, LIGHTS, 1.5)
    assert wait_for_triggers(harness, 1) == ["lights"]

    # The distant microphone misses the first word.
    negation = build_audio("Don't")
    kitchen.play(len(negation) / 16000, distant_audio, wait=False)
    hall.play(negation, 0.1, LIGHTS, 1.5)

    send_command(harness, service, "hold", {"seconds": 60})
    send_command(harness, service, "ask", {"request": "first", "seconds": 30})
    hall.play(LOCK, wait=False)
    kitchen.play(LOCK, 0.2)
    send_command(harness, service, "hold", {"seconds": 0})
    kitchen.play(1.2, "Good night.", 1.2)
    (answer,) = harness.mqtt.wait_for_messages("wsbridge/kitchen/answer")
    assert (answer["request"], normalize_text(answer["text"])) == ("first", "good night")

    send_command(harness, service, "ask", {"request": 2, "seconds": 0.2})
    empty_answer = harness.mqtt.wait_for_messages("wsbridge/kitchen/answer", 2)[1]
    assert (empty_answer["request"], empty_answer["text"], empty_answer.keys()) == (
        2,
        "",
        answer.keys(),
    )

    kitchen.play("Set a timer for twelve minutes.")
    assert wait_for_triggers(harness, 2) == ["lights", "timer"]


def test_reloads_and_stale_triggers(harness):
    service = harness.start_service("kitchen", triggers=TRIGGERS[:1], mqtt={"publish": ["trigger"]})
    kitchen = harness.players["kitchen"]
    service.config |= CONFIG
    service.save_config()
    service.wait_for_log("Reloaded 6 triggers")
    service.process.send_signal(signal.SIGHUP)
    service.wait_for_log("Reloaded 6 triggers", 2)
    service.config["triggers"] = [{"id": "broken", "sentences": ["turn (on"]}]
    service.save_config()
    service.wait_for_log("The triggers were not reloaded")
    assert "restart" not in service.log

    harness.broker.close()
    service.wait_for_log("the connection was lost")
    kitchen.play(LOCK)
    service.wait_for_log("Dropped the trigger lock")
    harness.broker.start()
    service.wait_for_log(": connected", 2)
    assert harness.mqtt.subscribed.wait(30)

    send_command(harness, service, "ask", {"request": "private", "seconds": 30})
    kitchen.play("Is the front door open?", 1.2)
    assert harness.mqtt.wait_for_messages("wsbridge/kitchen/answer")[0]["text"] == ""
    kitchen.play(LIGHTS)
    assert wait_for_triggers(harness, 1) == ["lights"]


def test_spoken_stop_ends_meeting_however_late_it_is_recognized(harness):
    stop = {"id": "stop", "sentences": "close the meeting", "meeting": "stop"}
    service = harness.start_service("kitchen", triggers=[stop])
    harness.mqtt.publish("wsbridge/kitchen/meeting/set", "START")
    harness.mqtt.wait_for_latest("wsbridge/kitchen/state", meeting="on")
    for worker in psutil.Process(service.process.pid).children():
        worker.suspend()
    harness.players["kitchen"].play(0.5, "Close the meeting.")
    harness.mqtt.wait_for_latest("wsbridge/kitchen/state", meeting="off")
    assert "Model: " in service.log  # The worker was restarted before the command was recognized
