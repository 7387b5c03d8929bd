"""`tokbuild init`"""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from tokbuild.cli.corpus_options import Column, Corpus, SampleBy, open_sources
from tokbuild.diagnostics import TokbuildError, printable
from tokbuild.recipe.starters import TEMPLATES


def init(
    name: Annotated[str, typer.Argument(help="The recipe is written to NAME.yaml.")],
    template: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"One of {', '.join(TEMPLATES)}.")
    ] = None,
    base: Annotated[
        str | None,
        typer.Option("--from", metavar="TOKENIZER", help="Start from an existing tokenizer."),
    ] = None,
    corpus: Corpus = None,
    sample_by: SampleBy = None,
    column: Column = None,
) -> None:
    """Write a commented recipe that builds as it stands."""
    from tokbuild.loading import names_recipe
    from tokbuild.measure.fitting import fit_corpus
    from tokbuild.recipe.model import Recipe
    from tokbuild.recipe.starters.drafts import from_template, from_tokenizer, template_text
    from tokbuild.system.atomic_files import write_file

    if template and base:
        raise typer.BadParameter("give `--template` or `--from`, not both")
    target = Path(name if names_recipe(name) else f"{name}.yaml")
    Recipe.model_validate({"name": target.stem})
    if os.path.lexists(target):
        raise TokbuildError.of(f"`{target}` exists already", "choose another name, or delete it")
    text = "" if base else template_text(template or "default")
    sources = open_sources(corpus, sample_by, column)
    fitted = fit_corpus(sources, text) if sources else None
    draft = from_tokenizer(base, fitted, target) if base else from_template(text, fitted, target)
    write_file(target, draft)
    typer.echo(printable(f"Wrote {target}. Next: tokbuild build {shlex.quote(str(target))}"))
