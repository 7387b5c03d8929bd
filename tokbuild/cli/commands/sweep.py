"""`tokbuild sweep`"""

import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tokbuild.cli.output import AsJson, ClusterAddress, Threads, print_diagnostics, print_json
from tokbuild.diagnostics import printable

_UNITS = {"": 1, "K": 10**3, "M": 10**6, "B": 10**9, "T": 10**12}


def _parameter_count(text: str) -> int:
    number = r"([0-9][0-9_]{0,20}(?:\.[0-9]{1,9})?(?:E[0-9]{1,2})?) ?([KMBT]?)"
    if not (found := re.fullmatch(number, text.strip().upper())):
        raise typer.BadParameter("expected a number such as 350M, 1.5B or 7e9")
    return int(Decimal(found[1]) * _UNITS[found[2]])


def sweep(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", help="A YAML recipe.")],
    vary: Annotated[
        list[str],
        typer.Option(
            metavar="KEY=A,B,...",
            help="A key and its values, such as trainer.vocab_size=16000,32000. Repeat it to try "
            "every combination.",
        ),
    ],
    width: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The model's hidden size.")
    ] = None,
    parameters: Annotated[
        int | None,
        typer.Option(
            parser=_parameter_count,
            metavar="N",
            help="The model's parameters besides its embeddings, such as 350M or 7B.",
        ),
    ] = None,
    html: Annotated[Path | None, typer.Option(help="Also write a page with curves.")] = None,
    format: Annotated[
        Literal["text", "markdown", "json"],
        typer.Option(case_sensitive=False, help="Markdown suits a pull request comment."),
    ] = "text",
    threads: Threads = None,
    cluster: ClusterAddress = None,
    as_json: AsJson = False,
) -> None:
    """Train a recipe under several settings and compare them. Writes no bundle or lock."""
    from tokbuild.cli.report_output import print_sections
    from tokbuild.measure import sweeping
    from tokbuild.measure.sweep_tables import sweep_sections
    from tokbuild.recipe.variants import parse_choices

    choices: dict[str, list[Any]] = {}
    for name, values in map(parse_choices, vary):
        choices.setdefault(name, []).extend(values)
    result = sweeping.sweep(
        recipe,
        choices,
        width=width,
        parameters=parameters,
        html=html,
        threads=threads,
        cluster=cluster,
    )
    print_diagnostics(result.diagnostics)
    if html:
        typer.echo(f"Wrote {printable(str(html))}", err=True)
    if as_json or format == "json":
        print_json({"ok": not result.failed, **vars(result)})
    else:
        print_sections(sweep_sections(result), as_markdown=format == "markdown")
    raise typer.Exit(1 if result.failed else 0)
