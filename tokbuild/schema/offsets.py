"""Offsets: whether the span that the library reports for a token holds that token's text."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from tokenizers import Tokenizer

from tokbuild.diagnostics import library_errors, quoted
from tokbuild.schema.component import Component, steps_of
from tokbuild.schema.spelling import Spelling, spell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile

_BYTE_SPACE = spell_bytes(b" ")


def trims_offsets(step: Component) -> bool:
    """Whether a post-processor moves each span's edges past the token's spaces."""
    return getattr(step, "trim_offsets", False)


def adds_trimmed_space(file: TokenizerFile) -> bool:
    """Whether the first word gets a space that the text lacks, and that trimming would count."""
    first = "".join(file.words("a"))[:1]
    return first == _BYTE_SPACE or first.isspace()


def wrong_spans(file: TokenizerFile, runtime: Tokenizer, texts: Sequence[str]) -> Iterator[str]:
    """A description of each token whose span lacks some of its text. White space may be left out.

    `texts` should hold no added tokens.
    """
    spelling = Spelling.of(file)
    is_trimmed = any(map(trims_offsets, steps_of(file.post_processor)))
    normalize = file.replace(pre_tokenizer=None).splitter()

    def normalized(text: str) -> str:
        return spelling.readable("".join(normalize(text)))

    @cache
    def content(token_id: int) -> bytes:
        token = runtime.id_to_token(token_id)
        if token == file.model.unk_token:
            return b""
        data = spelling.to_bytes(spelling.bare(token))
        return data.decode(errors="surrogateescape").strip().encode(errors="surrogateescape")

    with library_errors("the tokenizer cannot encode"):
        encodings = runtime.encode_batch(list(texts), add_special_tokens=False)
    for text, encoding in zip(texts, encodings, strict=True):
        spans = zip(encoding.ids, encoding.offsets, strict=True)
        wrong = [(id_, span) for id_, span in spans if content(id_) not in _part(text, span)]
        if wrong and normalized(text).strip() != text.strip():
            # The tokens spell other text than the input, so only the trimming can be judged.
            wrong = _overtrimmed(runtime, text, normalized) if is_trimmed else []
        for id_, span in wrong:
            token, found = spelling.readable(runtime.id_to_token(id_)), text[slice(*span)]
            yield f"in {quoted(text[:40])}, the span of {quoted(token)} is {quoted(found)}"


def _part(text: str, span: tuple[int, int]) -> bytes:
    return text[slice(*span)].encode()


def _overtrimmed(
    runtime: Tokenizer, text: str, normalized: Callable[[str], str]
) -> list[tuple[int, tuple[int, int]]]:
    """The tokens from whose spans the post-processor trims more than white space."""
    untrimmed = Tokenizer(runtime.model)  # the model is shared, not copied
    untrimmed.normalizer, untrimmed.pre_tokenizer = runtime.normalizer, runtime.pre_tokenizer
    before = untrimmed.encode(text)
    after = runtime.post_processor.process(before, add_special_tokens=False)

    def visible(span: tuple[int, int]) -> list[str]:
        return normalized(text[slice(*span)]).split()

    spans = zip(before.ids, before.tokens, before.offsets, after.offsets, strict=True)
    return [
        (id_, span)
        for id_, token, whole, span in spans
        if span != whole
        and token.replace(_BYTE_SPACE, " ").strip()
        and visible(span) != visible(whole)
    ]
