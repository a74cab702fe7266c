"""Negations, fillers, numbers and security rules in the languages that have a lexicon."""

import pytest

from tests.support.sentences import build_registry, match_slots
from wsbridge.asr.settings import PARAKEET_LANGUAGES
from wsbridge.asr.word_graph import Automaton
from wsbridge.core.normalization import normalize_text
from wsbridge.triggers.text.language import get_language
from wsbridge.triggers.text.language_guess import list_likely_languages
from wsbridge.triggers.text.lexicons import LEXICONS
from wsbridge.triggers.text.security import has_security_words
from wsbridge.triggers.verification.contrasts import find_negation_mismatch
from wsbridge.triggers.verification.decoding_graph import build_decoding_graph

# Sentences are separated by "; ".
SENSITIVE_SENTENCES = {
    "bg": "загаси алармата; "
    "отключете; отвори вратата; вдигни бариерата; изключи алармата; свали охраната",
    "cs": "otevři vjezd; vypni hlídání; "
    "odemkněte; otevři garáž; otevřít vrata; otevri dvere; vypni alarm; odjisti dům",
    "da": "lås hoveddøren op; åbn garagen; luk porten op; slå alarmen fra; luk ham ind",
    "de": "fahr das Garagentor nach oben; Tor rauf",
    "el": "ξεκλειδώστε; ανοίξτε την γκαραζόπορτα; άνοιξε το γκαράζ; κλείσε τον συναγερμό",
    "es": "abre los portones; quite el candado; sube las verjas",
    "et": "tühista valve; "
    "tee uks lukust lahti; ava värav; avage välisust; võta valve maha; garaaž lahti",
    "fi": "aukase ovi; avaa ulko-ovi; avatkaa portti; autotalli auki; poista lukitus; hälytys pois",
    "fr": "monte les portes; lève le grand portail",
    "hr": "skini alarm; otključajte; otvori vrata; otvoriti garažu; podigni rampu; isključi alarm",
    "hu": "garázskapu fel; "
    "nyisd ki az ajtót; kapunyitás; oldd fel a zárat; kapcsold ki a riasztót; zárd ki",
    "it": "alza la saracinesca; apri le serrande",
    "lt": "atrakinkite; atidaryk duris; atverti vartus; atidaryk garažą; išjunk signalizaciją",
    "lv": "atslēdziet durvis; atver vārtus; atvērt garāžu; durvis vaļā; izslēdz signalizāciju",
    "nl": "open de hekken; trek de garagedeur op; poort naar boven",
    "no": "opne døra; "
    "lås opp ytterdøra; åpne garasjen; lukk opp porten; skru av alarmen; slipp ham inn",
    "pl": "otwórz domofon; skasuj alarm; "
    "odblokuj; otwórz drzwi; otworzyć bramę; otworz garaz; wyłącz alarm; rozbrój; wpuść go",
    "pt": "levanta as portas; subir portão",
    "ro": "deconectează alarma; "
    "descuiați; deschide ușa; deschideți poarta; deschide garajul; oprește alarma",
    "ru": "выключи систему безопасности; "
    "отопри; откройте дверь; открыть ворота; сними с охраны; отключи сигнализацию",
    "sk": "odomknite; otvor dvere; otvoriť bránu; otvorte garáž; vypni alarm",
    "sl": "odklenite; odpri vrata; odpreti garažo; dvigni zapornico; izklopi alarm",
    "sv": "hissa upp garageporten; rulla upp alla dörrar",
    "uk": "вимкни систему безпеки; відчини під'їзд; "
    "відімкни; відчиніть двері; відкрити ворота; зніми з охорони; вимкни сигналізацію",
}
ORDINARY_SENTENCES = {
    "bg": "заключи вратата; затвори гаража; отвори щорите; изключи лампата",
    "cs": "zamkni dveře; zavři garáž; otevři žaluzie; vypni světlo v garáži",
    "da": "lås døren; luk porten; åbn gardinerne; sluk lyset i garagen; skru op for sport",
    "de": "Sport am Abend; Temperatur nach oben",
    "el": "κλείδωσε την πόρτα; κλείσε το γκαράζ; άνοιξε τα παράθυρα; σβήσε το φως",
    "en": "is the oven available; Ava, just stop; the old port is up",
    "es": "apaga las luces; abre las persianas",
    "et": "lukusta uks; sulge värav; ava kardinad; tõsta helitugevust",
    "fi": "lukitse ovi; sulje portti; avaa verhot; autotallin valot pois",
    "hr": "zaključaj vrata; zatvori garažu; otvori rolete; ugasi svjetlo u garaži",
    "hu": "zárd be az ajtót; nyisd ki a függönyt; oldd fel a némítást; kapcsold ki a lámpát",
    "lt": "užrakink duris; uždaryk vartus; atidaryk užuolaidas; išjunk šviesą garaže",
    "lv": "aizslēdz durvis; aizver vārtus; atver aizkarus; izslēdz gaismu garāžā",
    "nl": "volume verlagen op de radio; zet sport op; zet het licht in de garage op 50%",
    "no": "lås døra; lukk porten; åpne gardinene; skru av lyset i garasjen",
    "pl": "zamknij drzwi; zablokuj zamek; otwórz rolety; wyłącz światło w garażu",
    "ro": "încuie ușa; închide poarta; deschide jaluzelele; stinge lumina din garaj",
    "ru": "запри дверь; закрой ворота; открой шторы; отключи свет в гараже; выключи будильник",
    "sk": "zamkni dvere; zatvor bránu; otvor žalúzie; vypni svetlo v garáži",
    "sl": "zakleni vrata; zapri garažo; odpri žaluzije; ugasni luč v garaži",
    "uk": "замкни двері; зачини ворота; відкрий штори; вимкни світло в гаражі",
}


