"""What a sweep found, and what each variant would cost a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from tokbuild.corpus.parity import Parity
from tokbuild.diagnostics import Diagnostic
from tokbuild.recipe.variants import settings_text
from tokbuild.verify.metrics import Figures

MAX_UNKNOWN_RATE = 0.01  # above it, a variant's compression is bought with lost text


@dataclass(frozen=True)
class Variant:
    """One combination of settings, with the figures that building it would give."""

    settings: dict[str, Any]
    vocab_size: int
    measured_on: str
    figures: Figures  # of all sources' samples together
    sources: dict[str, Figures]
    parity: Parity | None
    rare_tokens: float | None  # their share of the learned tokens; None if none are learned
    notes: list[Diagnostic]
    embedding_parameters: int | None = None
    flops_per_megabyte: int | None = None
    is_cheapest: bool = False


@dataclass(frozen=True)
class Findings:
    """A combination of settings, and what is wrong with it."""

    settings: dict[str, Any]
    diagnostics: list[Diagnostic]


@dataclass(frozen=True)
class Sweep:
    name: str
    width: int | None
    parameters: int | None
    variants: list[Variant]
    failed: list[Findings]  # these passed the checks, but the corpus could not train them

    @property
    def cheapest(self) -> Variant | None:
        return next((variant for variant in self.variants if variant.is_cheapest), None)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        everything = [Findings(v.settings, v.notes) for v in self.variants] + self.failed
        return told_once(everything, len(everything))


def told_once(findings: Sequence[Findings], variants: int) -> list[Diagnostic]:
    """Each names the settings that all variants with it share, unless every variant has it."""
    groups: dict[Diagnostic, list[dict[str, Any]]] = {}
    for variant in findings:
        for fault in variant.diagnostics:
            groups.setdefault(fault, []).append(variant.settings)

    def named(fault: Diagnostic, first: dict[str, Any], *others: dict[str, Any]) -> Diagnostic:
        shared = {k: v for k, v in first.items() if all(other[k] == v for other in others)}
        return replace(fault, message=f"with {settings_text(shared or first)}: {fault.message}")

    return [named(f, *group) if len(group) < variants else f for f, group in groups.items()]


def with_costs(
    variants: Sequence[Variant], width: int | None, parameters: int | None
) -> list[Variant]:
    """A forward pass takes two FLOPs a token for each parameter of the layers and of the output
    embeddings. Looking up the input embeddings takes none, and attention over the context is left
    out.
    """
    if not width:
        return list(variants)
    costed = [replace(v, embedding_parameters=v.vocab_size * width) for v in variants]
    if not parameters:
        return costed
    flops = [
        2 * (parameters + v.vocab_size * width) * v.figures.tokens * 10**6 // v.figures.bytes
        for v in variants
    ]
    ranks = [
        (variant.figures.unknown_rate > MAX_UNKNOWN_RATE, cost)
        for variant, cost in zip(variants, flops, strict=True)
    ]
    cheapest = ranks.index(min(ranks))
    return [
        replace(variant, flops_per_megabyte=flops[index], is_cheapest=index == cheapest)
        for index, variant in enumerate(costed)
    ]
