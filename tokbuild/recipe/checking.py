"""Every fault of a recipe file in one run, even when part of it does not fit the schema."""

import os
from pathlib import Path

from tokbuild.corpus.sources import check_corpus
from tokbuild.diagnostics import collecting, nearest
from tokbuild.recipe.model import InvalidRecipe, Recipe

_TOKENS = {"special_tokens", "added_tokens"}
_AFTERWARDS = {"post_processor", "decoder", "truncation", "padding", "wrapper", "expect"}
_AFTERWARDS |= {"balance", "card", "runtimes"}
_PIPELINE = {*Recipe.model_fields} - {"name", "description", "corpus", "evaluation", *_AFTERWARDS}
# The sections that must be sound for a finding about each section to be trusted.
_RESTS_ON = {
    "corpus": set(),
    "evaluation": set(),
    "wrapper": set(),
    "normalizer": set(),
    "pre_tokenizer": {"base", "normalizer", "model"},
    "post_processor": {"base", "model", *_TOKENS},
    "padding": {"base", "model", *_TOKENS},
    "truncation": set(),
}


def read_recipe(recipe: Recipe | str | Path) -> Recipe:
    """As `Recipe.from_file`, but a failure also has the faults of the sections that do fit."""
    try:
        if isinstance(recipe, str | os.PathLike):
            return Recipe.from_file(recipe)
        return Recipe.model_validate(recipe)
    except InvalidRecipe as error:
        if not (rest := error.rest):
            raise
        broken = {nearest(str(fault.key[0]), Recipe.model_fields) for fault in error.diagnostics}
        more = check_corpus(rest.corpus, rest.root, "corpus")
        more += check_corpus(rest.evaluation, rest.root, "evaluation")
        if not rest.base:  # which may have to be downloaded
            from tokbuild.recipe.plan import resolve

            with collecting(more):
                resolve(rest)
        trusted = [
            fault
            for fault in more
            if fault.key
            and fault.key[0] not in broken
            and broken.isdisjoint(_RESTS_ON.get(str(fault.key[0]), _PIPELINE))
        ]
        raise rest.refusal(error.diagnostics + trusted) from None
