"""The `model` section."""

import os
import re
import ssl
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from voluptuous import Invalid

from wsbridge.core.schema import ListOf
from wsbridge.core.validators import (
    Choice,
    Flag,
    Location,
    Number,
    Secret,
    Text,
    expand_path,
    suggest_name,
)

AUTO = "auto"
OFF = "off"
PARAKEET = "nvidia/parakeet-tdt-0.6b-v3"
_PARAKEET_CODES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"
PARAKEET_LANGUAGES = tuple(_PARAKEET_CODES.split())
_LANGUAGE_CODES = """
af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw
he hi hr ht hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my
ne nl nn no oc pa pl ps pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt
uk ur uz vi yi yo yue zh
"""
LANGUAGES = tuple(_LANGUAGE_CODES.split())
_LANGUAGE_ALIASES = {"nb": "no", "iw": "he", "jv": "jw", "fil": "tl"}
_SCRIPTS = {  # by subtag, in order of precedence: zh-Hans-HK is simplified
    "hans": "zh-CN",
    **dict.fromkeys(("hk", "mo"), "zh-HK"),
    **dict.fromkeys(("hant", "tw"), "zh-TW"),
    **dict.fromkeys(("cn", "sg", "my"), "zh-CN"),
}

_SIZES_WITH_ENGLISH_VARIANT = ("tiny", "base", "small", "medium")
SIZES = (
    *_SIZES_WITH_ENGLISH_VARIANT,
    *(f"{size}.en" for size in _SIZES_WITH_ENGLISH_VARIANT),
    *("large-v2", "large-v3", "large-v3-turbo"),
)
_SIZE_ALIASES = {"large": "large-v3", "turbo": "large-v3-turbo"}


def parse_language_code(value: Any) -> str:
    """Return the primary language subtag, since Whisper has no regions: `en-US` gives `en`."""
    text = Text()(value)
    code = re.split(r"[-_]", text.lower())[0]
    code = _LANGUAGE_ALIASES.get(code, code)
    if code != AUTO and code not in LANGUAGES:
        raise Invalid(f"must be auto or a language code such as en, de or zh, not '{text}'.")
    return code


def parse_language_tag(value: Any) -> str:
    """Return the language code, or `zh-CN`, `zh-TW` or `zh-HK` if a Chinese script is named."""
    code, subtags = parse_language_code(value), re.split(r"[-_]", Text()(value).lower())
    scripts = (script for subtag, script in _SCRIPTS.items() if subtag in subtags)
    return next(scripts, code) if code == "zh" else code


def is_parakeet(location: str) -> bool:
    """Return whether a Hub id or a directory holds a Parakeet model, not a Whisper model."""
    if not Path(location).is_absolute():
        return "parakeet" in location.lower()
    try:
        return b'"parakeet' in (Path(location) / "config.json").read_bytes()
    except OSError:
        return False


def _parse_second_pass(value: Any) -> str:
    with suppress(Invalid):
        return AUTO if Flag()(value) else OFF
    if Text()(value).lower() == AUTO:
        return AUTO
    return parse_model_name(value, (AUTO, OFF))


def _get_default_second_pass() -> str:
    return _parse_second_pass(os.environ.get("WSBRIDGE_SECOND_PASS") or AUTO)


def _parse_speaker_model(value: Any) -> str:
    with suppress(Invalid):
        return AUTO if Flag()(value) else OFF
    text = Text()(value)
    if text.lower() == AUTO:
        return AUTO
    if location := _parse_location(text):
        return location
    raise Invalid(f"must be auto, off, a Hugging Face id or an existing directory, not '{text}'.")


def _get_default_speaker_embedding() -> str:
    return _parse_speaker_model(os.environ.get("WSBRIDGE_SPEAKER_EMBEDDING") or AUTO)


def _parse_location(text: str) -> str | None:
    """Return `text` as an absolute directory or a Hub id, or None if it is neither."""
    try:
        if expand_path(text).is_dir():
            return str(expand_path(text).resolve())
    except OSError as error:
        raise Invalid(f"cannot read {text}: {error.strerror}.") from None
    return text if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", text) else None


def parse_model_name(value: Any, keywords: tuple[str, ...] = ()) -> str:
    text = Text()(value)
    if text.lower() == "parakeet":
        return PARAKEET
    size = _SIZE_ALIASES.get(text.lower(), text.lower())
    if size in SIZES:
        return size
    if location := _parse_location(text):
        return location
    keywords = (*keywords, "parakeet")
    raise Invalid(
        f"must be {', '.join(keywords)}, a size ({', '.join(SIZES)}), a Hugging Face id "
        f"or an existing directory, not '{text}'.{suggest_name(text, (*keywords, *SIZES))}"
    )


