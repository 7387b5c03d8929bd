"""The `tokbuild` command: collects the commands, and turns failures into messages."""

import atexit
import functools
import gc
import importlib
import io
import os
import pkgutil
import re
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from tokbuild import progress
from tokbuild.cli import commands
from tokbuild.cli.display import listener
from tokbuild.cli.output import print_diagnostics, print_json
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
    if isinstance(error, OSError):
        return [Diagnostic(f"cannot read or write: {error}", "check free space and permissions")]
    message = f"this is a fault in tokbuild, not in your input: {type(error).__name__}: {error}"
    return [Diagnostic(message, "please report it, with the traceback that TOKBUILD_DEBUG=1 shows")]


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
            with progress.listening(listener()):
                command(**arguments)
        except (BrokenPipeError, typer.Exit, typer.Abort, typer.BadParameter):
            raise  # Typer ends these quietly, or with the usage
        except Exception as error:
            if os.environ.get("TOKBUILD_DEBUG") == "1":
                traceback.print_exception(error)
            faults = _faults_of(error)
            print_diagnostics(faults)
            if arguments.get("as_json") or arguments.get("format") == "json":
                print_json({"ok": False, "diagnostics": faults})
            raise typer.Exit(1) from None

    return run


class _Command(typer.core.TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        """As Typer does, but without the Python types, such as `<list[Path]>`, that it adds."""
        for title, form in (("Arguments", "argument"), ("Options", "option")):
            own = (param for param in self.get_params(ctx) if param.param_type_name == form)
            if rows := list(filter(None, (param.get_help_record(ctx) for param in own))):
                with formatter.section(title):
                    formatter.write_dl([(_without_type(name), text) for name, text in rows])


def _without_type(name: str) -> str:
    """`--out <path>` is `--out OUT`, and an argument is just its name. Choices stay."""
    return re.sub(r" <[^|]*>", " " + name.split()[0][2:].upper() if name[0] == "-" else "", name)


for _found in pkgutil.iter_modules(commands.__path__):
    _module = importlib.import_module(f"{commands.__name__}.{_found.name}")
    app.command(cls=_Command)(_reporting(getattr(_module, _found.name)))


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
