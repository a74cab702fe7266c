"""Dictation on triggers and in answers."""

import asyncio
import json
import random

import numpy as np
import pytest

from tests.support.harness import normalize_text
from tests.support.slack_simulation import create_timed_words
from tests.support.trigger_simulation import simulate_triggers
from wsbridge.app.addon.options import parse_options
from wsbridge.app.config.load import parse_config
from wsbridge.core.errors import ConfigError
from wsbridge.core.events import Finalized, Phrase, RecentSpeech, Speech
from wsbridge.core.samples import SAMPLE_RATE
from wsbridge.engine.utterances import PRE_ROLL_SECONDS
from wsbridge.integrations.mqtt.outbox import RESUBSCRIBE_SECONDS
from wsbridge.triggers.dictation_settings import DictationConfig
from wsbridge.triggers.events import Triggered
from wsbridge.words import Word, get_text

DICTATION = {"stop_sentences": ["end note"], "silence_timeout_seconds": 5}
NOTE = {"id": "note", "sentences": ["take a note [{text}]"], "dictation": DICTATION}
TRIGGERS = [
    NOTE,
    {"id": "memo", "sentences": ["memo"], "match": "anywhere", "dictation": {"max_seconds": 10}},
    {"id": "minute", "sentences": ["for the minutes"], "dictation": DICTATION, "meeting": "note"},
    {"id": "pause", "sentences": ["pause the meeting"], "meeting": "pause"},
    {"id": "extractor", "sentences": ["turn on the dust extractor"]},
    {"id": "help", "sentences": ["help"], "match": "anywhere", "alert": True},
]
SLACK = {"token": "xoxb-simulated", "channels": [{"channel": "#log", "post": "triggers"}]}
COMMAND = "Turn on the dust extractor."
simulate_dictation = simulate_triggers(triggers=TRIGGERS)


def get_results(simulation):
    return [(item["trigger"], item["slots"].get("text")) for item in simulation.get_payloads()]


@simulate_triggers(triggers=TRIGGERS, sources=("desk",))
async def test_long_dictation_is_published_within_a_second_of_the_stop_sentence(simulation):
    rng, sentences = random.Random(19), []
    await simulation.play("Take a note.", 1)
    end_time = simulation.clock.now + 180
    while simulation.clock.now < end_time:
        words = [f"word{len(sentences)}x{index}" for index in range(rng.randint(2, 20))]
        sentences.append(f"{' '.join(words)}.")
        await simulation.play(sentences[-1], rng.uniform(0, 3))
    await simulation.play("End note.", 1)
    assert get_results(simulation) == [("note", " ".join(sentences))]
    assert list(simulation.data_directory.glob("*.pending/*")) == []


@simulate_dictation
async def test_stop_sentence_waits_for_the_second_pass_of_earlier_speech_only(simulation):
    def publish_words(text, start):
        recorder.handle_event(Finalized(create_timed_words(text, now + start), text))

    recorder, now, results = simulation.service.triggers.questions.recorders["desk"], 100, []
    config = DictationConfig(stop_sentences=("end note",))
    recorder.start_dictation(config, now, lambda words, _: results.append(get_text(words)))
    publish_words("Buy mails.", 1)
    publish_words("End note.", 5)
    assert results == []
    recorder.handle_event(Phrase(create_timed_words("Buy nails.", now + 1), "Buy mails.", "en"))
    assert results == ["Buy nails."]


@pytest.mark.parametrize(
    ("earlier_db", "expected"),
    [(-15, "Buy nails, tv and screws."), (-3, None), (None, None)],
    ids=["television", "similar level", "silence"],
)
@simulate_dictation
async def test_speech_at_the_background_level_counts_as_silence(simulation, earlier_db, expected):
    async def play_words(text, decibels):
        for item in text.split():
            start = clock.monotonic()
            await asyncio.sleep(1)
            words = (Word(f" {item}", start + 0.1, start + 0.9, 1),)
            audio = np.float32(0.1 * 10 ** (decibels / 20)) * noise
            recorder.handle_event(RecentSpeech(words, start, start + 1, "en", audio, False))
            recorder.handle_event(Phrase(words, item, "en"))

    clock, results = simulation.clock, []
    recorder = simulation.service.triggers.questions.recorders["desk"]
    noise = np.random.default_rng(0).normal(size=round((1 + PRE_ROLL_SECONDS) * SAMPLE_RATE))
    recorder.handle_event(Speech(True, clock.monotonic()))
    await (asyncio.sleep(3) if earlier_db is None else play_words("tv tv tv", earlier_db))
    await play_words("Note.", 0)
    now = clock.monotonic()
    recorder.start_dictation(
        DictationConfig(), now, lambda words, _: results.append(get_text(words)), None, now - 1
    )
    for text, decibels in [
        ("Buy nails,", 0),
        ("tv " * 4, -15),
        ("and screws.", -7),
        ("tv " * 7, -15),
    ]:
        await play_words(text, decibels)
    assert results == ([expected] if expected else [])


