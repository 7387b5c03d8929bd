"""`tokbuild verify`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tokbuild.cli.corpus_options import Column, Corpus, SampleBy, open_sources
from tokbuild.cli.output import AsJson, TokenizerName, print_diagnostics, print_json, print_rows
from tokbuild.cli.report_output import print_checks, print_sections
from tokbuild.diagnostics import Diagnostic, collecting, counted, printable
from tokbuild.system.section import Section
from tokbuild.system.worker import Worker

if TYPE_CHECKING:
    from tokbuild.verify.verdict import Verdict

_MOST_SHOWN = 200


def verify(
    tokenizer: TokenizerName,
    corpus: Corpus = None,
    sample_by: SampleBy = None,
    column: Column = None,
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
        from tokbuild.corpus.document import text_of
        from tokbuild.review.verification import verify_tokenizer
        from tokbuild.verify.measurement import take_sample

        sources = open_sources(corpus, sample_by, column)
        sample = take_sample(sources)
        verdict = verify_tokenizer(tokenizer, list(map(text_of, sample.documents)), repair, worker)
    measurement, sections = None, dict[str, Section]()
    if verdict.ok and verdict.definition:
        from tokbuild.review.assessment import assess

        measurement, sections = assess(verdict.definition, sources, sample)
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
        shown = {name: getattr(verdict, name) for name in ("diagnostics", "checks", "losses")}
        shown |= {"figures": measurement and measurement.total, "measurement": measurement}
        shown |= {"sections": sections, "repaired": repaired}
        print_json({"ok": is_ok, **shown, "changes": verdict.changes if repaired else []})
    else:
        from tokbuild.verify.figure_tables import measurement_sections

        tables = measurement_sections(measurement) if measurement else ()
        _print_verdict(tokenizer, verdict, [*tables, *sections.values()])
        if repair:
            _print_repair(repaired, verdict.changes)
    raise typer.Exit(0 if is_ok else 1)


def _print_verdict(name: str, verdict: "Verdict", sections: list[Section]) -> None:
    found = sorted(verdict.diagnostics, key=lambda each: each.severity != "error")
    print_diagnostics(found[:_MOST_SHOWN])
    if len(found) > _MOST_SHOWN:
        typer.echo(f"and {len(found) - _MOST_SHOWN:,} more, which --json lists\n", err=True)
    print_checks(verdict.checks, verdict.losses)
    print_sections(sections)
    faults, warnings = (sum(f.severity == level for f in found) for level in ("error", "warning"))
    counts = f"{counted(faults, 'fault')}, {counted(warnings, 'warning')}"
    typer.echo(f"{printable(name)}: {counts}")


def _print_repair(folder: Path | None, changes: list[str]) -> None:
    if folder is None:
        typer.echo("Nothing was written: mend the faults above by hand first.")
        return
    typer.echo(f"\nWrote {printable(str(folder))} with {counted(len(changes), 'change')}")
    print_rows([(change,) for change in changes], indent=2)
