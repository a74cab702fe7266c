"""Names of units, from CLDR."""

from typing import Literal

import regex
from babel import Locale
from babel.units import format_unit

from wsbridge.core.normalization import normalize_text

DEGREE = "°"
TEMPERATURE_SCALES = ("°c", "°f")
UNIT_SYMBOLS = ("%", DEGREE, *TEMPERATURE_SCALES)
_UNITS = {
    "%": ("concentr-percent",),
    DEGREE: ("angle-degree", "temperature-generic"),
    "°c": ("temperature-celsius",),
    "°f": ("temperature-fahrenheit",),
    "second": ("duration-second",),
    "minute": ("duration-minute",),
    "hour": ("duration-hour",),
}
_PLURAL_SAMPLES = (1, 2, 3, 5, 11, 21, 1.5)  # together they select every CLDR plural category
_LENGTHS: tuple[Literal["long", "short"], ...] = ("long", "short")


def load_unit_names(locale: Locale) -> dict[str, frozenset[str]]:
    """Return the normalized names and abbreviations of each unit, by symbol or English name."""
    names = {
        key: {name for unit in units for name in _format_names(unit, locale)}
        for key, units in _UNITS.items()
    }
    # Some locales have "degrees" only as the word that both temperature scales share.
    celsius, fahrenheit = (
        {word for name in names[scale] for word in name.split()} for scale in TEMPERATURE_SCALES
    )
    names[DEGREE] |= {word for word in celsius & fahrenheit if len(word) > 3}
    return {
        key: frozenset(filter(None, map(normalize_text, names[key] | ({key} & {*UNIT_SYMBOLS}))))
        for key in names
    }


def load_clock_words(locale: Locale) -> frozenset[str]:
    """Return the normalized literal that follows an hour, such as German "Uhr", if any."""
    literal = regex.sub(r"H+", "", locale.datetime_skeletons["H"].pattern, count=1)
    return frozenset(filter(None, [normalize_text(literal)]))


def _format_names(unit: str, locale: Locale) -> set[str]:
    return {
        regex.sub(r"\d+(?:\D\d+)?", "", format_unit(value, unit, length, locale=locale))
        for value in _PLURAL_SAMPLES
        for length in _LENGTHS
    }
