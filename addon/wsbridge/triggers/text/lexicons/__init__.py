"""Lexicons by language code. A language without one is matched word for word."""

from wsbridge.triggers.text.lexicons.bulgarian import BULGARIAN
from wsbridge.triggers.text.lexicons.chinese import CHINESE
from wsbridge.triggers.text.lexicons.croatian import CROATIAN
from wsbridge.triggers.text.lexicons.czech import CZECH
from wsbridge.triggers.text.lexicons.danish import DANISH
from wsbridge.triggers.text.lexicons.dutch import DUTCH
from wsbridge.triggers.text.lexicons.english import ENGLISH
from wsbridge.triggers.text.lexicons.estonian import ESTONIAN
from wsbridge.triggers.text.lexicons.finnish import FINNISH
from wsbridge.triggers.text.lexicons.french import FRENCH
from wsbridge.triggers.text.lexicons.german import GERMAN
from wsbridge.triggers.text.lexicons.greek import GREEK
from wsbridge.triggers.text.lexicons.hungarian import HUNGARIAN
from wsbridge.triggers.text.lexicons.italian import ITALIAN
from wsbridge.triggers.text.lexicons.japanese import JAPANESE
from wsbridge.triggers.text.lexicons.latvian import LATVIAN
from wsbridge.triggers.text.lexicons.lithuanian import LITHUANIAN
from wsbridge.triggers.text.lexicons.maltese import MALTESE
from wsbridge.triggers.text.lexicons.norwegian import NORWEGIAN
from wsbridge.triggers.text.lexicons.polish import POLISH
from wsbridge.triggers.text.lexicons.portuguese import PORTUGUESE
from wsbridge.triggers.text.lexicons.romanian import ROMANIAN
from wsbridge.triggers.text.lexicons.russian import RUSSIAN
from wsbridge.triggers.text.lexicons.slovak import SLOVAK
from wsbridge.triggers.text.lexicons.slovenian import SLOVENIAN
from wsbridge.triggers.text.lexicons.spanish import SPANISH
from wsbridge.triggers.text.lexicons.swedish import SWEDISH
from wsbridge.triggers.text.lexicons.ukrainian import UKRAINIAN

# Of the languages that fit a text equally well, the first is assumed.
LEXICONS = {
    "en": ENGLISH,
    "fr": FRENCH,
    "de": GERMAN,
    "es": SPANISH,
    "pt": PORTUGUESE,
    "nl": DUTCH,
    "it": ITALIAN,
    "sv": SWEDISH,
    "ja": JAPANESE,
    "zh": CHINESE,
    "ru": RUSSIAN,
    "pl": POLISH,
    "uk": UKRAINIAN,
    "ro": ROMANIAN,
    "cs": CZECH,
    "el": GREEK,
    "hu": HUNGARIAN,
    "bg": BULGARIAN,
    "da": DANISH,
    "fi": FINNISH,
    "no": NORWEGIAN,
    "sk": SLOVAK,
    "hr": CROATIAN,
    "lt": LITHUANIAN,
    "sl": SLOVENIAN,
    "lv": LATVIAN,
    "et": ESTONIAN,
    "mt": MALTESE,
}