@pytest.mark.parametrize(("delay_seconds", "expected"), [(0.1, "this."), (1, "note this.")])
@simulate_dictation
async def test_last_word_of_the_trigger_is_not_dictated(simulation, delay_seconds, expected):
    triggers, now = simulation.service.triggers, simulation.clock.monotonic()
    recorder = triggers.questions.recorders["desk"]
    event = Triggered(
        "id", triggers.config_triggers[0], "Take a note.", {}, now, now, source="desk"
    )
    triggers._publish_trigger(event)
    recorder.handle_event(Phrase(create_timed_words("note this.", now + delay_seconds), "", "en"))
    await asyncio.sleep(3)
    recorder.finish_dictation()
    assert get_results(simulation) == [("note", expected)]


@simulate_dictation
async def test_only_alerts_and_other_sources_fire_during_dictation(simulation):
    await simulation.play("Take a note.", 1.5)
    await simulation.play(COMMAND, 1.5, slugs=("desk", "hall"))
    assert get_results(simulation) == []
    await simulation.play("Help!", 1)
    await simulation.play(COMMAND, 1, slugs=("hall",))
    await simulation.play("The end note is wrong, end note", 1.5, COMMAND, 1)
    assert get_results(simulation) == [
        ("help", None),
        ("extractor", None),
        ("note", f"{COMMAND} Help! The end note is wrong"),
        ("extractor", None),
    ]


@simulate_dictation
async def test_silence_timeout_hold_and_text_in_the_trigger(simulation):
    await simulation.play("Take a note buy milk", 1.5)
    simulation.send_command("hold", "1")
    await simulation.play("Go ahead.", 1, "and eggs.", 4.5)
    assert simulation.service.triggers.questions.recorders["desk"].is_active
    await simulation.play(1)
    assert get_results(simulation) == [("note", "buy milk and eggs.")]


@simulate_dictation
async def test_maximum_duration_after_a_keyword(simulation):
    words = [f"word{index}" for index in range(40)]
    await simulation.play("so memo", " ".join(words), 1)
    ((_, text),) = get_results(simulation)
    assert text.split() in [words[:count] for count in range(28, 33)]


@simulate_dictation
async def test_empty_dictation_and_misrecognized_stop_sentence(simulation):
    await simulation.play("Take a note.", 7, "Take a note.", 1.5, "Buy nails.", 1, "And note.", 1)
    assert get_results(simulation) == [("note", "Buy nails.")]


@simulate_dictation
async def test_mute_and_shutdown_keep_the_text_before_them(simulation):
    await simulation.play("Take a note.", 1.5, "Buy some nails", 0.1)
    simulation.send_command("listening", "OFF")
    await simulation.play("secret", 16)
    assert get_results(simulation) == [("note", "Buy some nails")]
    await simulation.play("Take a note.", 1.5, "Buy glue.", 1, slugs=("hall",))
    await simulation.stop()
    assert get_results(simulation)[1:] == [("note", "Buy glue.")]


@simulate_triggers(triggers=[NOTE | {"dictation": {"silence_timeout_seconds": 60}}], slack=SLACK)
async def test_kill_keeps_the_text_before_it_and_its_audiences(simulation):
    simulation.execute_command("start", channel="none")
    await simulation.play(1, "Take a note.", 1.5, "A secret.", 1)
    await simulation.play("Take a note buy nails", 1.5, "and glue.", 1, slugs=("hall",))
    paths = list(simulation.data_directory.glob("*.pending/*"))
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o600] * 2
    paths[0].with_name("damaged.json").write_text("[")
    for _ in range(2):
        await simulation.kill()
        await asyncio.sleep(60)
        await simulation.start()
        await simulation.play(RESUBSCRIBE_SECONDS + 1)
    assert get_results(simulation) == [("note", "A secret."), ("note", "buy nails and glue.")]
    await simulation.service.meetings.flush()
    assert "glue" in simulation.read_outbox("#log")
    assert "secret" not in simulation.read_outbox("#log")
    await simulation.send_receipts()
    assert list(simulation.data_directory.glob("outbox-*/*")) == []


