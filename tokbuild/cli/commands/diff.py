"""`tokbuild diff`"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tokbuild.cli.output import AsJson, print_json, print_rows
from tokbuild.diagnostics import printable
from tokbuild.system.markdown import code, table

if TYPE_CHECKING:
    from tokbuild.review.diff_report import Section
    from tokbuild.review.difference import Verdict

Format = Literal["text", "markdown", "json"]
_LITERALLY = {"markdown": code, "text": printable}


def diff(
    old: Annotated[str | None, typer.Argument(help="The tokenizer that models know.")] = None,
    new: Annotated[str | None, typer.Argument(help="The one that is to replace it.")] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Compare each recipe with itself at a git revision."),
    ] = None,
    corpus: Annotated[
        Path | None, typer.Option(help="Text to show the effect on. Default: the recipe's own.")
    ] = None,
    format: Annotated[
        Format, typer.Option(case_sensitive=False, help="Markdown suits a pull request comment.")
    ] = "text",
    fail_on: Annotated[
        Literal["breaking", "additive"] | None,
        typer.Option(case_sensitive=False, help="Exit with 1 on this verdict or a worse one."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say what changed between tokenizers: identical, additive or breaking, and on what text."""
    format = "json" if as_json else format
    if since is not None and old is None:
        verdict = _diff_since(since, corpus, format)
    elif since is None and old is not None and new is not None:
        verdict = _diff_pair(old, new, corpus, format)
    else:
        raise typer.BadParameter("give either OLD and NEW, or --since REV")
    if fail_on and verdict in (fail_on, "breaking"):
        raise typer.Exit(1)


def _diff_pair(old: str, new: str, corpus: Path | None, format: Format) -> "Verdict":
    from tokbuild.measure.inputs import choose_sample, labels_for, open_pair
    from tokbuild.review.diff_report import sections_of
    from tokbuild.review.difference import diff_tokenizers

    before, after = open_pair(old, new)
    difference = diff_tokenizers(before, after, choose_sample(corpus, [new, old], after.file))
    if format == "json":
        print_json(difference)
    else:
        labels = labels_for([old, new])
        title = f"{labels[old]} → {labels[new]}"
        _print_report(
            title, difference.verdict, sections_of(difference, _LITERALLY[format]), format
        )
    return difference.verdict


def _diff_since(revision: str, corpus: Path | None, format: Format) -> "Verdict":
    from tokbuild.review.diff_report import sections_of_recipe
    from tokbuild.review.difference import VERDICTS
    from tokbuild.review.since import changes_since

    changes = changes_since(revision, corpus)
    verdict = max((change.verdict for change in changes), key=VERDICTS.index, default=VERDICTS[0])
    if format == "json":
        print_json({"verdict": verdict, "recipes": changes})
        return verdict
    for change in changes:
        sections = sections_of_recipe(change, _LITERALLY[format])
        _print_report(change.recipe, change.verdict, sections, format)
    if not changes:
        typer.echo(f"No recipe has changed since {_LITERALLY[format](revision)}: identical.")
    return verdict


def _print_report(title: str, verdict: str, sections: Iterable["Section"], format: Format) -> None:
    is_markdown = format == "markdown"
    heading = f"### {code(title)}: {verdict}" if is_markdown else f"{printable(title)}: {verdict}"
    typer.echo(f"{heading}\n")
    for section in sections:
        typer.echo(section.text)
        if section.rows and is_markdown:
            typer.echo(f"\n{table(section.rows[0], section.rows[1:])}")
        elif section.rows:
            print_rows(section.rows, indent=2)
        typer.echo()
