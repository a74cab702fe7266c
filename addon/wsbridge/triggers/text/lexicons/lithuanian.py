"""The Lithuanian lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

LITHUANIAN = Lexicon(
    openers="ok, okay, ei, gerai, na, ir, ar gali, ar galite, gal gali",
    closers="ačiū, labai ačiū, dėkui, dabar",
    politeness_markers="prašau, prašom",
    hesitations="ee, eee, em, hm, hmm",
    conjunctions="ir, ir tada, o tada, tada, o paskui, paskui",
    correction_markers="tai yra, ne palauk, atsiprašau, ne",
    unambiguous_corrections="tiksliau",
    retractions="atšauk, atšaukti, pamiršk, geriau ne",
    interrogatives="gali, galite, prašau, yra, kas, kada, kur, kaip, kiek, koks, kokia, kuris, "
    "kodėl",
    qualifiers="jei, jeigu, kai, kol, prieš, tik, bet, sakė, pasakė, sako",
    unfinished="ne, nebe, niekada, kad, ar, jei, jeigu, nes, bet, arba, sakė, pasakė, sako",
    yes_and_no=("taip", "ne"),
    negations="ne, nebe, niekada, nėra",
    negation_prefix=r"ne(be)?(?=(\w{2,}(k|kite?|ti)|reik\w*|nori\w*|galima)$)",
    negation_scope_words="reikia, reikalinga, noriu, kviesk, kvieskite, man, jokios, tavo, jūsų, "
    "daugiau",
    negative_determiners="be, jokios",
    trailing_negations="nereikia, nebereikia, nereikalinga, man nereikia",
    exceptions="be, išskyrus",
    contrasts=(
        "įjunk, išjunk",
        "įjungti, išjungti",
        "įjunkite, išjunkite",
        "uždek, užgesink",
        "atidaryk, uždaryk",
        "atidaryti, uždaryti",
        "užrakink, atrakink",
        "užrakinti, atrakinti",
        "pakelk, nuleisk",
        "padidink, sumažink",
        "aukštyn, žemyn",
        "garsiau, tyliau",
        "sekundes, minutes, valandas",
        "duris, vartus, langą",
    ),
    reversing_prefixes="ne, nebe, at, iš, už, de",
    security_rules=(
        (r"\b(at(si)?rakin|atblok|atsklęs|įleis[kt]|įleid)",),
        (
            r"\b(ati?dar|atver|atitrau|praver|pradar|pakel|perjun|aukštyn\b)",
            r"\b(dur(is|ys|ų|el)|vart(us|ai|ų|el)|garaž(ą|as|us)\b|spyn|užrakt|užtvar|šlagbaum"
            r"|įėjim)",
        ),
        (r"\b(išjun|atjun|deaktyv|nuim|atšauk)", r"\b(signaliz|apsaug|aliarm|spyn|užrakt)"),
    ),
    number_variants=(("ios$", "ias"), ("trys$", "tris")),
    fractions=(("pusantros", 1.5), ("pusantro", 1.5)),
    half_suffixes="su puse",
    unit_words=(
        ("°", "laipsnius, laipsnį"),
        ("%", "procentų, procentus, procentą"),
        ("hour", "valandas"),
    ),
)
