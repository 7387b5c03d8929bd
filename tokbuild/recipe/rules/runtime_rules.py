"""Refusals of a pipeline that one of the recipe's `runtimes` cannot reproduce."""

from dataclasses import replace

from tokbuild.diagnostics import Diagnostic
from tokbuild.formats.export.registry import FORMAT_OF_RUNTIME
from tokbuild.recipe.model import Recipe
from tokbuild.schema.wrapper import Definition


def runtime_faults(recipe: Recipe, definition: Definition) -> list[Diagnostic]:
    """Before training, by the pipeline alone; after it, by the vocabulary too."""
    from tokbuild.formats.export.checked import obstacles_to
    from tokbuild.formats.export.tekken_file import SPECIALS_LAST

    faults = []
    for index, runtime in enumerate(recipe.runtimes):
        found = list(obstacles_to(FORMAT_OF_RUNTIME[runtime], definition))
        has_specials = recipe.trainer and recipe.special_tokens.in_order()
        if runtime == "tekken" and has_specials and recipe.special_tokens.position == "last":
            found.append(SPECIALS_LAST)  # an untrained pipeline has no ids that would show it
        for obstacle in found:
            is_written = obstacle.key and recipe.spells_out(str(obstacle.key[0]))
            drop = f"take `{runtime}` out of `runtimes`"
            if (
                recipe.extend
                and recipe.extend.words
                and "ignore_merges" in (obstacle.nearest or "")
            ):
                nearest = "move `extend.words`, which need `ignore_merges`, to `added_tokens`"
                obstacle, is_written = replace(obstacle, nearest=nearest), False
            faults.append(
                Diagnostic(
                    f"{runtime} cannot reproduce this tokenizer: {obstacle.reason}",
                    f"{obstacle.nearest}; or {drop}" if obstacle.nearest else drop,
                    obstacle.key if is_written else ("runtimes", index),
                )
            )
    return faults
