"""The word lists that trigger matching needs for a language, beyond what CLDR provides."""

from dataclasses import dataclass

from wsbridge.core.normalization import normalize_text


@dataclass(frozen=True, kw_only=True)
class Lexicon:
    """Each string is a list of entries separated by commas, unless noted."""

    openers: str = ""  # ignored before a command
    closers: str = ""  # ignored after a command
    politeness_markers: str = ""  # ignored at any position
    hesitations: str = ""  # filled pauses and modal particles, ignored at any position
    # A wildcard needs a word other than articles, hesitations and politeness markers
    articles: str = ""
    conjunctions: str = ""  # join two commands
    correction_markers: str = ""  # introduce a self-correction
    # Further such markers, which mean nothing else even without punctuation
    unambiguous_corrections: str = ""
    retractions: str = ""  # cancel the command before them
    interrogatives: str = ""  # mark a question or a polite request
    qualifiers: str = ""  # make the preceding command conditional or reported
    subjects: str = ""  # turn the following command into a statement
    unfinished: str = ""  # an utterance that ends with one of these is incomplete
    yes_and_no: tuple[str, ...] = ()  # the two answers to a question, in this order

    negations: str = ""  # the first entry negates a command when prepended to it
    # A regex for the start of a normalized word that is one of `negations`: Czech "ne-odemykej"
    negation_prefix: str = ""
    negates_after_verb: bool = False
    negation_scope_words: str = ""  # may stand between a negation and the keyword that it negates
    negative_determiners: str = ""  # negate only the keyword directly after them
    interjections: str = ""  # end with a negative determiner, but negate nothing
    trailing_negations: str = ""  # negate the keyword directly before them
    exceptions: str = ""  # negate part of a command
    contrasts: tuple[str, ...] = ()  # groups of mutually exclusive words
    particles: str = ""  # complete a verb from the end of its clause: "turn the fan off"
    reversing_prefixes: str = ""
    past_suffixes: str = ""  # turn an imperative into an audibly different past tense
    # Turn an imperative into a statement, in a language that may omit the subject
    statement_suffixes: str = ""
    silent_suffixes: str = ""  # inflect a word, but are silent or optional in speech

    # A sentence is security-sensitive if it contains every regex of any one rule.
    security_rules: tuple[tuple[str, ...], ...] = ()
    # Finds the noun that makes a name an entrance or alarm. The default is any rule's last regex.
    security_name_pattern: str = ""
    security_rules_keep_accents: bool = False  # Otherwise accents are ignored, as in matching.
    false_friend_languages: str = ""  # languages whose security rules misread this one's words

    number_locales: str = ""  # other CLDR locales whose number words are recognized
    # Regex substitutions, each of which gives another spelling of a number
    number_variants: tuple[tuple[str, str], ...] = ()
    minus_words: str = ""  # Colloquial minus signs; CLDR has the standard word
    point_words: str = ""  # Colloquial decimal separators
    # (key in `units.py`, names of that unit that CLDR lacks): colloquial or inflected ones
    unit_words: tuple[tuple[str, str], ...] = ()
    half_suffixes: str = ""  # add 0.5 to the preceding number
    fractions: tuple[tuple[str, float], ...] = ()  # (spelling, value)
    unit_quantities: tuple[tuple[str, float], ...] = ()  # words that are numbers only before a unit
    clock_words: str = ""  # may follow the hour of a clock time
    whole_hour_words: str = ""  # follow an hour whose minute is 0, and never name a duration

    spelling_variants: tuple[str, ...] = ()  # groups of equivalent spellings
    phonetic_rules: tuple[tuple[str, str], ...] = ()  # regex substitutions, applied in order


def split_entries(entries: str) -> list[str]:
    return entries.split(", ") if entries else []


def normalize_entries(entries: str) -> frozenset[str]:
    return frozenset(map(normalize_text, split_entries(entries)))
