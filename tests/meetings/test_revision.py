"""Second-pass text replaces live words in the database, in search and in Slack."""

import random
from dataclasses import replace
from itertools import islice

import pytest

from tests.support.slack import FAULTS
from tests.support.slack_simulation import create_timed_words, generate_sentences, read_stored_text
from wsbridge.core.events import PhraseRejected
from wsbridge.meetings.export import export_meeting
from wsbridge.meetings.model import TEXT_FORMATS
from wsbridge.meetings.transcript import TranscriptBuilder

REPORT = "The new sensors will arrive on Friday if nothing goes wrong."
MISRECOGNIZED_REPORT = "The new censors will arrive on Friday if nothing goes long."


def revise_phrase(phrase, text):
    return replace(phrase, words=create_timed_words(text, phrase.start))


class Transcript(TranscriptBuilder):
    """Collects the builder's changes. Each phrase's id is its source and start time."""

    def __init__(self):
        super().__init__()
        self.entries = {}

    def add_live_text(self, source, text, start, probability=0.9):
        words = create_timed_words(text, start, probability)
        self.add_words(source, f"{source}{start}", "en", words, words[-1].end)
        self.read_texts(words[-1].end)

    def close_with_text(self, source, start, text, revised_start=None):
        words = create_timed_words(text, start if revised_start is None else revised_start)
        self.close_phrase(source, f"{source}{start}", words, "en")
        return self.read_texts(start + 10)

    def read_texts(self, now):
        self.entries |= {entry.number: entry for entry in self.collect_changes(now)}
        return [(entry.source, entry.text) for entry in self.entries.values() if entry.text]


@pytest.mark.parametrize("is_slack_reachable", [True, False])
def test_revision_replaces_and_erases_live_words(simulation, is_slack_reachable):
    session = simulation.start_meeting()
    first = simulation.speak_live_words(session, "Xylophone is late.")
    second = simulation.speak_live_words(session, "So is the wood.")
    simulation.advance_time(5)
    assert simulation.slack.get_thread_text() == "Xylophone is late. So is the wood."
    assert session.meeting.final_entry_count == 0
    if not is_slack_reachable:
        simulation.slack.stop_listening()
    session.handle_event("room", revise_phrase(first, "The siphon is late."))
    session.handle_event("room", second)
    simulation.advance_time(5)

    assert b"xylophon" not in simulation.database.path.read_bytes().lower()
    assert session.meeting.final_entry_count >= 1
    assert simulation.repository.search_text("xylophone") == []
    assert len(simulation.repository.search_text("siphon")) == 1
    for format_name in TEXT_FORMATS:
        assert "siphon" in export_meeting(simulation.repository, session.meeting.id, format_name)
    simulation.slack.start_listening()
    simulation.restart_delivery()
    simulation.advance_time(5)
    assert simulation.slack.get_thread_text() == "The siphon is late. So is the wood."


def test_rejected_phrase_deletes_its_only_message(simulation):
    session = simulation.start_meeting()
    phrase = simulation.speak_live_words(session, "Please subscribe.")
    simulation.advance_time(5)
    assert simulation.slack.get_thread_text() == "Please subscribe."
    simulation.slack.inject_faults("chat.delete", "lost_response")
    session.handle_event("room", PhraseRejected(phrase.id))
    simulation.advance_time(60)
    assert simulation.slack.channels["standup"].get_thread() == []
    assert b"subscrib" not in simulation.database.path.read_bytes().lower()
    simulation.speak_phrase(session, "Good morning.")
    simulation.finish_meetings(session)
    reply, _ = simulation.slack.channels["standup"].get_thread()
    assert reply.text == "[01:05] Good morning."


def test_rejected_phrase_passes_paragraph_start_to_next_phrase(simulation):
    session = simulation.start_meeting()
    simulation.speak_phrase(session, "First.")
    simulation.advance_time(60)
    phrase = simulation.speak_live_words(session, "Noise.")
    following = simulation.speak_live_words(session, "Second.")
    for event in (PhraseRejected(phrase.id), following):
        session.handle_event("room", event)
    simulation.finish_meetings(session)
    assert simulation.slack.get_thread_file()["content"].endswith(
        "\n[00:00] First.\n\n[01:00] Second.\n"
    )


