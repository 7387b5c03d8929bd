"""What commands share: their common options, and how results and messages are printed."""

import dataclasses
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from tokbuild.diagnostics import Diagnostic, inert_json, printable

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Recipes = Annotated[list[Path], typer.Argument(metavar="RECIPE", help="YAML recipes.")]
Threads = Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: all cores.")]
ClusterAddress = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Count on a Dask cluster, or `local`.")
]
TokenizerName = Annotated[
    str,
    typer.Argument(metavar="TOKENIZER", help="A bundle folder, tokenizer file, recipe or Hub id."),
]


def print_json(result: Any) -> None:
    """Print data, dataclasses and paths to standard output."""
    from pydantic_core import to_json

    try:
        text = to_json(result, indent=2, fallback=_as_data).decode()
    except ValueError:  # a file name that is not UTF-8
        text = json.dumps(result, indent=2, default=_as_data)
    typer.echo(inert_json(text))


def print_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    colours = {"error": "red", "warning": "yellow", "note": "cyan"}
    for diagnostic in diagnostics:
        label, rest = str(diagnostic).split(":", 1)
        styled = typer.style(label, fg=colours[label], bold=True)
        typer.echo(f"{label if os.environ.get('NO_COLOR') else styled}:{rest}\n", err=True)


def print_rows(rows: Iterable[Sequence[object]], indent: int = 0) -> None:
    """Print aligned columns. Cells stay text: no markup, no terminal escapes."""
    from rich.cells import cell_len

    table = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
        typer.echo((" " * indent + "  ".join(cells)).rstrip())


def _as_data(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return str(value)
