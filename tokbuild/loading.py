"""A tokenizer by any name that a command takes: a bundle, a file, a Hub id or a recipe."""

import tempfile
from pathlib import Path
from typing import Any

from tokbuild.diagnostics import outside_recipe
from tokbuild.formats.read.importing import read_tokenizer
from tokbuild.schema.wrapper import Definition
from tokbuild.verify.wrappers import load_wrapper


def names_recipe(name: str | Path) -> bool:
    return Path(name).suffix.lower() in (".yaml", ".yml")


def open_tokenizer(name: str | Path) -> Definition:
    """A recipe is read from its bundle in `build` if that is up to date, and else trained."""
    if not names_recipe(name):
        with outside_recipe("base"):
            return read_tokenizer(name).definition
    from tokbuild.builder import train
    from tokbuild.bundle.lock import Lock
    from tokbuild.bundle.result import current_record
    from tokbuild.recipe.checking import read_recipe
    from tokbuild.recipe.job import Job

    recipe = read_recipe(name)
    with recipe.locating():
        job, bundle = Job(recipe, Lock(recipe).pins), Path("build", recipe.name)
        return read_tokenizer(bundle).definition if current_record(bundle, job) else train(job)


def load(path: str | Path) -> Any:
    """A `transformers.PreTrainedTokenizerFast` for a bundle, or for any other tokenizer."""
    with tempfile.TemporaryDirectory() as folder:
        open_tokenizer(path).write(Path(folder))
        wrapper = load_wrapper(Path(folder))
    wrapper.name_or_path = str(path)
    return wrapper
