"""HTML pages that need no other file, no network and no script."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from tokbuild.diagnostics import printable
from tokbuild.measure.comparison import SideBySide
from tokbuild.measure.comparison_tables import figure_table, overview, script_table
from tokbuild.measure.plots import colour_of, plots_of
from tokbuild.system.atomic_files import write_file
from tokbuild.verify.figure_names import FIGURES


def write_page(path: Path, template: str, **values: Any) -> None:
    """`template` lies in this package, and extends layout.html."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(colour_of=colour_of, tone=_tone, FIGURES=FIGURES)
    write_file(path, templates.get_template(template).render(**values))


def write_comparisons(path: Path, comparisons: Mapping[str, SideBySide]) -> None:
    """Each comparison has a heading, unless its name is empty."""
    helpers = (overview, figure_table, script_table, plots_of)
    write_page(path, "compare.html", comparisons=comparisons, **{f.__name__: f for f in helpers})


def _tone(cell: str) -> str:
    """The style of a cell such as "4.350 (-5.5%)". A change under 1% is not coloured."""
    found = re.search(r"\(([-+])[1-9][\d.]*%\)", cell)
    return "" if not found else "better" if found[1] == "+" else "worse"


def _as_text(value: Any) -> Any:
    is_markup = hasattr(value, "__html__")  # a macro's output
    return printable(value) if isinstance(value, str) and not is_markup else value
