"""`tokbuild adapt`: a pretrained model, moved to another tokenizer."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tokbuild.cli.corpus_options import Column, Corpus, SampleBy, open_sources
from tokbuild.cli.output import AsJson, TokenizerName, print_diagnostics, print_json, print_rows
from tokbuild.diagnostics import printable

if TYPE_CHECKING:
    from tokbuild.transplant.other_files import OtherFiles
    from tokbuild.transplant.planning.adapt_report import AdaptReport, EncoderAgreement, Loss

_LONGEST_LIST = 8


def adapt(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model's folder or Hub id.")],
    tokenizer: TokenizerName,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to write the model and the tokenizer.")
    ],
    corpus: Corpus = None,
    sample_by: SampleBy = None,
    column: Column = None,
    old_tokenizer: Annotated[
        str | None,
        typer.Option(metavar="TOKENIZER", help="The model's own, if its folder does not hold it."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Move a pretrained model to another tokenizer.

    With --corpus, new embeddings are calibrated on that text, and the change is measured on it.
    """
    from tokbuild.system.extras import require_extra

    require_extra("adapt", "moving a model")
    from tokbuild.transplant.planning.calibration_text import sample_documents
    from tokbuild.transplant.saved_model import adapt_folder

    sources = open_sources(corpus, sample_by, column)
    documents = sample_documents(sources) if sources else None
    report, others = adapt_folder(model, tokenizer, out, documents, old_tokenizer)
    print_diagnostics(report.warnings)
    if as_json:
        print_json({"ok": True, "path": out, **vars(report), "other_files": others})
    else:
        _print_report(report, others, out)


def _print_report(report: "AdaptReport", others: "OtherFiles", out: Path) -> None:
    rows = report.rows
    checked = "same output on shared tokens" if report.compared else "output not compared"
    typer.echo(printable(f"Wrote {out} (reloaded: {checked})"))
    typer.echo("\nRows")
    counts = [
        (rows.copied, "copied"),
        (rows.composed, "composed from the old tokenizer's pieces"),
        (rows.unknown, "new to the model"),
        (rows.dropped, "of the old rows dropped"),
    ]
    print_rows([(f"{count:>7,}", label) for count, label in counts], indent=2)
    typer.echo(printable(f"  in {', '.join(report.tensors)}"))
    if report.changes:
        typer.echo("\nSettings")
        changes = [
            (c.setting, f"{_short(c.old)} -> {_short(c.new)}", c.token or "")
            for c in report.changes
        ]
        print_rows(changes, indent=2)
    if others.copied or others.left_out:
        typer.echo("\nOther files")
        left_out = [(name, f"left out: {reason}") for name, reason in others.left_out.items()]
        print_rows([*((name, "copied") for name in others.copied), *left_out], indent=2)
    if report.loss:
        _print_loss(report.loss)
    if report.agreement:
        _print_agreement(report.agreement)
    typer.echo(f"\n{report.verdict}")


def _print_loss(loss: "Loss") -> None:
    typer.echo(
        f"\nBits per byte ({loss.task}, {loss.bytes:,} held-out bytes, "
        f"{loss.composed_share:.0%} of their tokens composed)"
    )
    moved = {"uncalibrated": loss.uncalibrated, "after": loss.after}
    rows = [
        (label, f"{bits:.3f}", f"{bits / loss.before - 1:+.1%}" if loss.before else "")
        for label, bits in moved.items()
    ]
    print_rows([("before", f"{loss.before:.3f}", ""), *rows], indent=2)


def _print_agreement(found: "EncoderAgreement") -> None:
    from tokbuild.transplant.planning.adapt_report import percent

    typer.echo(f"\nSame tokens: {percent(found.same_tokens)} of {found.texts:,} texts")
    typer.echo(f"\nCosine similarity of the mean-pooled output ({found.embedded} of the texts)")
    rows = {
        "mean, before against after": found.mean_similarity,
        "lowest": found.lowest_similarity,
        "between different texts, for scale": found.unrelated_similarity,
    }
    print_rows([(label, f"{cosine:.4f}") for label, cosine in rows.items()], indent=2)


def _short(value: Any) -> str:
    if isinstance(value, list | dict) and len(value) > _LONGEST_LIST:
        return f"{len(value):,} entries"
    return "none" if value is None else str(value)
