"""Words as the tokenizers library itself finds them: exact for any pipeline, and slow."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from typing import cast

from tokenizers import Tokenizer

from tokbuild.count.pipeline.pieces import Pieces
from tokbuild.count.pipeline.stages import Stage
from tokbuild.diagnostics import library_errors
from tokbuild.schema.component import Component, Trait
from tokbuild.schema.spelling import unspell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile

# A model that knows no text makes each word one unknown token, which still holds that word.
_UNKNOWN = "\U0010ffff\uffff" * 16
_NO_MODEL = {"type": "Unigram", "unk_id": 0, "vocab": [[_UNKNOWN, 0.0]]}
_BYTES_AT_ONCE = 1 << 18  # the library needs about 200 bytes of memory for each


class Library(Stage):
    """A pipeline, or one step as a pipeline. Each piece is taken for a document."""

    def __init__(self, pipeline: TokenizerFile) -> None:
        text_keys = {"added_tokens", "normalizer", "pre_tokenizer"}
        self._tokenizer = _load(pipeline.model_dump(mode="json", include=text_keys))
        self._spell = unspell_bytes if pipeline.has(Trait.RESPELLS_BYTES) else str.encode

    def apply(self, pieces: Pieces) -> Iterator[Pieces]:
        for batch in pieces.distinct().batches(_BYTES_AT_ONCE):
            advice = "if a regex backtracks without end, rewrite it without nested repeats"
            with library_errors("the tokenizers library cannot split the corpus", advice):
                encodings = self._tokenizer.encode_batch(batch.texts())
            words: Counter[str] = Counter()
            for encoding, count in zip(encodings, batch.counts.tolist(), strict=True):
                found = encoding.tokens
                if any(ids := encoding.ids):
                    found = [
                        word for word, is_added in zip(found, ids, strict=True) if not is_added
                    ]
                if count == 1:
                    words.update(found)
                else:
                    for word in found:
                        words[word] += count
            yield Pieces.of(list(map(self._spell, words)), words.values())

    def across(self, left: str, right: str) -> None:
        return None


def normalizing(normalizer: Component) -> Callable[[str], str]:
    """The library's own function for this normalizer."""
    tokenizer = _load({"normalizer": normalizer.model_dump(mode="json")})
    return cast(Callable[[str], str], tokenizer.normalizer.normalize_str)


def _load(parts: dict[str, object]) -> Tokenizer:
    with library_errors("the tokenizers library cannot load this pipeline"):
        return Tokenizer.from_str(json.dumps({**parts, "model": _NO_MODEL}))
