"""Several tokenizers measured on the same sample."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from tokbuild import progress
from tokbuild.corpus.document import Document, text_of
from tokbuild.corpus.parity import Parity
from tokbuild.formats.read.file_faults import spells_any_text
from tokbuild.measure.by_script import figures_by_script, script_runs
from tokbuild.measure.curve import tokens_by_size
from tokbuild.measure.distributions import Points, compression_quantiles, coverage
from tokbuild.schema.models import BPE
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.verify.measurement import Sample, measure_sample
from tokbuild.verify.metrics import Figures, Meter, measure, ratio

_NO_TOKEN = "\0dropped"
_EXCERPT_LENGTH = 140


@dataclass(frozen=True)
class Result:
    """One tokenizer on one source."""

    tokenizer: str
    model: str
    vocab_size: int
    figures: Figures
    dropped_rate: float  # the share of the model's input that is skipped without any token
    megabytes_per_second: float
    scripts: dict[str, Figures]  # empty for pre-split words
    excerpts: list[list[str]]  # the source's excerpts as readable tokens
    curve: Points  # (vocabulary size, bytes per token); empty unless a BPE
    quantiles: Points  # (share of the text, bytes per token that it does not exceed)
    coverage: Points  # (n, share of all tokens that are among the n commonest)


@dataclass(frozen=True)
class SourceComparison:
    """All tokenizers on one source."""

    corpus: str
    excerpts: list[str]
    results: list[Result]


@dataclass(frozen=True)
class SideBySide:
    """The mappings are by tokenizer."""

    measured_on: str
    corpora: list[SourceComparison]
    total: dict[str, Figures]  # of the sources' samples together
    parallel: dict[str, Parity]


def compare_tokenizers(
    tokenizers: Mapping[str, TokenizerFile], sample: Sample, curves: bool
) -> SideBySide:
    sample = sample.affordable_for(*tokenizers.values())
    sources = {label: _Source(documents) for label, documents in sample.texts.items()}
    results: dict[str, list[Result]] = {label: [] for label in sources}
    total, parallel = {}, {}
    size = sum(len(text_of(document).encode()) for document in sample.documents)
    with progress.stage("Measuring", size * len(tokenizers)) as advance:
        for name, file in tokenizers.items():
            meter, ids, seconds = Meter(file), {}, {}
            for label, documents in sample.texts.items():
                started = time.perf_counter()
                ids[label] = meter.encode(documents)
                seconds[label] = time.perf_counter() - started
            measurement = measure_sample(meter, sample, ids)
            total[name] = measurement.total
            if measurement.parity:
                parallel[name] = measurement.parity
            for label, figures in measurement.sources.items():
                results[label].append(
                    sources[label].result(name, meter, figures, ids[label], seconds[label], curves)
                )
                advance(figures.bytes)
    corpora = [
        SourceComparison(label, list(map(text_of, source.excerpts)), results[label])
        for label, source in sources.items()
    ]
    return SideBySide(sample.kind, corpora, total, parallel)


class _Source:
    """A source's sample, and what all tokenizers share of the work on it."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self.documents, self.excerpts = documents, _excerpts(documents)
        self._texts = [document for document in documents if isinstance(document, str)]
        self._runs = script_runs(self._texts) if len(self._texts) == len(documents) else []

    def result(
        self,
        name: str,
        meter: Meter,
        figures: Figures,
        ids: list[list[int]],
        seconds: float,
        curves: bool,
    ) -> Result:
        counts = Counter(chain.from_iterable(ids)) if curves else Counter[int]()
        by_size = tokens_by_size(meter, counts) if curves else []
        return Result(
            tokenizer=name,
            model=meter.file.model.type,
            vocab_size=meter.vocab_size,
            figures=figures,
            dropped_rate=_dropped_rate(meter.file, self.documents),
            megabytes_per_second=ratio(figures.bytes / 1e6, seconds, 2),
            scripts=figures_by_script(meter, self._texts, self._runs, ids) if self._runs else {},
            excerpts=[meter.readable(found) for found in meter.encode(self.excerpts)],
            curve=[(size, ratio(figures.bytes, tokens)) for size, tokens in by_size],
            quantiles=compression_quantiles(self.documents, ids) if curves else [],
            coverage=coverage(counts),
        )


def _dropped_rate(file: TokenizerFile, documents: Sequence[Document]) -> float:
    """A BPE with no unknown token skips what it cannot spell, which passes for compression."""
    model = file.model
    if not isinstance(model, BPE) or model.unk_token is not None or spells_any_text(file):
        return 0.0
    # Without merges, each character is one token, and each missing one an unknown token.
    vocab = {_NO_TOKEN: len(model.vocab)} | model.vocab
    marking = model.replace(vocab=vocab, merges=[], unk_token=_NO_TOKEN, fuse_unk=False)
    return measure(file.with_model(marking), documents).unknown_rate


def _excerpts(documents: Sequence[Document]) -> list[Document]:
    """Two passages of a good length to look at, from different parts of the source."""
    usable = [d for d in documents if len(text_of(d)) >= _EXCERPT_LENGTH // 2] or documents
    places = dict.fromkeys(len(usable) * third // 3 for third in (1, 2) if usable)
    return [_start(usable[place]) for place in places]


def _start(document: Document) -> Document:
    if not isinstance(document, str):
        return document[: _EXCERPT_LENGTH // 5]
    is_long = len(document) > _EXCERPT_LENGTH
    return document[:_EXCERPT_LENGTH].rsplit(" ", 1)[0] if is_long else document
