"""The Hungarian lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

HUNGARIAN = Lexicon(
    openers="ok, oké, okay, hé, na, akkor, és",
    closers="köszönöm, köszönöm szépen, köszi, most",
    politeness_markers="kérlek, kérem, légy szíves, legyen szíves, légyszi",
    hesitations="öö, ööö, hm, hmm",
    articles="a, az",
    conjunctions="és, és aztán, aztán, és utána, utána, majd",
    correction_markers="vagyis, illetve, nem várj, bocsánat, inkább, nem",
    unambiguous_corrections="akarom mondani",
    retractions="mégse, mégsem, felejtsd el, hagyd, inkább ne",
    interrogatives="tudnád, tudod, kérlek, van, vannak, mi, mit, mikor, hol, hogyan, hány, "
    "mennyi, milyen, melyik, miért",
    qualifiers="ha, amikor, amíg, miután, mielőtt, csak, de, mondta, mondja",
    unfinished="ne, nem, nincs, nehogy, soha, se, sem, hogy, ha, mert, de, vagy, mondta, mondja",
    yes_and_no=("igen", "nem"),
    negations="ne, nem, nincs, nehogy, soha, se, sem",
    negates_after_verb=True,
    negation_scope_words="kell, kérek, kérünk, szükség, szükségem, hívj, több, már",
    trailing_negations="nem, nélkül",
    exceptions="nélkül, kivéve",
    contrasts=(
        "be, ki",
        "fel, le",
        "bekapcsolás, kikapcsolás",
        "bekapcsolni, kikapcsolni",
        "nyisd, zárd, csukd",
        "kinyitni, bezárni",
        "indítsd, állítsd",
        "növeld, csökkentsd",
        "hangosabban, halkabban",
        "következő, előző",
        "másodperc, perc, óra",
        "ajtót, kaput, ablakot",
    ),
    particles="be, ki, fel, le",
    reversing_prefixes="be, ki, fel, le, de",
    security_rules=(
        (r"\b(kizár|kiretesz|hatástalanít|beenged|zár[dj]\w* ki\b|enged\w* be\b)",),
        (r"\b((fel|ki)old|old[dj]\w* (fel|ki)\b)", r"^(?!.*némít)"),
        (
            r"nyi[ts]|emel[djhn]|\bfel$|\b((fel|szét|el)húz|kitár|(húz|tár)\w* (fel|szét|el|ki)\b)",
            r"ajtó|kapu|garázs(t|ok\w*)?\b|zár(at|ak\w*)?\b|sorompó|bejárat|retesz|lakat",
        ),
        (
            r"\b(ki|le)(\b|kapcs|állít)|\b(deaktiv|inaktiv|old[dj])",
            r"riaszt|élesít|biztonsági|védelm|zár(at|ak\w*)?\b",
        ),
    ),
    number_variants=(("kettő$", "két"),),
    fractions=(("másfél", 1.5),),
    half_suffixes="és fél",
    unit_quantities=(("fél", 0.5),),
    unit_words=(("°", "fokra"), ("%", "százalékra")),
)
