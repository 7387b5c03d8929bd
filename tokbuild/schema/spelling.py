"""Tokens as the text that they stand for: `ĠÎµÎ¯Î½Î±Î¹` is " είναι"."""

import codecs
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from tokbuild.schema.component import Component, Trait
from tokbuild.schema.models import BYTE_TOKENS, affixes_of, falls_back_to_bytes
from tokbuild.schema.normalizers import Replace
from tokbuild.schema.pre_tokenizers import Metaspace
from tokbuild.schema.tokenizer_file import TokenizerFile

_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_REMAPPED = [byte for byte in range(256) if byte not in _PRINTABLE]

# The character that stands for each byte under ByteLevel, indexed by the byte.
BYTE_CHARACTERS = "".join(
    chr(0x100 + _REMAPPED.index(byte) if byte in _REMAPPED else byte) for byte in range(256)
)
BYTE_OF_CHARACTER = {ord(char): byte for byte, char in enumerate(BYTE_CHARACTERS)}
_BYTE_OF_TOKEN = {token: bytes([byte]) for byte, token in enumerate(BYTE_TOKENS)}
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_SEPARATOR = "\x1e\0\x1f"  # no end of it is also its start, so it cannot overlap a neighbour


def spell_bytes(data: bytes) -> str:
    """Bytes in ByteLevel's alphabet of printable characters: b" a" -> "Ġa"."""
    return codecs.charmap_decode(data, "strict", BYTE_CHARACTERS)[0]


def unspell_bytes(token: str) -> bytes:
    """The reverse of `spell_bytes`. As in the decoder, any other token is its own text."""
    try:
        return codecs.charmap_encode(token, "strict", BYTE_OF_CHARACTER)[0]
    except UnicodeEncodeError:
        return token.encode()


def show_bytes(data: bytes) -> str:
    r"""Bytes as text, naming those that are only part of a character: b"a\xce" -> "a<0xCE>"."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        text = data.decode(errors="surrogateescape")
        return _ESCAPED_BYTE.sub(lambda found: BYTE_TOKENS[ord(found[0]) - 0xDC00], text)


def space_marker(steps: list[Component]) -> str | None:
    """The character that these steps write for a space, ByteLevel's aside."""
    for step in steps:
        if isinstance(step, Metaspace):
            return step.replacement
        if isinstance(step, Replace) and step.space_marker:
            return step.space_marker
    return None


@dataclass(frozen=True)
class Spelling:
    """How one tokenizer writes text in its vocabulary."""

    byte_level: bool = False
    byte_fallback: bool = False
    marker: str | None = None
    prefix: str = ""
    suffix: str = ""
    added: frozenset[str] = frozenset()

    @classmethod
    def of(cls, file: TokenizerFile) -> Self:
        return cls(
            file.has(Trait.RESPELLS_BYTES),
            falls_back_to_bytes(file.model),
            space_marker(file.text_steps),
            *affixes_of(file.model),
            frozenset(token.content for token in file.added_tokens),
        )

    def to_bytes(self, token: str) -> bytes:
        """The bytes that a token stands for. Affixes, such as `##`, stay."""
        if token in self.added:
            return token.encode()
        if self.byte_fallback and token in _BYTE_OF_TOKEN:
            return _BYTE_OF_TOKEN[token]
        if self.byte_level:
            return unspell_bytes(token)
        return (token.replace(self.marker, " ") if self.marker else token).encode()

    def bare(self, token: str) -> str:
        return bare_text(token, self.prefix, self.suffix)

    def readable(self, token: str) -> str:
        """The token as people are shown it, and as they type it in a recipe."""
        return show_bytes(self.to_bytes(token))

    def all_readable(self, tokens: Collection[str]) -> list[str]:
        """`readable` of each token. Many byte-level ones are far quicker to rewrite as one text."""
        if self.byte_level and not self.byte_fallback:
            joined = spell_bytes(_SEPARATOR.encode()).join(
                [spell_bytes(token.encode()) if token in self.added else token for token in tokens]
            )
            with suppress(UnicodeEncodeError):
                data = codecs.charmap_encode(joined, "strict", BYTE_OF_CHARACTER)[0]
                if len(texts := show_bytes(data).split(_SEPARATOR)) == len(tokens):
                    return texts
        return list(map(self.readable, tokens))

    def spell(self, text: str) -> str:
        """The vocabulary's spelling of a readable token: " a" -> "Ġa" or "▁a"."""
        if self.byte_level:
            parts = re.split("(<0x[89A-F][0-9A-F]>)", text)
            return spell_bytes(b"".join(_BYTE_OF_TOKEN.get(p) or p.encode() for p in parts))
        return text.replace(" ", self.marker) if self.marker else text


def bare_text(token: str, prefix: str, suffix: str) -> str:
    """A token without its affixes: "##ab</w>" -> "ab". An affix alone is its own text."""
    token = token.removesuffix(suffix) or token
    return token.removeprefix(prefix) or token


def affixed_forms(char: str, prefix: str, suffix: str) -> tuple[str, str, str, str]:
    """A character as it starts a word, continues one, is a whole word, and ends one."""
    return char, prefix + char, char + suffix, prefix + char + suffix
