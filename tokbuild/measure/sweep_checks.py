"""Every variant of a sweep is checked before any is trained."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations, product
from typing import Any, NamedTuple

from tokbuild.bundle.lock import Lock
from tokbuild.diagnostics import Diagnostic, Key, TokbuildError, refuse
from tokbuild.measure.sweep_result import Findings, told_once
from tokbuild.recipe.job import Job
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.variants import key_of, variant_of

MAX_VARIANTS = 1000


class Candidate(NamedTuple):
    number: int
    settings: dict[str, Any]
    job: Job


def check_variants(recipe: Recipe, vary: Mapping[str, Iterable[Any]]) -> list[Candidate]:
    """Each combination, with the first key's values changing slowest."""
    pins, candidates, failed = Lock(recipe).pins, [], []
    grid = _combinations(vary)
    for number, settings in enumerate(grid):
        try:
            job = Job(variant_of(recipe, settings), pins)
            if not (job.evaluation or job.corpus):
                raise TokbuildError.of("there is no text to measure on", "add `evaluation`")
            job.plan  # noqa: B018 - resolving runs the rules
            job.probe_evaluation()
            candidates.append(Candidate(number, settings, job))
        except TokbuildError as error:
            failed.append(Findings(settings, placed(error.diagnostics, recipe, settings)))
    refuse(told_once(failed, len(grid)))
    return candidates


def placed(faults: Iterable[Diagnostic], recipe: Recipe, varied: Iterable[str]) -> list[Diagnostic]:
    """A fault points into the recipe's file, unless the value there is not the one at fault."""
    keys = list(map(key_of, varied))
    return [
        replace(fault, location=None)
        if fault.key and any(_overlap(fault.key, key) for key in keys)
        else recipe.locate(fault)
        for fault in faults
    ]


def _combinations(vary: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    if not vary:
        raise TokbuildError.of(
            "there is nothing to vary", "name a key, such as `trainer.vocab_size`"
        )
    for first, second in combinations(vary, 2):
        if key_of(first)[: len(key_of(second))] == key_of(second):
            message = f"`{second}` would overwrite `{first}`"
            raise TokbuildError.of(message, "vary each key once, and a section before its keys")
    choices = [_distinct(name, values) for name, values in vary.items()]
    if (count := math.prod(map(len, choices))) > MAX_VARIANTS:
        message = f"these values make {count:,} variants, and the limit is {MAX_VARIANTS:,}"
        raise TokbuildError.of(message, "vary fewer keys at a time")
    return [dict(zip(vary, values, strict=True)) for values in product(*choices)]


def _distinct(name: str, values: Iterable[Any]) -> list[Any]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    if not (distinct := {repr(value): value for value in (values if is_list else ())}):
        raise TokbuildError.of(f"`{name}` has no list of values", "give one, such as [1, 2]")
    return list(distinct.values())


def _overlap(one: Key, other: Key) -> bool:
    return one[: len(other)] == other[: len(one)]
