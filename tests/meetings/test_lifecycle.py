"""The meeting service and Slack, without audio: the tests publish events on the bus."""

import asyncio
import gzip
import re
import time
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event

import pytest

from tests.support.processes import TIMEOUT_SECONDS, wait_until_async
from tests.support.slack import FAULTS
from tests.support.slack_simulation import create_timed_words
from wsbridge.app.config.load import parse_config
from wsbridge.app.service import Service
from wsbridge.core.errors import UserError
from wsbridge.core.events import AudioLost, Finalized, Phrase, Status
from wsbridge.integrations.slack.slash import SlashCommand
from wsbridge.meetings import migration, write_queue
from wsbridge.meetings.commands import MeetingCommand
from wsbridge.meetings.export import export_meeting
from wsbridge.meetings.retention import generate_step_filtered_times
from wsbridge.triggers.events import Triggered
from wsbridge.triggers.settings import TriggerConfig

ROOM = {"rooms": [{"name": "Board room", "sources": ["desk", "call"]}]}


class MeetingHarness:
    def __init__(self, service):
        self.service, self.meetings = service, service.meetings

    async def execute_command(self, action, source="desk", **details):
        meeting = self.meetings.execute_command(source, MeetingCommand(action, **details))
        await self.wait_until_saved()
        return meeting

    async def wait_until_saved(self):
        await wait_until_async(lambda: not self.meetings._sessions._transitions)
        await self.meetings.flush()

    def publish_event(self, event, source="desk"):
        self.service.bus.publish(replace(event, source=source))

    def publish_phrase(self, text, source="desk", start=None):
        words = create_timed_words(text, start or time.monotonic())
        self.publish_event(Finalized(words, text), source)
        self.publish_event(Phrase(words, text, "en"), source)

    def fire_trigger(self, action, text="", start=None, **slots):
        trigger = TriggerConfig(id="spoken", sentences=("x",), meeting=action)
        self.publish_event(
            Triggered("1", trigger, text, slots, start or time.monotonic(), time.monotonic())
        )

    async def read_texts(self, meeting):
        await self.wait_until_saved()
        return [
            entry.text for entry in self.meetings.repository.read_transcript(meeting.id).entries
        ]


@pytest.fixture
def run_service(tmp_path):
    @asynccontextmanager
    async def start_service(**sections):
        sources = [{"name": name, "pipe": name} for name in ("desk", "call", "hall")]
        base = {"sources": sources, "data_dir": str(tmp_path), "mqtt": {"enabled": "false"}}
        service = Service(parse_config(base | sections))
        for pipeline in service.pipelines.values():
            pipeline._get_state = lambda: ("listening", "")
            pipeline.status = Status("listening", source=pipeline.slug)
        service.components = [service.meetings, service.slack]
        for component in service.components:
            await component.start()
        try:
            yield MeetingHarness(service)
        finally:
            await service.shut_down()

    return start_service


async def test_outside_a_meeting_nothing_is_stored_or_posted(run_service, slack, tmp_path):
    async with run_service(slack=slack.build_config()) as harness:
        harness.publish_phrase("Private talk.")
        await wait_until_async(lambda: slack.calls["users.conversations"] == 2)
        assert harness.meetings.repository.list_meetings() == []
    assert not (tmp_path / "meetings.db").exists()
    assert not slack.calls["chat.postMessage"]


async def test_command_applies_only_to_the_room_of_its_source(run_service):
    async with run_service(meetings=ROOM) as harness:
        meeting = await harness.execute_command("start", "call")
        states = {slug: source.status.meeting for slug, source in harness.service.pipelines.items()}
        assert states == {"desk": "on", "call": "on", "hall": "off"}
        assert [running.title for running in harness.meetings.running_meetings] == [
            "Meeting in Board room"
        ]
        harness.publish_phrase("In the hall.", "hall")
        harness.publish_phrase("At the desk.", "desk")
        harness.publish_phrase("From far away.", "call", time.monotonic() + 5)
        await harness.execute_command("stop", "desk")
        text = export_meeting(harness.meetings.repository, meeting.id, "txt")
    assert text.endswith("\n[00:00] desk: At the desk.\n\n[00:05] call: From far away.\n")


async def test_invalid_commands_are_rejected(run_service, slack):
    async with run_service(slack=slack.build_config()) as harness:
        for action in ("pause", "resume", "stop"):
            with pytest.raises(ValueError, match="No meeting"):
                await harness.execute_command(action)
        with pytest.raises(ValueError, match="one of #standup, none"):
            await harness.execute_command("start", channel="#general")
        meeting = await harness.execute_command("start", channel="Standup")
        with pytest.raises(ValueError, match="already running"):
            await harness.execute_command("start")
        await harness.execute_command("pause")
        with pytest.raises(ValueError, match="channels cannot change"):
            await harness.execute_command("resume", channel="none")
        assert (await harness.execute_command("resume", channel="#standup")).state == "on"
        with pytest.raises(UserError, match="still running"):
            await harness.meetings.delete_meeting(meeting.id)


