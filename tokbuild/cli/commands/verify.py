"""`tokbuild verify`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tokbuild.cli.output import AsJson, TokenizerName, print_diagnostics, print_json, print_rows
from tokbuild.diagnostics import Diagnostic, collecting, counted, printable
from tokbuild.system.worker import Worker

if TYPE_CHECKING:
    from tokbuild.verify.verdict import Verdict

_CORPUS_BYTES = 1_000_000
_MOST_SHOWN = 200


def verify(
    tokenizer: TokenizerName,
    corpus: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also test and measure on this text.")
    ] = None,
    repair: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a mended bundle into this folder.")
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="Check that it fits this model.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find every fault in a tokenizer, whether it loads or not, and check its health."""
    with Worker() as worker:
        worker.start()
        from tokbuild.corpus.sources import sample_file
        from tokbuild.review.verification import verify_tokenizer

        documents = sample_file(corpus, _CORPUS_BYTES) if corpus else []
        verdict = verify_tokenizer(tokenizer, documents, repair, worker)
    is_ok = verdict.mended is not None if repair else verdict.ok
    if model and (definition := verdict.mended or verdict.definition):
        from tokbuild.transplant.planning.fit import check_fit

        misfits: list[Diagnostic] = []
        with collecting(misfits):
            misfits += check_fit(definition, model)
        verdict.diagnostics += misfits
        is_ok &= all(misfit.severity != "error" for misfit in misfits)
    repaired = repair if verdict.mended else None
    if as_json:
        shown = {n: getattr(verdict, n) for n in ("diagnostics", "checks", "losses", "figures")}
        changes = verdict.changes if repaired else []
        print_json({"ok": is_ok, **shown, "repaired": repaired, "changes": changes})
    else:
        _print_verdict(tokenizer, verdict)
        if repair:
            _print_repair(repaired, verdict.changes)
    raise typer.Exit(0 if is_ok else 1)


def _print_verdict(name: str, verdict: "Verdict") -> None:
    found = sorted(verdict.diagnostics, key=lambda each: each.severity != "error")
    print_diagnostics(found[:_MOST_SHOWN])
    if len(found) > _MOST_SHOWN:
        typer.echo(f"and {len(found) - _MOST_SHOWN:,} more, which --json lists\n", err=True)
    print_rows([("ok" if c.passed else "no", c.name, c.detail) for c in verdict.checks], indent=2)
    print_rows([("loss", loss) for loss in verdict.losses], indent=2)
    if verdict.figures:
        figures = vars(verdict.figures).items()
        print_rows([(n.replace("_", " "), f"{v:,}") for n, v in figures if v is not None], indent=2)
    faults, warnings = (sum(f.severity == level for f in found) for level in ("error", "warning"))
    counts = f"{counted(faults, 'fault')}, {counted(warnings, 'warning')}"
    typer.echo(f"{printable(name)}: {counts}")


def _print_repair(folder: Path | None, changes: list[str]) -> None:
    if folder is None:
        typer.echo("Nothing was written: mend the faults above by hand first.")
        return
    typer.echo(f"\nWrote {printable(str(folder))} with {counted(len(changes), 'change')}")
    print_rows([(change,) for change in changes], indent=2)
