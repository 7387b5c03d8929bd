"""A sweep as tables, for the terminal, for Markdown and for the page."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tokbuild.diagnostics import counted
from tokbuild.measure.sweep_result import Sweep, Variant
from tokbuild.recipe.variants import settings_text, value_text
from tokbuild.system.section import Section, Verbatim
from tokbuild.verify.figure_names import FIGURES, Figure, change, shown
from tokbuild.verify.figure_tables import without_empty_columns


class Column(NamedTuple):
    figure: Figure
    value: Callable[[Variant], float | None]


def _scaled(value: int | None, unit: float) -> float | None:
    return value and value / unit


COLUMNS = {
    "bytes_per_token": Column(FIGURES["bytes_per_token"], lambda v: v.figures.bytes_per_token),
    "unknown_rate": Column(FIGURES["unknown_rate"], lambda v: v.figures.unknown_rate),
    "cost_ratio": Column(
        FIGURES["cost_ratio"], lambda v: v.parity.cost_ratio if v.parity else None
    ),
    "rare_tokens": Column(FIGURES["rare_tokens"], lambda v: v.rare_tokens),
    "embeddings": Column(
        Figure(
            "embeddings (M)",
            ",.2f",
            "Millions of parameters in one matrix: size × width. Untied embeddings have two.",
        ),
        lambda v: _scaled(v.embedding_parameters, 1e6),
    ),
    "compute": Column(
        Figure(
            "TFLOPs per MB",
            ",.2f",
            "A forward pass over a megabyte of the measured text: 2 × (parameters + size × width) "
            "× tokens. Training takes three times as much. Attention over the context is left out.",
        ),
        lambda v: _scaled(v.flops_per_megabyte, 1e12),
    ),
}


def sweep_sections(sweep: Sweep) -> Iterator[Section]:
    yield Section(f"{overview_text(sweep)}:", variant_rows(sweep))
    if len(source_labels(sweep)) > 1:
        yield Section("Bytes per token, by source:", source_rows(sweep))
    if sweep.cheapest:
        yield Section(f"{verdict_text(sweep)} `{settings_text(sweep.cheapest.settings)}`")


def overview_text(sweep: Sweep) -> str:
    kinds = " or ".join(dict.fromkeys(variant.measured_on for variant in sweep.variants))
    return f"{counted(len(sweep.variants), 'variant')}, measured on {kinds}"


def verdict_text(sweep: Sweep) -> str:
    return (
        f"With {sweep.parameters:,} parameters besides the embeddings, at width {sweep.width:,}, "
        "the least compute goes to"
    )


def variant_rows(sweep: Sweep) -> list[list[str]]:
    # The size says something new only if it is not among the settings.
    is_given = all(variant.vocab_size in variant.settings.values() for variant in sweep.variants)
    rows = []
    for number, variant in enumerate(sweep.variants, 1):
        settings: dict[str, str] = {
            Verbatim(k): Verbatim(value_text(v)) for k, v in variant.settings.items()
        }
        size = {} if is_given else {"size": f"{variant.vocab_size:,}"}
        figures = {column.figure.label: _cell(field, variant) for field, column in COLUMNS.items()}
        extra = {"extra compute": _extra_compute(variant, sweep.cheapest)}
        rows.append({"#": str(number), **settings, **size, **figures, **extra})
    return without_empty_columns(rows)


def source_labels(sweep: Sweep) -> list[str]:
    return list(dict.fromkeys(label for variant in sweep.variants for label in variant.sources))


def source_rows(sweep: Sweep) -> list[list[str]]:
    """A row for each source, and a column for each variant."""
    rows = [["source", *(f"#{number}" for number in range(1, len(sweep.variants) + 1))]]
    for label in source_labels(sweep):
        values = (compression_of(variant, label) for variant in sweep.variants)
        rows.append([Verbatim(label), *(shown("bytes_per_token", value) for value in values)])
    return rows


def compression_of(variant: Variant, source: str) -> float | None:
    return variant.sources[source].bytes_per_token if source in variant.sources else None


def _extra_compute(variant: Variant, cheapest: Variant | None) -> str:
    if not (cheapest and cheapest.flops_per_megabyte and variant.flops_per_megabyte):
        return ""
    extra = change(cheapest.flops_per_megabyte, variant.flops_per_megabyte)
    return "cheapest" if variant.is_cheapest else extra


def _cell(field: str, variant: Variant) -> str:
    figure, value = COLUMNS[field].figure, COLUMNS[field].value(variant)
    return (
        shown(field, value) if field in FIGURES or value is None else format(value, figure.format)
    )
