"""The side that is padded or truncated, which both of a bundle's files state."""

from tokbuild.diagnostics import TokbuildError
from tokbuild.recipe.model import Recipe
from tokbuild.schema.tokenizer_file import TokenizerFile


def with_sides_agreed(file: TokenizerFile, recipe: Recipe) -> TokenizerFile:
    """`wrapper.padding_side` sets `padding.direction` too, and likewise for truncation."""
    for name in ("padding", "truncation"):
        section, option = getattr(file, name), f"{name}_side"
        if not section or not recipe.wrapper.spells_out(option):
            continue
        side, written = getattr(recipe.wrapper, option), getattr(recipe, name)
        if written and written.spells_out("direction") and written.direction.lower() != side:
            message = f"`{option}` is `{side}`, but `{name}.direction` is `{written.direction}`"
            raise TokbuildError.of(message, "give the side once", ("wrapper", option))
        file = file.replace(**{name: section.replace(direction=side.title())})
    return file
