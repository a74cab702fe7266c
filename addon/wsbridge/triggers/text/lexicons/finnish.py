"""The Finnish lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

FINNISH = Lexicon(
    openers="ok, okei, okay, hei, ja, voitko, voisitko",
    closers="kiitos, kiitos paljon, kiitti, nyt",
    politeness_markers="ole hyvä, ole hyvä ja, ole kiltti",
    hesitations="öö, ööm, hm, hmm, tota, niinku",
    conjunctions="ja, ja sitten, sitten, sekä",
    correction_markers="tarkoitan, siis, ei kun, anteeksi, ei",
    unambiguous_corrections="eiku, tai siis",
    retractions="peruuta, peru, unohda, anna olla",
    interrogatives="voitko, voisitko, onko, ovatko, mikä, mitä, mitkä, kuka, milloin, missä, "
    "miten, kuinka, paljonko, montako, miksi",
    qualifiers="jos, kun, kunnes, ennen, jälkeen, vain, mutta, sanoi, sanoo",
    unfinished="älä, älkää, ei, en, emme, ettei, että, jos, kun, koska, mutta, tai, sanoi, sanoo",
    yes_and_no=("kyllä", "ei"),
    negations="älä, älkää, äläkä, ei, en, et, emme, ettei, eikä",
    negates_after_verb=True,
    negation_scope_words="tarvitse, tarvi, tarvita, halua, kaipaa, hae, huuda, soita, saa, enää, "
    "mitään, koskaan, sinun",
    negative_determiners="ilman",
    trailing_negations="ei, en tarvitse",
    exceptions="ilman, paitsi",
    contrasts=(
        "päälle, pois, päältä",
        "sytytä, sammuta",
        "käynnistä, sammuta, pysäytä",
        "avaa, sulje, lukitse",
        "auki, kiinni, lukkoon",
        "ylös, alas",
        "nosta, laske",
        "lisää, vähennä",
        "kovemmalle, hiljemmalle",
        "seuraava, edellinen",
        "sekuntia, minuuttia, tuntia",
        "ovi, portti, ikkuna",
    ),
    particles="päälle, pois, auki, kiinni, ylös, alas",
    reversing_prefixes="epä, de",
    security_rules=(
        (r"\bpääst.*\bsisä(än|lle)\b",),
        (
            r"\b(ava(a|is)|avat(a|kaa)\b|avaus|aukai|aukas|auki\b|nost[ae]|ylös\b|vapaut)",
            r"ov(i|ea|e[nt]|ia)\b|port(ti|in|it)|talli[an]?\b|luk(ko|o[nst]|itu)|puomi|salpa",
        ),
        (
            r"\b(pois\b|poist[ae]|pur[ak]|sammut|deaktiv|sul[jk]e|lopet)",
            r"häly|valvon|vartioin|turvajärj|luk(ko\b|o[nst]|itu)",
        ),
    ),
    fractions=(("puolitoista", 1.5),),
    half_suffixes="ja puoli",
    unit_quantities=(("puoli", 0.5),),
    unit_words=(("°", "asteeseen"), ("%", "prosenttiin")),
    clock_words="nolla",
    spelling_variants=("&, ja", "klo, kello"),
)
