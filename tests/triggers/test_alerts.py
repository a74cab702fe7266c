"""Alerts, from speech to MQTT and Slack."""

import asyncio
import random
import re
import signal
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from tests.support.slack import FAULTS, FakeSlackServer
from tests.support.trigger_simulation import simulate_triggers
from wsbridge.app.config.load import parse_config
from wsbridge.asr.parakeet.prefix_scorer import ParakeetPrefixScorer
from wsbridge.asr.search import ScoredText, SearchResult
from wsbridge.core.errors import ConfigError
from wsbridge.core.events import Phrase, Utterance, UtteranceStage
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.integrations.mqtt.outbox import RESUBSCRIBE_SECONDS
from wsbridge.integrations.slack.api import SlackApi
from wsbridge.integrations.slack.dispatcher import OutboxDispatcher
from wsbridge.triggers.registry import TriggerRegistry
from wsbridge.triggers.verification.utterance import UtteranceVerifier
from wsbridge.words import Word

ALERT = {"id": "help", "sentences": ["help", "I have fallen"], "alert": True}
TRIGGERS = [ALERT, {"id": "lights", "sentences": ["lights on"]}]
FAMILY = {"channel": "#general", "post": "triggers", "triggers": ["help"], "mention": "here"}
SLACK = {
    "token": "xoxb-simulated",
    "channels": [FAMILY | {"post_status": True}, {"channel": "#log", "post": "triggers"}],
}
simulate_alerts = simulate_triggers(triggers=TRIGGERS, slack=SLACK)


@pytest.fixture
def slack():
    with closing(FakeSlackServer()) as server:
        yield server
    assert server.violations == []


def create_result(*rows):
    texts = tuple(ScoredText(text, score, prior, True) for text, score, prior in rows)
    return SearchResult(texts, ParakeetPrefixScorer.calibration)


def get_texts(simulation):
    return [payload["text"] for payload in simulation.get_payloads()]


def list_stored_files(simulation):
    return list(simulation.data_directory.glob("outbox-*/*"))


async def read_channel(simulation, channel):
    await simulation.service.meetings.flush()
    return re.sub(r"\[.*?\] ", "", simulation.read_outbox(channel)).splitlines()


@simulate_alerts
async def test_alert_has_its_sentence_and_ignores_negation(simulation):
    sentences = [
        "I have fallen in the bathroom and my hip is bleeding.",
        "Why won't you help me?",
        "I can't breathe, help!",
        "help help help",
    ]
    simulation.recognizer.can_search = False
    await simulation.play("It is cold.", sentences[0], "Come quickly.", 3)
    for sentence in sentences[1:]:
        await simulation.play(sentence, 1.2)
        assert get_texts(simulation)[-1] == sentence
    assert get_texts(simulation) == sentences
    assert all(item["alert"] and item["age_seconds"] < 3 for item in simulation.get_payloads())
    assert await read_channel(simulation, "#general") == [f"desk: help ({s})" for s in sentences]
    await simulation.send_receipts()
    assert list_stored_files(simulation) == []


@simulate_alerts
async def test_verified_keyword_is_not_replaced_by_a_wrong_live_transcript(simulation):
    async def search_graph(_):
        return create_result(("Help.", 0, -10))

    simulation.recognizer.search_graph = search_graph
    await simulation.play(1, "Health.", 2)
    assert get_texts(simulation) == ["Help."]


def verify_alert(second_pass_result, first_pass_result=None):
    """Return the text that fires, if any. Without `first_pass_result`, that search must not run."""
    config = parse_config({"triggers": [ALERT]})
    grammar = TriggerRegistry(config.triggers, (), config.model).get_grammar(None, "en", "anywhere")

    async def search(*_, use_second_pass):
        assert use_second_pass or first_pass_result
        return second_pass_result if use_second_pass else first_pass_result

    utterance = Utterance((), 0, 1, "en", np.zeros(SAMPLE_RATE), UtteranceStage.FINAL, 5)
    decision = asyncio.run(UtteranceVerifier(search, True).verify_utterance(grammar, utterance))
    return decision.text if decision.matches else None


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("Hell.", -1, -7), ("Help.", -4, -4)], "Help."),
        ([("Hell.", -1, -7), ("Quick, help.", -2, -20)], "Quick, help."),
        ([("Hell.", -1, -7), ("Help.", -5, -4)], None),
        ([("Yeah.", -0.1, -6), ("Help.", -5, -4)], None),
        ([("Help.", -6, -4)], "Help."),
        ([("Help help.", -2, -17), ("Health help.", -3, -27)], "Help help."),
        ([("A foreign.", -2, -11), ("I have fallen.", -8, -15)], "I have fallen."),
        ([("Come here Joe.", -2, -21), ("Come help Joe.", -8, -27)], None),
    ],
)
def test_alert_threshold_depends_on_its_own_prior(rows, expected):
    assert verify_alert(create_result(*rows)) == expected


