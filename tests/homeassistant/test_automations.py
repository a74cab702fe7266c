"""End-to-end tests from audio to automations, with real Home Assistant and Mosquitto.

The tests share one installation, so each uses unique automation and record names.
"""

import re
import signal
import time

import pytest
import yaml

from tests.support.harness import ServiceHarness, normalize_text
from tests.support.homeassistant import HomeAssistant, build_record_action
from tests.support.processes import LOOPBACK, ROOT, find_free_port
from tests.support.slack import FakeSlackServer
from tests.support.speech import build_audio, encode_pcm, synthesize_speech
from wsbridge.formats.payloads import format_iso_time

NIGHT, TIMER = "Good night, everybody.", "Set a timer for twelve minutes."
NON_COMMAND = "Is the front door open?"
TEMPLATE = '{{ 6 * 7 }} {% if true %}<b>"so"{% endif %}'
SPEAKER = {"voice": "tts.voice", "player": "media_player.speaker"}
LONG_MAX_AGE = {"max_age": 30}  # tolerates a loaded machine
HARNESS_WARNINGS = ("Skipping pip installation", "custom integration testkit", "zlib_ng and isal")


class Installation:
    def __init__(self, harness):
        self.harness, self.mqtt, self.wyoming_port = harness, harness.mqtt, find_free_port()
        self.ha = ha = harness.register_resource(
            HomeAssistant(
                harness.directory / "ha",
                harness.broker.port,
                conversation={},
                input_boolean={"lamp": {"name": "Reading lamp"}, "ask": {}},
            )
        )
        self.warning_count = 0
        self.slack = harness.register_resource(FakeSlackServer())
        self.service = harness.start_service(
            harness.create_pipe_source("kitchen") | {"area": "Ground floor"},
            harness.create_pipe_source("Léa's porch") | {"accept_commands": False},
            triggers=[
                {"id": "parcel", "sentences": ["I have a parcel"], "sources": ["Léa's porch"]},
                {"id": "good_night", "sentences": ["good night everybody"]},
                {
                    "id": "timer",
                    "sentences": ["set a timer for {1..120:minutes} minutes"],
                    "sources": ["kitchen"],
                },
            ],
            mqtt={"publish": ["phrase", "trigger", "speech", "draft"]},
            slack=self.slack.build_config(channels=[{"channel": "#standup"}]),
            wyoming={"enabled": True, "port": self.wyoming_port, "zeroconf": False},
        )
        self.kitchen = harness.players["kitchen"]
        ha.start()
        ha.wait_for_state("sensor.kitchen_status", "listening")
        self.device = ha.get_devices()["kitchen"]["id"]
        self.enable_entities("sensor.kitchen_last_phrase", "sensor.kitchen_caption")

    def enable_entities(self, *entity_ids):
        self.initial_entities = self.ha.get_entities()
        for entity_id in entity_ids:
            self.ha.send_command(
                "config/entity_registry/update", entity_id=entity_id, disabled_by=None
            )
        self.restart_home_assistant()

    def restart_home_assistant(self):
        self.ha.stop()
        self.start_home_assistant()

    def start_home_assistant(self):
        birth_count = self.mqtt.get_payloads("homeassistant/status").count("online")
        self.ha.start()
        self.ha.wait_until(
            lambda: self.mqtt.get_payloads("homeassistant/status").count("online") > birth_count,
            "the birth message",
        )
        self.ha.wait_for_state("sensor.kitchen_status", "listening")

    def play_and_wait(self, *parts):
        """Play `parts` into the kitchen source, and wait for the resulting phrase."""
        previous_count = len(self.mqtt.get_messages("wsbridge/kitchen/phrase"))
        self.kitchen.play(*parts, 1.2)
        self.mqtt.wait_for_messages("wsbridge/kitchen/phrase", previous_count + 1)

    def play_tts_message(self, audio=None):
        """Play the pending TTS message (or `audio`) into the kitchen, and return its text."""
        message = self.ha.wait_for_state("media_player.speaker", "playing")["media_title"]
        self.kitchen.play(audio or message)
        self.ha.call_action("media_player.media_stop", "media_player.speaker")
        return message

    def save_automation(self, name, blueprint=None, /, **fields):
        """Save an automation and wait until Home Assistant has subscribed to its topics."""
        self.ha.save_automation(name, blueprint, **fields)
        probe = f"probe/{name}"
        self.mqtt.publish(probe, "subscribed", retain=True)
        self.ha.save_automation(
            f"after_{name}",
            triggers={"trigger": "mqtt", "topic": probe},
            actions=build_record_action(probe),
        )
        self.ha.wait_for_records(probe)
        self.mqtt.publish(probe, "", retain=True)
        self.ha.send_request(f"config/automation/config/after_{name}", method="DELETE")

    def publish_trigger(self, trigger, text="good night", age=0, retain=False, **slots):
        """Publish a trigger payload directly, for text that cannot be synthesized."""
        payload = {"id": f"{time.time()}", "trigger": trigger, "source": "kitchen", "area": None}
        payload |= {"text": text, "slots": slots, "time": format_iso_time(time.time() - age)}
        self.mqtt.publish(f"wsbridge/kitchen/trigger/{trigger}", payload, retain)

    def get_trigger_id(self, name):
        """Return the trigger id that the automation `name` registered."""

        def find_registrations():
            payloads = self.mqtt.get_payloads("wsbridge/bridge/sentences/set")
            return [item for item in payloads if item["automation"] == f"automation.{name}"]

        return self.ha.wait_until(find_registrations, f"{name} to register")[-1]["trigger"]["id"]

    def get_device_triggers(self):
        listed = self.ha.send_command("device_automation/trigger/list", device_id=self.device)
        return {item["subtype"]: item for item in listed if item["domain"] == "mqtt"}

    def get_action_records(self):
        return [item for item in self.ha.get_records() if not item["name"].startswith("probe")]