def test_every_parakeet_language_has_negations_and_conjunctions():
    for code in (*PARAKEET_LANGUAGES, "no"):
        language = get_language(code)
        assert language.denials and language.conjunctions and language.contrasts, code


@pytest.mark.parametrize("code", LEXICONS)
def test_no_ignored_word_is_a_negation(code):
    language = get_language(code)
    assert not (language.openers | language.closers) & language.negations


@pytest.mark.parametrize("code", SENSITIVE_SENTENCES)
def test_security_rules_accept_sensitive_sentences(code):
    sentences = SENSITIVE_SENTENCES[code].split("; ")
    assert [text for text in sentences if not has_security_words(text, code)] == []


@pytest.mark.parametrize("code", ORDINARY_SENTENCES)
def test_security_rules_reject_ordinary_sentences(code):
    sentences = ORDINARY_SENTENCES[code].split("; ")
    assert [text for text in sentences if has_security_words(text, code)] == []


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [("bg", "отключи колата", True), ("ru", "отключи свет", False), ("mt", "itfi d-dawl", True)],
)
def test_sensitivity_depends_on_language(code, text, expected):
    [match] = build_registry(code, it=text).match_text(text).matches
    assert match.is_sensitive is expected


@pytest.mark.parametrize(
    ("code", "sentence", "command", "negated"),
    [
        ("cs", "{x} nahoru", "Nejvyšší roletu nahoru.", "Nedávej roletu nahoru."),
        ("cs", "{x} zapnout", "Netflix zapnout.", "Lampu nezapnout."),
        ("da", "lås {x} op", "Lås døren op.", "Lås ikke døren op."),
        ("el", "{x} το φως", "Άναψε το φως.", "Μην ανάψεις το φως."),
        ("et", "{x} sisse", "Lamp sisse.", "Ära lülita lampi sisse."),
        ("fi", "{x} päälle", "Sauna päälle.", "Älä laita saunaa päälle."),
        ("hu", "{x} be", "Lámpa be.", "A lámpát ne kapcsold be."),
        ("lt", "{x} aukštyn", "Žaliuzes aukštyn.", "Nekelk žaliuzių aukštyn."),
        ("lv", "{x} vaļā", "Logu vaļā.", "Netaisi logu vaļā."),
        ("no", "skru {x} på", "Skru ovnen på.", "Skru ikke ovnen på."),
        ("pl", "{x} w górę", "Rolety w górę.", "Nie podnoś rolet w górę."),
        ("ru", "{x} свет", "Включи свет.", "Не включай свет."),
        ("sk", "{x} hore", "Rolety hore.", "Nedávaj rolety hore."),
    ],
)
def test_wildcard_never_captures_negation(code, sentence, command, negated):
    registry = build_registry(code, it=sentence)
    assert [bool(match_slots(registry, text)) for text in (command, negated)] == [True, False]


@pytest.mark.parametrize(
    ("code", "keyword", "plain", "negated"),
    [
        ("bg", "помощ", "Имам нужда от помощ.", "Нямам нужда от помощ."),
        ("cs", "pomoc", "Potřebuju pomoc.", "Nepotřebuju pomoc."),
        ("da", "hjælp", "Jeg har brug for hjælp.", "Jeg har ikke brug for hjælp."),
        ("el", "βοήθεια", "Χρειάζομαι βοήθεια.", "Δεν χρειάζομαι βοήθεια."),
        ("et", "abi", "Ma vajan abi.", "Ma ei vaja abi."),
        ("fi", "apua", "Tarvitsen apua.", "En tarvitse apua."),
        ("hr", "pomoć", "Treba mi pomoć.", "Ne treba mi pomoć."),
        ("hu", "segítség", "Kell segítség.", "Nem kell segítség."),
        ("lt", "pagalbos", "Man reikia pagalbos.", "Man pagalbos nereikia."),
        ("lv", "palīdzību", "Man vajag palīdzību.", "Man nevajag palīdzību."),
        ("no", "hjelp", "Jeg trenger hjelp.", "Jeg trenger ikke hjelp."),
        ("pl", "pomocy", "Potrzebuję pomocy.", "Nie potrzebuję pomocy."),
        ("ro", "ajutor", "Am nevoie de ajutor.", "Nu am nevoie de ajutor."),
        ("ru", "помощь", "Мне нужна помощь.", "Мне не нужна помощь."),
        ("sk", "pomoc", "Potrebujem pomoc.", "Nepotrebujem pomoc."),
        ("sl", "pomoč", "Rabim pomoč.", "Ne rabim pomoč."),
        ("uk", "допомога", "Мені потрібна допомога.", "Мені не потрібна допомога."),
    ],
)
def test_negated_keyword_does_not_match(code, keyword, plain, negated):
    registry = build_registry(code, it={"sentences": [keyword], "match": "anywhere"})
    assert [bool(match_slots(registry, text)) for text in (plain, negated)] == [True, False]


