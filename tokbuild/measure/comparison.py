"""Several tokenizers measured on the same corpora."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from tokbuild import progress
from tokbuild.diagnostics import counted
from tokbuild.formats.read.file_faults import spells_any_text
from tokbuild.measure.by_script import Run, figures_by_script, script_runs
from tokbuild.measure.curve import tokens_by_size
from tokbuild.schema.models import BPE
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.verify.metrics import Figures, Meter, measure, ratio

_NO_TOKEN = "\0dropped"
_EXCERPT_LENGTH = 140
_SMALLEST_SCRIPT = 0.01  # of a corpus's bytes; tables leave out rarer ones


@dataclass(frozen=True)
class Result:
    """One tokenizer on one corpus."""

    tokenizer: str
    model: str
    vocab_size: int
    figures: Figures
    dropped_rate: float  # the share of the model's input that is skipped without any token
    megabytes_per_second: float
    scripts: dict[str, Figures]
    curve: list[tuple[int, float]]  # (vocabulary size, bytes per token); empty unless a BPE
    excerpts: list[list[str]]  # the corpus's excerpts as readable tokens


@dataclass(frozen=True)
class Comparison:
    """All tokenizers on one corpus."""

    corpus: str
    excerpts: list[str]
    results: list[Result]

    def extent(self) -> str:
        figures = self.results[0].figures
        return f"{counted(figures.documents, 'document')}, {counted(figures.bytes, 'byte')}"

    def table(self) -> list[list[str]]:
        """A header, then a row for each tokenizer."""
        rows = [_cells(result) for result in self.results]
        columns = [name for name in rows[0] if any(row[name] for row in rows)]
        return [columns, *([row[name] for name in columns] for row in rows)]

    def main_scripts(self) -> dict[str, float]:
        """Each script's share of the corpus, the largest first."""
        first = self.results[0]
        shares = {name: part.bytes / first.figures.bytes for name, part in first.scripts.items()}
        return {name: share for name, share in shares.items() if share >= _SMALLEST_SCRIPT}

    def script_table(self) -> list[list[str]]:
        """Bytes per token in each of the corpus's scripts; empty if it has only one."""
        rows = [
            [f"{name} ({share:.0%})", *(_script_cell(r.scripts[name]) for r in self.results)]
            for name, share in self.main_scripts().items()
        ]
        header = ["bytes/token by script", *(result.tokenizer for result in self.results)]
        return [header, *rows] if len(rows) > 1 else []


def compare_tokenizers(
    tokenizers: Mapping[str, TokenizerFile], corpora: Mapping[str, Sequence[str]], curves: bool
) -> list[Comparison]:
    meters = {name: Meter(file) for name, file in tokenizers.items()}
    comparisons = []
    total = len(meters) * sum(len(text.encode()) for texts in corpora.values() for text in texts)
    with progress.stage("Measuring", total) as advance:
        for corpus, documents in corpora.items():
            runs, excerpts, results = script_runs(documents), _excerpts(documents), []
            for name, meter in meters.items():
                results.append(_measure(name, meter, documents, runs, excerpts, curves))
                advance(results[-1].figures.bytes)
            comparisons.append(Comparison(corpus, excerpts, results))
    return comparisons


def _measure(
    name: str,
    meter: Meter,
    documents: Sequence[str],
    runs: Sequence[list[Run]],
    excerpts: list[str],
    with_curve: bool,
) -> Result:
    started = time.perf_counter()
    ids = meter.encode(documents)
    seconds = time.perf_counter() - started
    figures = meter.figures(documents, ids)
    curve = tokens_by_size(meter, chain.from_iterable(ids)) if with_curve else []
    return Result(
        tokenizer=name,
        model=meter.file.model.type,
        vocab_size=meter.runtime.get_vocab_size(),
        figures=figures,
        dropped_rate=_dropped_rate(meter.file, documents),
        megabytes_per_second=ratio(figures.bytes / 1e6, seconds, 2),
        scripts=figures_by_script(meter, documents, runs, ids),
        curve=[(size, ratio(figures.bytes, tokens)) for size, tokens in curve],
        excerpts=[meter.readable(found) for found in meter.encode(excerpts)],
    )


def _dropped_rate(file: TokenizerFile, documents: Sequence[str]) -> float:
    """A BPE with no unknown token skips what it cannot spell, which passes for compression."""
    model = file.model
    if not isinstance(model, BPE) or model.unk_token is not None or spells_any_text(file):
        return 0.0
    # Without merges, each character is one token, and each missing one an unknown token.
    vocab = {_NO_TOKEN: len(model.vocab)} | model.vocab
    marking = model.replace(vocab=vocab, merges=[], unk_token=_NO_TOKEN, fuse_unk=False)
    return measure(file.with_model(marking), documents).unknown_rate


def _excerpts(documents: Sequence[str]) -> list[str]:
    """Two passages of a good length to look at, from different parts of the corpus."""
    long_enough = [text for text in documents if len(text) >= _EXCERPT_LENGTH // 2] or documents
    chosen = dict.fromkeys(long_enough[len(long_enough) * third // 3] for third in (1, 2))
    return [
        text[:_EXCERPT_LENGTH].rsplit(" ", 1)[0] if len(text) > _EXCERPT_LENGTH else text
        for text in chosen
    ]


def _cells(result: Result) -> dict[str, str]:
    figures = result.figures
    return {
        "tokenizer": result.tokenizer,
        "model": result.model,
        "size": f"{result.vocab_size:,}",
        "bytes/token": f"{figures.bytes_per_token:.2f}",
        "tokens/word": f"{figures.tokens_per_word:.2f}" if figures.words else "",
        "unknown": f"{figures.unknown_rate:.2%}",
        "dropped": f"{result.dropped_rate:.2%}" if result.dropped_rate else "",
        "byte fallback": f"{figures.byte_fallback_rate:.2%}",
        "vocab use": f"{figures.vocabulary_use:.1%}",
        "Rényi": f"{figures.renyi_efficiency:.3f}",
        "MB/s": f"{result.megabytes_per_second:.1f}",
    }


def _script_cell(figures: Figures) -> str:
    # Unknown tokens compress well, so the figure must not stand alone.
    unknown = f" ({figures.unknown_rate:.0%} unknown)" if figures.unknown_rate >= 0.005 else ""
    return f"{figures.bytes_per_token:.2f}{unknown}"