def test_first_pass_model_searches_for_an_alert_only_if_the_second_pass_is_uncertain():
    uncertain, confident = (
        replace(create_result(("No.", score, -6)), is_second_pass=True) for score in (-3, -0.2)
    )
    assert verify_alert(uncertain, create_result(("Help!", -1, -9))) == "Help!"
    assert verify_alert(uncertain, create_result(("Hello!", -1, -9))) is None
    assert verify_alert(confident) is None


def test_first_pass_model_searches_for_an_alert_behind_a_confident_filler():
    filler = replace(create_result(("Yeah.", -0.2, -6)), is_second_pass=True)
    assert verify_alert(filler, create_result(("Help!", -1, -9))) == "Help!"


@simulate_alerts
async def test_alert_waits_at_most_4_seconds_for_its_sentence(simulation):
    await simulation.play("help", " ".join(f"word{index}" for index in range(13)))
    (text,) = get_texts(simulation)
    assert text.startswith("help word0 word1 word2")


@simulate_alerts
async def test_alert_survives_a_kill_while_it_waits_for_its_sentence(simulation):
    await simulation.play("help word0 word1 word2 word3 word4")
    assert get_texts(simulation) == []
    for _ in range(2):
        await simulation.kill()
        await asyncio.sleep(60)
        await simulation.start()
        await simulation.play(2 * RESUBSCRIBE_SECONDS)
    payloads = simulation.get_payloads()
    assert len({payload["id"] for payload in payloads}) == 1
    assert payloads[0]["text"] == "" and 60 < payloads[0]["age_seconds"] < 70
    assert await read_channel(simulation, "#general") == ["desk: help"]
    await simulation.send_receipts()
    assert list_stored_files(simulation) == []


@simulate_alerts
async def test_alert_fires_once_from_the_second_pass_alone(simulation):
    end = simulation.clock.monotonic()
    for shift in (0, 0.3):  # The repeat is the same word, with another model's timestamps.
        words = (
            Word(" Please", end - 1, end - 0.3),
            Word(" help.", end + shift - 0.3, end + shift),
        )
        simulation.service.bus.publish(Phrase(words, "id", "en", source="desk"))
        await simulation.play(1)
    assert get_texts(simulation) == ["Please help."]


@simulate_alerts
async def test_lone_keyword_has_the_preceding_sentence_and_a_repeat_must_add_words(
    simulation,
):
    await simulation.play("I can't breathe.", 0.5, "Help!", 3)
    await simulation.play("Help me!", 0.7, "Help me!", 3, "Help!", 0.7, "Help me up.", 3)
    assert get_texts(simulation) == ["I can't breathe. Help!", "Help me!", "Help!", "Help me up."]


@simulate_alerts
async def test_alert_fires_during_hold_and_question_but_not_while_muted(simulation):
    simulation.send_command("hold", "10")
    await simulation.play("lights on", 2, "Help!", 2)
    simulation.send_command("hold", "0")
    simulation.send_command("ask", '{"request": 1}')
    await simulation.play(0.5, "Help me.", 2)
    simulation.send_command("listening", "OFF")
    await simulation.play("Help me now.", 6)
    assert get_texts(simulation) == ["Help!", "Help me."]


@simulate_alerts
async def test_two_sources_fire_once_and_channels_select_triggers(simulation):
    await simulation.play("Please help me.", 2, slugs=("desk", "hall"))
    await simulation.play("lights on", 2)
    assert get_texts(simulation) == ["Please help me.", "lights on"]
    assert len(await read_channel(simulation, "#general")) == 1
    assert len(await read_channel(simulation, "#log")) == 2


@simulate_alerts
async def test_alert_fires_despite_recognizer_lag(simulation):
    simulation.recognizer.latency_seconds = 6
    await simulation.play("Help!", 25)
    (payload,) = simulation.get_payloads()
    assert payload["age_seconds"] > 5


@simulate_alerts
async def test_paused_meeting_withholds_the_sentence(simulation):
    simulation.execute_command("start")
    simulation.execute_command("pause")
    simulation.set_broker_error("the connection was lost")
    await simulation.play(1, "The secret will help nobody.", 2)
    assert await read_channel(simulation, "#general") == ["desk: help"]
    (path,) = list_stored_files(simulation)
    assert "secret" not in path.read_text()
    simulation.set_broker_error(None)
    assert get_texts(simulation) == ["help"]


@simulate_alerts
async def test_stored_alert_is_owner_only_and_erased_after_delivery(simulation):
    simulation.set_broker_error("the connection was lost")
    await simulation.play("Help!", 2)
    (path,) = list_stored_files(simulation)
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    path.with_name("damaged.json").write_text("[")
    await simulation.kill()
    await asyncio.sleep(3600)
    await simulation.start()
    await simulation.play(RESUBSCRIBE_SECONDS)
    first, repeat = simulation.get_payloads()
    assert first["id"] == repeat["id"]
    assert first["redelivered"] and repeat["redelivered"]
    assert 3600 < first["age_seconds"] < repeat["age_seconds"] < 3660
    await simulation.send_receipts()
    assert list_stored_files(simulation) == []


