"""The Czech lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

CZECH = Lexicon(
    openers="ok, okej, okay, hej, tak, dobře, a, můžeš, můžete",
    closers="děkuji, děkuju, díky, teď",
    politeness_markers="prosím, prosím tě, prosím vás",
    hesitations="ehm, eh, ee, hm, hmm",
    conjunctions="a, a pak, a potom, pak, potom",
    correction_markers="teda, vlastně, ne počkej, pardon, promiň, ne",
    unambiguous_corrections="nebo spíš",
    retractions="zruš to, zrušit, zapomeň na to, nech to být, radši ne",
    interrogatives="můžeš, můžete, mohl, mohla, prosím, je, jsou, co, kdo, kdy, kde, jak, jaký, "
    "jaká, jaké, kolik, který, proč",
    qualifiers="když, jestli, pokud, jakmile, až, než, jen, ale, řekl, řekla, říká",
    unfinished="ne, nikdy, že, aby, když, jestli, pokud, protože, ale, nebo, řekl, řekla, říká",
    yes_and_no=("ano", "ne"),
    negations="ne, nikdy",
    negation_prefix=r"ne(?!bo|ch(at|te|ej)|j[^dms])"
    r"(?=(\w{2,}([eu]j(te|i|u|eme)?|[aei]t|out|[ae]m)|ni|chci|smis|musis)$)",
    negation_scope_words="potřebuji, potřebuju, potřebujeme, chci, volej, volejte, ní, třeba, "
    "potřeba, už, žádnou, tvou, tvoji",
    negative_determiners="bez, žádná, žádnou",
    trailing_negations="není, nepotřebuji, nepotřebuju, nechci",
    exceptions="bez, kromě",
    contrasts=(
        "zapni, vypni",
        "zapnout, vypnout",
        "rozsviť, zhasni",
        "rozsvítit, zhasnout",
        "otevři, zavři",
        "otevřít, zavřít",
        "zamkni, odemkni",
        "zamknout, odemknout",
        "vytáhni, zatáhni, stáhni, roztáhni",
        "zvyš, sniž",
        "zesil, ztlum",
        "nahoru, dolů",
        "další, předchozí",
        "sekund, minut, hodin",
        "sekundy, minuty, hodiny",
        "dveře, bránu, okno",
    ),
    reversing_prefixes="ne, od, roz, vy, za, de",
    statement_suffixes="u, ím, l, la, il, ila, ul, ula",
    security_rules=(
        (r"\b(odem[kčy]|odblok|odjist|odkód|odstřež|vpus[tť]|vpoušt)",),
        (r"\bpus[tť].*\bdovnitř\b",),
        (
            r"\b((po)?ot(evř|vír|evír)|zvedn|(vy|od|roz)táhn|vyjeď|uvoln|přepn|nahoru\b)",
            r"\b(dveř|vrat(a|ka)?\b|brán[auy]\b|brank|garáž[ei]?\b|zám(ek|k[uy])|závor|vchod|vjezd)",
        ),
        (
            r"\b(vyp[ní]|deaktiv|zruš)",
            r"\b(alarm|zabezpeč|střežen|hlídání|ostrah|poplach|zám(ek|k[uy]))",
        ),
    ),
    number_variants=(
        (r"\b(\w+(?:cet|sát)) (\w+)$", r"\2a\1"),
        ("jedna$", "jednu"),
        ("jednaa", "jedna"),
        ("^jedno (?=sto)", ""),
    ),
    half_suffixes="a půl",
    unit_quantities=(("půl", 0.5),),
    unit_words=(
        ("second", "sekundu, vteřinu, vteřiny, vteřin"),
        ("minute", "minutu"),
        ("hour", "hodinu"),
    ),
    clock_words="nula",
)
