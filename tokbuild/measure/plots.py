"""The plots of a comparison as SVG. They hold no names: the page's table is their legend."""

import io
import math
from typing import TYPE_CHECKING

from tokbuild.measure.comparison import Comparison
from tokbuild.verify.metrics import Figures

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#f0e442", "#000000")
_MOST_SCRIPTS = 5
_MOST_UNKNOWN = 0.05


def colour_of(index: int) -> str:
    return _PALETTE[index % len(_PALETTE)]


def plots_of(comparison: Comparison) -> str:
    import matplotlib
    from matplotlib.figure import Figure

    panels = [_draw_scripts, _draw_rates]
    if any(result.curve for result in comparison.results):
        panels.append(_draw_curves)
    style = {"svg.hashsalt": "", "svg.fonttype": "none", "font.size": 9, "axes.titlesize": 10}
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        figure = Figure(figsize=(11, 2.8), layout="constrained")
        for axes, draw in zip(figure.subplots(1, len(panels)), panels, strict=True):
            axes.spines[["top", "right"]].set_visible(False)
            draw(axes, comparison)
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def _compression(figures: Figures) -> float:
    """One unknown token may stand for a whole line, which would draw as the best result."""
    return figures.bytes_per_token if figures.unknown_rate <= _MOST_UNKNOWN else math.nan


def _draw_scripts(axes: "Axes", comparison: Comparison) -> None:
    scripts = list(comparison.main_scripts())[:_MOST_SCRIPTS]
    heights = [[_compression(r.scripts[name]) for name in scripts] for r in comparison.results]
    _draw_bars(axes, "Bytes per token, by script", scripts, heights)


def _draw_rates(axes: "Axes", comparison: Comparison) -> None:
    heights = [
        [f.unknown_rate, f.byte_fallback_rate, f.vocabulary_use, f.renyi_efficiency]
        for f in (result.figures for result in comparison.results)
    ]
    _draw_bars(axes, "Rates", ["unknown", "byte fallback", "vocab use", "Rényi"], heights)
    axes.set_ylim(0, 1)


def _draw_bars(axes: "Axes", title: str, groups: list[str], heights: list[list[float]]) -> None:
    width = 0.8 / len(heights)
    for index, row in enumerate(heights):
        places = [group - 0.4 + (index + 0.5) * width for group in range(len(groups))]
        axes.bar(places, row, width * 0.9, color=colour_of(index))
    axes.set_xticks(range(len(groups)), [group.replace(" ", "\n", 1) for group in groups])
    axes.set_xlim(-0.5, len(groups) - 0.5)
    axes.set_title(title)


def _draw_curves(axes: "Axes", comparison: Comparison) -> None:
    for index, result in enumerate(comparison.results):
        if result.curve and result.figures.unknown_rate <= _MOST_UNKNOWN:
            axes.plot(*zip(*result.curve, strict=True), color=colour_of(index))
        axes.plot(result.vocab_size, _compression(result.figures), "o", color=colour_of(index))
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter("")
    axes.set_title("Bytes per token against vocabulary size")
