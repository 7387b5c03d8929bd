"""`tokbuild build`"""

import glob
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tokbuild.cli.output import (
    AsJson,
    ClusterAddress,
    Recipes,
    Threads,
    print_diagnostics,
    print_json,
)
from tokbuild.cli.report_output import print_checks, print_sections
from tokbuild.diagnostics import Diagnostic, TokbuildError, Unreachable, printable
from tokbuild.system.worker import Worker

if TYPE_CHECKING:
    from tokbuild.bundle.result import BuildResult


def build(
    recipes: Recipes,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Each bundle goes into DIR/NAME.")
    ] = Path("build"),
    locked: Annotated[
        bool, typer.Option("--locked", help="Fail if the lock is missing or would change.")
    ] = False,
    update: Annotated[
        bool, typer.Option("--update", help="Take the newest commits of Hub sources.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Build even if nothing has changed.")
    ] = False,
    threads: Threads = None,
    cluster: ClusterAddress = None,
    skip_unreachable: Annotated[
        bool,
        typer.Option(
            "--skip-unreachable", help="Pass over recipes that need the Hub, if it is out of reach."
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check, train, write, test and lock each recipe."""
    from tokbuild import builder
    from tokbuild.bundle.build_order import bases_first
    from tokbuild.bundle.lock import Lock
    from tokbuild.count.lazy_counts import Counts
    from tokbuild.recipe.checking import read_recipe
    from tokbuild.recipe.job import Job

    outcomes: list[dict[str, Any]] = []
    claimed: dict[str, Path] = {}
    with Worker() as worker:  # one for all the recipes
        for path in bases_first([match for given in recipes for match in _matches(given)], out):
            try:
                recipe = read_recipe(path)
                if (first := claimed.setdefault(recipe.name, path)) != path:
                    message = (
                        f"`{path}` and `{first}` would both be built into `{out / recipe.name}`"
                    )
                    raise TokbuildError.of(message, "give one of them another `name`")
                with recipe.locating():
                    lock = Lock(recipe, locked, update)
                    job = Job(recipe, lock.pins)
                    counts = Counts(job.corpus, threads, cluster)
                    result = builder.build(job, counts, out / recipe.name, lock, worker, force)
            except TokbuildError as error:
                is_skipped = skip_unreachable and isinstance(error, Unreachable)
                reason = f"passed over {path}: {error.diagnostics[0].message}"
                faults = (
                    [Diagnostic(reason, severity="warning")] if is_skipped else error.diagnostics
                )
                print_diagnostics(faults)
                outcomes.append({"recipe": path, "ok": is_skipped, "diagnostics": faults})
                continue
            built = {"path": result.path, "up_to_date": result.up_to_date, **vars(result.report)}
            outcomes.append({"recipe": path, "ok": True, "figures": result.report.figures, **built})
            if not as_json:
                _print_result(result)
    is_ok = all(outcome["ok"] for outcome in outcomes)
    if as_json:
        print_json({"ok": is_ok, "builds": outcomes})
    raise typer.Exit(0 if is_ok else 1)


def _matches(path: Path) -> list[Path]:
    """Expand a glob, for callers that have no shell to do it, such as pre-commit."""
    found = [] if os.path.exists(path) else sorted(glob.glob(str(path), recursive=True))
    return list(map(Path, found)) or [path]


def _print_result(result: "BuildResult") -> None:
    report, place = result.report, printable(str(result.path))
    if result.up_to_date:
        typer.echo(f"{place} is up to date")
        return
    from tokbuild.bundle.card import report_sections

    print_diagnostics(report.notes)
    typer.echo(f"Built {place}: {report.vocab_size:,} tokens\n")
    print_checks(report.checks, report.losses)
    print_sections(report_sections(report))
