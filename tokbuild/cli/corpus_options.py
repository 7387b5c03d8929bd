"""The options of the commands that take a sample of a corpus."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from tokbuild.corpus.sources import OpenSource

Corpus = Annotated[
    list[Path] | None,
    typer.Option(
        "--corpus",
        metavar="FILE",
        help="A file, folder or glob of text. Repeat it for more sources.",
    ),
]
SampleBy = Annotated[
    Literal["line", "paragraph", "document"] | None,
    typer.Option(
        "--sample-by",
        case_sensitive=False,
        help="What a document is in plain text. `document` keeps the line breaks of code.",
    ),
]
Column = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME", help="The field that holds the text in records."),
]


def open_sources(corpus: Corpus, sample_by: SampleBy, column: Column) -> list["OpenSource"]:
    """A source for each `--corpus`. The other options go to those that they can apply to."""
    from tokbuild.corpus.sources import open_path

    options = {"sample_by": sample_by, "column": column}
    given = {name: value for name, value in options.items() if value}
    sources = [open_path(path, **given) for path in dict.fromkeys(corpus or ())]
    for name in given:
        if not any(one.source.spells_out(name) for one in sources):
            kind = "records" if name == "column" else "plain text"
            hint = "--" + name.replace("_", "-")
            raise typer.BadParameter(f"it needs a `--corpus` of {kind}", param_hint=hint)
    return sources


def sample_size(max_bytes: str) -> int:
    from tokbuild.system.sizes import parse_size

    try:
        if size := parse_size(max_bytes):
            return size
        raise ValueError("a sample needs at least one byte")
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--max-bytes") from None