@pytest.fixture(scope="module")
def shared_installation(tmp_path_factory):
    with ServiceHarness(tmp_path_factory.mktemp("installation")) as harness:
        yield Installation(harness)


@pytest.fixture
def installation(shared_installation):
    """Fails the test if Home Assistant logged an unexpected warning."""
    shared_installation.expected_warnings = ()
    yield shared_installation
    warnings = shared_installation.ha.logged_warnings[shared_installation.warning_count :]
    shared_installation.warning_count += len(warnings)
    print(shared_installation.service.log[-3000:], shared_installation.ha.log[-3000:])
    expected_warnings = (*HARNESS_WARNINGS, *shared_installation.expected_warnings)
    assert [line for line in warnings if not any(s in line for s in expected_warnings)] == []
    assert "Traceback" not in shared_installation.service.log


@pytest.fixture
def ha(installation):
    return installation.ha


def test_each_source_is_a_device_with_its_entities(installation, ha):
    devices = ha.get_devices()
    assert {name: device["area_id"] for name, device in devices.items()} == {
        "kitchen": "ground_floor",
        "Léa's porch": None,
    }
    is_disabled = {
        name.replace("kitchen_", ""): bool(entity["disabled_by"])
        for name, entity in installation.initial_entities.items()
        if entity["device_id"] == installation.device
    }
    assert {name for name, disabled in is_disabled.items() if disabled} == {
        "sensor.last_phrase",
        "sensor.caption",
    }
    assert set(is_disabled) >= {
        "event.trigger",
        "sensor.delay",
        "sensor.load",
        "text.meeting_title",
    }
    for name in ("speech", "problem", "slack_problem", "trigger_problem", "meeting_problem"):
        ha.wait_for_state(f"binary_sensor.kitchen_{name}", "off")
    assert ha.get_state("event.kitchen_trigger")["event_types"] == ["good_night", "timer"]
    assert ha.get_state("event.lea_s_porch_trigger")["event_types"] == ["parcel"]
    assert set(installation.get_device_triggers()) == {"good_night", "timer"}


