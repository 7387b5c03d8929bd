"""The order in which several recipes are built."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tokbuild.diagnostics import TokbuildError
from tokbuild.recipe.model import Recipe


def base_folder(recipe: Recipe, root: Path) -> Path | None:
    """The bundle that `base` names, if it is a path, for a recipe in the folder `root`."""
    if not recipe.base:
        return None
    named = Path(os.path.abspath(root / os.path.expanduser(recipe.base.source)))
    return named.parent if named.name == "tokenizer.json" else named


def bases_first(paths: Sequence[Path], out: Path) -> list[Path]:
    """As given, but a recipe whose bundle is another's `base` goes before that one."""
    makers, bases = dict[Path | None, Path](), dict[Path, Path | None]()
    for path in paths if len(paths) > 1 else ():
        with suppress(TokbuildError):  # its build will report it
            recipe = Recipe.from_file(path)
            makers.setdefault(Path(os.path.abspath(out / recipe.name)), path)
            bases[path] = base_folder(recipe, recipe.root)
    ordered: list[Path] = []
    for path in paths:
        chain = [path]
        while (maker := makers.get(bases.get(chain[-1]))) and maker not in chain:
            chain.append(maker)
        ordered += reversed(chain)
    return list(dict.fromkeys(ordered))