@simulate_alerts
async def test_unwritable_outbox_is_reported_and_alert_is_sent(simulation):
    (blocking_file := simulation.data_directory / "outbox-simulated").touch()
    await simulation.play("Help!", 2)
    assert get_texts(simulation) == ["Help!"]
    assert "Outbox" in simulation.service.health.errors
    blocking_file.unlink()
    await simulation.play(3)
    assert "Outbox" not in simulation.service.health.errors


@simulate_triggers(triggers=TRIGGERS, slack=SLACK, sources=("desk",))
async def test_status_changes_are_posted(simulation):
    simulation.service.slack._status_reporter.report_start()
    for seconds in (110, 130):
        simulation.service.pipelines["desk"].interrupt_stream("the camera is unreachable")
        await asyncio.sleep(seconds)
        await simulation.play(1)
    await simulation.service.slack.announce_stop()
    assert await read_channel(simulation, "#general") == [
        "wsbridge: Started.",
        "desk: Not listening for 2 min (disconnected: the camera is unreachable).",
        "desk: Listening again after 2 min 10 s.",
        "wsbridge: Stopped. No source is listening.",
    ]
    assert await read_channel(simulation, "#log") == []


@simulate_triggers(triggers=TRIGGERS, sources=("desk",))
async def test_100_alerts_survive_seeded_kills_and_outages(simulation, slack):
    rng, clock = random.Random(19), simulation.clock
    slack.clock = clock.monotonic
    slack.select_fault = lambda _: rng.choice(FAULTS) if rng.random() < 0.2 else None

    async def restart_service():
        await simulation.kill()
        await asyncio.sleep(rng.uniform(0, 600))
        service = (await simulation.start(slack=slack.build_config([FAMILY]))).service
        api = SlackApi(service.config.slack, clock.monotonic)
        return OutboxDispatcher(api, service.slack._outbox, clock=clock.monotonic)

    dispatcher, sentences = await restart_service(), [f"Help number{n}." for n in range(100)]
    for sentence in sentences:
        simulation.recognizer.can_search = rng.random() > 0.2
        if rng.random() < 0.3:
            simulation.set_broker_error(rng.choice([None, "the connection was lost"]))
        await simulation.play(sentence, 1.2)
        for _ in range(rng.randint(0, 3)):
            dispatcher.dispatch_next()
        if rng.random() < 0.2:
            dispatcher = await restart_service()
    simulation.set_broker_error(None)
    while (delay_seconds := dispatcher.dispatch_next()) is not None:  # noqa: ASYNC110
        await asyncio.sleep(delay_seconds + 0.01)
    await asyncio.sleep(RESUBSCRIBE_SECONDS + 1)

    texts_by_id = {payload["id"]: payload["text"] for payload in simulation.get_payloads()}
    assert sorted(texts_by_id.values()) == sorted(sentences)
    pattern = re.compile(r"<!here> \[.*\] desk: help \((.*)\) · .* ago")
    assert [pattern.fullmatch(p.text)[1] for p in slack.channels["general"].posts] == sentences
    await simulation.send_receipts()
    assert list_stored_files(simulation) == []


@pytest.mark.parametrize(
    ("trigger", "channel", "expected"),
    [
        ({"security_sensitive": True}, {}, "cannot be combined"),
        ({"sentences": ["unlock the door"]}, {}, "security-sensitive by default"),
        ({}, {"triggers": ["hepl"]}, "no trigger has the id 'hepl'"),
        ({}, {"mention": "Ann"}, "member ID"),
        ({}, {"post": "phrases"}, "only to 'post: triggers'"),
    ],
)
def test_invalid_alert_config_is_rejected(trigger, channel, expected):
    slack = {"token": "xoxb-x", "channels": [FAMILY | channel]}
    with pytest.raises(ConfigError, match=expected):
        parse_config({"triggers": [ALERT | trigger], "slack": slack})


def test_real_service_delivers_after_outages_and_a_kill(harness, slack):
    channels = [FAMILY | {"post_status": True}]
    service = harness.start_service("desk", triggers=[ALERT], slack=slack.build_config(channels))
    slack.stop_listening()
    harness.broker.stop()
    service.wait_for_log("the connection was lost")
    harness.players["desk"].play("My hip is bleeding because I have fallen.", 1.5)
    service.wait_until(lambda: list(harness.directory.glob("*/outbox-*/*.json")), "the alert")
    harness.players["desk"].play(0.5)
    service.stop(signal.SIGKILL)
    harness.broker.start()
    slack.start_listening()
    service.start()
    payload = harness.mqtt.wait_for_messages("wsbridge/desk/trigger/help")[0]
    assert payload["alert"] and "bleeding" in payload["text"]

    def get_text():
        return "\n".join(post.text for post in slack.channels["general"].posts)

    service.wait_until(lambda: re.search(r"bleeding.*\n.*Started", get_text()), "the backlog")
    service.stop()
    assert get_text().count("bleeding") == 1
    assert re.search(r"<!here> .* Stopped", get_text())
