"""A vocabulary indexed by the bytes that each token stands for, so that two can be matched."""

from functools import cached_property
from typing import NamedTuple

from tokbuild.diagnostics import library_errors, quoted
from tokbuild.schema.models import BYTE_TOKENS
from tokbuild.schema.spelling import Spelling, spell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile

# Text is tokenized as if it followed this letter, so that no pipeline takes it for the start
# of a document and adds or strips a space.
_LETTER = "a"
_BYTES = frozenset(BYTE_TOKENS)


class SurfaceForm(NamedTuple):
    """`Ġthe`, `▁the` and WordPiece's `the` all stand for b" the"; `##ing` for b"ing"."""

    text: bytes
    # A continuing subword that the pre-tokenizer never allows, like BERT's `##国`. Its embedding is
    # untrained, so it must not be matched with the `国` of another tokenizer.
    unreachable: bool = False


class VocabularyIndex:
    """One tokenizer's tokens by surface form, and its tokenization of arbitrary bytes."""

    def __init__(self, file: TokenizerFile) -> None:
        self._runtime = file.plain_runtime()
        self.ids = file.token_ids()
        self.tokens = {index: token for token, index in self.ids.items()}
        self.added = {token.id for token in file.added_tokens}
        self.special = {token.id for token in file.added_tokens if token.special}
        self.size = max(self.tokens, default=-1) + 1
        self.unknown = self.ids.get(file.model.unk_token or "")
        self._spelling = Spelling.of(file)
        self._normalizer, self._pre_tokenizer = (
            self._runtime.normalizer,
            self._runtime.pre_tokenizer,
        )
        self.post_processor = self._runtime.post_processor
        self._letter = "".join(self._words(_LETTER))
        spaced, joined = ("".join(self._words(_LETTER + gap + _LETTER)) for gap in (" ", ""))
        self._drops_spaces = spaced == joined
        self._continues: dict[str, bool] = {}

    @cached_property
    def forms(self) -> dict[int, SurfaceForm]:
        return {index: self._surface_form(token) for index, token in self.tokens.items()}

    @cached_property
    def by_form(self) -> dict[SurfaceForm, int]:
        """Of two tokens with one form, such as `A` and `<0x41>`, the one that encoding gives."""
        fallback = self._spelling.added | _BYTES
        ordinary = sorted(
            self.forms.keys() - self.special, key=lambda i: self.tokens[i] not in fallback
        )
        return {self.forms[index]: index for index in ordinary}

    def show(self, index: int) -> str:
        """A token for a message: `" the"`, or `no token`."""
        if index not in self.tokens:
            return "no token"
        return quoted(self._spelling.readable(self.tokens[index]))

    def encode(self, text: str) -> list[int]:
        """A whole text's ids, without the template's tokens."""
        with library_errors("the tokenizer cannot encode the text"):
            return list(self._runtime.encode(text, add_special_tokens=False).ids)

    def tokenize(self, data: bytes) -> list[int]:
        """The tokens that these bytes get in the middle of a text."""
        try:
            words = self._words(_LETTER + data.decode())
        except UnicodeDecodeError:
            if self._spelling.byte_level and not self._drops_spaces:
                return self._tokenize_word(spell_bytes(data))
            return self._longest_match(data)
        if not words or not words[0].startswith(self._letter):  # a mark fused with the letter
            return self._longest_match(data)
        rest = words[0].removeprefix(self._letter)
        if self._drops_spaces and (self._spelling.prefix or self._spelling.suffix):
            first = self._longest_match(self._spelling.to_bytes(rest))
        else:
            first = self._tokenize_word(rest)
        return first + [index for word in words[1:] for index in self._tokenize_word(word)]

    def _surface_form(self, token: str) -> SurfaceForm:
        spelling, bare, inner = self._spelling, token, False
        if token not in spelling.added:
            bare = spelling.bare(token)
            inner = bool(spelling.suffix) and not token.endswith(spelling.suffix)
            inner |= bool(spelling.prefix) and bare != token and token.startswith(spelling.prefix)
        text = spelling.to_bytes(bare)
        if spelling.byte_fallback and token in _BYTES:
            return SurfaceForm(text)
        if self._drops_spaces and self._continues_a_word(text):
            return SurfaceForm(text if inner else b" " + text)
        return SurfaceForm(text, inner)

    def _continues_a_word(self, text: bytes) -> bool:
        """Whether the pre-tokenizer keeps this text in one word with a letter before it."""
        first = text.decode(errors="replace")[:1]
        if first not in self._continues:
            self._continues[first] = len(self._words(_LETTER + first)) == 1
        return self._continues[first]

    def _words(self, text: str) -> list[str]:
        if self._normalizer:
            text = self._normalizer.normalize_str(text)
        if self._pre_tokenizer:
            return [word for word, _ in self._pre_tokenizer.pre_tokenize_str(text)]
        return [text]

    def _tokenize_word(self, word: str) -> list[int]:
        try:
            return [token.id for token in self._runtime.model.tokenize(word)] if word else []
        except Exception:  # the library's plain Exception for unknown text and no unknown token
            return self._longest_match(self._spelling.to_bytes(word))

    def _longest_match(self, data: bytes) -> list[int]:
        pieces, start = [], 0
        while start < len(data):
            for end in range(min(len(data), start + 100), start, -1):
                if (index := self.by_form.get(SurfaceForm(data[start:end]))) is not None:
                    pieces.append(index)
                    break
            else:
                if self.unknown is not None and pieces[-1:] != [self.unknown]:
                    pieces.append(self.unknown)
            start = end
        return pieces
