"""The Croatian lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

CROATIAN = Lexicon(
    openers="ok, okej, okay, hej, dobro, daj, ajde, hajde, i, možeš li, možete li",
    closers="hvala, hvala lijepa, sad, sada",
    politeness_markers="molim, molim te, molim vas",
    hesitations="ee, eee, hm, hmm",
    conjunctions="i, i onda, pa, onda, zatim, a zatim",
    correction_markers="mislim, zapravo, odnosno, ne čekaj, oprosti, pardon, ne",
    retractions="odustani, poništi, zaboravi, ipak ne",
    interrogatives="možeš, možete, molim, je li, jesu, što, tko, kada, gdje, kako, koliko, koji, "
    "koja, koje, kakvo, zašto",
    qualifiers="ako, kad, kada, čim, dok, nakon, prije, samo, ali, rekao, rekla, kaže",
    unfinished="ne, nemoj, nemojte, nikad, nikada, neću, nije, ako, jer, ali, ili, rekao, rekla, "
    "kaže",
    yes_and_no=("da", "ne"),
    negations="ne, nemoj, nemojte, nikad, nikada, neću, nije, nisam",
    negation_scope_words="trebam, trebamo, treba, želim, zovi, zvati, mi, nam, u, više, potrebna, "
    "nikakva, tvoja, tvoju",
    negative_determiners="bez",
    trailing_negations="nije, ne treba, ne trebam, mi ne treba",
    exceptions="bez, osim",
    contrasts=(
        "uključi, isključi",
        "upali, ugasi",
        "otvori, zatvori",
        "zaključaj, otključaj",
        "podigni, spusti",
        "povećaj, smanji",
        "pojačaj, stišaj",
        "gore, dolje",
        "sljedeća, prethodna",
        "sekundi, minuta, sati",
        "sekunde, minute, sata",
        "vrata, prozor",
    ),
    reversing_prefixes="ne, od, ot, is, za, de",
    statement_suffixes="m, em, o, uo, la",
    security_rules=(
        (r"\b(otključ|odblok|deblok|odbrav|razoruž)",),
        (r"\bpust.*\b(unutra|u kuću)\b",),
        (
            r"\b(otv[oa]r|(po)?di(gn|ži|ći\b)|oslobod|otpust|gore\b)",
            r"\b(vrata\b|kapij|garaž[aue]\b|brav[aue]\b|ramp[aue]\b|ulaz|ograd|portun)",
        ),
        (r"\b(isključ|u?gasi|deaktiv|poništ|ski[nd])", r"\b(alarm|zaštit|sigurnosn|brav[aue]\b)"),
    ),
    number_variants=((" i ", " "), ("jedna$", "jednu")),
    half_suffixes="i pol, i po",
    unit_quantities=(("pola", 0.5),),
    unit_words=(("second", "sekundu"), ("minute", "minutu")),
    clock_words="i",
)
