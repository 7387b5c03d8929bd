"""Other runtimes: their files in a bundle, and which of them can reproduce a tokenizer."""

from collections.abc import Sequence
from pathlib import Path

from tokbuild.corpus.document import Document, text_of
from tokbuild.diagnostics import Diagnostic, collecting, refuse
from tokbuild.formats.export.checked import findings, write_export
from tokbuild.formats.export.obstacles import Obstacle
from tokbuild.formats.export.registry import EXPORT_FORMATS, FORMAT_OF_RUNTIME, NOT_INSTALLED
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.rules.runtime_rules import runtime_faults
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
    texts, checks, faults = list(map(text_of, documents)), [], list[Diagnostic]()
    for runtime in dict.fromkeys(recipe.runtimes):
        format = FORMAT_OF_RUNTIME[runtime]
        name = f"{RUNTIMES_FOLDER}/{EXPORT_FORMATS[format].bundled_as}"
        with collecting(faults, under=("runtimes", recipe.runtimes.index(runtime))):
            exported = write_export(format, definition, folder / name, texts)
            ran = exported.check == "ok"
            detail = f"same ids on {exported.texts_checked:,} texts" if ran else NOT_INSTALLED
            checks.append(Check(runtime, True, f"{name}: {detail}", ran=ran))
    refuse(faults)
    return checks


def runtime_section(definition: Definition) -> Section:
    """By the rules alone, so that it costs little and is the same on every machine."""
    rows = [["runtime", "can reproduce it", "how, or why not"]]
    rows += (
        [runtime, *_answer(format, definition)] for runtime, format in FORMAT_OF_RUNTIME.items()
    )
    return Section("Runtimes", rows)


def _answer(format: str, definition: Definition) -> tuple[str, str]:
    how = [f"tokbuild export --format {format}"]
    for found in findings(format, definition):
        if isinstance(found, Obstacle):
            return "no", found.reason
        how.append(f"may differ on {found.texts}")
    return "yes", "; ".join(how)
