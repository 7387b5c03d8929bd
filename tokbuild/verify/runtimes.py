"""Other runtimes: their files in a bundle, and which of them can reproduce a tokenizer."""

from collections.abc import Sequence
from pathlib import Path

from tokbuild.corpus.document import Document, text_of
from tokbuild.diagnostics import refuse
from tokbuild.formats.export.checked import obstacles_to, write_export
from tokbuild.formats.export.piece_model import piece_model
from tokbuild.formats.export.registry import EXPORT_FORMATS, FORMAT_OF_RUNTIME, NOT_INSTALLED
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.rules.runtime_rules import runtime_faults
from tokbuild.schema.component import Trait
from tokbuild.schema.wrapper import Definition
from tokbuild.system.section import Section
from tokbuild.verify.checks import Check

# In the bundle's own folder, transformers would prefer a tekken.json to tokenizer.json.
RUNTIMES_FOLDER = "runtimes"


def write_runtimes(
    folder: Path, definition: Definition, recipe: Recipe, documents: Sequence[Document]
) -> list[Check]:
    """Write the file of each of the recipe's `runtimes`. Raises if one gives other ids."""
    if not recipe.runtimes:
        return []
    refuse(runtime_faults(recipe, definition))
    texts, checks = list(map(text_of, documents)), []
    for runtime in dict.fromkeys(recipe.runtimes):
        format = FORMAT_OF_RUNTIME[runtime]
        name = f"{RUNTIMES_FOLDER}/{EXPORT_FORMATS[format].bundled_as}"
        exported = write_export(format, definition, folder / name, texts)
        ran = exported.check == "ok"
        detail = f"same ids on {exported.texts_checked:,} texts" if ran else NOT_INSTALLED
        checks.append(Check(runtime, True, f"{name}: {detail}", ran=ran))
    return checks


def runtime_section(definition: Definition) -> Section:
    """By the rules alone, so that it costs little and is the same on every machine."""
    file, rows = definition.file, [["runtime", "can reproduce it", "how, or why not"]]
    for runtime, format in FORMAT_OF_RUNTIME.items():
        if obstacle := next(obstacles_to(format, definition), None):
            rows.append([runtime, "no", obstacle.reason])
            continue
        limits = () if file.has(Trait.RESPELLS_BYTES) else piece_model(file).limits()
        how = [f"tokbuild export --format {format}", *(f"may differ on {on}" for on in limits)]
        rows.append([runtime, "yes", "; ".join(how)])
    return Section("Runtimes", rows)
