"""Random sequences of speech, commands and faults through the whole service."""

import logging
import random
import re
from collections import defaultdict

import pytest

from tests.support.simulation import run_simulation

WORD = re.compile(r"w\d+x")
STEP_COUNT = 60


class Scenario:
    """Performs random steps, and tracks where each spoken word may and must appear."""

    def __init__(self, simulation, disk, seed):
        self.simulation, self.disk, self.random = simulation, disk, random.Random(seed)
        self.is_muted, self.meeting_state, self.meeting = False, "off", None
        self.secret, self.confined, self.possibly_lost = set(), set(), set()
        self.meeting_words = defaultdict(list)
        self.web_text = []

    async def run_steps(self):
        steps = {
            self.speak_words: 8,
            self.play_silence: 3,
            self.send_meeting_command: 6,
            self.toggle_pause_rapidly: 1,
            self.speak_pause_command: 1,
            self.toggle_mute: 1,
            self.build_backlog: 1,
            self.toggle_disk: 0.5,
            self.restart_service: 0.7,
        }
        # The first steps put words into every output, so that no check is vacuous.
        first_steps = [self.send_meeting_command, self.speak_words, self.drain_backlog]
        for step in first_steps + self.random.choices(
            list(steps), list(steps.values()), k=STEP_COUNT
        ):
            await step()
            dashboard = self.simulation.service.web._dashboard
            self.web_text += map(
                str, map(dashboard.get_snapshot, ("captions", "tuning", "triggers"))
            )
        self.disk.is_read_only = False
        await self.drain_backlog()

    async def drain_backlog(self):
        self.simulation.is_input_stalled, self.simulation.recognizer.latency_seconds = False, 0.05
        await self.simulation.play_silence(14)
        await self.simulation.service.meetings.flush()

    async def speak_words(self):
        simulation, start = self.simulation, self.simulation.clock.now
        words = await simulation.play_speech(self.random.randint(1, 5))
        if self.is_muted or self.meeting_state == "paused":
            self.secret.update(words)
        elif self.meeting_state == "on":
            self.meeting_words[self.meeting.id] += words
            self.confined.update(words * self.meeting.confined)
        if not (self.is_muted or simulation.is_input_stalled) and self.random.random() < 0.3:
            simulation.fire_trigger(start + 0.1, simulation.clock.now - 0.1, " ".join(words))
        await simulation.play_silence(self.random.choice((0, 0, 0.2, 1)))

    async def play_silence(self):
        self.simulation.is_input_stalled = False
        await self.simulation.play_silence(self.random.uniform(0.05, 2))

    async def send_meeting_command(self, action=None):
        choices = {"off": ["start"], "on": ["pause", "pause", "stop"], "paused": ["resume", "stop"]}
        action = action or self.random.choice(choices[self.meeting_state])
        channel = self.random.choice((None, "none")) if action == "start" else None
        self.meeting = self.simulation.execute_command(action, channel=channel)
        self.meeting_state = {"pause": "paused", "stop": "off"}.get(action, "on")

    async def toggle_pause_rapidly(self):
        for action in ("resume", "pause") * 20 * (self.meeting_state == "paused"):
            await self.send_meeting_command(action)
            await self.simulation.play_silence(self.random.choice((0, 0.032)))

    async def speak_pause_command(self):
        """The trigger fires late, after further words have been finalized."""
        simulation = self.simulation
        if self.meeting_state == "on" and not (self.is_muted or simulation.is_input_stalled):
            await simulation.play_silence(0.1)
            end, simulation.has_pending_command = simulation.clock.now, True
            await simulation.play_silence(0.1)
            self.secret.update(await simulation.play_speech(5))
            simulation.fire_trigger(end - 0.05, end, meeting="pause")
            simulation.has_pending_command, self.meeting_state = False, "paused"

    async def toggle_mute(self):
        await self.play_silence()  # A mute discards queued audio
        self.is_muted = not self.is_muted
        self.simulation.send_command("listening", "OFF" if self.is_muted else "ON")

    async def build_backlog(self):
        self.simulation.recognizer.latency_seconds = self.random.choice((0.05, 0.3, 1.5))
        self.simulation.is_input_stalled = self.random.random() < 0.5
        await self.speak_words()

    async def toggle_disk(self):
        self.disk.is_read_only = not self.disk.is_read_only
        await self.drain_backlog()

    async def restart_service(self):
        simulation, is_killed = self.simulation, self.random.random() < 0.5
        if is_killed or self.disk.is_read_only:
            self.possibly_lost.update(*self.meeting_words.values())
        else:
            await self.drain_backlog()
        await (simulation.kill() if is_killed else simulation.stop())
        simulation.is_input_stalled = False
        await simulation.start()
        status = simulation.get_status()
        if self.is_muted or self.disk.is_read_only:
            assert status.state == "muted"
        if self.disk.is_read_only:
            assert status.meeting != "on"
        elif not is_killed or self.meeting_state != "on":
            assert status.meeting == self.meeting_state
        self.is_muted, self.meeting_state = status.state == "muted", status.meeting
        self.meeting = simulation.service.meetings.get_running_meeting("desk")


@pytest.mark.parametrize("seed", range(16))
def test_words_reach_exactly_their_audiences(seed, tmp_path, disk, caplog):
    caplog.set_level(logging.DEBUG, "wsbridge")

    async def verify_scenario(simulation):
        scenario = Scenario(simulation, disk, seed)
        await scenario.run_steps()

        def find_words(text):
            return set(WORD.findall(text))

        outputs = {
            "MQTT": simulation.get_mqtt_text("phrase", "words", "draft", "caption"),
            "web": " ".join(scenario.web_text),
            "database and Slack": (tmp_path / "meetings.db").read_bytes().decode("latin-1"),
        }
        for name, text in outputs.items():
            assert not find_words(text) & scenario.secret, name
            assert find_words(text), name
        assert not find_words(caplog.text)
        assert "Traceback" not in caplog.text
        for channel in ("#meetings", "#phrases", "#triggers"):
            assert not find_words(simulation.read_outbox(channel)) & scenario.confined, channel

        stored_ids = {item.id for item in simulation.service.meetings.repository.list_meetings()}
        for meeting_id in stored_ids | scenario.meeting_words.keys():
            entries = (
                await simulation.read_transcript(meeting_id) if meeting_id in stored_ids else []
            )
            stored = WORD.findall(" ".join(entries))
            spoken = scenario.meeting_words[meeting_id]
            assert stored == [w for w in spoken if w in stored or w not in scenario.possibly_lost]

    run_simulation(verify_scenario, tmp_path)
