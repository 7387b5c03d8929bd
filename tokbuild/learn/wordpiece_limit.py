"""WordPiece turns any word over its length limit into the unknown token, so the limit must fit."""

import numpy as np

from tokbuild.count.words import WordCounts
from tokbuild.diagnostics import Diagnostic
from tokbuild.schema.models import WordPiece

# The library's time to encode a word grows faster than the square of its length.
HIGHEST_DERIVED = 10_000
_SLOW_FROM = 1000  # about 30 ms a word
_TOLERATED_SHARE = 0.01


def fit_word_limit(
    model: WordPiece, words: WordCounts, is_fixed: bool
) -> tuple[WordPiece, list[Diagnostic]]:
    """Raise the limit to the corpus's longest word, unless the recipe has fixed it."""
    sizes = np.diff(words.offsets)
    long = np.flatnonzero(sizes > model.max_input_chars_per_word)
    lengths = np.array([_length(words, word) for word in long.tolist()], np.int64)
    limit = model.max_input_chars_per_word
    if not is_fixed:
        limit = int(lengths.max(initial=limit, where=lengths <= HIGHEST_DERIVED))
    model, over = model.replace(max_input_chars_per_word=limit), long[lengths > limit]
    notes = [_slowness(limit)] if limit > _SLOW_FROM else []
    if not len(over):
        return model, notes
    weighted = sizes * words.counts.astype(float)
    share = weighted[over].sum() / weighted.sum()
    finding = Diagnostic(
        f"{share:.2%} of the corpus is in words of more than {limit:,} characters, "
        f"which become {model.unk_token}",
        f"split them with a pre-tokenizer, or set `max_input_chars_per_word` to {lengths.max()}",
        ("model", "max_input_chars_per_word"),
        severity="warning" if is_fixed or share <= _TOLERATED_SHARE else "error",
    )
    return model, [finding, *notes]


def _slowness(limit: int) -> Diagnostic:
    return Diagnostic(
        f"words may have {limit:,} characters, and the library's WordPiece is slow on such: "
        "ten times the length takes over a hundred times as long",
        "use BPE or Unigram, or cut the words with `{type: FixedLength, length: 100}`",
        ("model", "max_input_chars_per_word"),
        severity="warning",
    )


def _length(words: WordCounts, word: int) -> int:
    data = words.data[words.offsets[word] : words.offsets[word + 1]]
    return len(data) if words.byte_level else len(data.tobytes().decode())
