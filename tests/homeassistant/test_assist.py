"""Assist's own sentences against a real Home Assistant, whose devices are MQTT topics."""

import asyncio
import signal
import time
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from benchmarks.assist_home import build_vocabulary, iterate_discovery_messages
from tests.support.harness import ServiceHarness
from tests.support.homeassistant import HomeAssistant
from tests.support.processes import LOOPBACK, TIMEOUT_SECONDS, find_free_port, wait_until_async
from wsbridge.app.config.load import parse_config
from wsbridge.app.doctor.assist import check_assist
from wsbridge.app.service import Service
from wsbridge.core.clock import Clock
from wsbridge.core.privacy import TRIGGERS
from wsbridge.formats.payloads import format_iso_time
from wsbridge.integrations.homeassistant.assist import execution
from wsbridge.triggers.events import Answer, AssistCommand, AssistResult, NearMiss
from wsbridge.words import Word

SOURCES = {"desk": "Office", "stove": "Kitchen", "portable": None}
SPEAKER = "media_player.speaker"


class Installation:
    def __init__(self, harness):
        self.harness, self.mqtt = harness, harness.mqtt
        self.ha = ha = harness.register_resource(
            HomeAssistant(
                harness.directory / "ha",
                harness.broker.port,
                conversation={},
                testkit={"player_id": "speaker"},
            )
        ).start()
        for topic, payload in iterate_discovery_messages(build_vocabulary()):
            self.mqtt.publish(topic, payload, retain=True)
        ha.wait_until(lambda: ha.get_state("scene.movie_time"), "the last entity")
        ha.send_command("config/entity_registry/update", entity_id=SPEAKER, area_id="kitchen")
        self.section = {"intents_enabled": True, "url": f"http://{LOOPBACK}:{ha.port}"}
        self.section["token"] = ha.token
        self.sources = [
            harness.create_pipe_source(name) | {"area": area} for name, area in SOURCES.items()
        ]
        self.service = harness.start_service(
            *self.sources, homeassistant=self.section, model={"second_pass": "off"}
        )
        self.service.wait_for_log("the area of desk is Office")

    def list_device_commands(self):
        messages = {
            entity.id: self.mqtt.get_payloads(f"home/{entity.id}")
            for entity in build_vocabulary().entities
        }
        return {key: payloads for key, payloads in messages.items() if payloads}

    def publish_blueprint_command(self, name, command, source="stove", **fields):
        """Publish the trigger that the automation `name` of `assist.yaml` has registered."""

        def list_trigger_ids():
            self.mqtt.publish("wsbridge/bridge/sentences/get", "")
            payloads = self.mqtt.get_payloads("wsbridge/bridge/sentences/set")
            return [x["trigger"]["id"] for x in payloads if x["automation"] == f"automation.{name}"]

        trigger_id = self.ha.wait_until(list_trigger_ids, "the automation's sentences")[-1]
        payload = {"trigger": trigger_id, "source": source, "area": "Office", **fields}
        payload |= {"slots": {"command": command}, "time": format_iso_time(time.time())}
        self.mqtt.publish(f"wsbridge/{source}/trigger/{trigger_id}", payload)

    def build_config(self, **section):
        data_directory = str(self.harness.directory / "in_process")
        return parse_config(
            {"sources": self.sources, "homeassistant": self.section | section}
            | {"data_dir": data_directory}
        )

    @asynccontextmanager
    async def run_assist(self, **section):
        """Run only the Assist component of a second service, in this process."""
        driver = Driver(Service(self.build_config(**section), clock=Clock()))
        await driver.service.assist.start()
        try:
            await wait_until_async(lambda: driver.service.assist.home or driver.get_error())
            yield driver
        finally:
            await driver.service.tasks.cancel_all()


class Driver:
    def __init__(self, service):
        self.service, self.results = service, asyncio.Queue()
        service.bus.subscribe(AssistResult, self.results.put_nowait, TRIGGERS)

    def get_error(self):
        return self.service.health.parts.get("Assist")

    def is_matched(self, text):
        return bool(self.service.triggers.registry.match_text(text, "desk").matches)

    def is_held(self, slug):
        now = self.service.clock.monotonic()
        return self.service.triggers.questions.dialogs[slug].is_suppressed(now, now + 0.01)

    async def send_command(self, sentence, slug="desk", is_sensitive=False):
        [trigger], now = self.service.triggers.assist_triggers, self.service.clock.monotonic()
        self.service.bus.publish(
            AssistCommand(trigger, sentence, sentence, is_sensitive, now - 1, now, source=slug)
        )
        return await asyncio.wait_for(self.results.get(), TIMEOUT_SECONDS)


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    with ServiceHarness(tmp_path_factory.mktemp("assist")) as harness:
        yield Installation(harness)