@pytest.mark.parametrize(("minutes", "words"), [(15, "silence"), (8 * 60, "length")])
async def test_limit_stops_meeting_and_adds_note(run_service, slack, minutes, words):
    async with run_service(slack=slack.build_config()) as harness:
        meeting = await harness.execute_command("start")
        harness.meetings._sessions.running["desk"]._origin -= minutes * 60
        await wait_until_async(lambda: not harness.meetings.running_meetings)
        assert words in (await harness.read_texts(meeting))[-1]
        assert harness.service.pipelines["desk"].status.meeting == "off"
        posts = await wait_until_async(lambda: slack.channels["standup"].posts)
        await wait_until_async(lambda: words in posts[0].text)


async def test_silence_does_not_end_a_pause(run_service):
    async with run_service(meetings={"silence_minutes": 0.01}) as harness:
        harness.meetings.execute_command("desk", MeetingCommand("start"))
        await harness.execute_command("pause")
        await harness.execute_command("start", "hall")
        await wait_until_async(lambda: not harness.meetings.get_running_meeting("hall"))
        assert harness.meetings.get_running_meeting("desk").state == "paused"


async def test_audio_gaps_add_notes(run_service):
    async with run_service() as harness:
        meeting = await harness.execute_command("start")
        harness.publish_event(AudioLost(time.monotonic(), time.monotonic() + 12))
        for state in ("silent", "muted", "listening", "disconnected"):
            harness.publish_event(Status(state))
        assert await harness.read_texts(meeting) == [
            "Gap: 12 s from desk was not transcribed",
            "Gap: desk is muted",
            "desk has audio again after a gap of 1 s",
            "Gap: desk is disconnected",
        ]


@pytest.mark.parametrize("jump", [-86_400 * 400, 86_400 * 400])
async def test_wall_clock_jump_does_not_affect_offsets(run_service, monkeypatch, jump):
    async with run_service(meetings={"retention_days": 1}) as harness:
        meeting = await harness.execute_command("start")
        harness.publish_phrase("Before.")
        monkeypatch.setattr(time, "time", partial(lambda real: real() + jump, time.time))
        harness.publish_phrase("After.")
        assert (
            harness.meetings._sessions.running["desk"].get_exceeded_limit(
                harness.service.config.meetings
            )
            is None
        )
        await harness.execute_command("stop")
        transcript = harness.meetings.repository.read_transcript(meeting.id)
    before, after = transcript.entries
    assert 0 <= before.start <= after.start <= transcript.meeting.seconds < TIMEOUT_SECONDS


async def test_restart_keeps_pause_and_ends_expired_meeting(run_service, monkeypatch):
    async with run_service() as harness:
        paused = await harness.execute_command("start", "desk")
        await harness.execute_command("pause", "desk")
        stale = await harness.execute_command("start", "hall")
        harness.publish_phrase("Last words.", "hall")
    monkeypatch.setattr(time, "time", partial(lambda real: real() + 3600, time.time))
    async with run_service() as harness:
        assert [meeting.id for meeting in harness.meetings.running_meetings] == [paused.id]
        assert harness.service.pipelines["desk"].status.meeting == "paused"
        assert await harness.read_texts(stale) == [
            "Last words.",
            "Ended when wsbridge stopped running",
        ]
        assert (
            harness.meetings.repository.read_transcript(stale.id).meeting.seconds < TIMEOUT_SECONDS
        )


async def test_retention_deletes_only_ended_expired_meetings(run_service, monkeypatch):
    async with run_service() as harness:
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", partial(lambda real: real() - 3 * 86_400, time.time))
            await harness.execute_command("start")
            await harness.execute_command("stop")
        recent = await harness.execute_command("start")
        await harness.execute_command("stop")
    async with run_service(meetings={"retention_days": 2}) as harness:
        await wait_until_async(lambda: len(harness.meetings.repository.list_meetings()) == 1)
        assert harness.meetings.repository.list_meetings()[0].id == recent.id


def test_retention_accepts_forward_clock_jump_after_24_checks(monkeypatch):
    times = generate_step_filtered_times()
    before = next(times)
    monkeypatch.setattr(time, "time", partial(lambda real: real() + 1e9, time.time))
    assert [next(times) - before > 1e8 for _ in range(24)] == [False] * 23 + [True]


@pytest.fixture(autouse=True)
def _short_retry_interval(monkeypatch):
    monkeypatch.setattr(write_queue, "_RETRY_SECONDS", 0.05)