@simulate_dictation
async def test_unwritable_store_is_reported_and_dictation_is_sent(simulation):
    (simulation.data_directory / "outbox-simulated.dictations.pending").touch()
    await simulation.play("Take a note.", 1.5, "Buy nails.", 1)
    assert "Dictation" in simulation.service.health.errors
    await simulation.play("End note.", 1)
    assert get_results(simulation) == [("note", "Buy nails.")]


@simulate_dictation
async def test_dictation_is_delivered_once_after_a_broker_outage(simulation):
    simulation.set_broker_error("the connection was lost")
    await simulation.play("Take a note.", 1.5, "Buy nails. End note.", 7)
    simulation.set_broker_error(None)
    await simulation.play(RESUBSCRIBE_SECONDS + 1)
    assert get_results(simulation) == [("note", "Buy nails.")]


@simulate_dictation
async def test_dictation_adds_meeting_note(simulation):
    simulation.execute_command("start")
    meeting = simulation.service.meetings.get_running_meeting("desk")
    await simulation.play(1, "For the minutes.", 1.5, "Ann agrees.", 2, "Bob too. End note.", 1)
    texts = await simulation.read_transcript(meeting.id)
    assert any(text.endswith(": Ann agrees. Bob too.") for text in texts)


@simulate_dictation
async def test_dictation_in_a_pause_is_reported_and_suspends_no_trigger(simulation, caplog):
    simulation.execute_command("start")
    simulation.execute_command("pause")
    await simulation.play(1, "Take a note a secret", 1.5, "A secret.", 1.5, COMMAND, 7)
    assert get_results(simulation) == [("extractor", None)]
    assert "secret" not in simulation.get_mqtt_text("trigger", "phrase")
    assert "Trigger note: Speech during a meeting's pause is not dictated." in caplog.text
    results = simulation.service.web._dashboard.get_snapshot("triggers")["trigger_results"]
    (miss,) = (item for item in results if item["result"] == "missed")
    assert (miss["trigger"], miss["text"], "pause" in miss["reason"]) == ("note", "", True)


@simulate_dictation
async def test_pause_during_a_dictation_is_omitted_and_logged(simulation, caplog):
    simulation.execute_command("start")
    await simulation.play(1, "Take a note.", 1.5, "Buy nails.", 1)
    simulation.execute_command("pause")
    await simulation.play(0.5, "A secret.", 7)
    assert get_results(simulation) == [("note", "Buy nails.")]
    assert "pause is not dictated" in caplog.text


@simulate_dictation
async def test_spoken_pause_acts_during_a_dictation_question_or_hold(simulation):
    simulation.execute_command("start")
    meeting = simulation.service.meetings.get_running_meeting("desk")
    await simulation.play(1, "For the minutes.", 1.5, "Ann agrees.", 2)
    for command in (None, ("ask", '{"request": 1}'), ("hold", "30")):
        if command:
            simulation.execute_command("resume")
            simulation.send_command(*command)
        await simulation.play(1, "Pause the meeting.", 2, "A secret.", 3)
        assert simulation.service.meetings.get_running_meeting("desk").state == "paused"
    texts = await simulation.read_transcript(meeting.id)
    assert any(text.endswith(": Ann agrees.") for text in texts)
    assert "secret" not in simulation.get_mqtt_text("trigger", "phrase") + " ".join(texts)


@simulate_dictation
async def test_source_outside_the_meeting_does_not_suppress_its_pause(simulation):
    simulation.execute_command("start")
    await simulation.play(1, "Take a note.", 1.5, slugs=("hall",))
    await simulation.play("Pause the meeting.", 2, slugs=("hall", "desk"))
    assert simulation.service.meetings.get_running_meeting("desk").state == "paused"
    assert get_results(simulation) == [("pause", None)]


