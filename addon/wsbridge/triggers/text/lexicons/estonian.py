"""The Estonian lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

ESTONIAN = Lexicon(
    openers="ok, okei, okay, hei, kuule, ja, kas sa saad, kas sa saaksid, kas saad",
    closers="aitäh, tänan, nüüd",
    politeness_markers="palun, ole hea",
    hesitations="ee, eee, hm, hmm",
    conjunctions="ja, ning, ja siis, siis, seejärel",
    correction_markers="tähendab, ei oota, vabandust, ei",
    unambiguous_corrections="õigemini",
    retractions="tühista, unusta ära, las olla",
    interrogatives="saad, saaksid, palun, on, mis, mida, kes, millal, kus, kuidas, mitu, milline, "
    "miks",
    qualifiers="kui, kuni, enne, pärast, ainult, aga, ütles, ütleb",
    unfinished="ära, ärge, ei, mitte, pole, et, kui, sest, aga, või, ütles, ütleb",
    yes_and_no=("jah", "ei"),
    negations="ära, ärge, ei, mitte, pole",
    negates_after_verb=True,
    negation_scope_words="vaja, ole, taha, kutsu, enam, mingit, sinu, kunagi",
    negative_determiners="ilma",
    trailing_negations="ei ole, pole, ei vaja",
    exceptions="ilma, välja arvatud",
    contrasts=(
        "sisse, välja",
        "põlema, kustu",
        "ava, sulge, lukusta",
        "lahti, kinni, lukku",
        "üles, alla",
        "käivita, peata",
        "suurenda, vähenda",
        "valjemaks, vaiksemaks",
        "järgmine, eelmine",
        "sekundit, minutit, tundi",
        "uks, värav, aken",
    ),
    particles="sisse, välja, lahti, kinni, üles, alla",
    reversing_prefixes="eba, de",
    security_rules=(
        (r"\blukust\b",),
        (r"\blas[ek].*\bsisse\b",),
        (
            r"\b(ava(ge|da|ks\w*|mine)?|lahti|tõst\w*|üles|vabast\w*)\b",
            r"uks(e|ed|i)?\b|(\b|välis|esi|taga|garaaži|maja)ust\b|värav|garaaži?\b"
            r"|luk(k|ku|ud?|ust\w*)\b|tõkkepuu",
        ),
        (
            r"\b(välja|maha)\b|\b(des?aktiv|eemald|tühist)",
            r"valve|alarm|signalisats|häire|luk(k|ud?|ustus)\b",
        ),
    ),
    number_variants=(("^üks(?=sada)", ""),),
    fractions=(("poolteist", 1.5),),
    half_suffixes="ja pool",
    unit_quantities=(("pool", 0.5),),
    clock_words="null",
)
