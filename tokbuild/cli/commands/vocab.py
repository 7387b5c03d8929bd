"""`tokbuild vocab`"""

import re
from typing import Annotated

import typer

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
    as_json: AsJson = False,
) -> None:
    """List the vocabulary as readable text: id, token, and how it was made."""
    from tokbuild.loading import open_tokenizer
    from tokbuild.measure.vocab_search import find_tokens

    try:
        pattern = re.compile(grep) if grep else None
    except (re.error, OverflowError, RecursionError) as error:
        raise typer.BadParameter(printable(str(error)), param_hint="--grep") from None
    entries = find_tokens(open_tokenizer(tokenizer).file, pattern, script or ())
    if as_json:
        print_json([entry._asdict() for entry in entries])
    elif entries:
        # A fixed column, or the longest token would push every origin off the screen.
        lines = (f"{id_:>6}  {quoted(token):24}  {origin}" for id_, token, origin in entries)
        typer.echo("\n".join(lines))
    else:
        typer.echo("No token matches.", err=True)
