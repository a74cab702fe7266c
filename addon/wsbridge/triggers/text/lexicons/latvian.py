"""The Latvian lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

LATVIAN = Lexicon(
    openers="ok, okei, okay, hei, labi, un, vai vari, vai tu vari, vai varat",
    closers="paldies, liels paldies, tagad",
    politeness_markers="lūdzu",
    hesitations="ee, eee, em, hm, hmm",
    conjunctions="un, un tad, tad, un pēc tam, pēc tam",
    correction_markers="tas ir, pareizāk, nē pagaidi, atvaino, nē",
    interrogatives="vari, varat, lūdzu, ir, kas, kad, kur, kā, cik, kāds, kāda, kurš, kāpēc",
    qualifiers="ja, kad, kamēr, pirms, tikai, bet, teica, saka",
    unfinished="ne, nav, nekad, ka, lai, vai, ja, jo, bet, teica, saka",
    negations="ne, nav, nekad",
    negation_prefix=r"ne(?=(aiz|ap|at|ie|iz|no|pa|pie|sa|uz)\w{3}|vaja|grib|drikst|sledz|sleg|ver"
    r"|tais|lie[kc]|lai[dz]|dar|cel)",
    negation_scope_words="vajag, vajadzīga, gribu, sauc, sauciet, man, vairs, nekādu, tavu, tava",
    negative_determiners="bez",
    trailing_negations="nav, nevajag, man nevajag",
    exceptions="bez, izņemot",
    contrasts=(
        "ieslēdz, izslēdz",
        "ieslēgt, izslēgt",
        "ieslēdziet, izslēdziet",
        "iededz, nodzēs",
        "atver, aizver",
        "atvērt, aizvērt",
        "aizslēdz, atslēdz",
        "aizslēgt, atslēgt",
        "vaļā, ciet",
        "pacel, nolaid",
        "palielini, samazini",
        "augšu, leju",
        "skaļāk, klusāk",
        "sekundes, minūtes, stundas",
        "durvis, vārtus, logu",
    ),
    particles="vaļā, ciet",
    reversing_prefixes="ne, at, aiz, iz, de",
    security_rules=(
        (r"\b(atslē[dg]|atbloķ|atbruņo|ielai[dsž])|\bslē[dg].*\bvaļā\b",),
        (
            r"\b(atver|attais|pacel|pārslē|vaļā\b|augš[uā]\b)",
            r"durv|vārt(i|us|u|iņ\w+)\b|\b(garāž(a|u|as)\b|slēdzen|barjer|ieej)",
        ),
        (r"\b(izslē|dez?aktiv|noņem|atcel)", r"\b(signaliz|apsardz|trauksm|drošīb|slēdzen)"),
    ),
    number_variants=(("viena$", "vienu"), ("(?<!vien)as$", "ām"), ("trīs$", "trim")),
    fractions=(("pusotra", 1.5), ("pusotru", 1.5), ("pusotras", 1.5)),
    half_suffixes="ar pusi",
    unit_words=(
        ("°", "grādiem, grādus"),
        ("%", "procentiem, procentus"),
        ("second", "sekundi, sekundēm"),
        ("minute", "minūti, minūtēm"),
        ("hour", "stundu, stundām"),
    ),
)