def test_correction_to_uneditable_message_is_not_posted_again(simulation):
    session = simulation.start_meeting()
    phrase = simulation.speak_live_words(session, "The first part is hear.")
    simulation.advance_time(5)
    simulation.slack.channels["standup"].get_thread()[0].editable = False
    session.handle_event("room", revise_phrase(phrase, "Our first part is here."))
    simulation.speak_phrase(session, "The rest.")
    simulation.finish_meetings(session)
    assert simulation.slack.get_thread_text() == "The first part is hear. The rest."
    assert "Our first part is here." in simulation.slack.get_thread_file()["content"]


@pytest.mark.parametrize("seed", range(4))
def test_random_revisions_faults_and_restarts_keep_thread_equal_to_store(simulation, seed):
    rng = random.Random(seed)
    simulation.slack.select_fault = lambda _: rng.choice(FAULTS) if rng.random() < 0.1 else None
    session, open_phrases, expected = simulation.start_meeting(), [], {}
    for sentence in islice(generate_sentences(seed), 60):
        phrase = simulation.speak_live_words(session, f"{sentence} Xylophone", 10)
        open_phrases.append(phrase)
        expected[phrase.id] = phrase.text
        while open_phrases and rng.random() < 0.7:
            phrase = open_phrases.pop(0)
            words = [word for word in phrase.text.split()[:-1] if rng.random() < 0.8]
            words = [] if rng.random() < 0.2 else ["Well,"] * rng.randrange(3) + words
            expected[phrase.id] = text = " ".join(words)
            event = revise_phrase(phrase, text) if words else PhraseRejected(phrase.id)
            session.handle_event("room", event)
        if rng.random() < 0.05:  # The live words of open phrases stay
            simulation.advance_time(0)
            session, open_phrases = simulation.restore_meeting(session.meeting.id), []
    simulation.finish_meetings(session)
    text = " ".join(filter(None, expected.values()))
    assert read_stored_text(simulation.repository, session.meeting.id) == text
    assert simulation.slack.get_thread_text() == text
    assert simulation.database.path.read_bytes().count(b"xylophone") == text.count("Xylophone")


def test_revision_does_not_restore_crosstalk():
    transcript = Transcript()
    transcript.add_live_text("call", MISRECOGNIZED_REPORT, 0, 0.95)
    transcript.add_live_text("room", f"{MISRECOGNIZED_REPORT} Good to here.", 0.2, 0.8)
    transcript.close_with_text("call", 0, REPORT)
    texts = transcript.close_with_text("room", 0.2, f"{REPORT} Good to hear.")
    assert texts == [("call", REPORT), ("room", "Good to hear.")]


def test_rejected_phrase_restores_crosstalk_removed_in_its_favor():
    transcript = Transcript()
    transcript.add_live_text("room", MISRECOGNIZED_REPORT, 0)
    transcript.add_live_text("call", MISRECOGNIZED_REPORT, 0.1)
    transcript.close_with_text("call", 0.1, REPORT)
    transcript.merger.close_phrase("room")
    assert transcript.read_texts(10) == [("room", MISRECOGNIZED_REPORT)]
    assert transcript.close_with_text("room", 0, "") == [("call", REPORT)]


def test_recovered_words_are_added_unless_another_source_has_them():
    transcript = Transcript()
    transcript.add_live_text("call", REPORT, 0)
    transcript.close_with_text("call", 0, REPORT)
    transcript.add_live_text("room", "Good to hear.", 4.6)
    texts = transcript.close_with_text("room", 4.6, f"{REPORT} Good to hear. Thank you.", 0.2)
    assert texts == [("call", REPORT), ("room", "Good to hear. Thank you.")]


def test_queued_phrase_enters_with_revised_text_only():
    transcript = Transcript()
    transcript.add_live_text("call", REPORT, 0)
    transcript.add_live_text("room", "Sorry, I have to take the dock out.", 2)
    assert transcript.close_with_text("room", 2, "Sorry, I have to take the dog out.") == [
        ("call", REPORT)
    ]
    assert transcript.close_with_text("call", 0, REPORT)[1:] == [
        ("room", "Sorry, I have to take the dog out.")
    ]


def test_phrase_without_live_words_in_meeting_is_ignored():
    assert Transcript().close_with_text("room", 0, "Spoken before the start.") == []
