"""tokenizer.json as a whole: reading it, writing it, and handing it to the library."""

import functools
import json
from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field
from tokenizers import Tokenizer

from tokbuild.diagnostics import library_errors, quoted
from tokbuild.schema.added_tokens import AddedToken
from tokbuild.schema.component import Component, Strict, Trait, steps_of
from tokbuild.schema.decoders import Decoder
from tokbuild.schema.lengths import Padding, Truncation
from tokbuild.schema.models import BPE, BYTE_TOKENS, Model, Unigram, by_id, ids_of
from tokbuild.schema.normalizers import Normalizer
from tokbuild.schema.post_processors import PostProcessor, tokens_added_by, with_ids
from tokbuild.schema.pre_tokenizers import PreTokenizer

_NEXT_ROW = ",\n      "


class TokenizerFile(Strict):
    """Format 1.0 as tokenizers 0.23 serializes it. An empty vocabulary means untrained."""

    version: Literal["1.0"] = "1.0"
    truncation: Truncation | None = None
    padding: Padding | None = None
    added_tokens: list[AddedToken] = Field(default_factory=list)
    normalizer: Normalizer | None = None
    pre_tokenizer: PreTokenizer | None = None
    post_processor: PostProcessor | None = None
    decoder: Decoder | None = None
    model: Model

    @property
    def text_steps(self) -> list[Component]:
        """All that happens to text before the model: normalizers, then pre-tokenizers."""
        return steps_of(self.normalizer) + steps_of(self.pre_tokenizer)

    def has(self, trait: Trait) -> bool:
        return any(trait in step.traits for step in self.text_steps)

    def token_ids(self) -> dict[str, int]:
        """Token to id, added tokens included."""
        return ids_of(self.model) | {token.content: token.id for token in self.added_tokens}

    def with_model(self, model: Model) -> "TokenizerFile":
        """Take another vocabulary, and look up every id that the file repeats.

        Added tokens that the model lacks follow it in order, as the library numbers them.
        """
        ids = dict(ids_of(model))
        for token in self.added_tokens:
            ids.setdefault(token.content, len(ids))
        padding = self.padding
        return self.replace(
            model=model,
            added_tokens=[token.replace(id=ids[token.content]) for token in self.added_tokens],
            post_processor=self.post_processor and with_ids(self.post_processor, ids),
            padding=padding and padding.replace(pad_id=ids[padding.pad_token]),
        )

    def with_byte_model(self) -> "TokenizerFile":
        """The same pipeline around a tiny model whose ids 0 to 255 are the bytes that reach it."""
        named = [token for token, _ in tokens_added_by(self.post_processor)]
        named += [self.padding.pad_token] if self.padding else []
        tokens = dict.fromkeys([*BYTE_TOKENS, *named])
        vocab = {token: id_ for id_, token in enumerate(tokens)}
        return self.with_model(BPE(vocab=vocab, byte_fallback=True))

    def pipeline(self) -> dict[str, Any]:
        """Everything but the vocabulary and the merges, as JSON data."""
        return self.model_dump(mode="json", exclude={"model": {"vocab", "merges"}})

    def splitting_key(self) -> str:
        """Equal for tokenizers that split any text into the same words."""
        steps = self.model_dump(mode="json", include={"normalizer", "pre_tokenizer"})
        added = [token.model_dump(exclude={"id"}) for token in self.added_tokens]
        return json.dumps([steps, sorted(added, key=lambda token: token["content"])])

    def to_json(self) -> str:
        """The file's text, one token and one merge a line."""
        model = self.model
        tables = _table("vocab", model.vocab if isinstance(model, Unigram) else by_id(model.vocab))
        if isinstance(model, BPE):
            tables += _table("merges", model.merges)
        closing = "\n  }\n}"  # of `model`, which is the last key, and of the file
        head = json.dumps(self.pipeline(), ensure_ascii=False, indent=2).removesuffix(closing)
        return f"{head}{tables}{closing}\n"

    def runtime(self) -> Tokenizer:
        """A fresh library tokenizer, exactly as the file describes it."""
        with library_errors("the tokenizers library cannot load this tokenizer"):
            return Tokenizer.from_str(self.to_json())

    def words(self, text: str) -> list[str]:
        """The words that reach the model, in its spelling. Added tokens are not matched."""
        return self.splitter()(text)

    def splitter(self) -> Callable[[str], list[str]]:
        """`words` for many texts: the steps are serialized and looked up only once."""
        steps = _text_runtime(self.model_dump_json(include={"normalizer", "pre_tokenizer"}))
        normalizer, pre_tokenizer = steps.normalizer, steps.pre_tokenizer

        def split(text: str) -> list[str]:
            with library_errors(f"the pipeline fails on {quoted(text[:60])}"):
                text = normalizer.normalize_str(text) if normalizer else text
                if not pre_tokenizer:
                    return [text] if text else []
                return [word for word, _ in pre_tokenizer.pre_tokenize_str(text)]

        return split

    def plain(self) -> "TokenizerFile":
        """Deterministic and whole, for measuring: no truncation, padding or dropout."""
        model = self.model.replace(dropout=None) if isinstance(self.model, BPE) else self.model
        return self.replace(truncation=None, padding=None, model=model)

    def plain_runtime(self) -> Tokenizer:
        return self.plain().runtime()


@functools.lru_cache(maxsize=4)
def _text_runtime(steps_json: str) -> Tokenizer:
    steps = TokenizerFile.model_validate_json(steps_json[:-1] + ', "model": {"type": "BPE"}}')
    return steps.runtime()


def _table(key: str, rows: dict[str, int] | list[Any]) -> str:
    text = json.dumps(rows, ensure_ascii=False, check_circular=False, separators=(_NEXT_ROW, ": "))
    if isinstance(rows, list):  # a pair stays on one line; no string holds a raw line break
        text = text.replace(f'"{_NEXT_ROW}', '", ')
    body = f"\n      {text[1:-1]}\n    " if rows else ""
    return f',\n    "{key}": {text[0]}{body}{text[-1]}'
