"""`tokbuild check`"""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from tokbuild.cli.output import AsJson, Recipes, print_diagnostics, print_json, print_rows
from tokbuild.diagnostics import Diagnostic, collecting, printable, quoted

if TYPE_CHECKING:
    from tokbuild.corpus.inventory import Inventory

_WIDTH = 100  # of a document as it is shown


class Format(StrEnum):
    text = "text"
    github = "github"


def check(
    recipes: Recipes,
    form: Annotated[
        Format, typer.Option("--format", help="`github` annotates a pull request.")
    ] = Format.text,
    show_sources: Annotated[
        bool,
        typer.Option(
            "--sources", help="Read each source, and show its files, size and first documents."
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Report every fault in the recipes, without training."""
    from tokbuild.bundle.lock import Lock
    from tokbuild.corpus.held_out import refuse_overlap
    from tokbuild.corpus.inventory import source_notes, take_inventory
    from tokbuild.recipe.checking import read_recipe
    from tokbuild.recipe.job import Job

    findings: list[Diagnostic] = []
    inventories: dict[str, list[Inventory]] = {}
    for path in recipes:
        with collecting(findings):
            recipe = read_recipe(path)
            job = Job(recipe, Lock(recipe).pins)
            plan, found = job.plan, list[Diagnostic]()
            # A data set's files are known only once it is listed, which may need the network.
            corpus, evaluation = (
                [one for one in sources if show_sources or not one.source.dataset]
                for sources in (job.corpus, job.evaluation)
            )
            shown = inventories.setdefault(str(path), [])
            for source in corpus + evaluation:
                with collecting(found):
                    shown += [take_inventory(source)] if show_sources else []
                    found += source_notes([source], with_sampling=show_sources)
            if _is_ok(found):
                with collecting(found):
                    refuse_overlap(corpus, evaluation)
            findings += [*plan.warnings, *map(recipe.locate, found)]
            if not as_json:
                if _is_ok(found):
                    typer.echo(printable(f"{path}: ok ({plan.file.model.type})"))
                for inventory in shown:
                    _print_inventory(inventory)
    if as_json:
        listed = {"sources": inventories} if show_sources else {}
        print_json({"ok": _is_ok(findings), "diagnostics": findings} | listed)
    elif form is Format.github:
        for finding in findings:
            typer.echo(_annotation(finding))
    else:
        print_diagnostics(findings)
    raise typer.Exit(0 if _is_ok(findings) else 1)


def _is_ok(findings: list[Diagnostic]) -> bool:
    return all(finding.severity != "error" for finding in findings)


def _print_inventory(inventory: "Inventory") -> None:
    from tokbuild.corpus.inventory import list_kinds

    typer.echo(printable(f"{inventory.key}: {inventory.label}"))
    rows = [("files", list_kinds(inventory.files))]
    if inventory.documents is None:
        rows.append(("documents", "not counted, as the whole data set would be downloaded"))
    else:
        rows += [("documents", f"{inventory.documents:,}"), ("bytes", f"{inventory.bytes:,}")]
    for number, document in enumerate(inventory.first_documents, 1):
        words = [document] if isinstance(document, str) else document
        text = " ".join(map(quoted, words))
        rows.append((f"document {number}", text[:_WIDTH] + "..." * (len(text) > _WIDTH)))
    print_rows(rows, indent=2)


def _annotation(fault: Diagnostic) -> str:
    """A workflow command of GitHub Actions, escaped so that no text can end it."""
    where = fault.location
    places = {"file": where.path, "line": where.line, "col": where.column} if where else {}
    settings = ",".join(
        f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in places.items()
        if value
    )
    lines = [
        _escaped(line) for line in (fault.message, fault.help and f"help: {fault.help}") if line
    ]
    command = "notice" if fault.severity == "note" else fault.severity
    return f"::{command} {settings}::{'%0A'.join(lines)}"


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")
