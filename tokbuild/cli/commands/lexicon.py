"""`tokbuild lexicon`: a Lexicon from a Python lexer, checked against it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tokbuild.cli.corpus_options import sample_size
from tokbuild.cli.output import AsJson, print_diagnostics, print_json, print_rows
from tokbuild.diagnostics import TokbuildError, printable, quoted

if TYPE_CHECKING:
    from tokbuild.measure.lexer_agreement import Agreement, Collected


def lexicon(
    function: Annotated[
        str,
        typer.Argument(
            metavar="MODULE:FUNCTION",
            help="A function from a text to its words, such as lexer:lex or src/lexer.py:lex.",
        ),
    ],
    corpus: Annotated[str, typer.Argument(metavar="CORPUS", help="Text to run it on, by line.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the words here, one a line.")
    ] = None,
    patterns: Annotated[
        list[str] | None,
        typer.Option(
            "--pattern", metavar="REGEX", help="For words that no list can hold. May be repeated."
        ),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="TOKENIZER", help="Only compare with this; exit 1 on a difference."),
    ] = None,
    max_bytes: Annotated[
        str, typer.Option(metavar="SIZE", help="Take a sample of a larger corpus.")
    ] = "50MB",
    as_json: AsJson = False,
) -> None:
    """Make a Lexicon from a Python lexer, or compare a tokenizer with one."""
    from tokbuild.lexicon.longest_match import Patterns
    from tokbuild.measure.lexer_agreement import agreement, collect, save_words
    from tokbuild.measure.python_lexer import load_lexer, lost_text, run_lexer

    module_name, _, function_name = function.rpartition(":")
    if not module_name or not function_name:
        raise typer.BadParameter("write it as lexer:lex", param_hint="MODULE:FUNCTION")
    if against is not None and (out or patterns):
        raise typer.BadParameter("it takes neither --out nor --pattern", param_hint="--against")
    limit = sample_size(max_bytes)

    # Whatever can be wrong comes before the lexer, which is slow.
    covered, definition = Patterns(patterns or []), None
    if against is not None:
        from tokbuild.loading import open_tokenizer

        definition = open_tokenizer(against)
    lines = run_lexer(load_lexer(module_name, function_name), corpus, limit)
    losses = lost_text(lines)
    if any(loss.severity == "error" for loss in losses):
        raise TokbuildError(*losses)
    print_diagnostics(losses)

    if definition:
        result = agreement(lines, definition.file)
        same = result.agreeing == result.lines
        if as_json:
            print_json({"ok": same, "agreement": result, "diagnostics": losses})
        else:
            _print_agreement(result, "lines")
        raise typer.Exit(0 if same else 1)

    collected = collect(lines, covered)
    if out:
        save_words(collected.words, out, corpus)
    if as_json:
        print_json({"ok": True, **vars(collected), "diagnostics": losses})
    else:
        typer.echo(f"{len(collected.words):,} words in {len(lines):,} different lines")
        _print_agreement(collected.agreement, "held-out lines")
        _print_recipe(collected, out)


def _print_agreement(result: "Agreement", lines: str) -> None:
    percent = result.agreeing * 10_000 // result.lines / 100  # never rounded up to 100
    typer.echo(
        f"The same split on {result.agreeing:,} of {result.lines:,} {lines} ({percent:.2f}%)"
    )
    for difference in result.first_differences:
        typer.echo(f"\n{printable(difference.location)}")
        sides = {"lexer": difference.lexer, "tokenizer": difference.tokenizer}
        rows = [(side, " ".join(quoted(w[:40]) for w in words)) for side, words in sides.items()]
        print_rows(rows, indent=2)


def _print_recipe(collected: "Collected", out: Path | None) -> None:
    if not out:
        typer.echo("\nAdd --out FILE to save the words.")
        return
    typer.echo("\nFor a recipe in this folder:\n\npre_tokenizer:")
    if collected.skips_space:
        typer.echo("  - WhitespaceSplit")
    typer.echo("  - type: Lexicon")
    if collected.words:
        typer.echo(f"    words: {quoted(out.as_posix())}")
    if collected.patterns:
        typer.echo(f"    patterns: [{', '.join(map(quoted, collected.patterns))}]")
