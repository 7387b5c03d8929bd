"""`tokbuild export`"""

from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import typer

from tokbuild.cli.corpus_options import Column, Corpus, SampleBy, open_sources
from tokbuild.cli.output import AsJson, TokenizerName, print_json
from tokbuild.diagnostics import printable
from tokbuild.formats.export.registry import EXPORT_FORMATS, NOT_INSTALLED

FormatName: TypeAlias = Literal[*EXPORT_FORMATS]  # type: ignore[valid-type]
_OUT_HELP = "; ".join(f"for {name}, {entry.writes}" for name, entry in EXPORT_FORMATS.items())


def export(
    tokenizer: TokenizerName,
    format: Annotated[FormatName, typer.Option(case_sensitive=False, help="The format to write.")],
    out: Annotated[Path, typer.Option(help=f"Where to write: {_OUT_HELP}.")],
    corpus: Corpus = None,
    sample_by: SampleBy = None,
    column: Column = None,
    partial: Annotated[
        bool,
        typer.Option("--partial", help="Leave steps that the format cannot hold to your code."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write a tokenizer in another format, if that format gives the same ids."""
    from tokbuild.corpus.document import text_of
    from tokbuild.formats.export.checked import write_export
    from tokbuild.loading import open_tokenizer
    from tokbuild.measure.inputs import choose_sample, files_named, files_read

    sources, definition = open_sources(corpus, sample_by, column), open_tokenizer(tokenizer)
    documents = choose_sample(sources, [tokenizer], definition.file).documents
    inputs = files_named([tokenizer], files_read((), sources))
    exported = write_export(format, definition, out, [*map(text_of, documents)], partial, inputs)
    if as_json:
        print_json(exported)
        return
    lines = [
        *(f"Wrote {path}" for path in exported.files),
        f"Loaded back, it gives the same ids on {exported.texts_checked:,} texts."
        if exported.check == "ok"
        else f"Check not run: {NOT_INSTALLED}.",
        *(f"Left to your code: {part}" for part in exported.left_to_the_reader),
        *(f"May differ on {text}" for text in exported.may_differ_on),
    ]
    typer.echo("\n".join(map(printable, lines)))
