"""A source's `pcm` section."""

from dataclasses import dataclass
from typing import Annotated

from wsbridge.core.validators import Number


@dataclass(frozen=True, kw_only=True)
class PcmConfig:
    """The format of a headerless mono s16le stream."""

    sample_rate: Annotated[int, Number(8000, 192_000, whole=True)]