def test_trigger_fires_blueprint_device_trigger_and_event_entity(installation, ha):
    fields = {key: f"{{{{ {key} }}}}" for key in ("text", "slots", "source", "area")}
    porch = ha.get_devices()["Léa's porch"]["id"]
    device_trigger = installation.get_device_triggers()["timer"]
    ha.save_automation(
        "by_device", triggers=device_trigger, actions=build_record_action("by_device")
    )
    ha.save_automation(
        "porch",
        "trigger",
        trigger_id="timer",
        sources=[porch],
        actions=build_record_action("porch"),
    )
    installation.save_automation(
        "timer",
        "trigger",
        trigger_id="timer",
        actions=build_record_action("timer", **fields),
        **LONG_MAX_AGE,
    )

    speech_starts = {"trigger": "state", "entity_id": "binary_sensor.kitchen_speech", "to": "on"}
    ha.save_automation("speech", triggers=speech_starts, actions=build_record_action("speech"))
    installation.kitchen.play(TIMER)
    ha.wait_for_records("speech")
    ha.send_request("config/automation/config/speech", method="DELETE")
    (record,) = ha.wait_for_records("timer")
    assert (record["slots"], record["source"], record["area"]) == (
        {"minutes": 12},
        "kitchen",
        "Ground floor",
    )
    ha.wait_for_records("by_device")
    ha.wait_until(lambda: ha.get_state("event.kitchen_trigger")["event_type"], "the event")
    event = ha.get_state("event.kitchen_trigger")
    assert (event["event_type"], event["slots"]) == ("timer", {"minutes": 12})
    ha.wait_for_state("binary_sensor.kitchen_speech", "off")

    installation.publish_trigger("timer", "too late", age=60)
    installation.publish_trigger("timer", TEMPLATE)
    assert [item["text"] for item in ha.wait_for_records("timer", 2)[1:]] == [TEMPLATE]
    assert len(ha.wait_for_records("by_device", 2)) == 2
    assert ha.get_records("porch") == []


def test_late_alert_and_dictation_are_not_discarded(installation, ha):
    device_trigger = installation.get_device_triggers()["timer"]
    actions = build_record_action("late")
    ha.save_automation("late_device", triggers=device_trigger, actions=actions)
    ha.save_automation("late_blueprint", "trigger", trigger_id="timer", actions=actions)
    installation.save_automation("late_todo", "todo", trigger_id="note", todo_list="todo.jobs")
    payload = {"id": "late", "trigger": "timer", "source": "kitchen", "text": "help", "slots": {}}
    payload |= {"alert": True, "time": format_iso_time(time.time() - 3600)}
    installation.mqtt.publish("wsbridge/kitchen/trigger/timer", payload)
    installation.publish_trigger("note", age=3600)
    note = payload | {"id": "note", "trigger": "note", "alert": False, "slots": {"text": TEMPLATE}}
    installation.mqtt.publish("wsbridge/kitchen/trigger/note", note)
    ha.wait_for_records("late", 2)
    assert [item["text"] for item in ha.wait_for_records("todo")] == [TEMPLATE]
    ha.wait_until(lambda: ha.get_state("event.kitchen_trigger").get("id") == "late", "the event")
    assert set(installation.mqtt.wait_for_messages("wsbridge/bridge/receipt", 2)) == {
        "late",
        "note",
    }
    for name in ("late_device", "late_blueprint", "late_todo"):
        ha.send_request(f"config/automation/config/{name}", method="DELETE")


