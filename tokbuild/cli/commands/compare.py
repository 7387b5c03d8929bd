"""`tokbuild compare`"""

from pathlib import Path
from typing import Annotated

import typer

from tokbuild.cli.corpus_options import sample_size
from tokbuild.cli.output import AsJson, print_json, print_rows
from tokbuild.diagnostics import printable


def compare(
    tokenizers: Annotated[
        list[str],
        typer.Argument(metavar="TOKENIZER...", help="Bundle folders, files, recipes or Hub ids."),
    ],
    corpus: Annotated[
        list[Path], typer.Option(help="Text to measure on. Repeat it for a table for each.")
    ],
    html: Annotated[
        Path | None, typer.Option(help="Also write a page with plots and coloured samples.")
    ] = None,
    max_bytes: Annotated[
        str, typer.Option(metavar="SIZE", help="The size of the sample taken from each corpus.")
    ] = "1MB",
    as_json: AsJson = False,
) -> None:
    """Measure tokenizers side by side on the same text."""
    from tokbuild.corpus.sources import sample_file
    from tokbuild.loading import open_tokenizer
    from tokbuild.measure.comparison import compare_tokenizers
    from tokbuild.measure.inputs import files_named, labels_for
    from tokbuild.measure.page import write_page
    from tokbuild.system.atomic_files import spare_inputs
    from tokbuild.system.extras import require_extra

    limit = sample_size(max_bytes)
    if html:
        require_extra("plots", "the page")
    corpora = {label: sample_file(Path(name), limit) for name, label in labels_for(corpus).items()}
    files = {label: open_tokenizer(name).file for name, label in labels_for(tokenizers).items()}
    if html:
        spare_inputs(html, files_named(tokenizers, corpus))
    comparisons = compare_tokenizers(files, corpora, curves=bool(html or as_json))
    if html:
        write_page(comparisons, html)
        typer.echo(f"Wrote {printable(str(html))}", err=True)
    if as_json:
        print_json({"corpora": comparisons})
        return
    for index, comparison in enumerate(comparisons):
        typer.echo("\n" * bool(index) + f"{printable(comparison.corpus)}: {comparison.extent()}")
        for table in filter(None, [comparison.table(), comparison.script_table()]):
            typer.echo()
            print_rows(table, indent=2)