def test_deleted_or_disabled_automation_loses_its_sentences(installation):
    ha, service = installation.ha, installation.service
    for name in ("deleted", "disabled"):
        ha.save_automation(name, "sentence", sentences=["turn on the lights"], actions=[])

    def count_registrants():
        payloads = installation.mqtt.get_payloads("wsbridge/bridge/sentences/set")
        return len({payload["automation"] for payload in payloads})

    ha.wait_until(lambda: count_registrants() == 2, "both registrations")
    ha.send_request("config/automation/config/deleted", method="DELETE")
    service.wait_for_log("Removed the sentences of 'automation.deleted'")
    assert "automation.disabled" not in service.log
    ha.call_action("automation.turn_off", "automation.disabled")
    service.wait_for_log("Removed the sentences of 'automation.disabled'")


def test_command_targets_only_the_area_of_its_source(installation):
    installation.harness.players["desk"].play("Turn on the lights.", 1.5)
    expected = {"light.office_ceiling_light": ["ON"], "light.office_lamp": ["ON"]}
    installation.service.wait_until(
        lambda: installation.list_device_commands() == expected, installation.list_device_commands
    )
    assert not installation.mqtt.get_payloads("wsbridge/desk/trigger/assist.en")
    assert installation.service.stop() == 0
    assert "Traceback" not in installation.service.log
    assert installation.ha.token not in installation.service.log


async def test_changes_of_names_exposure_and_areas_are_tracked(installation):
    ha = installation.ha

    def apply_changes():
        ha.send_command(
            "config/entity_registry/update", entity_id="light.hall_lamp", aliases=["Glow (old)"]
        )
        ha.send_command(
            "homeassistant/expose_entity",
            assistants=["conversation"],
            entity_ids=["fan.garden_fan"],
            should_expose=False,
        )
        device_id = ha.get_devices()["portable"]["id"]
        ha.send_command("config/device_registry/update", device_id=device_id, area_id="bathroom")

    async with installation.run_assist() as driver:
        assert not driver.is_matched("unlock the front door")  # Locks are not exposed by default.
        assert not driver.is_matched("turn on the glow old")
        result = await driver.send_command("turn on the fan", "portable")
        assert not result.is_success
        assert "no device with an area" in result.message

        await asyncio.to_thread(apply_changes)
        await wait_until_async(lambda: driver.service.assist.home.locations["portable"].area_name)
        assert driver.is_matched("turn on the glow old")
        assert "fan.garden_fan" not in driver.service.assist.home.vocabulary.entities_by_id
        assert (await driver.send_command("turn on the Glow (old)")).is_success
        assert (await driver.send_command("turn on the fan", "portable")).is_success
        await wait_until_async(lambda: "fan.bathroom_fan" in installation.list_device_commands())
        [trigger] = driver.service.triggers.assist_triggers
        assert any("Bathroom lamp" in text for text in trigger.examples["portable"])


async def test_garage_opens_only_for_a_command_that_was_verified_as_sensitive(installation):
    async with installation.run_assist() as driver:
        for sentence in ("open the Big door", "open the garage door in the garage"):
            assert "open an entrance" in (await driver.send_command(sentence)).message
        assert not (await driver.send_command("open the Big door in 1 second")).is_success
        assert (await driver.send_command("close the Big door")).is_success
        assert (await driver.send_command("open the Big door", is_sensitive=True)).is_success
        await wait_until_async(
            lambda: "OPEN" in installation.mqtt.get_payloads("home/cover.big_door")
        )
        assert installation.mqtt.get_payloads("home/cover.big_door") == ["CLOSE", "OPEN"]


async def test_command_can_mute_a_source_but_not_unmute_it(installation):
    async with installation.run_assist() as driver:
        assert driver.is_matched("turn off the stove listening")
        miss = driver.service.triggers.registry.match_text("turn on the stove listening").miss
        assert "starts a recording" in miss.reason


async def test_chime_replaces_the_reply_to_an_action_and_holds_no_source(installation):
    ha, chime = installation.ha, "media-source://tts/tts.voice?message=Chime"
    async with installation.run_assist(chime=chime) as driver:
        assert (await driver.send_command("turn off the Kitchen fan", "stove")).is_success
        state = await asyncio.to_thread(ha.wait_for_state, SPEAKER, "playing")
        assert (state["media_title"], driver.is_held("stove")) == ("Chime", False)
        await asyncio.to_thread(ha.call_action, "media_player.media_stop", SPEAKER)