def test_blueprints_act_once_on_a_redelivered_message(installation, ha):
    actions = build_record_action("once", text="{{ text }}")
    for name in ("once_a", "once_b"):
        ha.save_automation(name, "trigger", trigger_id="sos", actions=actions)
    installation.save_automation("once_todo", "todo", trigger_id="sos", todo_list="todo.jobs")
    item_count = len(ha.get_records("todo"))
    # The first copy of "b" is lost.
    for batch in ([("a", False), ("a", True)], [("b", True)], [("a", True), ("b", True)]):
        for text, is_redelivered in batch:
            payload = {"id": text, "source": "kitchen", "text": text, "slots": {"text": text}}
            payload |= {"alert": True, "redelivered": is_redelivered}
            installation.mqtt.publish("wsbridge/kitchen/trigger/sos", payload)
        time.sleep(1.5)  # Exceeds the blueprint's wait for an earlier run
    assert [item["text"] for item in ha.get_records("once")] == ["a", "a", "b", "b"]
    assert [item["text"] for item in ha.get_records("todo")[item_count:]] == ["a", "b"]
    assert installation.mqtt.get_payloads("wsbridge/bridge/receipt").count("a") == 9
    for name in ("once_a", "once_b", "once_todo"):
        ha.send_request(f"config/automation/config/{name}", method="DELETE")


def test_listening_switch_mutes_source(installation, ha):
    installation.save_automation(
        "night",
        "trigger",
        trigger_id="good_night",
        actions=build_record_action("night"),
        **LONG_MAX_AGE,
    )
    ha.call_action("switch.turn_off", "switch.kitchen_listening")
    ha.wait_for_state("sensor.kitchen_status", "muted")
    assert ha.get_state("switch.kitchen_listening")["state"] == "off"
    assert ha.get_state("binary_sensor.kitchen_problem")["state"] == "off"
    installation.kitchen.play(NIGHT, 1.0)

    ha.call_action("switch.turn_on", "switch.kitchen_listening")
    ha.wait_for_state("sensor.kitchen_status", "listening")
    installation.play_and_wait(1.0, NON_COMMAND)
    assert ha.get_records("night") == []
    installation.play_and_wait(NIGHT)
    assert len(ha.wait_for_records("night")) == 1


def test_sentence_blueprint_fires_with_slots(installation, ha):
    actions = build_record_action("blinds", room="{{ slots.room }}")
    sentences = ["(close|shut) the curtains in the {room}"]
    installation.save_automation(
        "blinds",
        "sentence",
        sentences=sentences,
        sources=[installation.device],
        actions=actions,
        **LONG_MAX_AGE,
    )
    installation.play_and_wait("I told him not to close the curtains in the office.")
    installation.play_and_wait(1.5, "Close the curtains in the bedroom.")
    assert [normalize_text(item["room"]) for item in ha.wait_for_records("blinds")] == ["bedroom"]


def test_sentence_blueprint_respects_accept_commands_and_security_sensitive(installation, ha):
    unlock, start = "Unlock the front door.", "Start the washing machine."
    for name, sentence, inputs in [
        ("unlock", unlock, {}),
        ("washer", start, {"security_sensitive": "always"}),
    ]:
        actions = build_record_action("sensitive", text="{{ text }}", source="{{ source }}")
        installation.save_automation(
            name, "sentence", sentences=[sentence[:-1]], actions=actions, **inputs, **LONG_MAX_AGE
        )
        installation.get_trigger_id(name)

    installation.harness.players["Léa's porch"].play(unlock, 2.5)
    assert installation.harness.wait_for_phrases("lea_s_porch") == [normalize_text(unlock)]
    installation.play_and_wait(NON_COMMAND, 1.3, unlock, 1.3, start)
    installation.play_and_wait(2.0, start, 3.0, unlock)
    records = ha.wait_for_records("sensitive", 2)
    assert [(item["source"], normalize_text(item["text"])) for item in records] == [
        ("kitchen", normalize_text(start)),
        ("kitchen", normalize_text(unlock)),
    ]


def test_invalid_sentence_creates_notification(ha):
    ha.save_automation(
        "broken", "sentence", sentences=["good (morning"], actions=build_record_action("broken")
    )
    notification = ha.wait_until(
        lambda: ha.get_notifications().get("automation.broken"), "a notification"
    )
    assert notification["message"].startswith("Sentence 1: has a")
    ha.save_automation(
        "broken", "sentence", sentences=["good morning"], actions=build_record_action("broken")
    )
    ha.wait_until(
        lambda: "automation.broken" not in ha.get_notifications(), "the notification's dismissal"
    )


