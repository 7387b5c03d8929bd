"""`tokbuild export`"""

from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Literal, TypeAlias

import typer

from tokbuild.cli.output import AsJson, TokenizerName, print_json
from tokbuild.diagnostics import printable
from tokbuild.formats.export.registry import EXPORT_FORMATS

FormatName: TypeAlias = Literal[*EXPORT_FORMATS]  # type: ignore[valid-type]
_OUT_HELP = "; ".join(f"for {name}, {entry.writes}" for name, entry in EXPORT_FORMATS.items())


def export(
    tokenizer: TokenizerName,
    format: Annotated[FormatName, typer.Option(case_sensitive=False, help="The format to write.")],
    out: Annotated[Path, typer.Option(help=f"Where to write: {_OUT_HELP}.")],
    corpus: Annotated[Path | None, typer.Option(help="More text to check the export on.")] = None,
    partial: Annotated[
        bool,
        typer.Option("--partial", help="Leave steps that the format cannot hold to your code."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write a tokenizer in another format, if that format gives the same ids."""
    from tokbuild.corpus.document import text_of
    from tokbuild.formats.export.checked import write_checked
    from tokbuild.loading import open_tokenizer
    from tokbuild.measure.inputs import choose_sample, files_named
    from tokbuild.system.atomic_files import spare_inputs
    from tokbuild.verify.checks import awkward_texts

    file = open_tokenizer(tokenizer).file
    conversion = resolve_name(EXPORT_FORMATS[format].converter)(file, out)
    for path in conversion.files:
        spare_inputs(path, files_named([tokenizer], [corpus]))
    sample = map(text_of, choose_sample(corpus, [tokenizer], file).documents)
    exported = write_checked(conversion, [*sample, *awkward_texts(file)], partial)
    if as_json:
        print_json(exported)
        return
    lines = [
        *(f"Wrote {path}" for path in exported.files),
        f"Loaded back, it gives the same ids on {exported.texts_checked:,} texts.",
        *(f"Left to your code: {part}" for part in exported.left_to_the_reader),
    ]
    typer.echo("\n".join(map(printable, lines)))
