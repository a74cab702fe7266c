"""The Slovak lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

SLOVAK = Lexicon(
    openers="ok, okej, okay, hej, tak, dobre, a, môžeš, môžete",
    closers="ďakujem, vďaka, teraz",
    politeness_markers="prosím, prosím ťa, prosím vás",
    hesitations="ehm, eh, ee, hm, hmm",
    conjunctions="a, a potom, potom",
    correction_markers="teda, vlastne, nie počkaj, pardon, prepáč, nie",
    unambiguous_corrections="alebo radšej",
    retractions="zruš to, zrušiť, zabudni na to, nechaj tak, radšej nie",
    interrogatives="môžeš, môžete, mohol, mohla, prosím, je, sú, čo, kto, kedy, kde, ako, aký, "
    "aká, aké, koľko, ktorý, prečo",
    qualifiers="keď, ak, pokiaľ, až, kým, len, iba, ale, povedal, povedala, hovorí",
    unfinished="ne, nie, nikdy, že, aby, keď, ak, pretože, ale, alebo, povedal, povedala, hovorí",
    negations="nie, ne, nikdy",
    negation_prefix=r"ne(?!ch(at|aj))(?=(\w{2,}([au]j(te)?|[aeiu]t|[ae]me?)|treba|smies|musis)$)",
    negation_scope_words="potrebujem, potrebujeme, chcem, volaj, volajte, treba, už, žiadnu, tvoju",
    negative_determiners="bez, žiadna, žiadnu",
    trailing_negations="nie je, netreba, nepotrebujem, nechcem",
    exceptions="bez, okrem",
    contrasts=(
        "zapni, vypni",
        "zapnúť, vypnúť",
        "rozsvieť, zhasni",
        "zasvieť, zhasni",
        "otvor, zatvor",
        "otvor, zavri",
        "otvoriť, zatvoriť",
        "zamkni, odomkni",
        "zamknúť, odomknúť",
        "vytiahni, zatiahni, stiahni, roztiahni",
        "zvýš, zníž",
        "hore, dole",
        "ďalší, predchádzajúci",
        "sekúnd, minút, hodín",
        "sekundy, minúty, hodiny",
        "dvere, bránu, okno",
    ),
    reversing_prefixes="ne, od, roz, vy, za, de",
    statement_suffixes="em, ím, l, la, il, ila, ul, ula",
    security_rules=(
        (r"\b(odom[kyč]|odblok|odisti|odkód|vpus[tť]|vpúšť)",),
        (r"\bpus[tť].*\b(dnu|dovnútra)\b",),
        (
            r"\b((po)?otvor|otvár|z?dvihn|(vy|od|roz)tiahn|odostr|uvoľn|prepn|(nahor|hore)\b)",
            r"\b(dver|vrát(a|ka)?\b|brán[auy]?\b|bránk|garáž[ei]?\b|zám(ok|k[auy])|závor"
            r"|ramp[auy]\b|vchod|vjazd)",
        ),
        (r"\b(vyp[ní]|deaktiv|zruš)", r"\b(alarm|zabezpeč|stráženi|ochran|poplach|zám(ok|k[auy]))"),
    ),
    number_variants=(("jedna$", "jednu"), (r"^jedn[ao]\W?(?=sto)", "")),
    half_suffixes="a pol",
    unit_quantities=(("pol", 0.5),),
    unit_words=(("second", "sekundu"), ("minute", "minútu"), ("hour", "hodinu")),
    clock_words="nula",
)
