"""The German lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

GERMAN = Lexicon(
    openers="ok, okay, also, so, hey, oh, und, kannst du, könntest du",
    closers="danke, danke schön, danke sehr, vielen Dank, jetzt",
    politeness_markers="bitte",
    hesitations="äh, ähm, hm, hmm, mal",
    articles="der, die, das, den, dem",
    conjunctions="und, und dann, dann, und danach, danach",
    correction_markers="ich meine, ich meinte, nein warte, nein doch, Entschuldigung, "
    "oder besser, lieber, nein",
    retractions="abbrechen, vergiss es, vergiss das, lass es, lass mal, doch nicht, lieber nicht",
    interrogatives="kannst, könntest, würdest, bitte, ist, sind, war, hat, habe, hast, was, "
    "wer, wann, wo, wie, warum, welche, welcher, welches",
    qualifiers="wenn, falls, sobald, nachdem, bevor, nur, aber, sagt, sagte, gesagt",
    unfinished="nicht, nie, niemals, kein, keine, keinen, sagt, sagte, gesagt, wenn",
    negations="nicht, nein, nie, niemals, nichts, kein, keine, keinen, keines, keiner, keinem",
    negates_after_verb=True,
    negation_scope_words="weitere, mehr",
    negative_determiners="ohne",
    trailing_negations="nicht, ist nicht, war nicht, wird nicht, brauche ich nicht, "
    "brauchen wir nicht",
    exceptions="ohne, außer",
    contrasts=(
        "an, aus, ein",
        "auf, zu, ab",
        "einschalten, ausschalten, anschalten, abschalten",
        "anmachen, ausmachen",
        "aufmachen, zumachen",
        "öffne, schließe",
        "öffnen, schließen",
        "aufschließen, abschließen",
        "verriegeln, entriegeln",
        "verriegle, entriegle",
        "aktiviere, deaktiviere",
        "aktivieren, deaktivieren",
        "starte, stoppe",
        "start, stopp",
        "hoch, runter, rauf",
        "lauter, leiser",
        "heller, dunkler",
        "wärmer, kälter",
        "links, rechts",
        "oben, unten",
        "innen, außen",
        "sekunden, minuten, stunden",
        "rot, grün, blau, gelb, weiß, orange, grau",
        "küche, bad, badezimmer, schlafzimmer, wohnzimmer, esszimmer, kinderzimmer, büro, flur, "
        "keller, garage, garten",
        "nächster, vorheriger",
        "nächstes, vorheriges",
        "nächste, vorherige",
        "Datum, Uhrzeit",
        "heiß, warm, kalt",
        "mehr, weniger",
        "Tag, Nacht",
        "Tür, Tor, Fenster",
    ),
    particles="an, aus, ein, auf, zu, ab, hoch, runter",
    reversing_prefixes="un, ent, de, ab, aus, auf, zu, an, ein, ver",
    security_rules=(
        (r"\b(entrieg|entsperr|entsch(ä|ae)rf|unscharf|auf(zu)?(schlie|sperr))",),
        (
            r"(ö|oe|\bo)ffne|\bbet(ä|ae)tig|\b((he)?r?auf|hoch|nach oben)(mach|fahr|\b(?! *\d))",
            r"t(ü|ue)r(en?)?\b|\b(haus)?tur\b|\b(garagen|hof|garten|roll|einfahrts)?tore?\b"
            r"|\b(garage|pforte)\b|schloss\b|t(ü|ue)r(ö|oe)ffner",
        ),
        (r"\b(deaktivier|aus|ab)(\b|schalt|mach|e)", r"\balarm"),
    ),
    security_rules_keep_accents=True,  # "Tür", but not "Temperatur"
    number_variants=((r"^ein\W?(?=hundert|tausend)", ""),),
    point_words="Punkt",
    half_suffixes="einhalb, und einhalb",
    fractions=(("anderthalb", 1.5), ("eine halbe", 0.5)),
    whole_hour_words="Uhr",
    spelling_variants=("&, und", "min, minuten", "+, plus"),
    phonetic_rules=(
        ("sch", "s"),
        (r"(?<=[aeiou])h", ""),
        ("w", "v"),
    ),
)
