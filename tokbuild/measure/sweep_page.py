"""A sweep as one HTML page with curves. Users' text stays out of the plots, in their captions."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tokbuild.diagnostics import TokbuildError
from tokbuild.measure import sweep_tables as tables
from tokbuild.measure.page import write_page
from tokbuild.measure.plots import colour_of, svg_of
from tokbuild.measure.sweep_result import Sweep, Variant
from tokbuild.recipe.job import Job
from tokbuild.recipe.variants import settings_text
from tokbuild.system.atomic_files import disk_errors, spare_inputs
from tokbuild.system.extras import require_extra
from tokbuild.verify.figure_names import label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PLOTTED = ("bytes_per_token", "compute", "cost_ratio", "rare_tokens")
_IN_A_ROW = 4
_MOST_SOURCES = 32
_MOST_TICKS = 6
_WIDE_RANGE = 4  # of the largest value over the least, from which the axis is logarithmic


def check_page_path(path: Path, jobs: Sequence[Job]) -> None:
    """What can be known before any training."""
    require_extra("plots", "the page")
    if path.is_dir():
        raise TokbuildError.of(f"`{path}` is a folder", "name the page's file, such as sweep.html")
    sources = [source for job in jobs for source in (*job.corpus, *job.evaluation)]
    sources += [source.parallel for source in sources if source.parallel]
    inputs = {Path(file.path) for source in sources for file in source.files}
    for job in jobs:
        inputs.update(
            filter(None, [job.recipe.path, job.recipe.lock_path]), job.named_paths.values()
        )
    spare_inputs(path, inputs)
    with disk_errors("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)


def write_sweep_page(path: Path, sweep: Sweep) -> None:
    curves = _Curves(sweep.variants)
    columns = {
        field: column
        for field, column in tables.COLUMNS.items()
        if any(map(column.value, sweep.variants))
    }
    plotted = [columns[field] for field in _PLOTTED if field in columns]
    labels = tables.source_labels(sweep)
    captions = labels[:_MOST_SOURCES] * (len(labels) > 1)
    rows = [captions[at : at + _IN_A_ROW] for at in range(0, len(captions), _IN_A_ROW)]
    write_page(
        path,
        "sweep.html",
        sweep=sweep,
        tables=tables,
        settings_text=settings_text,
        figures=[column.figure for column in columns.values()],
        legend=list(filter(None, curves.series)),
        curves=svg_of(
            [partial(curves.draw, c.value, c.figure.label, c.figure.format) for c in plotted]
        ),
        by_source=[(row, curves.of_sources(row)) for row in rows],
    )


class _Curves:
    """The numeric key with the most values runs along the x axis; the others make a curve each.

    Without such a key, the variants stand side by side under their numbers.
    """

    def __init__(self, variants: Sequence[Variant]) -> None:
        values = {key: [v.settings[key] for v in variants] for key in variants[0].settings}
        numeric = [key for key in values if all(type(x) in (int, float) for x in values[key])]
        self._key = max(numeric, key=lambda key: len(set(values[key])), default=None)
        self._places = values[self._key] if self._key else list(range(1, len(variants) + 1))
        self.series: dict[str, list[tuple[float, Variant]]] = {}
        for place, variant in sorted(zip(self._places, variants, strict=True), key=lambda p: p[0]):
            others = {key: value for key, value in variant.settings.items() if key != self._key}
            self.series.setdefault(settings_text(others), []).append((place, variant))

    def of_sources(self, sources: Sequence[str]) -> str:
        name = label("bytes_per_token")
        panels: list[Callable[[Axes], None]] = [
            partial(self.draw, partial(tables.compression_of, source=source), name, "")
            for source in sources
        ]
        return svg_of(panels + [lambda axes: axes.set_axis_off()] * (_IN_A_ROW - len(panels)), 2)

    def draw(
        self, value: Callable[[Variant], float | None], name: str, form: str, axes: "Axes"
    ) -> None:
        from matplotlib.ticker import PercentFormatter

        for index, points in enumerate(self.series.values()):
            found = [value(variant) for _, variant in points]
            heights = [math.nan if height is None else height for height in found]
            axes.plot([place for place, _ in points], heights, "o-", color=colour_of(index), ms=4)
            for (place, variant), height in zip(points, heights, strict=True):
                if variant.is_cheapest:
                    axes.plot(place, height, "o", color="black", fillstyle="none", ms=10)
        ticks = sorted(set(self._places))
        if self._key and ticks[0] > 0 and ticks[-1] >= _WIDE_RANGE * ticks[0]:
            axes.set_xscale("log")
            axes.set_xticks([], minor=True)
        ticks = ticks[:: math.ceil(len(ticks) / _MOST_TICKS)]
        axes.set_xticks(ticks, [f"{x / 1000:g}k" if x >= 1000 else f"{x:g}" for x in ticks])
        axes.set_xlabel(self._key or "variant", parse_math=False)
        axes.set_ylabel(name)
        axes.margins(0.08)
        axes.grid(axis="y", color="#eaeef2")
        if form.endswith("%"):
            axes.yaxis.set_major_formatter(PercentFormatter(1))
