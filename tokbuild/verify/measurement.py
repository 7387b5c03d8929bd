"""The one way to sample and measure, so that every command gives the same figures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from tokbuild.corpus.document import Document
from tokbuild.corpus.labels import distinct_labels
from tokbuild.corpus.parallel import parallel_texts
from tokbuild.corpus.parity import Parity
from tokbuild.corpus.sources import OpenSource
from tokbuild.diagnostics import TokbuildError
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.verify.checks import affordable
from tokbuild.verify.metrics import Figures, Meter, Usage

if TYPE_CHECKING:
    from tokbuild.recipe.job import Job

HELD_OUT, TRAINING, GIVEN = "held-out text", "training text", "the given text"

SOURCE_BYTES = 1_000_000
_TOTAL_BYTES = 8_000_000  # more sources than fit share this
_LEAST_SOURCE_BYTES = 20_000

Encoded = dict[str, list[list[int]]]  # by source, the ids of each document


@dataclass(frozen=True)
class Sample:
    """Documents by source, and the same content in several languages if there is any."""

    kind: str  # in words, without users' text
    texts: dict[str, list[Document]]
    parallel: dict[str, list[str]] = field(default_factory=dict)

    @property
    def documents(self) -> list[Document]:
        return list(chain.from_iterable(self.texts.values()))

    def affordable_for(self, *files: TokenizerFile) -> "Sample":
        """Without the documents on which one of these tokenizers would take minutes."""
        texts = self.texts
        for file in files:
            texts = {label: affordable(file, documents) for label, documents in texts.items()}
        return replace(self, texts=texts)


class SampleUsage(NamedTuple):
    kind: str
    sources: dict[str, Usage]
    parallel: dict[str, Counter[int]]  # for each language, how often each id occurs


@dataclass(frozen=True)
class Measurement:
    kind: str  # of the sample
    total: Figures  # of the sources' samples together; no weight applies
    sources: dict[str, Figures]
    parity: Parity | None = None


def take_sample(
    sources: Sequence[OpenSource], kind: str = GIVEN, max_bytes: int | None = None
) -> Sample:
    """At most `max_bytes` of each source, repeatably and from all over it."""
    shared = max(_TOTAL_BYTES // max(len(sources), 1), _LEAST_SOURCE_BYTES)
    texts = {}
    for label, source in zip(distinct_labels(sources), sources, strict=True):
        texts[label] = source.sample(max_bytes or min(SOURCE_BYTES, shared))
        if not texts[label]:
            raise TokbuildError.of(f"`{label}` holds no text", "name one that does", source.key)
    return Sample(kind, texts)


def recipe_sample(job: "Job", max_bytes: int | None = None) -> Sample:
    """Of the recipe's `evaluation`, or else of its corpus."""
    sources, kind = (job.evaluation, HELD_OUT) if job.evaluation else (job.corpus, TRAINING)
    parallel = parallel_texts(job.evaluation) or parallel_texts(job.corpus)
    return replace(take_sample(sources, kind, max_bytes), parallel=parallel)


def encode_sample(meter: Meter, sample: Sample) -> Encoded:
    return {label: meter.encode(documents) for label, documents in sample.texts.items()}


def measure_sample(meter: Meter, sample: Sample, ids: Encoded | None = None) -> Measurement:
    """`ids` spares a caller that has encoded the sample from doing so twice."""
    return summarize(meter, count_sample(meter, sample, ids))


def count_sample(meter: Meter, sample: Sample, ids: Encoded | None = None) -> SampleUsage:
    ids = ids or encode_sample(meter, sample)
    return SampleUsage(
        sample.kind,
        {label: meter.usage(texts, ids[label]) for label, texts in sample.texts.items()},
        {
            label: Counter(chain.from_iterable(meter.encode(lines)))
            for label, lines in sample.parallel.items()
        },
    )


def summarize(meter: Meter, usage: SampleUsage) -> Measurement:
    costs = {label: by_id.total() for label, by_id in usage.parallel.items()}
    sources = {label: meter.figures_of([own]) for label, own in usage.sources.items()}
    if len(sources) == 1:
        [total] = sources.values()
    else:
        total = meter.figures_of(list(usage.sources.values()))
    return Measurement(usage.kind, total, sources, Parity.of(costs) if costs else None)
