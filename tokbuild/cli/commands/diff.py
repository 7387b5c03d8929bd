"""`tokbuild diff`"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tokbuild.cli.corpus_options import Column, Corpus, SampleBy, open_sources
from tokbuild.cli.output import AsJson, print_json
from tokbuild.cli.report_output import print_sections
from tokbuild.diagnostics import printable
from tokbuild.system.markdown import code
from tokbuild.system.section import Section

if TYPE_CHECKING:
    from tokbuild.corpus.sources import OpenSource
    from tokbuild.review.difference import Verdict

Format = Literal["text", "markdown", "json"]


def diff(
    old: Annotated[str | None, typer.Argument(help="The tokenizer that models know.")] = None,
    new: Annotated[str | None, typer.Argument(help="The one that is to replace it.")] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Compare each recipe with itself at a git revision."),
    ] = None,
    corpus: Corpus = None,
    sample_by: SampleBy = None,
    column: Column = None,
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
    sources = open_sources(corpus, sample_by, column)
    if since is not None and old is None:
        verdict = _diff_since(since, sources, format)
    elif since is None and old is not None and new is not None:
        verdict = _diff_pair(old, new, sources, format)
    else:
        raise typer.BadParameter("give either OLD and NEW, or --since REV")
    if fail_on and verdict in (fail_on, "breaking"):
        raise typer.Exit(1)


def _diff_pair(old: str, new: str, sources: Sequence["OpenSource"], format: Format) -> "Verdict":
    from tokbuild.bundle.source_digests import locked_sources
    from tokbuild.measure.inputs import (
        built_in_sample,
        jobs_among,
        labels_for,
        open_pair,
        sample_of,
    )
    from tokbuild.review.cause import find_cause
    from tokbuild.review.diff_report import sections_of
    from tokbuild.review.difference import diff_tokenizers

    before, after = open_pair(old, new)
    jobs, cause = list(jobs_among([old, new])), None
    if len(jobs) == 2:
        cause = find_cause(jobs[0].recipe, jobs[1].recipe, *map(locked_sources, jobs))
    sample = sample_of(reversed(jobs), sources) or built_in_sample(after.file)
    difference = diff_tokenizers(before, after, sample, cause)
    if format == "json":
        print_json(difference)
    else:
        labels = labels_for([old, new])
        title = f"{labels[old]} → {labels[new]}"
        _print_report(title, difference.verdict, sections_of(difference), format)
    return difference.verdict


def _diff_since(revision: str, sources: Sequence["OpenSource"], format: Format) -> "Verdict":
    from tokbuild.review.diff_report import sections_of_recipe
    from tokbuild.review.difference import VERDICTS
    from tokbuild.review.since import changes_since

    changes = changes_since(revision, sources)
    verdict = max((change.verdict for change in changes), key=VERDICTS.index, default=VERDICTS[0])
    if format == "json":
        print_json({"verdict": verdict, "recipes": changes})
        return verdict
    for change in changes:
        _print_report(change.recipe, change.verdict, sections_of_recipe(change), format)
    if not changes:
        nothing = Section(f"No recipe has changed since `{revision}`: identical.")
        print_sections([nothing], format == "markdown")
    return verdict


def _print_report(title: str, verdict: str, sections: Iterable[Section], format: Format) -> None:
    is_markdown = format == "markdown"
    typer.echo(
        f"### {code(title)}: {verdict}\n" if is_markdown else f"{printable(title)}: {verdict}\n"
    )
    print_sections(sections, is_markdown)
