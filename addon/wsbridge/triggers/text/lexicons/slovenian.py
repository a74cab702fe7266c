"""The Slovenian lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

SLOVENIAN = Lexicon(
    openers="ok, okej, okay, hej, torej, in, lahko, ali lahko, a lahko",
    closers="hvala, hvala lepa, zdaj",
    politeness_markers="prosim",
    hesitations="eee, em, hm, hmm",
    conjunctions="in, in potem, in nato, potem, nato",
    correction_markers="mislim, oziroma, ne čakaj, oprosti, pardon, ne",
    retractions="prekliči, pozabi, pusti, raje ne",
    interrogatives="lahko, prosim, je, so, kaj, kdo, kdaj, kje, kako, koliko, kateri, katera, "
    "kakšen, kakšna, kakšno, zakaj",
    qualifiers="če, ko, kadar, preden, dokler, samo, ampak, rekel, rekla, pravi",
    unfinished="ne, ni, nikoli, nikar, nočem, če, ker, ampak, ali, rekel, rekla, pravi",
    yes_and_no=("da", "ne"),
    negations="ne, ni, nikoli, nikar, nočem, nisem",
    negation_scope_words="potrebujem, potrebujemo, rabim, treba, kliči, na, več, nobene, tvoje",
    negative_determiners="brez, nobene",
    trailing_negations="ni, ne potrebujem, ne rabim",
    exceptions="brez, razen",
    contrasts=(
        "prižgi, ugasni",
        "vklopi, izklopi",
        "vključi, izključi",
        "odpri, zapri",
        "zakleni, odkleni",
        "dvigni, spusti",
        "povečaj, zmanjšaj",
        "gor, dol",
        "glasneje, tišje",
        "naslednja, prejšnja",
        "sekund, minut, ur",
        "vrata, okno",
    ),
    reversing_prefixes="ne, od, iz, za, de",
    statement_suffixes="m, em, l, la",
    security_rules=(
        (r"\b(odkle[np]|odblok|deblok|razorož)",),
        (r"\bspust.*\bnoter\b",),
        (
            r"\b(odpi?r|odgrn|razvi|(od|raz)kri|dvig|sprost|preklop|(navz)?gor\b)",
            r"\b(vrat|garaž[aoei]\b|ključavnic|zapornic|ramp[aoe]\b|vhod|ograj)",
        ),
        (
            r"\b(iz(klop|klaplj|ključ)|ugasn|deaktiv|preklič)",
            r"\b(alarm|varovanj|varnostn|ključavnic)",
        ),
    ),
    number_variants=(
        (r"\b(dvajset|\w+deset) (\w+)$", r"\2in\1"),
        ("ena$", "eno"),
        ("ena$", "en"),
        ("dva$", "dve"),
    ),
    half_suffixes="in pol",
    unit_quantities=(("pol", 0.5),),
    unit_words=(("second", "sekundo"), ("minute", "minuto"), ("hour", "uro")),
)
