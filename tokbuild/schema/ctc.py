"""Tokenizers for speech models that are trained with connectionist temporal classification (CTC).

Such a model emits a token for each frame of audio. The decoder collapses repeats, so a real double
letter needs a blank between its two tokens: `L L` is "L", and `L <pad> L` is "LL".
"""

from collections.abc import Sequence
from typing import TypeVar

from tokbuild.schema.added_tokens import AddedToken
from tokbuild.schema.component import RegexPattern, StringPattern, steps_of
from tokbuild.schema.decoders import CTC
from tokbuild.schema.models import WordLevel
from tokbuild.schema.normalizers import Replace
from tokbuild.schema.pre_tokenizers import Split
from tokbuild.schema.tokenizer_file import TokenizerFile

Token = TypeVar("Token", str, int)

EACH_CHARACTER = Split(pattern=RegexPattern(Regex=r"[\s\S]"))


def ctc_decoder(file: TokenizerFile) -> CTC | None:
    return next((step for step in steps_of(file.decoder) if isinstance(step, CTC)), None)


def with_blanks(tokens: Sequence[Token], blank: Token) -> list[Token]:
    """Frames that decode to exactly these tokens: [L, L] -> [L, blank, L, blank]."""
    return [frame for token in tokens for frame in (token, blank)]


def marking_spaces(delimiter: str) -> Replace:
    return Replace(pattern=StringPattern(String=" "), content=delimiter)


def character_tokenizer(
    vocab: dict[str, int], added: list[AddedToken], unk: str, blank: str, delimiter: str
) -> TokenizerFile:
    """wav2vec2's: a token for each character, and `delimiter` for a space."""
    return TokenizerFile(
        added_tokens=added,
        normalizer=marking_spaces(delimiter),
        pre_tokenizer=EACH_CHARACTER,
        decoder=CTC(pad_token=blank, word_delimiter_token=delimiter),
        model=WordLevel(vocab=vocab, unk_token=unk),
    )
