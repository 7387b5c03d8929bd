"""Printing a report's sections and checks."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

from tokbuild.cli.output import print_rows
from tokbuild.diagnostics import printable
from tokbuild.system.section import Section, markdown

if TYPE_CHECKING:
    from tokbuild.verify.checks import Check


def print_sections(sections: Iterable[Section], as_markdown: bool = False) -> None:
    """Each is followed by an empty line."""
    for section in sections:
        if as_markdown:
            typer.echo(markdown(section))
        else:
            typer.echo(printable(section.title))
            print_rows(section.rows, indent=2)
            for line in section.diff:
                typer.echo(f"  {printable(line)}")
        typer.echo()


def print_checks(checks: Iterable["Check"], losses: Iterable[str]) -> None:
    print_rows([(check.status, check.name, check.detail) for check in checks], indent=2)
    print_rows([("listed loss:", loss) for loss in losses], indent=2)
    typer.echo()