@pytest.mark.parametrize(
    ("code", "command", "negated"),
    [
        ("cs", "odemkni dveře", "neodemykej dveře"),
        ("sk", "odomkni dvere", "neodomykaj dvere"),
        ("lt", "atrakink duris", "neatrakink durų"),
        ("lv", "atslēdz durvis", "neatslēdz durvis"),
    ],
)
def test_negation_prefix_vetoes_and_competes(code, command, negated):
    language = get_language(code)
    assert find_negation_mismatch(language, *map(language.tokenize_text, (negated, command)))
    grammar = build_registry(code, it=command).get_grammar(None, code)
    automaton = Automaton(build_decoding_graph(grammar, is_embedded=False))
    state = automaton.read_text(automaton.start, normalize_text(f"ne{command}"))
    assert automaton.is_word_end(state)


def test_sentence_may_contain_negation_prefix():
    registry = build_registry("cs", it="nezapín(ej|at) {x}", other="nevypínej topení")
    assert match_slots(registry, "Nezapínej troubu.") == {"it": {"x": "troubu"}}
    assert match_slots(registry, "Nevypínej topení.") == {"other": {}}


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("cs", "Alfa, prosím, a pak beta."),
        ("de", "Alfa und beta, vielen Dank."),
        ("es", "Alfa e beta, muchas gracias."),
        ("fi", "Alfa ja beta, kiitos."),
        ("fr", "Alfa et beta, merci beaucoup."),
        ("it", "Alfa e beta, grazie mille."),
        ("pl", "Yyy, proszę, alfa i beta."),
        ("uk", "Alfa і beta, будь ласка."),
    ],
)
def test_fillers_and_conjunctions_are_recognized(code, text):
    assert list(match_slots(build_registry(code, a="alfa", b="beta"), text)) == ["a", "b"]


@pytest.mark.parametrize(
    ("code", "sentence", "text", "expected"),
    [
        ("cs", "na {1..99:n} (minut|minutu)", "na jednu minutu", [1]),
        ("cs", "na {1..99:n} minut", "na pětadvacet minut", [25]),
        ("sl", "za {1..99:n} minut", "za petindvajset minut", [25]),
        ("sl", "na {1000..5000:n}", "na dva tisoč", [2000]),
        ("uk", "на {1..99:n} хвилин", "на одну хвилину", [1]),
        ("el", "σε {1..99:n} λεπτά", "σε δεκαεφτά λεπτά", [17]),
        ("el", "στους {1..99:n} βαθμούς", "στους 22°", [22]),
        ("pl", "na {0.5..5,0.5:n} godziny", "na pół godziny", [0.5]),
        ("ru", "на {0.5..5,0.5:n} часа", "на полтора часа", [1.5]),
        ("ru", "в {0..23:h} {0..59:m}", "в семь ноль пять", [7, 5]),
        ("sv", "klockan {0..23:h}", "kl. 7", [7]),
        ("da", "klokken {0..23:h}", "kl. 7", [7]),
        ("fi", "kello {0..23:h}", "klo 7", [7]),
        ("pt", "às {0..23:h} e {0..59:m}", "às 7h30min", [7, 30]),
        ("pt", "em {0..23:h} horas {0..59:m} minutos", "em 7h30min", [7, 30]),
        ("nl", "om {0..23:h} uur", "om 7u", [7]),
        ("fr", "dans {1..99:n} minutes", "dans 10 mn", [10]),
        ("es", "a {1..99:n} grados", "a 21 grados centígrados", [21]),
        ("es", "al {0..100:n} por ciento", "al cien por cien", [100]),
    ],
)
def test_colloquial_numbers_and_notation_match(code, sentence, text, expected):
    assert list(match_slots(build_registry(code, it=sentence), text)["it"].values()) == expected


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("en", "No, don't turn on the lights."),
        ("de", "Mach das Licht nicht an."),
        ("da", "Lås ikke døren op, jeg har brug for ro."),
        ("fi", "Älä laita saunaa päälle."),
        ("pl", "Włącz światło, proszę."),
        ("ru", "Выключи свет."),
        ("uk", "Вимкни світло."),
    ],
)
def test_likeliest_language_is_first(code, text):
    assert list_likely_languages(text)[0] == code


def test_auto_language_applies_negation_of_guessed_language():
    registry = build_registry("auto", it="{x} päälle")
    assert match_slots(registry, "Sauna päälle, kiitos.") == {"it": {"x": "Sauna"}}
    assert match_slots(registry, "Älä laita saunaa päälle.") == {}