def _parse_server_url(value: Any) -> str:
    """Validate a server URL. The error message omits `value`, which may hold a password."""
    text = Text()(value)
    with suppress(ValueError):
        url = urlsplit(text)
        is_plain = not re.search(r"[\s@?#]", text) and url.port != 0
        if url.scheme in ("http", "https") and url.hostname and is_plain:
            return url.geturl().rstrip("/")
    raise Invalid("must be a URL such as http://gpu-host:8098, without a login or a query.")


def _parse_ca_file(value: Any) -> str:
    path = str(Location(must_be_file=True)(value))
    try:
        ssl.create_default_context(cafile=path)
    except ssl.SSLError:
        raise Invalid(f"{path} is not a certificate in PEM format.") from None
    return path


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    name: Annotated[str, parse_model_name] = "base"
    second_pass: Annotated[str, _parse_second_pass] = field(
        default_factory=_get_default_second_pass
    )
    speaker_embedding: Annotated[str, _parse_speaker_model] = field(
        default_factory=_get_default_speaker_embedding
    )
    speaker_segmentation: Annotated[str, _parse_speaker_model] = AUTO
    language: Annotated[str, parse_language_tag] = ""  # The default, which is resolved to en
    translate: Annotated[bool, Flag()] = False
    device: Annotated[str, Choice((AUTO, "cpu", "cuda"))] = AUTO
    threads: Annotated[int, Number(0, 64, whole=True)] = 0
    vocabulary: Annotated[tuple[str, ...], ListOf(Text())] = ()
    server_url: Annotated[str | None, _parse_server_url] = None
    server_token: Annotated[str | None, Secret()] = field(default=None, repr=False)
    server_ca_file: Annotated[str | None, _parse_ca_file] = None
    script: str | None = None  # language tag of the script for all Chinese output
    is_language_default: bool = False  # The config names no language.

    def __post_init__(self) -> None:
        if not self.language:
            object.__setattr__(self, "language", "en")
            object.__setattr__(self, "is_language_default", True)
        if self.language in _SCRIPTS.values():
            object.__setattr__(self, "script", self.language)
            object.__setattr__(self, "language", "zh")
        self.check_language(self.language)
        if self.server_url and not self.server_token:
            raise Invalid("requires server_token, as set on the server.", ["server_url"])
        if self.server_ca_file and (self.server_url or "").startswith("http:"):
            raise Invalid("must start with https, since server_ca_file is set.", ["server_url"])
        if self.server_token and not re.fullmatch(r"[!-~]([ -~]*[!-~])?", self.server_token):
            raise Invalid(
                "is sent in an HTTP header, so it must be ASCII with no space at either end.",
                ["server_token"],
            )
        if self.translate and (self.name == "large-v3-turbo" or is_parakeet(self.name)):
            raise Invalid(f"the model {self.name} cannot translate. Name another.", ["translate"])
        if self.translate and is_parakeet(self.second_pass):
            raise Invalid(
                "must be auto or off with translate: Parakeet cannot translate.", ["second_pass"]
            )
        if len(", ".join(self.vocabulary)) > 400:
            raise Invalid(
                "must total at most 400 characters, the model's prompt limit.", ["vocabulary"]
            )

    def copy_with_script(self, tag: str) -> "ModelConfig":
        """Return a copy with the Chinese script that a source's language `tag` names, if any."""
        if tag not in _SCRIPTS.values():
            return self
        if self.script not in (None, tag):
            raise Invalid(
                f"is {tag}, but {self.script} is also named. All sources share one script.",
                ["language"],
            )
        return replace(self, script=tag)

    def check_language(self, language: str) -> None:
        if self.name.endswith(".en") and language != "en":
            raise Invalid(
                f"the model {self.name} supports only English. Name it without '.en'.", ["language"]
            )
        if is_parakeet(self.name) and language not in PARAKEET_LANGUAGES:
            raise Invalid(
                f"must be one of {', '.join(PARAKEET_LANGUAGES)} with Parakeet as model.name, "
                f"not '{language}'. For other languages and for auto, name a Whisper size.",
                ["language"],
            )

    def get_location(self, language: str) -> str:
        """Return the Hub id or directory of the model for `language`."""
        if self.name not in SIZES:
            return self.name
        is_english_only = language == "en" and self.name in _SIZES_WITH_ENGLISH_VARIANT
        return f"openai/whisper-{self.name}{'.en' * is_english_only}"
