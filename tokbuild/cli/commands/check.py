"""`tokbuild check`"""

from enum import StrEnum
from typing import Annotated

import typer

from tokbuild.cli.output import AsJson, Recipes, print_diagnostics, print_json
from tokbuild.diagnostics import Diagnostic, collecting, printable


class Format(StrEnum):
    text = "text"
    github = "github"


def check(
    recipes: Recipes,
    form: Annotated[
        Format, typer.Option("--format", help="`github` annotates a pull request.")
    ] = Format.text,
    as_json: AsJson = False,
) -> None:
    """Report every fault in the recipes, without training."""
    from tokbuild.bundle.lock import Lock
    from tokbuild.recipe.checking import read_recipe
    from tokbuild.recipe.job import Job

    faults: list[Diagnostic] = []
    for path in recipes:
        with collecting(faults):
            recipe = read_recipe(path)
            plan = Job(recipe, Lock(recipe).pins).plan
            if not as_json:
                typer.echo(printable(f"{path}: ok ({plan.file.model.type})"))
    if as_json:
        print_json({"ok": not faults, "diagnostics": faults})
    elif form is Format.github:
        for fault in faults:
            typer.echo(_annotation(fault))
    else:
        print_diagnostics(faults)
    raise typer.Exit(1 if faults else 0)


def _annotation(fault: Diagnostic) -> str:
    """A workflow command of GitHub Actions, escaped so that no text can end it."""
    where = fault.location
    places = {"file": where.path, "line": where.line, "col": where.column} if where else {}
    settings = ",".join(
        f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in places.items()
        if value
    )
    lines = [
        _escaped(line) for line in (fault.message, fault.help and f"help: {fault.help}") if line
    ]
    return f"::error {settings}::{'%0A'.join(lines)}"


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")