async def test_writes_are_queued_while_disk_is_read_only(run_service, disk, caplog):
    async with run_service() as harness:
        meeting = await harness.execute_command("start")
        disk.is_read_only = True
        for number in range(5):
            harness.publish_phrase(f"Sentence {number}.")
            assert await harness.read_texts(meeting) == []
        assert "write permission" in harness.meetings.error_message
        disk.is_read_only = False
        await wait_until_async(lambda: not harness.meetings.error_message)
        assert await harness.read_texts(meeting) == [f"Sentence {number}." for number in range(5)]
    assert [record.levelname for record in caplog.records].count("ERROR") == 1


async def test_meeting_stops_when_write_queue_is_full(run_service, disk, monkeypatch, caplog):
    monkeypatch.setattr(write_queue, "MAX_PENDING_WRITES", 10)
    async with run_service() as harness:
        await harness.execute_command("start")
        disk.is_read_only = True
        for number in range(5):
            harness.publish_phrase(f"Sentence {number}.")
        await wait_until_async(
            lambda: not harness.meetings.running_meetings and "queue is full" in caplog.text
        )
        with pytest.raises(ValueError, match="free disk space"):
            await harness.execute_command("start")
    assert "could not be saved" in caplog.text


async def test_confined_meeting_reaches_no_other_channel(run_service, slack):
    channels = [
        *({"channel": name} for name in ("#standup", "#board")),
        {"channel": "#log", "post": "phrases", "sources": ["desk"]},
        {"channel": "#general", "post": "triggers"},
    ]
    async with run_service(slack=slack.build_config(channels)) as harness:
        for channel in ("none", "#board"):
            await harness.execute_command("start", channel=channel)
            harness.publish_phrase("Confidential.")
            harness.fire_trigger(None, "Confidential.")
            await harness.execute_command("stop")
        harness.publish_phrase("Elsewhere.", "hall")
        harness.publish_phrase("Anyone may know.")
        harness.fire_trigger(None, "Lights on.")
        await wait_until_async(
            lambda: slack.get_thread_file("board") and slack.channels["log"].posts
        )
        await wait_until_async(
            lambda: "Lights" in "".join(p.text for p in slack.channels["general"].posts)
        )

    def get_lines(name):
        text = "\n".join(post.text for post in slack.channels[name].posts)
        return [line.partition("] ")[2] for line in text.splitlines()]

    assert get_lines("log") == ["desk: Anyone may know."]
    assert get_lines("general") == ["desk: spoken", "desk: spoken", "desk: spoken (Lights on.)"]
    assert slack.get_thread_text("board") == "Confidential."
    assert not slack.channels["standup"].messages


async def test_outbox_is_erased_when_slack_is_removed_from_config(run_service, slack, tmp_path):
    slack.stop_listening()
    async with run_service(
        slack=slack.build_config([{"channel": "#log", "post": "phrases"}])
    ) as harness:
        harness.publish_phrase("Xylophone.")
    assert b"Xylophone" in (tmp_path / "meetings.db").read_bytes()
    async with run_service():
        await wait_until_async(lambda: b"Xylophone" not in (tmp_path / "meetings.db").read_bytes())


async def test_expired_slash_command_is_not_executed(run_service, slack):
    section = slack.build_config(app_token=slack.app_token, allowed_users=["UANNA"])
    async with run_service(slack=section) as harness:
        late = SlashCommand("UANNA", "start desk", {"#standup"}, time.monotonic() - 3)
        assert "Try again" in await asyncio.to_thread(
            harness.service.slack._handle_slash_command, late
        )
        assert harness.meetings.running_meetings == []


async def test_slash_note_goes_only_to_the_meeting_that_it_names(run_service, slack):
    section = slack.build_config(app_token=slack.app_token, allowed_users=["UANNA"])
    async with run_service(slack=section, meetings=ROOM) as harness:
        send_command = partial(asyncio.to_thread, slack.send_slash_command, user="UANNA")
        harness.meetings.execute_command("hall", MeetingCommand("start", channel="none"))
        assert "started" in await send_command("start Board Room 🎉 Plan")
        assert (await send_command("note hall Private")).startswith("Nothing was changed.")
        await send_command("note board room First")
        await send_command("note Second")
        await harness.meetings.flush()
        meeting = harness.meetings.get_running_meeting("call")
        entries = harness.meetings.repository.read_transcript(meeting.id).entries
        assert meeting.title == "🎉 Plan"
        assert [e.text for e in entries if e.is_user_note] == ["Note: First", "Note: Second"]