def test_assist_executes_command_and_tts_reply_fires_no_trigger(installation, ha):
    ha.send_command(
        "homeassistant/expose_entity",
        assistants=["conversation"],
        entity_ids=["input_boolean.lamp"],
        should_expose=True,
    )
    installation.save_automation("assist", "assist", **SPEAKER, **LONG_MAX_AGE)
    night_count = len(installation.mqtt.get_messages("wsbridge/+/trigger/good_night"))
    synthesize_speech(NIGHT)

    installation.kitchen.play("Computer, turn on the reading lamp.")
    assert "turned on" in installation.play_tts_message(audio=NIGHT).lower()
    assert ha.get_state("input_boolean.lamp")["state"] == "on"

    installation.kitchen.play(3.0, "Computer.", 1.5, "Turn off the reading lamp.")
    assert "turned off" in installation.play_tts_message(audio=NIGHT).lower()
    assert ha.get_state("input_boolean.lamp")["state"] == "off"
    installation.play_and_wait(1.5, NON_COMMAND)
    assert len(installation.mqtt.get_messages("wsbridge/+/trigger/good_night")) == night_count
    assert installation.mqtt.get_messages("wsbridge/lea_s_porch/hold/set")


def test_assist_does_not_render_speech_as_template(installation, ha):
    ha.save_automation(
        "echo",
        triggers={"trigger": "conversation", "command": "repeat {words}"},
        actions=[{"set_conversation_response": "{{ trigger.sentence }}"}],
    )
    installation.save_automation("butler", "assist", name="butler", **SPEAKER)
    installation.publish_trigger(
        installation.get_trigger_id("butler"), command=f"repeat {TEMPLATE}"
    )
    assert installation.play_tts_message(audio=0.1) == f"repeat {TEMPLATE}"


def test_ask_blueprint_branches_on_answer(installation, ha):
    question, mqtt = "Shall I lock the door?", installation.mqtt
    ha.save_automation(
        "door",
        "ask",
        when=[{"trigger": "state", "entity_id": "input_boolean.ask"}],
        question=question,
        source=installation.device,
        **{
            outcome: build_record_action("door", outcome=outcome, reason="{{ reason }}")
            for outcome in ("on_yes", "on_no", "otherwise")
        },
        **SPEAKER,
        **LONG_MAX_AGE,
    )
    spoken_yes = synthesize_speech("Yes, go ahead.")

    def ask_question(send_answer, question_audio=0.05):
        """Call `send_answer(request id)` after the question, and return (outcome, reason)."""
        record_count = len(ha.get_records("door"))
        question_count = len(mqtt.get_messages("wsbridge/kitchen/ask/set"))
        ha.wait_until(lambda: ha.get_state("automation.door")["current"] == 0, "the last run's end")
        ha.call_action("input_boolean.toggle", "input_boolean.ask")
        assert installation.play_tts_message(question_audio) == question
        questions = mqtt.wait_for_messages("wsbridge/kitchen/ask/set", question_count + 1)
        send_answer(questions[-1]["request"])
        record = ha.wait_for_records("door", record_count + 1)[-1]
        return record["outcome"], record["reason"]

    def publish_answer(text, age=0):
        payload = {"text": text, "end": format_iso_time(time.time() - age)}
        return ask_question(
            lambda request: mqtt.publish("wsbridge/kitchen/answer", payload | {"request": request})
        )

    assert ask_question(lambda _: installation.kitchen.play(0.6, spoken_yes), question) == (
        "on_yes",
        "",
    )
    expected = {
        "No, thank you.": "on_no",
        "Don't!": "on_no",
        "Please do not.": "on_no",
        "Yes.": "on_yes",
        "Okay, yes please.": "on_yes",
        "Okay.": "otherwise",
        "Yeah.": "otherwise",
        "Sure.": "otherwise",
        "Go ahead.": "otherwise",
        "Yes?": "otherwise",
        "Yes. No, wait.": "otherwise",
        "Not sure.": "otherwise",
        "Yesterday.": "otherwise",
        "Thanks.": "otherwise",
        "{{ 'yes' }} 1": "otherwise",
        "": "otherwise",
    }
    assert {text: publish_answer(text)[0] for text in expected} == expected
    assert publish_answer("Yes.", age=60) == ("otherwise", "expired")

    ha.call_action("switch.turn_off", "switch.kitchen_listening")
    ha.wait_for_state("sensor.kitchen_status", "muted")
    record_count = len(ha.get_records("door"))
    ha.wait_until(lambda: ha.get_state("automation.door")["current"] == 0, "the last run's end")
    ha.call_action("input_boolean.toggle", "input_boolean.ask")
    ha.wait_for_state("media_player.speaker", "playing")
    ha.call_action("media_player.media_stop", "media_player.speaker")
    record = ha.wait_for_records("door", record_count + 1)[-1]
    assert (record["outcome"], record["reason"]) == ("otherwise", "muted")
    ha.call_action("switch.turn_on", "switch.kitchen_listening")
    ha.wait_for_state("sensor.kitchen_status", "listening")


