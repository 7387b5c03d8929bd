"""`tokbuild.sweep`: train a recipe under each combination of settings, and measure them all."""

import copy
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tokbuild import progress
from tokbuild.count.lazy_counts import Counts
from tokbuild.diagnostics import TokbuildError
from tokbuild.learn.bpe.smaller_sizes import SmallerSizes
from tokbuild.learn.counted_texts import CountedTexts
from tokbuild.learn.methods import learn
from tokbuild.learn.rare_tokens import rare_among, token_uses
from tokbuild.measure.sweep_checks import Candidate, check_variants, placed
from tokbuild.measure.sweep_result import Findings, Sweep, Variant, told_once, with_costs
from tokbuild.recipe.checking import read_recipe
from tokbuild.recipe.job import Job
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.variants import key_of, settings_text
from tokbuild.schema.models import BPE
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.gc import rare_collections
from tokbuild.verify.measurement import Encoded, Sample, count_sample, recipe_sample, summarize
from tokbuild.verify.metrics import Meter

_SIZE = ("trainer", "vocab_size")


@rare_collections()
def sweep(
    recipe: Recipe | str | Path,
    vary: Mapping[str, Iterable[Any]],
    *,
    width: int | None = None,
    parameters: int | None = None,
    html: str | Path | None = None,
    threads: int | None = None,
    cluster: str | None = None,
) -> Sweep:
    """Measure the recipe under each combination of `vary`'s values. Writes no bundle and no lock.

    `vary` is like {"trainer.vocab_size": [16000, 32000]}. `width` is a model's hidden size, and
    `parameters` are those that it has besides its embeddings. `html` names a page to write.
    """
    _check_model(width, parameters)
    candidates = check_variants(read_recipe(recipe), vary)
    if html:
        from tokbuild.measure.sweep_page import check_page_path, write_sweep_page

        check_page_path(Path(html), [candidate.job for candidate in candidates])
    outcomes = _outcomes(candidates, threads, cluster)
    variants = [outcome for outcome in outcomes if isinstance(outcome, Variant)]
    failed = [outcome for outcome in outcomes if isinstance(outcome, Findings)]
    if not variants:
        raise TokbuildError(*told_once(failed, len(failed)))
    variants = with_costs(variants, width, parameters)
    result = Sweep(candidates[0].job.recipe.name, width, parameters, variants, failed)
    if html:
        write_sweep_page(Path(html), result)
    return result


def _outcomes(
    candidates: Sequence[Candidate], threads: int | None, cluster: str | None
) -> list[Variant | Findings]:
    """Of variants that differ only in size, the largest goes first: the rest may be cut from it."""
    families: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        others = [value for name, value in candidate.settings.items() if key_of(name) != _SIZE]
        families.setdefault(repr(others), []).append(candidate)
    outcomes: dict[int, Variant | Findings] = {}
    for family in families.values():
        trained = None
        for candidate in sorted(family, key=_vocab_size, reverse=True):
            settings, size = candidate.settings, _vocab_size(candidate)
            place = f"{len(outcomes) + 1} of {len(candidates)}"
            progress.say(f"Variant {place}: {settings_text(settings)}")
            try:
                if not (trained and trained.covers(size)):
                    trained = _Training(candidate.job, threads, cluster)
                outcomes[candidate.number] = trained.measure(settings, size)
            except TokbuildError as error:
                faults = placed(error.diagnostics, candidate.job.recipe, settings)
                outcomes[candidate.number] = Findings(settings, faults)
    return [outcomes[candidate.number] for candidate in candidates]


class _Training:
    """A tokenizer with its token counts, from which those of smaller sizes may follow."""

    def __init__(self, job: Job, threads: int | None, cluster: str | None) -> None:
        sample = recipe_sample(job)
        counts = Counts(job.corpus, threads, cluster)
        learned = learn(job.plan, counts)
        self._base = job.plan.base if job.recipe.extend else None
        self._sizes = SmallerSizes(job.plan, learned.file)
        self._notes = list(map(job.recipe.locate, learned.notes))
        self._uses = token_uses(learned.file, counts) if job.recipe.needs_corpus else None
        with progress.stage("Measuring"):
            self._meter = Meter(learned.file)
            sample = sample.affordable_for(learned.file)
            self._usage = count_sample(
                self._meter, sample, _ids(learned.file, sample, counts.threads)
            )

    def covers(self, size: int) -> bool:
        is_exact = self._uses is not None and not self._uses.is_estimate
        return is_exact and self._sizes.has(min(size, self._sizes.largest))

    def measure(self, settings: dict[str, Any], size: int) -> Variant:
        sizes, usage, meter = self._sizes, self._usage, copy.copy(self._meter)
        meter.vocab_size = size = min(size or sizes.largest, sizes.largest)

        def undone(by_id: Counter[int]) -> Counter[int]:
            counts = np.zeros(sizes.largest, np.int64)
            counts[list(by_id)] = list(by_id.values())
            counts = sizes.counts(size, counts)
            used = np.flatnonzero(counts)
            return Counter(dict(zip(used.tolist(), counts[used].tolist(), strict=True)))

        usage = usage._replace(
            sources={name: s._replace(by_id=undone(s.by_id)) for name, s in usage.sources.items()},
            parallel={name: undone(by_id) for name, by_id in usage.parallel.items()},
        )
        found, rare = summarize(meter, usage), None
        if uses := self._uses:
            if size < sizes.largest:
                uses = uses._replace(by_id=sizes.counts(size, uses.by_id)[sizes.kept(size)])
            rare = round(rare_among(sizes.file(size), uses, self._base).share, 6)
        return Variant(
            settings, size, found.kind, found.total, found.sources, found.parity, rare, self._notes
        )


def _ids(file: TokenizerFile, sample: Sample, threads: int) -> Encoded | None:
    """Our kernels give a BPE's ids sooner than the library. No figure needs their order."""
    texts = [[text for text in each if isinstance(text, str)] for each in sample.texts.values()]
    if not isinstance(file.model, BPE) or sum(map(len, texts)) < len(sample.documents):
        return None
    bags = CountedTexts(texts, threads).ids(file)
    return {label: [ids] for label, ids in zip(sample.texts, bags, strict=True)}


def _vocab_size(candidate: Candidate) -> int:
    trainer = candidate.job.recipe.trainer
    return trainer.vocab_size if trainer else 0


def _check_model(width: int | None, parameters: int | None) -> None:
    for name, value in (("width", width), ("parameters", parameters)):
        if value is not None and value < 1:
            raise TokbuildError.of(f"`{name}` is {value}", "give a number above 0")
    if parameters and not width:
        message = "the compute depends on the embeddings too, so `parameters` needs `width`"
        raise TokbuildError.of(message, "give the model's hidden size, such as 2048")
