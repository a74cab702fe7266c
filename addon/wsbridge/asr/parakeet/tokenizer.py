"""Converts between text and Parakeet's subword tokens."""

import json
from collections.abc import Sequence
from pathlib import Path

import regex
import tokenizers

_SCRIPTS = {"bg": "Cyrillic", "el": "Greek", "ru": "Cyrillic", "uk": "Cyrillic"}


class ParakeetTokenizer:
    def __init__(self, directory: Path) -> None:
        definition = json.loads((directory / "tokenizer.json").read_bytes())
        # Digits are listed as added tokens, which would remove the space before a number.
        self._tokenizer = tokenizers.Tokenizer.from_str(
            json.dumps(definition | {"added_tokens": []})
        )
        # The text of each token id. A token that starts a word has a leading space.
        vocabulary = self._tokenizer.get_vocab()
        self.pieces = [
            "" if piece.startswith("<") else piece.replace("▁", " ")
            for piece in sorted(vocabulary, key=vocabulary.__getitem__)
        ]
        self._foreign_tokens: dict[str, list[int]] = {}  # By script

    def encode(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text).ids
        return tokens

    def decode(self, tokens: Sequence[int]) -> str:
        return "".join(self.pieces[token] for token in tokens).strip()

    def list_foreign_tokens(self, language: str) -> list[int]:
        """Return the tokens in a script that is neither the language's own nor Latin."""
        script = _SCRIPTS.get(language, "Latin")
        if script not in self._foreign_tokens:
            pattern = regex.compile(rf"[^\P{{L}}\p{{Latin}}\p{{{script}}}]")
            self._foreign_tokens[script] = [
                token for token, piece in enumerate(self.pieces) if pattern.search(piece)
            ]
        return self._foreign_tokens[script]
