"""`tokbuild gguf`: a whole model for llama.cpp."""

from pathlib import Path
from typing import Annotated

import typer

from tokbuild.cli.corpus_options import Column, Corpus, SampleBy, open_sources
from tokbuild.cli.output import AsJson, print_json, print_rows
from tokbuild.diagnostics import printable
from tokbuild.formats.export.registry import NOT_INSTALLED


def gguf(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model's folder.")],
    converter: Annotated[
        Path,
        typer.Option(metavar="PATH", help="llama.cpp's source, or its convert_hf_to_gguf.py."),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .gguf file to write.")],
    outtype: Annotated[
        str | None,
        typer.Option(metavar="TYPE", help="The weights' type, such as f32, f16, bf16 or q8_0."),
    ] = None,
    python: Annotated[
        str | None,
        typer.Option(metavar="PROGRAM", help="A Python that has the converter's requirements."),
    ] = None,
    corpus: Corpus = None,
    sample_by: SampleBy = None,
    column: Column = None,
    partial: Annotated[
        bool, typer.Option("--partial", help="Leave steps that llama.cpp lacks to your code.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Convert a model with a new vocabulary to GGUF, and compare its ids in llama.cpp."""
    from tokbuild.corpus.document import text_of
    from tokbuild.transplant.gguf_conversion import Converter, convert_model
    from tokbuild.verify.measurement import take_sample

    sources = open_sources(corpus, sample_by, column)
    texts = list(map(text_of, take_sample(sources).documents))
    result = convert_model(model, Converter(converter, outtype, python), out, texts, partial)
    if as_json:
        print_json({"ok": True, **vars(result)})
        return
    typer.echo(printable(f"Wrote {out} (pre-tokenizer: {result.pre_tokenizer})"))
    print_rows(
        [("ok" if result.ids else "not run", "llama.cpp", result.ids or NOT_INSTALLED)], indent=2
    )
    lines = [f"Left to your code: {part}" for part in result.left_to_the_reader]
    for line in lines + [f"May differ on {text}" for text in result.limits]:
        typer.echo(printable(line))
