"""The `tokbuild` command: collects the commands, and turns failures into messages."""

import functools
import importlib
import pkgutil
import sys
from collections.abc import Callable
from typing import Any

import typer

from tokbuild.cli import commands
from tokbuild.cli.output import print_diagnostics, print_json
from tokbuild.diagnostics import TokbuildError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.callback()
def options() -> None:
    """Build verified, repeatable tokenizers from YAML recipes."""


def _reporting(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            command(**arguments)
        except TokbuildError as error:
            print_diagnostics(error.diagnostics)
            if arguments.get("as_json"):
                print_json({"ok": False, "diagnostics": error.diagnostics})
            raise typer.Exit(1) from None

    return run


for _found in pkgutil.iter_modules(commands.__path__):
    _module = importlib.import_module(f"{commands.__name__}.{_found.name}")
    app.command()(_reporting(getattr(_module, _found.name)))


def main() -> None:
    app(sys.argv[1:], prog_name="tokbuild")
