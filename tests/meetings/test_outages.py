"""A meeting's status, notes and speakers while its words are transcribed late."""

from tests.support.simulation import simulate_scenario
from wsbridge.meetings.export import export_meeting


def set_outage(simulation, is_unavailable):
    recognizer = simulation.recognizer
    recognizer.error_message = "the server is unreachable" if is_unavailable else None
    for callback in recognizer.callbacks:
        callback()


async def export_text(simulation, meeting):
    await simulation.service.meetings.write_queue.flush()
    return export_meeting(simulation.service.meetings.repository, meeting.id, "txt")


@simulate_scenario
async def test_stopped_meeting_is_not_ended_until_transcribed(simulation):
    set_outage(simulation, True)
    meeting = simulation.execute_command("start")
    await simulation.play_speech()
    simulation.execute_command("stop")
    await simulation.play_silence(5)
    assert "\nStopped, still being transcribed · 1 s" in await export_text(simulation, meeting)
    set_outage(simulation, False)
    await simulation.play_silence(5)
    assert "\nEnded · 1 s" in await export_text(simulation, meeting)
    assert await simulation.read_transcript(meeting.id) == ["w1x w2x w3x"]


@simulate_scenario
async def test_last_phrase_is_published_after_a_long_outage(simulation):
    set_outage(simulation, True)
    simulation.execute_command("start")
    await simulation.play_speech()
    simulation.execute_command("stop")
    await simulation.play_silence(20)
    set_outage(simulation, False)
    await simulation.play_silence(2)
    assert "w1x w2x w3x" in simulation.get_mqtt_text("phrase")


@simulate_scenario
async def test_crash_before_the_last_words_is_noted(simulation):
    set_outage(simulation, True)
    meeting = simulation.execute_command("start")
    await simulation.play_speech()
    simulation.execute_command("stop")
    await export_text(simulation, meeting)
    await simulation.kill()
    await simulation.start()
    assert "(Gap: the last words may not have been" in await export_text(simulation, meeting)


@simulate_scenario
async def test_audio_dropped_from_before_a_pause_is_noted(simulation):
    set_outage(simulation, True)
    meeting = simulation.execute_command("start")
    await simulation.play_speech(10)
    simulation.execute_command("pause")
    await simulation.stop()
    await simulation.start()
    assert "from desk was not transcribed" in await export_text(simulation, meeting)


@simulate_scenario
async def test_gap_notes_follow_the_audio_during_an_outage(simulation):
    pipeline = simulation.service.pipelines["desk"]
    set_outage(simulation, True)
    pipeline.interrupt_stream("no browser is sending audio")
    meeting = simulation.execute_command("start")
    await simulation.play_speech()
    await simulation.play_silence(2)
    pipeline.interrupt_stream("no browser is sending audio")
    await simulation.play_silence(2)
    set_outage(simulation, False)
    await simulation.play_silence(3)
    gap = ["Gap: desk is disconnected", "desk has audio again after a gap of 1 s"]
    assert await simulation.read_transcript(meeting.id) == [*gap, "w1x w2x w3x", *gap]


@simulate_scenario
async def test_notes_are_ordered_among_late_phrases(simulation):
    set_outage(simulation, True)
    meeting = simulation.execute_command("start")
    for action in ("pause", "resume", None):
        await simulation.play_speech(2)
        await simulation.play_silence(2)
        if action:
            simulation.execute_command(action)
    simulation.service.meetings.add_note(meeting.id, "Lumber")
    set_outage(simulation, False)
    await simulation.play_silence(5)
    expected = ["w1x w2x", "Paused", "Resumed", "w5x w6x", "Note: Lumber"]
    assert await simulation.read_transcript(meeting.id) == expected
    posts = simulation.read_outbox("#meetings")
    assert sorted(expected, key=posts.index) == expected
