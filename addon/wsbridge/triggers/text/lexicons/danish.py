"""The Danish lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

DANISH = Lexicon(
    openers="ok, okay, hej, så, ja, og, kan du, vil du",
    closers="tak, mange tak, nu",
    politeness_markers="venligst",
    hesitations="øh, øhm, æh, hm, hmm, lige",
    articles="den, det, min, mit, mine",
    conjunctions="og, og så, og derefter, derefter",
    correction_markers="jeg mener, undskyld, nej",
    unambiguous_corrections="nej vent, eller rettere",
    retractions="annuller, glem det, lige meget, lad være",
    interrogatives="kan, kunne, vil, venligst, er, har, hvad, hvem, hvornår, hvor, hvordan, "
    "hvorfor, hvilken, hvilket, hvilke",
    qualifiers="hvis, når, efter, før, inden, kun, men, sagde, siger",
    subjects="jeg, han, hun, vi",
    unfinished="ikke, aldrig, ingen, intet, lad være, at, hvis, fordi, men, eller, sagde, siger",
    yes_and_no=("ja", "nej"),
    negations="ikke, nej, aldrig, ingen, intet, lad være",
    negates_after_verb=True,
    negation_scope_words="brug, for, nogen, noget, mere, have, din, med, at, om",
    negative_determiners="uden",
    trailing_negations="ikke, er ikke, behøves ikke, behøver jeg ikke",
    exceptions="uden, undtagen",
    contrasts=(
        "tænd, sluk",
        "tænde, slukke",
        "til, fra",
        "åbn, luk",
        "åben, luk",
        "åbne, lukke",
        "op, ned",
        "aktiver, deaktiver",
        "start, stop",
        "hæv, sænk",
        "højere, lavere",
        "næste, forrige",
        "sekunder, minutter, timer",
        "døren, porten, vinduet",
    ),
    particles="op, ned, til, fra",
    reversing_prefixes="af, fra, til, op, u, de",
    security_rules=(
        (r"\bl(å|aa?)se?\b.*\bop\b|\b(opl(å|aa?)s|afvæbn|frakobl)",),
        (r"\bluk(ke)?\b.*\bind\b",),
        (
            r"\b((å|aa?)bn|(å|aa)ben|(op|hæve?|hejse?|rul|træk)\b)",
            r"dør|låge|lås|(\b|garage|have|ind\w+)port(en?|ene)?\b"
            r"|\b(garage(n|r|rne)|bommen)\b",
        ),
        (r"\b(å|aa?)be?n\b.*\bgarage|^garage op",),
        (r"\b(fra|af)\b|\b(sluk|deaktiv|afbryd)", r"alarm|sikring|lås"),
    ),
    security_rules_keep_accents=True,  # "Låge" is not Dutch "lage".
    number_variants=((r"^e[nt]\W?(?=hundred|tusind)", ""),),
    half_suffixes="og en halv, og et halvt",
    fractions=(("en halv", 0.5), ("et halvt", 0.5), ("halvanden", 1.5), ("halvandet", 1.5)),
    clock_words="nul",
    spelling_variants=("&, og", "kl, klokken"),
)