async def test_reply_holds_its_area_only_and_a_question_takes_an_answer(installation):
    ha = installation.ha

    async def finish_reply():
        state = await asyncio.to_thread(ha.wait_for_state, SPEAKER, "playing")
        assert [driver.is_held(slug) for slug in SOURCES] == [False, True, False]
        await asyncio.to_thread(ha.call_action, "media_player.media_stop", SPEAKER)
        return state["media_title"]

    async with installation.run_assist() as driver:
        await asyncio.to_thread(
            ha.save_automation,
            "reading",
            triggers={"trigger": "conversation", "command": "I would like to read"},
            actions={"set_conversation_response": "Which light?"},
        )
        await wait_until_async(lambda: driver.is_matched("I would like to read"))
        await driver.send_command("I would like to read", "stove")
        assert await finish_reply() == "Which light?"
        dialog = driver.service.triggers.questions.dialogs["stove"]
        await wait_until_async(lambda: dialog.is_asking)
        now = time.monotonic()
        words = (Word("Turn on the bedroom lamp.", now - 1, now, 1),)
        driver.service.bus.publish(Answer(words, "id", "en", dialog.take_request(), source="stove"))
        assert await finish_reply() == "Turned on the light"
        await wait_until_async(lambda: not driver.is_held("stove"))
        assert installation.mqtt.get_payloads("home/light.bedroom_lamp") == ["ON"]

        [trigger], now = driver.service.triggers.assist_triggers, time.monotonic()
        miss = NearMiss(trigger, "Turn on the lump", "", now, now, source="stove")
        driver.service.bus.publish(miss)
        await asyncio.sleep(0.2)
        assert not driver.is_held("stove")
        driver.service.bus.publish(replace(miss, text="Computer, turn on the lump"))
        assert await finish_reply() == "Sorry, I couldn't understand that"


def test_blueprint_replies_in_the_area_of_the_device_and_ignores_conversation(installation):
    ha, mqtt = installation.ha, installation.mqtt
    ha.save_automation("assist", "assist", voice="tts.voice", max_age=60)
    for command in ("games are fun", "turn on the Garage lamp"):
        installation.publish_blueprint_command("assist", command)
    assert ha.wait_for_state(SPEAKER, "playing")["media_title"] == "Turned on the light"
    ha.call_action("media_player.media_stop", SPEAKER)
    ha.wait_until(lambda: ha.get_state("automation.assist")["current"] == 0, "the end of both runs")
    assert len({hold["id"] for hold in mqtt.get_payloads("wsbridge/stove/hold/set")}) == 1
    assert not mqtt.get_payloads("wsbridge/desk/hold/set")


@pytest.mark.parametrize(
    ("command", "terms", "is_allowed", "is_refused"),
    [
        ("turn off the front door", [], False, True),
        ("turn on the big door", [], False, True),
        ("close the big door to 50%", [], False, True),
        ("turn on the stove listening", [], False, True),
        ("turn on the gate opener", ["opener"], False, True),
        ("turn off the garage lamp", ["garage"], False, False),
        ("close the big door", ["door"], False, False),
        ("is the big door open", ["door"], False, False),
        ("open the big door", ["door"], True, False),
    ],
)
def test_blueprint_refuses_sensitive_devices(installation, command, terms, is_allowed, is_refused):
    ha, inputs = installation.ha, {"allow_security_sensitive": True} if is_allowed else {}
    name = "permissive" if is_allowed else "strict"
    if not ha.get_state(f"automation.{name}"):
        ha.save_automation(name, "assist", name=name, voice="tts.voice", max_age=60, **inputs)
    installation.publish_blueprint_command(name, command, security_terms=terms)
    reply = ha.wait_for_state(SPEAKER, "playing")["media_title"]
    ha.call_action("media_player.media_stop", SPEAKER)
    assert ("not allowed" in reply) == is_refused


async def test_command_is_not_run_late_by_a_stalled_home_assistant(installation, monkeypatch):
    async with installation.run_assist() as driver:
        with monkeypatch.context() as patch:
            patch.setattr(execution, "MAX_AGE_SECONDS", 0.3)
            installation.ha.process.send_signal(signal.SIGSTOP)
            try:
                result = await driver.send_command("turn on the Garden lamp")
            finally:
                installation.ha.process.send_signal(signal.SIGCONT)
        assert result.message.startswith("Not sent")
        assert (await driver.send_command("turn off the Garden lamp")).is_success
        await wait_until_async(lambda: installation.mqtt.get_payloads("home/light.garden_lamp"))
        assert installation.mqtt.get_payloads("home/light.garden_lamp") == ["OFF"]


@pytest.mark.parametrize("key", ["token", "url"])
async def test_wrong_token_or_url_is_reported(installation, key):
    value = {"token": "wrong", "url": f"http://{LOOPBACK}:{find_free_port()}"}[key]
    async with installation.run_assist(**{key: value}) as driver:
        assert f"homeassistant.{key}" in driver.get_error()
    config = installation.build_config(**{key: value})
    [finding] = await asyncio.to_thread(list, check_assist(config))
    assert (finding.level, finding.text) == ("FAIL", driver.get_error())


def test_doctor_lists_each_area_and_media_player(installation):
    texts = [finding.text for finding in check_assist(installation.build_config())]
    assert f"stove is in Kitchen, and replies on {SPEAKER}" in texts
    assert "desk is in Office, and has no media player" in texts


async def test_outage_is_reported_and_commands_are_not_queued(installation):
    async with installation.run_assist() as driver:
        await asyncio.to_thread(installation.ha.process.kill)
        await wait_until_async(driver.get_error)
        result = await driver.send_command("turn on the Garden lamp")
        assert result.message == "Not sent, since Home Assistant is not connected."
