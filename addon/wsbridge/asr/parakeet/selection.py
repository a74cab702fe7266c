"""Resolves `model.second_pass` to a model and its languages."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from wsbridge.asr.settings import (
    AUTO,
    LANGUAGES,
    OFF,
    PARAKEET,
    PARAKEET_LANGUAGES,
    ModelConfig,
    is_parakeet,
)

# The languages in which Parakeet's published word error rate is below that of each Whisper size
_BETTER_LANGUAGES = {
    **dict.fromkeys(("tiny", "base", "small"), PARAKEET_LANGUAGES),
    "medium": tuple(code for code in PARAKEET_LANGUAGES if code not in ("el", "sv")),
    **dict.fromkeys(("large-v2", "large-v3", "large-v3-turbo"), ("en", "mt")),
}


@dataclass(frozen=True)
class Selection:
    reason: str
    config: ModelConfig | None = None  # With the second-pass model as `name`
    languages: tuple[str, ...] = ()

    def describe_choice(self) -> str:
        """Return what was selected and why, for the log and `doctor`."""
        return f"{self.config.name if self.config else 'none'}, because {self.reason}"


def select_second_pass(config: ModelConfig, languages: Collection[str]) -> Selection:
    """Select for the configured `languages`. The machine's resources are not considered."""
    name = config.second_pass
    if name == OFF:
        return Selection("model.second_pass is off")
    if name != AUTO:
        supported = PARAKEET_LANGUAGES if is_parakeet(name) else LANGUAGES
        supported = ("en",) if name.endswith(".en") else supported
        reason, rejection_reason = "model.second_pass names it", f"{name} does not support"
    elif is_parakeet(config.name):
        return Selection("model.name is already Parakeet")
    elif config.translate:
        return Selection("Parakeet cannot translate")
    else:
        size = config.name.removeprefix("openai/whisper-").removesuffix(".en")
        if size not in _BETTER_LANGUAGES:
            return Selection(
                "the accuracy of a custom model.name is unknown; "
                "set model.second_pass to parakeet to use it anyway"
            )
        name, supported = PARAKEET, _BETTER_LANGUAGES[size]
        reason = f"it is more accurate than Whisper {size}"
        rejection_reason = (
            "Parakeet does not support"
            if set(languages).isdisjoint(PARAKEET_LANGUAGES)
            else f"Parakeet is not more accurate than Whisper {size} in"
        )
    if not (used := [code for code in languages if code == AUTO or code in supported]):
        return Selection(f"{rejection_reason} {', '.join(languages)}")
    if unused := [code for code in languages if code not in used]:
        reason += f" (not used for {', '.join(unused)})"
    language = supported[0] if used[0] == AUTO else used[0]
    return Selection(
        reason, replace(config, name=name, second_pass=OFF, language=language), supported
    )
