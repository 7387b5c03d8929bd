"""A comparison as one HTML page that needs no other file, no network and no script."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2

from tokbuild.diagnostics import printable
from tokbuild.measure.comparison import Comparison
from tokbuild.measure.plots import colour_of, plots_of
from tokbuild.system.atomic_files import write_file


def write_page(comparisons: Sequence[Comparison], path: Path) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        # A macro's output is markup already, and a subclass of str.
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    plots = [base64.b64encode(plots_of(each).encode()).decode() for each in comparisons]
    page = templates.get_template("page.html")
    write_file(path, page.render(comparisons=comparisons, plots=plots, colour_of=colour_of))
