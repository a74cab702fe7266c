"""The Norwegian lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

NORWEGIAN = Lexicon(
    openers="ok, okei, okay, hei, så, ja, og, kan du, vil du",
    closers="takk, tusen takk, nå, er du snill",
    politeness_markers="vennligst, vær så snill, vær så snill å, vær så snill og",
    hesitations="eh, ehm, øh, hm, hmm",
    articles="den, det, min, mitt, mine",
    conjunctions="og, og så, og deretter, deretter",
    correction_markers="jeg mener, unnskyld, nei",
    unambiguous_corrections="nei vent, eller forresten",
    retractions="avbryt, glem det, samme det, la være",
    interrogatives="kan, kunne, vil, vennligst, er, har, hva, hvem, når, hvor, hvordan, hvorfor, "
    "hvilken, hvilket, hvilke",
    qualifiers="hvis, når, dersom, etter, før, bare, men, sa, sier",
    subjects="jeg, han, hun, vi",
    unfinished="ikke, ikkje, aldri, ingen, la være, å, at, hvis, fordi, men, eller, sier",
    yes_and_no=("ja", "nei"),
    negations="ikke, ikkje, nei, aldri, ingen, la være",
    negates_after_verb=True,
    negation_scope_words="behov, bruk, for, noe, noen, mer, ha, din, å, om",
    negative_determiners="uten",
    trailing_negations="ikke, er ikke, trengs ikke, trenger jeg ikke",
    exceptions="uten, unntatt, bortsett fra",
    contrasts=(
        "på, av",
        "tenn, slukk",
        "åpne, lukk",
        "åpne, lukke",
        "åpne, steng",
        "opp, ned, igjen",
        "aktiver, deaktiver",
        "start, stopp",
        "øk, senk",
        "høyere, lavere",
        "neste, forrige",
        "sekunder, minutter, timer",
        "døren, porten, vinduet",
        "døra, porten, vinduet",
    ),
    particles="på, av, opp, ned",
    reversing_prefixes="av, på, opp, u, de",
    security_rules=(
        (r"\bl(å|aa?)se?\b.*\bopp\b|\b(oppl(å|aa?)s|avvæpn|frakobl)",),
        (r"\bslippe?\b.*\binn\b",),
        (
            r"\b((å|aa?|o)pn|(å|aa)pen|(opp|heve?|heise?)\b)",
            r"dør|(\b|garasje|hage|inn\w+)port(e[nr]|ene)?\b|grind|\bgarasje(n|r|ne)?\b"
            r"|lås|\bbom(men)?\b",
        ),
        (r"\b(av|fra|ut)\b|\b(slukk|deaktiv)", r"alarm|sikring|lås"),
    ),
    security_rules_keep_accents=True,  # "Lås" is not Spanish "las".
    number_variants=(
        (r"^(ett|én)\W?(?=hundre|tusen)", ""),
        ("sju", "syv"),
        ("syv", "sju"),
        ("tjue$", "tyve"),
        ("tretti$", "tredve"),
    ),
    half_suffixes="og en halv, og et halvt",
    fractions=(("en halv", 0.5), ("et halvt", 0.5), ("halvannen", 1.5), ("halvannet", 1.5)),
    clock_words="null",
    spelling_variants=("&, og", "kl, klokken, klokka"),
)
