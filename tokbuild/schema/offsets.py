"""Offsets: whether the span that the library reports for a token holds that token's text."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from tokenizers import Tokenizer

from tokbuild.diagnostics import library_errors, quoted
from tokbuild.schema.component import Component, steps_of
from tokbuild.schema.spelling import Spelling, spell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile

_Span = tuple[int, int]


def trims_offsets(step: Component) -> bool:
    """Whether a post-processor moves each span's edges past the token's spaces."""
    return getattr(step, "trim_offsets", False)


def adds_trimmed_space(file: TokenizerFile) -> bool:
    """Whether the first word gets a space that the text lacks, and that trimming would count."""
    first = "".join(file.words("a"))[:1]
    return first == spell_bytes(b" ") or first.isspace()


def wrong_spans(file: TokenizerFile, runtime: Tokenizer, texts: Sequence[str]) -> Iterator[str]:
    """A description of each token whose span lacks some of its text. White space may be left out.

    `texts` should hold no added tokens.
    """
    spelling, normalized = Spelling.of(file), _normalizing(file)
    is_trimmed = any(map(trims_offsets, steps_of(file.post_processor)))

    @cache
    def content(token_id: int) -> bytes:
        token = runtime.id_to_token(token_id)
        if token == file.model.unk_token or token in spelling.added:
            return b""
        data = spelling.to_bytes(spelling.bare(token))
        return data.decode(errors="surrogateescape").strip().encode(errors="surrogateescape")

    with library_errors("the tokenizer cannot encode"):
        encodings = runtime.encode_batch(list(texts), add_special_tokens=False)
    for text, encoding in zip(texts, encodings, strict=True):
        spans = zip(encoding.ids, encoding.offsets, strict=True)
        wrong = [(id_, (a, b)) for id_, (a, b) in spans if content(id_) not in text[a:b].encode()]
        if wrong and normalized(text).strip() != text.strip():
            # The tokens spell other text than the input, so only the trimming can be judged.
            wrong = _overtrimmed(runtime, text, normalized) if is_trimmed else []
        for id_, (start, end) in wrong:
            if content(id_):
                token, found = spelling.readable(runtime.id_to_token(id_)), text[start:end]
                yield f"in {quoted(text[:40])}, the span of {quoted(token)} is {quoted(found)}"


def _normalizing(file: TokenizerFile) -> Callable[[str], str]:
    """The normalizer alone, with any marker that it writes read as a space again."""
    alone = file.replace(pre_tokenizer=None)
    spelling, split = Spelling.of(alone), alone.splitter()
    return lambda text: spelling.readable("".join(split(text)))


def _overtrimmed(
    runtime: Tokenizer, text: str, normalized: Callable[[str], str]
) -> list[tuple[int, _Span]]:
    """The tokens from whose spans the post-processor trims more than white space."""
    untrimmed = Tokenizer(runtime.model)  # the model is shared, not copied
    untrimmed.normalizer, untrimmed.pre_tokenizer = runtime.normalizer, runtime.pre_tokenizer
    before = untrimmed.encode(text)
    after = runtime.post_processor.process(before, add_special_tokens=False)

    def visible(span: _Span) -> list[str]:
        return normalized(text[slice(*span)]).split()

    spans = zip(before.ids, before.offsets, after.offsets, strict=True)
    return [
        (id_, span)
        for id_, whole, span in spans
        if span != whole and visible(span) != visible(whole)
    ]