@simulate_dictation
async def test_meeting_command_is_dictated_while_no_meeting_runs(simulation):
    await simulation.play("Take a note.", 1.5, "Pause the meeting.", 2, "End note.", 1)
    assert get_results(simulation) == [("note", "Pause the meeting.")]


@simulate_dictation
async def test_note_is_kept_when_its_meeting_pauses_or_stops(simulation):
    for action in ("pause", "stop"):
        simulation.execute_command("start" if action == "pause" else "resume")
        meeting = simulation.service.meetings.get_running_meeting("desk")
        await simulation.play(1, "For the minutes.", 1.5, f"Ann will {action}.", 2)
        simulation.execute_command(action)
        await simulation.play(0.5, "A secret.", 7)
        texts = await simulation.read_transcript(meeting.id)
        assert any(text.endswith(f": Ann will {action}.") for text in texts)


@simulate_dictation
async def test_mute_ends_a_dictation_and_a_hold_extends_it(simulation):
    await simulation.play("Take a note buy milk", 1.5)
    simulation.send_command("hold", "8")
    await simulation.play(9, "and eggs", 1)
    simulation.send_command("listening", "OFF")
    await simulation.play(1.5)
    simulation.send_command("listening", "ON")
    await simulation.play(1, "A secret.", 7)
    assert get_results(simulation) == [("note", "buy milk and eggs")]


@simulate_dictation
async def test_answer_of_several_sentences(simulation):
    simulation.send_command("ask", json.dumps({"request": 1, "dictation": DICTATION}))
    await simulation.play(1, "It is done.", 3, COMMAND, 2, "End note.", 1)
    simulation.send_command("ask", json.dumps({"request": 2, "dictation": True}))
    await simulation.play(1, "One.", 2, "Two.", 6)
    simulation.send_command("ask", json.dumps({"request": 3, "dictation": {"max_seconds": 1e9}}))
    simulation.send_command("ask", json.dumps({"request": 4, "dictation": True, "seconds": 1}))
    await simulation.play(2)
    assert [(item["text"], item["reason"]) for item in simulation.get_payloads("answer")] == [
        (f"It is done. {COMMAND}", None),
        ("One. Two.", None),
        ("", "invalid"),
        ("", "timeout"),
    ]
    assert get_results(simulation) == []


@simulate_dictation
async def test_dictated_speech_answers_no_question(simulation):
    await simulation.play("Take a note.", 1.5)
    simulation.send_command("ask", json.dumps({"request": 1, "seconds": 2}))
    await simulation.play(0.5, "Yes.", 7)
    assert [item["reason"] for item in simulation.get_payloads("answer")] == ["timeout"]
    assert get_results(simulation) == [("note", "Yes.")]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"alert": True}, "cannot be combined"),
        ({"meeting": "pause"}, "cannot be combined"),
        ({"dictation": {"stop_sentences": ["end [the] note"]}}, "plain words"),
        ({"dictation": {"max_seconds": 601}}, "600"),
    ],
)
def test_invalid_dictation_config_is_rejected(keys, expected):
    with pytest.raises(ConfigError, match=expected):
        parse_config({"triggers": [NOTE | keys]})


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"dictation_stop_sentences": []}, None),
        ({"dictation": False, "dictation_max_seconds": 60}, None),
        ({"dictation": True}, DictationConfig()),
        ({"dictation_stop_sentences": ["over"]}, DictationConfig(stop_sentences=("over",))),
    ],
)
def test_addon_form_configures_dictation(keys, expected):
    form = {"triggers": [{"id": "a", "sentences": ["a"], **keys}], "wyoming": {"enabled": True}}
    assert parse_options(form).config.triggers[0].dictation == expected


def test_real_service_publishes_dictation(harness):
    note = NOTE | {"dictation": DICTATION | {"silence_timeout_seconds": 60}}
    harness.start_service("desk", triggers=[note, *TRIGGERS[4:]])
    player = harness.players["desk"]
    player.play("Take a note.", 1.5, "The table is ready.", 1.5, COMMAND, 1.5, "End note.", 1)
    (payload,) = harness.mqtt.wait_for_messages("wsbridge/desk/trigger/+")
    assert normalize_text(payload["slots"]["text"]) == normalize_text(
        f"The table is ready {COMMAND}"
    )