def test_ask_blueprint_accepts_only_allowed_speakers(installation, ha):
    mqtt, outcomes = installation.mqtt, ("on_yes", "on_no", "otherwise")
    installation.save_automation(
        "door",
        "ask",
        when=[{"trigger": "state", "entity_id": "input_boolean.ask"}],
        question="Open it?",
        source=installation.device,
        allowed_speakers=["ann"],
        **{outcome: build_record_action("door", outcome=outcome) for outcome in outcomes},
        **SPEAKER,
        **LONG_MAX_AGE,
    )
    first_count = len(ha.get_records("door"))
    for count, speaker in enumerate(("Ann", "Bo", None), first_count + 1):
        question_count = len(mqtt.get_messages("wsbridge/kitchen/ask/set"))
        ha.wait_until(lambda: ha.get_state("automation.door")["current"] == 0, "the last run's end")
        ha.call_action("input_boolean.toggle", "input_boolean.ask")
        installation.play_tts_message(0.05)
        question = mqtt.wait_for_messages("wsbridge/kitchen/ask/set", question_count + 1)[-1]
        answer = {"text": "Yes.", "speaker": speaker, "end": format_iso_time(time.time())}
        mqtt.publish("wsbridge/kitchen/answer", answer | {"request": question["request"]})
        records = ha.wait_for_records("door", count)[first_count:]
    assert [record["outcome"] for record in records] == ["on_yes", "otherwise", "otherwise"]


def test_meeting_entities_control_and_announce_meeting(installation, ha):
    announcement = "Recording {{ title }}"
    installation.save_automation(
        "announce", "meeting", source=installation.device, announcement=announcement, **SPEAKER
    )

    def press_button(action, state):
        ha.call_action("button.press", f"button.kitchen_{action}_meeting")
        ha.wait_for_state("sensor.kitchen_meeting", state)

    assert ha.get_state("text.kitchen_meeting_title")["state"] == ""
    press_button("start", "on")
    assert installation.play_tts_message(audio=0.1) == "Recording Meeting in kitchen"
    press_button("stop", "off")

    ha.call_action("text.set_value", "text.kitchen_meeting_title", value=TEMPLATE)
    assert ha.get_state("sensor.kitchen_meeting")["state"] == "off"
    installation.slack.channels["standup"].archived = True
    press_button("start", "on")
    assert installation.play_tts_message(audio=0.1) == f"Recording {TEMPLATE}"
    assert "archived" in ha.wait_for_state("binary_sensor.kitchen_slack_problem", "on")["reason"]
    installation.slack.channels["standup"].archived = False
    assert ha.get_state("text.kitchen_meeting_title")["state"] == TEMPLATE
    press_button("pause", "paused")
    press_button("resume", "on")
    installation.play_tts_message(audio=0.1)
    press_button("stop", "off")


def test_long_phrase_is_truncated_in_sensor_state(installation, ha):
    text = "Très long. " * 60
    phrase = {
        "text": text,
        "end": format_iso_time(0),
        "language": "fr",
        "confidence": 1,
        "words": [],
    }
    installation.mqtt.publish("wsbridge/kitchen/phrase", phrase)
    assert ha.wait_for_state("sensor.kitchen_last_phrase", f"{text[:254]}…")["text"] == text


