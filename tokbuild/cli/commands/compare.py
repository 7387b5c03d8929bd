"""`tokbuild compare`"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tokbuild.cli.corpus_options import Column, Corpus, SampleBy, open_sources, sample_size
from tokbuild.cli.output import AsJson, print_json
from tokbuild.cli.report_output import print_sections
from tokbuild.diagnostics import printable
from tokbuild.system.section import Section

if TYPE_CHECKING:
    from tokbuild.measure.comparison import SideBySide
    from tokbuild.recipe.job import Job
    from tokbuild.schema.tokenizer_file import TokenizerFile

# A heading, the tokenizers by name, and the recipes among them.
Lineup = tuple[str, dict[str, "TokenizerFile"], list["Job"]]


def compare(
    tokenizers: Annotated[
        list[str] | None,
        typer.Argument(metavar="TOKENIZER", help="Bundle folders, files, recipes or Hub ids."),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Show each changed recipe beside itself at a revision."),
    ] = None,
    corpus: Corpus = None,
    sample_by: SampleBy = None,
    column: Column = None,
    parallel: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="The same lines in one language each: repeat, or glob."),
    ] = None,
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write a page with plots and coloured samples."),
    ] = None,
    max_bytes: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="The sample of each source. Default: as in a build."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure tokenizers side by side, on the given text or else on a recipe's own."""
    from tokbuild.corpus.parallel import read_parallel
    from tokbuild.measure.comparison import compare_tokenizers
    from tokbuild.measure.inputs import files_named, files_read, sample_of
    from tokbuild.measure.page import write_comparisons
    from tokbuild.system.atomic_files import spare_inputs
    from tokbuild.system.extras import require_extra
    from tokbuild.verify.measurement import GIVEN, Sample

    if bool(tokenizers) == (since is not None):
        raise typer.BadParameter("give either tokenizers or --since REV")
    limit = sample_size(max_bytes) if max_bytes else None
    if html:
        require_extra("plots", "the page")
    sources, languages = open_sources(corpus, sample_by, column), read_parallel(parallel or [])
    comparisons = {}
    for name, files, jobs in _changed(since) if since is not None else [_named(tokenizers or [])]:
        sample = sample_of(jobs, sources, limit) or Sample(GIVEN, {})
        sample = replace(sample, parallel=languages or sample.parallel)
        if not (sample.texts or sample.parallel):
            if since is None:
                raise typer.BadParameter("give the text to measure on", param_hint="--corpus")
            typer.echo(printable(f"{name} has no text to measure on; give --corpus"), err=True)
            continue
        if html:
            inputs = [*files_read(jobs, sources), *(parallel or [])]
            spare_inputs(html, files_named(tokenizers or [], inputs))
        comparisons[name] = compare_tokenizers(files, sample, curves=bool(html or as_json))
    if html:
        write_comparisons(html, comparisons)
        typer.echo(f"Wrote {printable(str(html))}", err=True)
    if as_json:
        print_json(comparisons[""] if since is None else {"recipes": comparisons})
        return
    for name, compared in comparisons.items():
        print_sections([Section(name)] if name else [])
        print_sections(_sections(compared))
    if not comparisons:
        typer.echo(printable(f"There is no recipe to compare since {since}."))


def _named(names: Sequence[str]) -> Lineup:
    from tokbuild.loading import open_tokenizer
    from tokbuild.measure.inputs import jobs_among, labels_for

    files = {label: open_tokenizer(name).file for name, label in labels_for(names).items()}
    return "", files, list(jobs_among(reversed(names)))


def _changed(revision: str) -> Iterator[Lineup]:
    from tokbuild.review.history import Versions
    from tokbuild.review.since import versions_since

    for found in versions_since(revision):
        if isinstance(found, Versions):
            files = {f"at {revision}": found.old.file, "now": found.new.file}
            yield found.recipe, files, [found.job]
        else:
            reason = found.obstacle or f"it is {found.status}"
            typer.echo(printable(f"Left out {found.recipe}: {reason}"), err=True)


def _sections(compared: "SideBySide") -> Iterator[Section]:
    from tokbuild.measure.comparison_tables import figure_table, overview, script_table

    yield from overview(compared)
    for source in compared.corpora:
        yield from filter(None, [figure_table(source), script_table(source)])
