"""Reloading the config, with the real service and model."""

from tests.support.slack import FakeSlackServer


def test_vocabulary_follows_the_saved_file(harness):
    service = harness.start_service("desk")
    for count, (vocabulary, is_expected) in enumerate(((["Kathryn"], True), ([], False)), 1):
        service.config["model"] = service.config.get("model", {}) | {"vocabulary": vocabulary}
        service.save_config()
        service.wait_for_log("Reloaded 0 triggers", count)
        # After 5 s of silence, the previous sentence is no longer the prompt.
        harness.players["desk"].play(
            5.0 * (count - 1) + 0.5, "Please give this letter to Catherine tomorrow."
        )
        assert ("kathryn" in harness.wait_for_phrases("desk", count)[-1]) == is_expected
    assert "restart" not in service.log


def test_sentence_file_is_loaded_once_it_exists_and_is_valid(harness, tmp_path):
    service, file = harness.start_service("desk"), tmp_path / "sentences.yaml"
    service.config["sentence_files"] = [str(file)]
    service.save_config()
    service.wait_for_log(f"cannot read {file}")
    file.write_text("language: en\nintents: {Night: {data: [{sentences: [good night}]}}")
    service.wait_for_log(f"{file}:2: not YAML")
    file.write_text("language: en\nintents: {Night: {data: [{sentences: [good night]}]}}")
    service.wait_for_log("Reloaded 1 triggers")


def test_sources_and_slack_channels_keep_their_triggers_until_a_restart(harness):
    channel = {"channel": "#standup", "post": "triggers", "triggers": ["night"]}
    slack = harness.register_resource(FakeSlackServer()).build_config(channels=[channel])
    triggers = [{"id": "night", "sentences": ["good night everybody"]}]
    service = harness.start_service("desk", triggers=triggers, slack=slack)
    service.config["sources"][0]["name"] = "study"
    service.save_config()
    service.wait_for_log("The changes to sources apply only after a restart.")
    triggers[0]["id"] = channel["triggers"][0] = "bedtime"
    service.save_config()
    service.wait_for_log("a Slack channel posts 'night'")
    harness.players["desk"].play(0.5, "Good night, everybody.")
    harness.mqtt.wait_for_messages("wsbridge/desk/trigger/night")
