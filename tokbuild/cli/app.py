"""The `tokbuild` command: collects the commands, and turns failures into messages."""

import atexit
import functools
import gc
import importlib
import io
import os
import pkgutil
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from tokbuild import progress
from tokbuild.cli import commands
from tokbuild.cli.display import listener
from tokbuild.cli.output import print_diagnostics, print_json
from tokbuild.cli.panics import hiding_panics
from tokbuild.diagnostics import Diagnostic, TokbuildError
from tokbuild.system.gc import rare_collections
from tokbuild.version import __version__

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"tokbuild {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Build verified, repeatable tokenizers from YAML recipes."""


def _faults_of(error: Exception) -> Sequence[Diagnostic]:
    if isinstance(error, TokbuildError):
        return error.diagnostics
    if isinstance(error, MemoryError):
        return [Diagnostic("out of memory", "take a smaller sample with a source's `max_bytes`")]
    return [Diagnostic(f"cannot read or write: {error}", "check the free space and permissions")]


def _require_readable_names(corpus: object) -> None:
    """A recipe or lock could not hold a name with bytes that the locale cannot decode."""
    for name in corpus if isinstance(corpus, list | tuple) else [corpus]:
        if any("\ud800" <= char <= "\udfff" for char in str(name)):
            message = "its name is not text in this locale; rename it, or set PYTHONUTF8=1"
            raise typer.BadParameter(message, param_hint="the corpus")


def _reporting(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        _require_readable_names(arguments.get("corpus"))
        try:
            with hiding_panics(), progress.listening(listener()):
                command(**arguments)
        except BrokenPipeError:
            raise  # the reader has had enough, and Typer ends quietly
        except (TokbuildError, MemoryError, OSError) as error:
            faults = _faults_of(error)
            print_diagnostics(faults)
            if arguments.get("as_json") or arguments.get("format") == "json":
                print_json({"ok": False, "diagnostics": faults})
            raise typer.Exit(1) from None

    return run


for _found in pkgutil.iter_modules(commands.__path__):
    _module = importlib.import_module(f"{commands.__name__}.{_found.name}")
    app.command()(_reporting(getattr(_module, _found.name)))


def main() -> None:
    """Settings for the whole process, which a program that imports tokbuild keeps to itself."""
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115 - it was closed, by 2>&-
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Programs get UTF-8 whatever the locale; a terminal gets what it can show.
            stream.reconfigure(
                encoding=None if stream.isatty() else "utf-8", errors="backslashreplace"
            )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    atexit.register(gc.freeze)  # the last search for cycles would only delay the exit
    with rare_collections():
        app(prog_name="tokbuild")
