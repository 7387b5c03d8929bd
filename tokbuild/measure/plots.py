"""Plots as SVG images. They hold no names: a table on the page is their legend."""

import base64
import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from tokbuild.measure.comparison import Result, SourceComparison
from tokbuild.verify.figure_names import label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#f0e442", "#000000")
_MOST_LOST = 0.05


def colour_of(index: int) -> str:
    return _PALETTE[index % len(_PALETTE)]


def svg_of(panels: Sequence[Callable[["Axes"], None]], height: float = 2.8) -> str:
    """Panels side by side, as wide as the page, as an address for `<img src>`."""
    import matplotlib
    from matplotlib.figure import Figure

    style = {"svg.hashsalt": "", "svg.fonttype": "none", "font.size": 9, "axes.titlesize": 10}
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        figure = Figure(figsize=(11, height), layout="constrained")
        row = figure.subplots(1, len(panels), squeeze=False)[0]
        for axes, draw in zip(row, panels, strict=True):
            axes.spines[["top", "right"]].set_visible(False)
            draw(axes)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def plots_of(source: SourceComparison) -> str:
    panels = [_draw_quantiles, _draw_coverage]
    if any(result.curve for result in source.results):
        panels.insert(0, _draw_sizes)
    return svg_of([partial(draw, source) for draw in panels])


def _sound(source: SourceComparison) -> Iterator[tuple[Result, str]]:
    """One unknown token may stand for a whole line, which would draw as the best result."""
    for index, result in enumerate(source.results):
        if result.figures.unknown_rate + result.dropped_rate <= _MOST_LOST:
            yield result, colour_of(index)


def _draw_sizes(source: SourceComparison, axes: "Axes") -> None:
    for result, colour in _sound(source):
        axes.plot(*zip(*result.curve, strict=True), color=colour)
        axes.plot(result.vocab_size, result.figures.bytes_per_token, "o", color=colour)
    axes.set(
        title="If a BPE were smaller", xlabel="vocabulary size", ylabel=label("bytes_per_token")
    )
    _use_log_scale(axes)


def _draw_quantiles(source: SourceComparison, axes: "Axes") -> None:
    for result, colour in _sound(source):
        axes.plot(*zip(*result.quantiles, strict=True), color=colour)
    axes.set(title="From the worst texts to the best", ylabel=label("bytes_per_token"))
    axes.set(xlabel="share of the text", xlim=(0, 1))
    axes.xaxis.set_major_formatter("{x:.0%}")


def _draw_coverage(source: SourceComparison, axes: "Axes") -> None:
    for index, result in enumerate(source.results):
        axes.plot(*zip(*result.coverage, strict=True), color=colour_of(index))
    axes.set(title="How much the commonest tokens cover", ylabel="share of all tokens")
    axes.set(xlabel="number of different tokens", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter("{x:.0%}")
    _use_log_scale(axes)


def _use_log_scale(axes: "Axes") -> None:
    """Only over a wide range: a narrow one may hold no power of ten to label."""
    low, high = axes.dataLim.intervalx
    if 0 < 20 * low < high:
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter("")
    axes.xaxis.set_major_formatter("{x:,.0f}")
