"""Which characters get a token of their own."""

import sys
from collections.abc import Collection, Iterable
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from tokbuild.diagnostics import TokbuildError
from tokbuild.learn.layout import Sequences, symbol_counts
from tokbuild.recipe.training import Trainer
from tokbuild.schema.component import steps_of
from tokbuild.schema.models import AnyModel, affixes_of
from tokbuild.schema.normalizers import BertNormalizer
from tokbuild.schema.pre_tokenizers import Digits, Punctuation, SpaceSplit
from tokbuild.schema.spelling import BYTE_CHARACTERS, Spelling, affixed_forms
from tokbuild.schema.tokenizer_file import TokenizerFile

_KEEP_SPACES = ("NFC", "NFD", "Lowercase", "StripAccents")


def choose_alphabet(
    words: Sequences, byte_level: bool, trainer: Trainer, reserved: Collection[str], threads: int
) -> dict[str, int]:
    """Each character, in code point order, with the symbol that stands for it in `words`."""
    if byte_level:
        symbols = {char: byte for byte, char in enumerate(BYTE_CHARACTERS)}
    else:
        counts, required = symbol_counts(words, threads=threads), map(ord, trainer.initial_alphabet)
        symbols = {chr(point): point for point in most_frequent_symbols(counts, required, trainer)}
    return {char: symbols[char] for char in sorted(symbols) if char not in reserved}


def required_characters(file: TokenizerFile, trainer: Trainer) -> list[str]:
    """`initial_alphabet`, plus the white space that a corpus read by line may never contain."""
    spelling = Spelling.of(file)
    if spelling.byte_level:
        return []
    kept = "".join(file.words("a b\tc\nd"))
    spaces = [char for char in (spelling.marker or " ", "\t", "\n") if char in kept]
    return list(dict.fromkeys([*map(spelling.spell, trainer.initial_alphabet), *spaces]))


def standalone_characters(characters: Collection[str], pipeline: TokenizerFile) -> set[str]:
    """The characters that are always a word by themselves, as "中" and "," are in BERT.

    Only steps that treat a character alike in any context are trusted to tell.
    """
    splitters = steps_of(pipeline.pre_tokenizer)
    if not all(
        isinstance(step, SpaceSplit | Digits)
        or (isinstance(step, Punctuation) and step.behavior == "Isolated")
        for step in splitters
    ):
        return set()
    # The spaces that BertNormalizer puts around a character count if no later step can undo them.
    steps = [step for step in steps_of(pipeline.normalizer) if step.type not in _KEEP_SPACES]
    spacer = steps[-1] if steps and isinstance(steps[-1], BertNormalizer) else None
    probe = pipeline.replace(
        normalizer=spacer and spacer.replace(clean_text=False, lowercase=False, strip_accents=False)
    )
    return {char for char in characters if probe.words(f"a{char * 2}a") == ["a", char, char, "a"]}


def most_frequent_symbols(
    counts: NDArray[np.int64], required: Iterable[int], trainer: Trainer
) -> list[int]:
    """The `required` symbols, and then others by falling count, as far as the options allow."""
    seen = np.flatnonzero(counts)
    chosen = dict.fromkeys(required)
    limit = trainer.limit_alphabet or sys.maxsize
    if len(chosen) > limit:
        raise TokbuildError.of(
            f"`limit_alphabet` is {limit}, but {len(chosen)} characters must be in the alphabet",
            f"set it to {len(chosen)} or more, or shorten `initial_alphabet`",
            ("trainer", "limit_alphabet"),
        )
    needed = Fraction(str(trainer.character_coverage)) * int(counts.sum())
    covered = int(counts[[point for point in chosen if point < len(counts)]].sum())
    for point in seen[np.argsort(-counts[seen], kind="stable")].tolist():
        if len(chosen) == limit or covered >= needed:
            break
        if point not in chosen:
            chosen[point] = None
            covered += int(counts[point])
    return list(chosen)


def add_alphabet(
    tokens: list[str],
    alphabet: dict[str, int],
    model: AnyModel,
    reserved: Collection[str],
    standalone: Collection[str],
) -> NDArray[np.int32]:
    """Append each character, then its affixed forms, to `tokens`. Returns `lay_out`'s ids.

    `standalone` characters never continue a word, so they need no prefix.
    """
    prefix, suffix = affixes_of(model)
    ids = np.full((4, max(alphabet.values(), default=0) + 2), -1, np.int32)
    known = {token: number for number, token in enumerate(tokens)}
    forms = {char: affixed_forms(char, prefix, suffix) for char in alphabet}
    for form, has_prefix in enumerate([False, bool(prefix)] * 2):
        for char, symbol in alphabet.items():
            token = forms[char][form]
            if token not in reserved and not (has_prefix and char in standalone):
                ids[form, symbol] = known.setdefault(token, len(known))
    tokens[:] = known
    return ids