def test_the_dashboard_shows_live_captions(installation, ha):
    dashboard = (ROOT / "docs" / "dashboard.yaml").read_text()
    assert set(re.findall(r"\w+\.kitchen_\w+", dashboard)) <= set(ha.get_entities())
    card = yaml.safe_load(dashboard)["views"][0]["sections"][0]["cards"][0]

    def render_card():
        return ha.send_request("template", {"template": card["content"]})

    installation.kitchen.play("We are going to the market this afternoon.", wait=False)
    ha.wait_until(
        lambda: "going to the market this afternoon" in normalize_text(render_card()), render_card
    )
    installation.kitchen.play(1.5)
    installation.mqtt.publish("wsbridge/kitchen/caption", {"text": "<img src=x>"})
    ha.wait_until(lambda: render_card() == "<h2>&lt;img src=x&gt;</h2>", render_card)


def test_delay_and_load_are_measured(installation, ha):
    installation.play_and_wait(NON_COMMAND)
    for name in ("sensor.kitchen_delay", "sensor.kitchen_load"):
        ha.wait_until(lambda name=name: ha.get_state(name)["state"] not in ("unknown", "0"), name)
        assert 0 < float(ha.get_state(name)["state"]) <= 100


def test_wyoming_transcribes(installation, ha):
    flow = ha.send_request("config/config_entries/flow", {"handler": "wyoming"})
    address = {"host": LOOPBACK, "port": installation.wyoming_port}
    ha.send_request(f"config/config_entries/flow/{flow['flow_id']}", address)
    ha.wait_until(lambda: ha.get_state("stt.wsbridge"), "the speech-to-text entity")
    form = "format=wav; codec=pcm; sample_rate=16000; bit_rate=16; channel=1; language=en"
    audio = encode_pcm(build_audio(0.3, NON_COMMAND, 0.3))
    result = ha.send_request("stt/stt.wsbridge", audio, headers={"X-Speech-Content": form})
    assert normalize_text(result["text"]) == normalize_text(NON_COMMAND)


def test_config_reload_updates_device_triggers(installation, ha):
    service, triggers = installation.service, installation.service.config["triggers"]

    def save_triggers(new, expected):
        service.config["triggers"] = new
        service.save_config()
        service.process.send_signal(signal.SIGHUP)
        ha.wait_until(
            lambda: set(installation.get_device_triggers()) == expected,
            installation.get_device_triggers,
        )

    save_triggers([{"id": "tea", "sentences": ["make tea"]}], {"tea"})
    ha.wait_until(
        lambda: ha.get_state("event.kitchen_trigger")["event_types"] == ["tea"], "the new type"
    )
    save_triggers([{"id": "tea"}], {"tea"})
    assert "sentences" in ha.wait_for_state("binary_sensor.kitchen_trigger_problem", "on")["reason"]
    save_triggers([], set())
    ha.wait_until(
        lambda: "event.kitchen_trigger" not in ha.get_entities(), "the event entity's end"
    )
    save_triggers(triggers, {"good_night", "timer"})
    ha.wait_for_state("binary_sensor.kitchen_trigger_problem", "off")


