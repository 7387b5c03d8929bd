"""`tokbuild vocab`"""

import re
from typing import Annotated, Literal

import typer

from tokbuild.cli.corpus_options import Column, Corpus, SampleBy, open_sources
from tokbuild.cli.output import AsJson, TokenizerName, print_json
from tokbuild.diagnostics import printable, quoted


def vocab(
    tokenizer: TokenizerName,
    grep: Annotated[
        str | None, typer.Option(metavar="RE", help="Only tokens in which this regex matches.")
    ] = None,
    script: Annotated[
        list[str] | None,
        typer.Option(metavar="S", help="Only tokens with a script such as Greek. Repeatable."),
    ] = None,
    corpus: Corpus = None,
    sample_by: SampleBy = None,
    column: Column = None,
    sort: Annotated[
        Literal["id", "count", "rare"],
        typer.Option(
            case_sensitive=False,
            help="With --corpus, `count` puts the most used first, and `rare` the least used.",
        ),
    ] = "id",
    as_json: AsJson = False,
) -> None:
    """List the vocabulary: id, token, how it was made, and how often a corpus uses it."""
    from tokbuild.loading import open_tokenizer
    from tokbuild.measure.vocab_search import counted, find_tokens

    try:
        pattern = re.compile(grep) if grep else None
    except (re.error, OverflowError, RecursionError) as error:
        raise typer.BadParameter(printable(str(error)), param_hint="--grep") from None
    sources = open_sources(corpus, sample_by, column)
    if sort != "id" and not sources:
        raise typer.BadParameter("it needs a `--corpus` to count in", param_hint="--sort")
    file = open_tokenizer(tokenizer).file
    entries = find_tokens(file, pattern, script or ())
    counts = counted(file, sources) if sources else {}
    if sort != "id":
        sign = -1 if sort == "count" else 1
        entries.sort(key=lambda entry: (entry.id not in counts, sign * counts.get(entry.id, 0)))
    if as_json:
        print_json(
            [e._asdict() | ({"count": counts.get(e.id)} if sources else {}) for e in entries]
        )
    elif entries:
        shown = {id_: f"{count:,}" for id_, count in counts.items()}
        width = max(map(len, shown.values()), default=-2) + 2
        # A fixed column, or the longest token would push every origin off the screen.
        lines = (
            f"{id_:>6}{shown.get(id_, ''):>{width}}  {quoted(token):24}  {origin}"
            for id_, token, origin in entries
        )
        typer.echo("\n".join(lines))
    else:
        typer.echo("No token matches.", err=True)