async def test_slash_command_checks_user_and_channel(run_service, slack):
    channels = [
        {"channel": "#standup", "sources": ["call", "hall"]},
        {"channel": "#board", "sources": ["hall"]},
        {"channel": "#log", "post": "phrases"},
    ]
    section = slack.build_config(channels, app_token=slack.app_token, allowed_users=["UANNA"])
    async with run_service(slack=section, meetings=ROOM) as harness:

        async def send_command(text, channel="standup", user="UANNA"):
            return await asyncio.to_thread(slack.send_slash_command, text, user, channel)

        assert "allowed_users" in await send_command("start hall", user="UOTHER")
        assert "No source" in await send_command("start", "general")
        assert "No source" in await send_command("start", "log")
        assert "board_room, hall" in await send_command("start planning")
        assert "Use: start" in await send_command("")
        assert "at most 200" in await send_command("start hall " + "x" * 201)
        assert harness.meetings.running_meetings == []

        assert "started" in await send_command("Start  board_room Q&A <now>")
        (meeting,) = harness.meetings.running_meetings
        assert (meeting.title, meeting.channels) == ("Q&A <now>", ("#standup",))
        assert "No meeting" in await send_command("stop", "board")
        assert "paused" in await send_command("pause")
        assert "board_room: Paused" in await send_command("status")

        await asyncio.to_thread(slack.refresh_socket)
        slack.inject_faults("users.conversations", "500")
        assert "does not answer" in await send_command("start", "board")
        slack.stop_listening()
        slack.start_listening()
        assert "started" in await send_command("start hall of fame", "board")
        assert harness.meetings.get_running_meeting("hall").title == "hall of fame"
        assert "Name one of" in await send_command("stop")
        assert "Name one of" in await send_command("stop board_room", "board")
        assert len(harness.meetings.running_meetings) == 2


async def test_slack_setup_error_is_reported_at_startup(run_service, slack):
    slack.channels["standup"].archived = True
    async with run_service(slack=slack.build_config(app_token="xapp-wrong")) as harness:
        slack_service = harness.service.slack
        await wait_until_async(lambda: "Unarchive" in (slack_service.error_message or ""))
        await wait_until_async(lambda: "connections:write" in slack_service.error_message)
        assert "xapp-wrong" not in slack_service.error_message


async def test_start_does_not_wait_for_the_migration(run_service, tmp_path, monkeypatch):
    def save_when_released(*arguments):
        assert released.wait(TIMEOUT_SECONDS)
        save_entries(*arguments)

    released, save_entries = Event(), migration.save_entries
    monkeypatch.setattr(migration, "save_entries", save_when_released)
    version_1 = (Path(__file__).parent / "data" / "version_1.db.gz").read_bytes()
    (tmp_path / "meetings.db").write_bytes(gzip.decompress(version_1))
    async with run_service(instance="simulated") as harness:
        meeting = harness.meetings.execute_command("hall", MeetingCommand("start"))
        harness.publish_phrase("During the migration.", "hall")
        released.set()
        await harness.execute_command("stop", "hall")
        assert await harness.read_texts(meeting) == ["During the migration."]
        repository = harness.meetings.repository
        assert len(repository.list_meetings()) == 4
        assert repository.get_meeting("meeting37").ending == "interrupted"
        assert repository.is_intact()


@pytest.mark.parametrize("fault", ["read-only", "damaged"])
async def test_alerts_and_status_reach_slack_once_without_the_database(
    run_service, slack, disk, tmp_path, fault
):
    def fire_alert(text):
        trigger, now = TriggerConfig(id="help", sentences=("x",), alert=True), time.monotonic()
        harness.publish_event(Triggered(text, trigger, text, {}, now, now))

    def list_texts():
        return re.findall(r"Started|first|second|third|Stopped", str(slack.channels["log"].posts))

    disk.is_read_only = fault == "read-only"
    if fault == "damaged":
        (tmp_path / "meetings.db").write_bytes(b"\xff" * 8192)
    channels = [{"channel": "#log", "post": "triggers", "post_status": True}]
    slack.inject_faults("chat.postMessage", *FAULTS[:2])
    async with run_service(slack=slack.build_config(channels)) as harness:
        fire_alert("first")
        await wait_until_async(lambda: harness.meetings.error_message)
        fire_alert("second")
        await wait_until_async(lambda: len(list_texts()) == 3)
        assert harness.service.slack.error_message.count("meetings.db") == 1
        disk.is_read_only = False
        (tmp_path / "meetings.db").unlink(missing_ok=True)
        await wait_until_async(lambda: not harness.meetings.error_message)
        await asyncio.sleep(1)  # The two outboxes do not share the limit of one post per second.
        fire_alert("third")
        await wait_until_async(lambda: "third" in list_texts())
        assert list_texts() == ["Started", "first", "second", "third"]
        await wait_until_async(lambda: not harness.service.slack.error_message)
        await harness.service.slack.wait_until_delivered()
        await asyncio.sleep(1)
        disk.is_read_only = True
    assert list_texts()[4:] == ["Stopped"]
