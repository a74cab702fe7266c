"""The Polish lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

POLISH = Lexicon(
    openers="ok, okej, okay, hej, dobra, dobrze, więc, i, czy możesz, możesz",
    closers="dziękuję, dziękuję bardzo, dzięki, teraz",
    politeness_markers="proszę",
    hesitations="yy, yyy, ee, eee, hm, hmm",
    conjunctions="i, oraz, i potem, a potem, potem, a następnie, następnie",
    correction_markers="to znaczy, znaczy, nie czekaj, przepraszam, nie",
    unambiguous_corrections="a raczej",
    retractions="anuluj, nieważne, zapomnij, jednak nie",
    interrogatives="możesz, mógłbyś, mogłabyś, proszę, jest, są, co, kto, kiedy, gdzie, jak, "
    "jaki, jaka, jakie, ile, który, która, dlaczego",
    qualifiers="jeśli, jeżeli, gdy, kiedy, zanim, dopóki, tylko, ale, powiedział, powiedziała, "
    "mówi",
    unfinished="nie, nigdy, że, żeby, czy, jeśli, jeżeli, bo, ale, albo, powiedział, powiedziała, "
    "mówi",
    yes_and_no=("tak", "nie"),
    negations="nie, nigdy",
    negation_scope_words="potrzebuję, potrzebujemy, potrzeba, trzeba, chcę, wzywaj, wołaj, już, "
    "żadnej, twojej, mi",
    negative_determiners="bez, żadnej",
    trailing_negations="nie jest, nie trzeba, nie potrzebuję, niepotrzebna",
    exceptions="bez, oprócz",
    contrasts=(
        "włącz, wyłącz",
        "włączyć, wyłączyć",
        "zapal, zgaś",
        "otwórz, zamknij",
        "otworzyć, zamknąć",
        "zablokuj, odblokuj",
        "uzbrój, rozbrój",
        "podnieś, opuść",
        "zasłoń, odsłoń",
        "zwiększ, zmniejsz",
        "górę, dół",
        "głośniej, ciszej",
        "jaśniej, ciemniej",
        "następny, poprzedni",
        "sekund, minut, godzin",
        "sekundy, minuty, godziny",
        "drzwi, bramę, okno",
    ),
    reversing_prefixes="nie, od, roz, wy, za, de, dez",
    statement_suffixes="ę, ię, m, ł, ła, ył, yła, ił, iła, ysz, isz",
    security_rules=(
        (r"\b(od(blok|klucz|rygl)|rozbr[oa][ji]|wpu(ść|szcz))",),
        (
            r"\b(otw(ór|ier|ar)|uchyl|podn(ieś|os)|ods[łl]o|(od|roz)su[ńw]|zwoln|prze[łl]ącz)"
            r"|\b(w górę|do góry)\b",
            r"\b(drzwi|bram([aęy]|k\w+)?\b|furt|garaż[eu]?\b|zam(ek|k[aiuó])|wrot|szlaban|wejści"
            r"|rygi?e?l|domofon|wjazd)",
        ),
        (
            r"\b(wy[łl]ącz|dez?aktyw|zdejm|zdjąć|odwo[łl]|s?kasuj)",
            r"\b(alarm|ochron|zabezpiecz|czuwani|blokad|zam(ek|k[aiuó]))",
        ),
    ),
    half_suffixes="i pół",
    fractions=(("półtora", 1.5), ("półtorej", 1.5)),
    unit_quantities=(("pół", 0.5),),
    unit_words=(("second", "sekundę"), ("minute", "minutę"), ("hour", "godzinę")),
    clock_words="zero",
)
