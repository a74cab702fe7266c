"""The Romanian lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

ROMANIAN = Lexicon(
    openers="ok, okay, hei, bine, deci, hai, și, poți să, puteți să",
    closers="mulțumesc, mulțumesc frumos, mersi, acum",
    politeness_markers="te rog, vă rog, te rog frumos",
    hesitations="ăă, ăăă, îî, hm, hmm",
    conjunctions="și, și apoi, apoi, și după aceea",
    correction_markers="adică, de fapt, nu stai, scuze, pardon, nu",
    unambiguous_corrections="vreau să zic, vreau să spun",
    retractions="anulează, lasă, lasă baltă, mai bine nu",
    interrogatives="poți, puteți, rog, este, e, sunt, ce, cine, când, unde, cum, cât, câte, care",
    qualifiers="dacă, când, după, înainte, doar, numai, dar, spus, zis, spune, zice",
    unfinished="nu, n-am, niciodată, să, că, dacă, dar, sau, spus, zis, spune, zice",
    yes_and_no=("da", "nu"),
    negations="nu, n-am, niciodată, nici",
    negation_scope_words="am, avem, e, este, nevoie, de, vreau, trebuie, mai, chema, îmi, mi, să",
    negative_determiners="fără, niciun, nicio",
    trailing_negations="nu e, nu este",
    exceptions="fără, cu excepția",
    contrasts=(
        "aprinde, stinge",
        "pornește, oprește",
        "deschide, închide",
        "deschideți, închideți",
        "încuie, descuie",
        "blochează, deblochează",
        "activează, dezactivează",
        "armează, dezarmează",
        "ridică, coboară",
        "crește, scade",
        "sus, jos",
        "următoarea, anterioara",
        "secunde, minute, ore",
        "ușa, poarta, fereastra",
    ),
    reversing_prefixes="ne, de, des, dez, în, re",
    security_rules=(
        (r"\b(descu(ie|ia)|debloc|dezarm|dezăvor)",),
        (r"\blas.*\bsă intr",),
        (
            r"\b(deschi[dz]|ridică|elibere|în sus\b)",
            r"\b(uș(a|i|ii|ile|ei)\b|poart|porț|garaj(ul|e|ele)?\b|încuiet|[yi]al[ae]|broasc"
            r"|barier|zăvor|intrare|interfon)",
        ),
        (
            r"\b(dezactiv|deconect|opr[ei]|închi[dz]|sting[ei]|scoate|anule)",
            r"\b(alarm|securitat|încuiet|[yi]al[ae])",
        ),
    ),
    number_variants=((r"\bdoi(?=sprezece)", "două"),),
    half_suffixes="și jumătate",
    unit_quantities=(("un", 1), ("o", 1)),
    clock_words="și",
)
