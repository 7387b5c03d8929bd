"""`tokbuild show`"""

from typing import TYPE_CHECKING, Annotated

import typer

from tokbuild.cli.output import AsJson, TokenizerName, print_json, print_rows
from tokbuild.diagnostics import quoted

if TYPE_CHECKING:
    from tokbuild.measure.summary import Summary
    from tokbuild.measure.trace import Trace

_WIDTH = 160


def show(
    tokenizer: TokenizerName,
    text: Annotated[
        list[str] | None,
        typer.Argument(metavar="TEXT", help="Text to follow through each stage."),
    ] = None,
    words: Annotated[
        bool, typer.Option("--words", help="Each TEXT is one word; no space is put between them.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show a summary of a tokenizer, or what each of its stages does to a text."""
    from tokbuild.loading import open_tokenizer
    from tokbuild.measure.summary import summarize
    from tokbuild.measure.trace import trace_text

    if words and not text:
        raise typer.BadParameter("give the words after the tokenizer", param_hint="--words")
    if text and any("\ud800" <= char <= "\udfff" for char in "".join(text)):
        raise typer.BadParameter("it is not valid UTF-8", param_hint="TEXT")
    definition = open_tokenizer(tokenizer)
    if text:
        trace = trace_text(definition.file, text if words else " ".join(text))
        (print_json if as_json else _print_trace)(trace)
    else:
        (print_json if as_json else _print_summary)(summarize(definition))


def _print_summary(summary: "Summary") -> None:
    from tokbuild.measure.phrasing import shortened

    added = [
        f"{token.id} {quoted(token.token)} {', '.join(token.roles) or 'special' * token.special}"
        for token in sorted(summary.added_tokens, key=lambda token: not token.roles)
    ]
    scripts = [f"{name} {count:,}" for name, count in summary.scripts.items()]
    entries = {
        "tokens": [f"{summary.vocab_size:,}"],
        **summary.pipeline,
        "added tokens": _first(added, 12),
        "scripts": [", ".join(_first(scripts, 6))] if scripts else [],
        **{name: [str(value)] for name, value in summary.settings.items()},
        "losses": summary.losses,
    }
    print_rows(
        ("" if index else name, shortened(line, _WIDTH))
        for name, lines in entries.items()
        for index, line in enumerate(lines)
    )


def _first(items: list[str], most: int) -> list[str]:
    rest = len(items) - most
    return [*items[:most], f"and {rest:,} more"] if rest > 1 else items


def _print_trace(trace: "Trace") -> None:
    from tokbuild.measure.phrasing import in_a_row

    given = [trace.input] if isinstance(trace.input, str) else trace.input
    rows = [
        ("input", in_a_row(given)),
        *((stage.step, in_a_row(stage.pieces)) for stage in trace.stages),
        ("ids", " ".join(map(str, trace.ids))),
    ]
    if not isinstance(trace.input, str):
        rows.append(("word ids", " ".join("-" if at is None else str(at) for at in trace.word_ids)))
    note = "" if trace.lossless else "  (not the input)"
    print_rows([*rows, ("decoded", quoted(trace.decoded) + note)])
