"""One text followed through a tokenizer, step by step."""

from dataclasses import dataclass

from tokbuild.corpus.document import Document, text_of
from tokbuild.presplit import for_split_words
from tokbuild.schema import normalizers, pre_tokenizers
from tokbuild.schema.component import steps_of
from tokbuild.schema.models import Unigram
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.verify.metrics import Meter, encoding_errors


@dataclass(frozen=True)
class TraceStep:
    step: str
    pieces: list[str]


@dataclass(frozen=True)
class Trace:
    """Tokens are readable, and include the template's."""

    input: Document
    stages: list[TraceStep]
    tokens: list[str]
    ids: list[int]
    word_ids: list[int | None]  # among the given words, or else among the pre-tokenizer's
    decoded: str  # without the template's tokens
    lossless: bool


def trace_text(file: TokenizerFile, text: Document) -> Trace:
    is_split = not isinstance(text, str)
    file = for_split_words(file) if is_split else file
    meter = Meter(file)
    runtime, readable = meter.runtime, meter.readable
    stages = [
        TraceStep(step.type, _pieces(file, done, text))
        for done, step in enumerate(file.text_steps, 1)
    ]
    with encoding_errors():
        bare = runtime.encode(text, is_pretokenized=is_split, add_special_tokens=False)
        full = runtime.encode(text, is_pretokenized=is_split)
        decoded = runtime.decode(bare.ids, skip_special_tokens=False)

    # Not the encoding's own tokens, where Unigram puts the text that it did not know.
    stages.append(TraceStep(file.model.type, readable(bare.ids)))
    if full.ids != bare.ids:
        stages.append(TraceStep("template", readable(full.ids)))
    lossless = decoded == text_of(text)
    return Trace(text, stages, readable(full.ids), full.ids, full.word_ids, decoded, lossless)


def _pieces(file: TokenizerFile, steps: int, text: Document) -> list[str]:
    """The text after the first `steps`, with added tokens split off just as the library does it.

    A Unigram model with an empty vocabulary reports each piece whole, as one unknown token.
    """
    done, boundary = file.text_steps[:steps], len(steps_of(file.normalizer))
    probe = TokenizerFile(model=Unigram(unk_id=0, vocab=[("\U0010ffff", 0.0)])).replace(
        added_tokens=file.added_tokens,
        normalizer=normalizers.Sequence.of(done[:boundary]),
        pre_tokenizer=pre_tokenizers.Sequence.of(done[boundary:]),
    )
    runtime = probe.runtime()
    with encoding_errors():
        pieces = runtime.encode(text, is_pretokenized=not isinstance(text, str)).tokens
    return list(map(Spelling.of(probe).readable, pieces))
