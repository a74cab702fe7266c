"""Which recordings the second pass was tuned on, and which neither it nor Parakeet has seen.

Parakeet was trained on LibriSpeech's and AMI's training splits, so `read/ls-clean-*` and six of
the meetings can never count as untuned.
"""

from pathlib import Path

from benchmarks.corpus import Clip, list_clips

_PATTERNS = {
    "untuned": {
        "read": ("read/ls-other-1998.*", "read/ls-other-3005.*", "read/ls-other-533.*"),
        "meetings": ("meeting/ami-en2002*", "meeting/ami-es2004a*"),
        "languages": ("languages/{language}-0[24-9].*", "languages/{language}-[1-9]*"),
    },
    "tuned": {
        "read": ("read/ls-other-1688.*", "read/ls-other-2414.*"),
        "meetings": ("meeting/ami-en200[146]a*", "meeting/ami-en2009b*"),
        "languages": ("languages/{language}-0[13].*",),
    },
}
SPLIT_NAMES = tuple(_PATTERNS)


def list_split(corpus: Path, split: str, kind: str, language: str = "en") -> list[Clip]:
    """Return the clips of one `kind` of speech: `read`, `meetings` or `languages`."""
    patterns = (pattern.format(language=language) for pattern in _PATTERNS[split][kind])
    return [clip for pattern in patterns for clip in list_clips(corpus, pattern)]
