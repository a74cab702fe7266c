"""Selects the entries of one stored meeting that a search returns. All functions block."""

from collections.abc import Iterator
from itertools import islice
from sqlite3 import Connection

from wsbridge.meetings.entries import read_entries, read_search_texts
from wsbridge.meetings.model import Entry, Meeting
from wsbridge.meetings.search import SearchQuery, Term, build_search_text, contains_term
from wsbridge.speakers.labels import get_label_number


def find_matches(db: Connection, meeting: Meeting, query: SearchQuery) -> Iterator[Entry]:
    """Yield matching entries if every query word is in the text, the title or a speaker's name.

    Damage notes are yielded too, because an unreadable phrase might have matched.
    """
    damage_notes: list[Entry] = []
    if (batches := read_search_texts(db, meeting)) is None:
        entries = list(read_entries(db, meeting))
        damage_notes = [entry for entry in entries if entry.is_damaged]
        batches = [
            f"{e.language}\n{e.number}\t\t{build_search_text(e.text, e.language)}"
            for e in entries
            if e.source or e.is_user_note
        ]
    yield from damage_notes
    languages = {code for batch in batches for code in batch.partition("\n")[0].split()}
    terms = query.get_terms(languages)
    names = [name for name in meeting.speaker_names.values() if not get_label_number(name)]
    header = _build_header(" ".join([meeting.title, *names]), languages)
    text = "".join(batches)
    if not terms or not all(contains_term(text, t) or contains_term(header, t) for t in terms):
        return

    lines = [line.split("\t") for batch in batches for line in batch.split("\n")[1:]]
    postings = [{int(n) for n, _, line in lines if contains_term(line, term)} for term in terms]
    numbers = _select_numbers(postings, terms, header)
    if numbers:
        entries_from_first = read_entries(db, meeting, min(numbers) - 1)
        for entry in entries_from_first:
            if entry.number in numbers or (entry.is_damaged and not damage_notes):
                yield entry
            if entry.number >= max(numbers):
                return
    elif numbers is not None:  # Only the title or a name matches
        speakers = {
            name
            for name in names
            if any(contains_term(_build_header(name, languages), term) for term in terms)
        }
        phrases = (
            entry
            for entry in read_entries(db, meeting)
            if (entry.source or entry.is_user_note)
            and (not speakers or meeting.get_speaker(entry) in speakers)
        )
        yield from islice(phrases, 1)


def _build_header(text: str, languages: set[str]) -> str:
    return "".join(build_search_text(text, code) for code in languages or [""])


def _select_numbers(postings: list[set[int]], terms: list[Term], header: str) -> set[int] | None:
    """Return the entry numbers to show, given the `postings` of each term; None for no match.

    These are the entries with all terms. If there are none, they are those with the rarest term
    that the `header` lacks, and for each other such term the entry nearest to the first of those.
    """
    if numbers := set.intersection(*postings):
        return numbers
    required = [
        p for p, term in zip(postings, terms, strict=True) if not contains_term(header, term)
    ]
    if not all(required):
        return None
    rarest, *others = sorted(required, key=len) or [set()]
    first = min(rarest, default=0)
    return rarest | {min(other, key=lambda n: abs(n - first)) for other in others}
