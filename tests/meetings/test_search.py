from dataclasses import replace

import pytest

from tests.support.slack_simulation import store_meeting
from wsbridge.app.cli import main
from wsbridge.core.errors import UserError
from wsbridge.meetings.search import SearchQuery, build_search_text, contains_term


def search_texts(simulation, query):
    return [result.entry.text for result in simulation.repository.search_text(query)]


def is_match(query, text, language="en"):
    terms = SearchQuery(query).get_terms([language])
    return all(contains_term(build_search_text(text, language), term) for term in terms)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("CAFE", ["The café opens.", "No cafe, don't ask."]),
        ("opens the", ["The café opens."]),
        ("dont", ["No cafe, don't ask."]),
        ("ask 予算", ["No cafe, don't ask.", "来年の予算です。"]),
        ("opens 予算", []),
        ("予算", ["来年の予算です。"]),
        ("retro", ["The café opens."]),
        ("plan 予算", ["来年の予算です。"]),
        *((q, []) for q in ("", "%", "_", '"', "' OR 1=1 --", "\0", "\udc80", "zebra " * 999, "1")),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_query_matches_normalized_words_anywhere_in_meeting(simulation, query, expected):
    store_meeting(simulation, "Plan", "No cafe, don't ask.", "来年の予算です。")
    store_meeting(simulation, "Retro", "The café opens.")
    assert search_texts(simulation, query) == expected


def test_name_or_title_alone_returns_a_phrase_and_no_gap_note(simulation):
    session = simulation.start_meeting("Plan", channels=())
    session.record_state("room", "disconnected", 0)
    for speaker, text in (("Ann", "Hello."), ("Bob", "Good morning."), ("Bob", "Goodbye.")):
        phrase = simulation.speak_live_words(session, text)
        session.handle_event("room", replace(phrase, speaker=speaker))
    simulation.finish_meetings(session)
    assert search_texts(simulation, "bob") == ["Good morning."]
    assert search_texts(simulation, "plan") == ["Hello."]


def test_speaker_names_match_like_the_title(simulation):
    store_meeting(simulation, "Plan", "Hello.", "The lumber is late.")
    [meeting] = simulation.repository.list_meetings()
    names = {"Speaker 1": "Jörg", "Speaker 2": "Speaker 2"}
    simulation.repository.edit_meeting(meeting.id, lambda _, m: replace(m, speaker_names=names))
    assert search_texts(simulation, "jorg lumber") == ["The lumber is late."]
    assert search_texts(simulation, "speaker") == []


@pytest.mark.parametrize(
    ("language", "spellings"),
    [
        ("en", ["twelve thousand", "£12,000", "12000", "12 thousand", "12 000"]),
        ("en", ["fifteenth", "15th", "Fifteenth.", "15"]),
        ("en", ["twenty-five", "twenty five", "25%"]),
        ("en", ["twelve hundred", "1,200", "one thousand two hundred"]),
        ("en", ["1.2 million", "one point two million", "1,200,000"]),
        ("en", ["one hundred and five", "105"]),
        ("en", ["repair", "repairs", "repaired", "repairing"]),
        ("en", ["policy", "policies"]),
        ("de", ["zwölftausend", "12.000"]),
        ("de", ["Haus", "Häuser"]),
        ("fr", ["quinzième", "15e"]),
        ("fr", ["réunion", "réunions"]),
        ("es", ["dos coma cinco", "2,5"]),
    ],
)
def test_equivalent_spellings_match_each_other(language, spellings):
    for query in spellings:
        for text in spellings:
            assert is_match(query, f"Xx {text} yy.", language), (query, text)


@pytest.mark.parametrize(
    ("query", "text"),
    [("fifteen", "In 2015, 150 came."), ("twelve thousand", "£120,000"), ("policies", "police")],
)
def test_different_values_do_not_match(query, text):
    assert not is_match(query, text)


def test_words_in_separate_phrases_return_rarest_word_and_nearest_others(simulation):
    texts = ["The budget is late.", "Coffee.", "Now the budget.", "Lumber is up.", "Budget done."]
    store_meeting(simulation, "Plan", *texts[:4], "Tea.", "Cake.", texts[4])
    assert search_texts(simulation, "budget lumber") == texts[2:4]


def test_query_uses_twenty_words_and_rejects_more(simulation):
    words = [f"word{letter}" for letter in "abcdefghijklmnopqrstu"]
    store_meeting(simulation, "Plan", " ".join(words[:20]))
    assert len(search_texts(simulation, " ".join(words[:20]))) == 1
    assert search_texts(simulation, " ".join(words[1:])) == []
    with pytest.raises(UserError, match="at most 20 words, got 21"):
        search_texts(simulation, " ".join(words))


def test_search_command_options(simulation, tmp_path, capsys, monkeypatch):
    def run_search(*arguments):
        return main(["meetings", "search", *arguments]), *capsys.readouterr()

    monkeypatch.setenv("TZ", "UTC")
    (tmp_path / "config.yaml").write_text(f"data_dir: {simulation.database.path.parent}")
    status, _, error = run_search("roof")
    assert (status, "has no meetings.db" in error) == (1, True)

    simulation.wall_offset = 1_700_000_000 - simulation.now
    store_meeting(simulation, "November", "The old roof.")
    simulation.wall_offset += 30 * 86_400
    recent_id = store_meeting(simulation, "December", "Red.", "Blue.", "Roof.", "Tan.", "Pink.")
    assert run_search("roof")[1].count("\n") == 2
    assert run_search("roof", "--since", "2023-12-01", "--context", "1")[1].splitlines() == [
        f"{recent_id}  [00:00] Blue.",
        f"{recent_id}> [00:00] Roof.",
        f"{recent_id}  [00:01] Tan.",
    ]
    for option, value in (("--since", "03/04/2023"), ("--since", "0001-01-01"), ("--context", "x")):
        with pytest.raises(SystemExit, match="2"):
            run_search("roof", option, value)
        assert "must be" in capsys.readouterr().err