def test_restarts_fire_no_automation_and_restore_entities(installation, ha):
    installation.expected_warnings = ("Error returned from MQTT server",)
    ha.save_automation(
        "any",
        triggers=installation.get_device_triggers()["good_night"],
        actions=build_record_action("any"),
    )
    ha.save_automation(
        "late",
        "trigger",
        trigger_id="good_night",
        actions=build_record_action("late"),
        **LONG_MAX_AGE,
    )
    ha.save_automation(
        "deaf_never",
        "deaf",
        sensors=["binary_sensor.kitchen_problem"],
        actions=build_record_action("no"),
    )
    installation.save_automation(
        "tea",
        "sentence",
        sentences=["put the kettle on"],
        actions=build_record_action("tea"),
        **LONG_MAX_AGE,
    )
    installation.play_and_wait(1.0, NIGHT)
    for name in ("late", "any"):
        ha.wait_for_records(name)
    records = installation.get_action_records()
    # Simulates a misconfigured MQTT bridge
    installation.publish_trigger("good_night", age=60, retain=True)

    installation.restart_home_assistant()
    installation.harness.broker.stop()
    ha.wait_for_state("sensor.kitchen_status", "unavailable")
    installation.harness.broker.start()
    ha.wait_for_state("sensor.kitchen_status", "listening")
    installation.service.stop(signal.SIGKILL)
    ha.wait_for_state("switch.kitchen_listening", "unavailable")
    installation.service.start_and_wait_for_log("kitchen: listening")
    ha.wait_for_state("sensor.kitchen_status", "listening")
    ha.wait_for_state("binary_sensor.kitchen_speech", "off")

    installation.play_and_wait(1.0, "Put the kettle on.")
    ha.wait_for_records("tea")
    assert installation.get_action_records() == [*records, {"name": "tea"}]
    assert ha.get_state("media_player.speaker")["state"] == "idle"


def test_source_outage_creates_notification(installation, ha):
    sensor = "binary_sensor.lea_s_porch_problem"
    actions = build_record_action("deaf", title="{{ title }}", message="{{ message }}")
    ha.save_automation("deaf", "deaf", sensors=[sensor], patience={"seconds": 1}, actions=actions)
    harness = installation.harness
    harness.players.pop("Léa's porch").close()
    (notification,) = ha.wait_for_records("deaf")
    assert notification["title"] == "Léa's porch is disconnected"
    assert notification["message"] == ha.get_state("sensor.lea_s_porch_status")["reason"]
    assert sensor in ha.get_notifications()
    actions = build_record_action("ongoing")  # Saved while the source already has a problem
    ha.save_automation(
        "ongoing", "deaf", sensors=[sensor], patience={"seconds": 1}, actions=actions
    )
    ha.wait_for_records("ongoing")
    ha.save_automation(
        "ongoing", "deaf", sensors=[sensor], patience={"seconds": 0}, actions=actions
    )
    ha.wait_for_records("ongoing", 2)
    assert len(ha.get_records("deaf")) == 1

    harness.create_pipe_source("Léa's porch")
    ha.wait_until(lambda: sensor not in ha.get_notifications(), "the notification's end")
    installation.service.stop()
    notification = ha.wait_for_records("deaf", 2)[1]
    assert notification["title"] == "Léa's porch is unavailable"
    assert "not running" in notification["message"]
    installation.service.start()
    ha.wait_for_state("sensor.kitchen_status", "listening")


def test_source_removed_offline_is_deleted_and_other_service_is_kept(installation, ha):
    other_service = installation.harness.start_service("garage")
    ha.wait_for_state("sensor.garage_status", "listening")
    sensors = ["binary_sensor.garage_problem"]
    ha.save_automation(
        "garage",
        "deaf",
        sensors=sensors,
        patience={"seconds": 1},
        actions=build_record_action("garage"),
    )
    ha.stop()
    other_service.stop()
    installation.service.stop()
    porch = installation.service.config["sources"].pop()
    installation.service.config["triggers"].pop(0)  # This trigger references the porch source
    installation.service.save_config()
    installation.service.start()
    installation.mqtt.wait_for_latest("wsbridge/lea_s_porch/readings", "")
    installation.start_home_assistant()

    ha.wait_until(lambda: "Léa's porch" not in ha.get_devices(), "the device's end")
    assert not [name for name in ha.get_entities() if "porch_" in name]
    assert {"kitchen", "garage"} <= set(ha.get_devices())
    assert ha.get_state("sensor.garage_status")["state"] == "unavailable"
    ha.wait_for_records("garage")  # unavailable since start-up

    installation.service.stop()
    installation.service.config["sources"].append(porch)
    installation.service.save_config()
    installation.service.start()
    ha.wait_for_state("sensor.lea_s_porch_status", "listening")
